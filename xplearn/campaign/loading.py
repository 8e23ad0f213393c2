"""A campaign's file and the user's flags are turned into a definition that may be run."""

import copy
import re
import secrets
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xplearn.campaign.arm import ArmGate, Preparation
from xplearn.campaign.definition import Campaign, Definition
from xplearn.campaign.expanding import expand, use_full_keys
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.reusing import open_source, reusable_tries, with_copies, with_source
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.same_model import servers_declared
from xplearn.campaign.unused import check_model_flags, check_resources
from xplearn.core import plugins, shipped
from xplearn.core.data import brief, canonical
from xplearn.core.errors import BadInput
from xplearn.core.files import locate, read_toml, suggest, validate
from xplearn.core.text import keys_set
from xplearn.providers.access import Access
from xplearn.providers.budget import Budget
from xplearn.providers.model import ANY_MODEL, Model, ModelChoice
from xplearn.providers.others import with_others
from xplearn.providers.resolve import Flags, chosen_by_a_program, resolve
from xplearn.providers.table import OPENAI
from xplearn.providers.variables import Variables
from xplearn.record.redaction import scrub_answer

CAMPAIGNS = shipped.ROOT / "campaigns"
_FILE_KEYS = ("world", "prompt", "start_table", "start_memory")
_SCHEME = re.compile(r"[a-z]{2,}:")  # as in generated:1:2, which is no path


@dataclass(frozen=True)
class Plan:
    definition: Definition
    access: Access | None
    resources: LocalResources


def load_campaign(name: str, settings: Sequence[str] = ()) -> Campaign:
    """Load a campaign, and apply the `KEY=VALUE` settings to it.

    `name` is a shipped campaign's name, or the path of a TOML file or of a Python file with one experiment.
    """
    if name.endswith(".py"):
        found = [plugin.details["campaign"] for plugin in plugins.load_file(Path(name)).values() if plugin.details]
        if len(found) != 1:
            raise BadInput(f"{name}: has {len(found)} functions with @xplearn.experiment(), and `run` takes one")
        return build_campaign(copy.deepcopy(found[0]), settings, name, Path(name).parent)
    path = locate(name, CAMPAIGNS, "campaign")
    return build_campaign(read_toml(path), settings, name, path.parent)


def build_campaign(data: dict[str, Any], settings: Sequence[str], source: str, folder: Path) -> Campaign:
    for setting in settings:
        use_full_keys(data)
        apply_setting(data, setting)
    source = f"{source} with --set" if settings else source
    return validate(Campaign, expand(data, source), source, folder)


def apply_setting(data: dict[str, Any], setting: str) -> None:
    path, equals, text = (part.strip() for part in setting.partition("="))
    if not equals or not path:
        raise BadInput("--set takes KEY=VALUE, such as --set arms.q_learning.episodes=500")
    *parents, key = path.split(".")
    table: Any = data
    for depth, parent in enumerate(parents):
        if parents[:depth] == ["arms"] and parent not in table and key != "kind":
            raise BadInput(f"--set {path}: no arm {brief(parent)}{suggest(parent, list(table))}")
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise BadInput(f"--set {path}: {parent} is not a table of keys, so it can only be set whole")
    try:
        table[key] = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        table[key] = text  # words need no quotes
    if key in _FILE_KEYS and isinstance(name := table[key], str) and Path(name).suffix and not _SCHEME.match(name):
        # a path that the user typed is relative to the working folder, not the campaign's
        table[key] = str(Path(name).absolute())


def plan(
    campaign: Campaign,
    flags: Flags,
    settings: Sequence[str] = (),
    resources: LocalResources | None = None,
    *,
    fallback: bool = False,
    own_tasks: bool = False,
    need_key: bool = True,
    resolved: tuple[Model, Access] | None = None,
) -> Plan:
    """Fix the seed and the model, prepare the arms, and refuse whatever can already be seen to fail.

    For a program, which chooses its own, `resolved` gives the model and the access.
    """
    model, access = resolved or (None, None)
    choice = _model_choice(campaign)
    if campaign.runs_an_agent and not campaign.needs_its_model:
        if flags == Flags() and not (choice.provider or choice.base_url):
            model = chosen_by_a_program(choice, OPENAI.urls[OPENAI.name])
            access = Access(model.base_url, None, Variables.load().secrets())
        choice = choice.model_copy(update={"name": choice.name or ANY_MODEL})
    if campaign.calls_a_model and not model:
        own_tasks |= any(needs.own_tasks for needs in campaign.requirements.values())
        model, access = resolve(choice, flags, Variables.load(), fallback=fallback, own_tasks=own_tasks)
    if access and need_key and campaign.needs_its_model:
        access.require_key()
    resources = resources or LocalResources()
    overrides = sorted(set(keys_set(settings)))
    check_model_flags(campaign, model, flags, overrides)
    check_resources(campaign, resources)
    if resources.same_model and not resources.reuse:
        raise BadInput("--same-model would have no effect, since no --reuse is given")
    seed, source = secrets.randbelow(2**32), None
    if resources.reuse:  # with another seed, few of the requests would be the same
        source = open_source(resources.reuse, resources.root)
        seed, resources = source.definition.seed, with_source(resources, source)
    for name, part in campaign.parts():
        if getattr(part, "inputs", None) is not None:
            raise BadInput(f"arms.{name}.inputs: xplearn fills in this key itself; remove it")
    seed = seed if campaign.seed is None else campaign.seed
    arms = {name: arm.prepare(Preparation(resources, choice, model, seed)) for name, arm in campaign.arms.items()}
    if model and access and (names := [name for arm in arms.values() for name in arm.requirements().other_models]):
        model, access = with_others(model, access, choice, names, Variables.load())
        model = with_copies(model, source) if source else model
    settled = {
        "seed": seed,
        "arms": arms,
        "model": model,
        "overrides": overrides,
    }
    definition = validate(Definition, dict(campaign) | settled, campaign.name)
    _refuse_what_must_fail(definition, access)
    if source:
        _check_servers(source, definition, resources)
    if model and access and not resources.dry_run:
        _require_keys_of_others(model, access, campaign.needs_its_model)
    return Plan(definition, access, resources)


def _require_keys_of_others(model: Model, access: Access, needs_its_model: bool) -> None:
    for further in access.others.values():
        further.require_key()
    if not needs_its_model and any(other.name and not other.server for other in model.others.values()):
        access.require_key()


def _check_servers(source: RunRecord, definition: Definition, resources: LocalResources) -> None:
    """Raise BadInput if the source's answers come from other servers, so that no run is left behind."""
    model, endpoints = definition.model, {}
    assert model is not None
    for arm in definition.arms.values() if model.chosen_by_program or definition.runs_an_agent else ():
        with arm.connect(resources, is_new=True) as session:
            endpoints = pinned.endpoints if (pinned := arm.pinned(session)) else {}
    answers = reusable_tries(source, model, model.base_url)
    servers_declared(answers, model, model.base_url, endpoints, None, same_model=resources.same_model)


def _refuse_what_must_fail(definition: Definition, access: Access | None) -> None:
    model = definition.model
    plugins.hashes(definition.code())  # a module that cannot be read should leave no run behind
    for name, part in definition.parts():
        if part.other_version():
            current = type(part).model_fields["protocol"].default
            raise BadInput(f"arms.{name}.protocol is {part.protocol}, but this xplearn runs protocol {current}")
    for gate in definition.gates:
        if isinstance(gate, ArmGate):
            breach = gate.foresee(definition.judged_by(gate))
        else:
            breach = gate.foresee(model) if model else None
        if breach:
            raise BadInput(f"{definition.name} is refused, since its gate {gate.name} would fail: {breach}")
    _check_priced(definition.budget, model, calls_its_own=definition.needs_its_model)
    if access and scrub_answer(recorded := canonical(definition.plain()).decode(), access.secrets) != recorded:
        raise BadInput("an API key is in the model's name, its URL or the campaign, and would be recorded; remove it")


def changed_budget(budget: Budget, settings: Sequence[str], model: Model | None) -> Budget:
    """Return the budget with the settings of `resume` applied, which may change the limits and nothing else."""
    if settings and model is None:
        raise BadInput("--set would have no effect, since this run calls no model")
    data = {"budget": budget.plain()}
    for setting in settings:
        if not setting.strip().startswith("budget."):
            raise BadInput("resume can --set only budget.calls, budget.tokens and budget.usd")
        apply_setting(data, setting)
    changed = validate(Budget, data["budget"], "--set budget")
    _check_priced(changed, model)
    return changed


def _model_choice(campaign: Campaign) -> ModelChoice:
    """Leave the default temperature out where no arm would send it."""
    callers = [needs for needs in campaign.requirements.values() if needs.calls_a_model]
    if "temperature" in campaign.model.model_fields_set or any(needs.default_temperature for needs in callers):
        return campaign.model
    return campaign.model.model_copy(update={"temperature": False})


def _check_priced(budget: Budget, model: Model | None, *, calls_its_own: bool = True) -> None:
    if budget.usd is None or model is None:
        return
    has_its_own = calls_its_own and not model.chosen_by_program  # a program's models are checked call by call
    for name in (model.name, *model.others) if has_its_own else model.others:
        if model.named(name).price is None:
            key = "model.price" if name == model.name else f'model.other_prices."{name}"'
            raise BadInput(
                f"budget.usd cannot be enforced, since no price is known for {name} at this URL;"
                f" state {key}.input and {key}.output, or limit the tokens"
            )
