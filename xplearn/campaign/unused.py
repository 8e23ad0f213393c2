"""A flag or a setting that would have no effect on a run is refused."""

from collections.abc import Iterable
from dataclasses import fields

from xplearn.campaign.definition import Campaign, Definition
from xplearn.campaign.resources import LocalResources, flag_of
from xplearn.core import plugins
from xplearn.core.errors import BadInput
from xplearn.providers.model import Model
from xplearn.providers.resolve import Flags


def resources_taken(run: Campaign | Definition) -> set[str]:
    """Return the names of the local resources that affect a new run of a campaign, or a run that is resumed."""
    always = {"root", "dry_run", "code", *(["reuse", "same_model"] if run.calls_a_model else [])}
    return always.union(*(needs.resources for needs in run.requirements.values()))


def check_resources(run: Campaign | Definition, resources: LocalResources) -> None:
    taken = resources_taken(run)
    for name in resources.given():
        if name not in taken:
            raise BadInput(f"{flag_of(name)} would have no effect on this run")
    for key in run.code():  # code that is not at hand should leave no run behind
        plugins.find(key)
    for path in resources.code:
        if not plugins.provides(path, run.code()):
            raise BadInput(f"--code {path} would have no effect, since this run needs nothing that it defines")


def check_model_flags(campaign: Campaign, model: Model | None, flags: Flags, keys: Iterable[str]) -> None:
    """Raise BadInput for a model flag or a setting that would have no effect. `keys` are those that --set changed."""
    if model is None:
        given = [flag_of(field.name) for field in fields(flags) if getattr(flags, field.name) is not None]
        given += [f"--set {key}" for key in keys if key.partition(".")[0] in ("model", "budget")]
        if given:
            raise BadInput(f"{given[0]} would have no effect, since this run calls no model")
        return
    choice = campaign.model
    overruled = {
        "model.name": choice.name != model.name and not model.fallback_from,
        "model.base_url": choice.base_url != model.base_url,
        "model.provider": flags.spelled_out().provider not in (None, choice.provider),
    }
    for key in keys:
        if overruled.get(key):
            raise BadInput(f"--set {key} would have no effect, since a flag or a variable overrides it; give only one")
