"""Whether a run that bears a shipped campaign's name really is that campaign."""

from typing import Any

from xplearn.arms.gaia.arm import GaiaArm
from xplearn.audit.findings import NotChecked
from xplearn.campaign.definition import Campaign, Definition
from xplearn.campaign.loading import CAMPAIGNS, load_campaign
from xplearn.data import differences
from xplearn.errors import Mismatch
from xplearn.gaia.dataset import load_dataset
from xplearn.gaia.task import Task
from xplearn.gates.calls import OfficialProvider
from xplearn.providers.table import PROVIDERS, parameters_for

MOST_SHOWN = 20
GAIA_TASKS = {"validation": 165, "test": 300}


def check_as_shipped(definition: Definition) -> str:
    if not (CAMPAIGNS / f"{definition.name}.toml").is_file():
        raise NotChecked(f"{definition.name} is no shipped campaign: judge for yourself whether its gates are enough")
    campaign = load_campaign(definition.name)
    ours, theirs = _protocol(campaign), _protocol(definition)
    if model := definition.model:
        # The endpoint, the budget and the patience are the author's to choose. What is asked of the model is not.
        choice = campaign.model
        usual = parameters_for(PROVIDERS[model.provider], model.name, choice.temperature, choice.max_tokens)
        ours["model"] = {"parameters": usual | choice.parameters}
        theirs["model"] = {"parameters": {key: value for key, value in model.parameters.items() if key != "store"}}
        if any(isinstance(gate, OfficialProvider) for gate in campaign.gates):
            ours["model"]["aliases"], theirs["model"]["aliases"] = choice.aliases, model.aliases
    for name, arm in definition.arms.items():
        if isinstance(arm, GaiaArm) and name in campaign.arms:
            ours["tasks"], theirs["tasks"] = _tasks(arm)
    changes = [f"{path} is {now}, shipped {was}" for path, was, now in differences(ours, theirs)]
    if changes:
        more = f"; and {len(changes) - MOST_SHOWN} more" if len(changes) > MOST_SHOWN else ""
        raise Mismatch(f"modified from the shipped {definition.name}: {'; '.join(changes[:MOST_SHOWN])}{more}")
    return f"the gates, claims and protocol are those of the shipped {definition.name}"


def _tasks(arm: GaiaArm) -> tuple[dict[str, Any], dict[str, Any]]:
    """What the slices should hold and what they do: for GAIA how many tasks, and for the practice set which."""
    given, due, found = arm.given, {}, {}
    whole: list[Any] = [None] * GAIA_TASKS[given.split]
    if given.data == "practice":
        whole = [task.plain() for task in load_dataset(None, None).tasks]
    for name, chosen, tasks in (("learn", arm.learn, given.learn), ("evaluate", arm.evaluate, given.evaluate)):
        wanted = whole[chosen.start : chosen.end] if chosen else []
        due[name] = wanted if given.data == "practice" else len(wanted)
        found[name] = (
            [t.model_dump(include=set(Task.model_fields)) for t in tasks] if given.data == "practice" else len(tasks)
        )
    return due, found


def _as_asked(arm: dict[str, Any]) -> dict[str, Any]:
    """Without what a run copies in: the store or the other run are the author's to choose."""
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
