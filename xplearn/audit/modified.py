"""A run that bears a shipped campaign's name must really be that campaign."""

from collections.abc import Mapping
from typing import Any

from xplearn.audit.releases import releases, study_inputs
from xplearn.campaign.definition import Campaign, Definition, ReleasedCampaign
from xplearn.campaign.outline import TakenSlice
from xplearn.core.data import brief, differences, digest
from xplearn.core.errors import Mismatch, NotChecked
from xplearn.core.files import validate
from xplearn.core.text import listed
from xplearn.gates.calls import OfficialProvider
from xplearn.providers.table import PROVIDERS, parameters_for

MOST_SHOWN = 20
GAIA_TASKS = {"validation": 165, "test": 300}


def check_as_shipped(definition: Definition, version: str) -> str:
    """Compare the run's definition with the campaign of its name, as the release `version` shipped it."""
    known = releases()
    release = known.get(version)
    if release is None and any(definition.name in other.campaigns for other in known.values()):
        raise Mismatch(
            f"the run bears the shipped name {definition.name}, but this xplearn knows no release {brief(version)};"
            " upgrade xplearn to compare it with that release's campaign"
        )
    if release is None or definition.name not in release.campaigns:
        raise NotChecked(f"{definition.name} is not a shipped campaign, so judge for yourself if its gates suffice")
    campaign = validate(ReleasedCampaign, release.campaigns[definition.name], f"{definition.name} of release {version}")
    ours, theirs = _protocol(campaign), _protocol(definition)
    if model := definition.model:
        # The author may choose the endpoint, the budget and the timeout, but not what is asked of the model.
        choice = campaign.model
        usual = parameters_for(PROVIDERS[model.provider], model.name, choice.temperature, choice.max_tokens)
        asked = usual | choice.parameters
        # A later release may have learned that a model refuses a temperature, which an older one still sent.
        if "temperature" in model.parameters and choice.temperature is not False:
            asked = {"temperature": choice.temperature} | asked
        ours["model"], theirs["model"] = _requested(asked), _requested(model.parameters)
        if any(isinstance(gate, OfficialProvider) for gate in campaign.gates):
            ours["model"]["aliases"], theirs["model"]["aliases"] = choice.aliases, model.aliases
    for name, outline in definition.outlines().items():
        ours[name], theirs[name] = {}, dict(outline.additions)
        if outline.slices and name in campaign.arms:
            ours["tasks"], theirs["tasks"] = _tasks(outline.slices, release.practice)
    inputs = "the hash of the study's tasks and of its methods' settings"
    ours[inputs], theirs[inputs] = release.studies.get(definition.name), study_inputs(definition)
    changes = [f"{path} is {now}, but was shipped as {was}" for path, was, now in differences(ours, theirs)]
    if changes:
        raise Mismatch(f"modified from the shipped {definition.name}: {listed(changes, MOST_SHOWN, '; ')}")
    return f"the gates, claims and protocol are those of the shipped {definition.name}, as of xplearn {version}"


def _requested(parameters: dict[str, Any]) -> dict[str, Any]:
    """Return comparable parameters: the reply limit under one name, and no `store`, which alters no reply."""
    renamed = {"max_completion_tokens": "max_tokens"}
    return {"parameters": {renamed.get(key, key): value for key, value in parameters.items() if key != "store"}}


def _tasks(slices: Mapping[str, TakenSlice], practice: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the expected and the actual tasks of the slices: as counts for GAIA, and as hashes for practice."""
    due: dict[str, Any] = {}
    found: dict[str, Any] = {}
    for name, taken in slices.items():
        if taken.split == "practice":
            due[name], found[name] = practice[taken.positions], list(map(digest, taken.tasks))
        else:
            due[name], found[name] = len(range(GAIA_TASKS[taken.split])[taken.positions]), len(taken.tasks)
    return due, found


def _as_asked(arm: dict[str, Any]) -> dict[str, Any]:
    """Return an arm's settings without what a run copies in. The author may choose the other run."""
    inner = {"of": _as_asked(arm["of"])} if "of" in arm else {}
    return arm | inner | {"inputs": None, "from_run": bool(arm.get("from_run"))}


def _protocol(plan: Campaign | Definition) -> dict[str, Any]:
    data = plan.plain()
    return {
        "gates": {gate.pop("name"): gate for gate in data["gates"]},
        "seed": data["seed"],
        "arms": {name: _as_asked(arm) for name, arm in data["arms"].items()},
        "claims": data["claims"],
        "title": data["title"],
    }
