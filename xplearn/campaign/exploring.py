"""`study`, `experiment`, `gaia`, `adventure`, `demo` and the web app all build their campaigns here."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xplearn.campaign.arm import ArmGate
from xplearn.campaign.definition import Campaign
from xplearn.campaign.expanding import expand
from xplearn.campaign.kinds import AnyArm, AnyGate
from xplearn.campaign.loading import apply_setting, build_campaign
from xplearn.core.data import Data, Slug
from xplearn.core.files import validate

TOKEN_LIMIT = 10_000_000
SHORT_REPLIES = {"max_tokens": 1024}
LENIENT_CALLS = ["requested_model", "unique_replies", {"name": "no_api_error", "retry": True, "tolerate": 10}]

# Each command's campaign has those of its gates that can judge its arms, and this model if they call one.
_EPISODES: tuple[list[Any], dict[str, Any]] = (["episode_counts", "same_world", *LENIENT_CALLS, "few_failures"], {})
_GATES_AND_MODELS: dict[str, tuple[list[Any], dict[str, Any]]] = {
    "experiment": _EPISODES,
    "demo": _EPISODES,
    "adventure": (["episode_counts", "only_memory_differs", *LENIENT_CALLS, "few_failures"], {"temperature": 0.8}),
    "study": (["requested_model", "usable_replies", "advice_reaches_tasks", "no_question_from_web"], {}),
    "gaia-explore": (
        [
            *("requested_model", "unique_replies", "trials_ran", "no_task_in_store", "only_experience_differs"),
            *("store_unchanged", "no_question_from_web"),
            {"name": "usable_replies", "failures_in_a_row": 5},
            "advice_reaches_tasks",
        ],
        {"name": "gpt-5.6-luna", "temperature": 0, "max_tokens": 16_384},
    ),
}


class _Draft(Data):
    arms: dict[Slug, AnyArm]
    gates: list[AnyGate]


def exploratory_campaign(
    name: str,
    arms: dict[str, dict[str, Any]],
    seed: int | None,
    settings: Sequence[str],
    *,
    has_short_replies: bool = False,
    more_gates: Sequence[Any] = (),
) -> Campaign:
    """Return a command's lenient campaign of these arms, with the user's `settings` applied."""
    gates, model = _GATES_AND_MODELS[name]
    data: dict[str, Any] = {"name": name, "title": "An exploratory run", "seed": seed, "arms": arms}
    changed = copy.deepcopy(data)
    for setting in settings:  # they may change the arms, and with them the gates that apply
        apply_setting(changed, setting)
    source = f"{name} with --set" if settings else name
    draft = validate(_Draft, {"arms": expand(changed, source)["arms"], "gates": [*gates, *more_gates]}, source, Path())
    campaign = Campaign.model_construct(arms=draft.arms)

    def applies(gate: AnyGate) -> bool:
        if not isinstance(gate, ArmGate):
            return campaign.calls_a_model
        judged = campaign.judged_by(gate)
        return len(judged) >= gate.needs and all(map(gate.suits, judged.values()))

    data["gates"] = [gate.plain() for gate in draft.gates if applies(gate)] or ["episode_counts"]
    if campaign.calls_a_model:
        data |= {"model": model | (SHORT_REPLIES if has_short_replies else {}), "budget": {"tokens": TOKEN_LIMIT}}
    return build_campaign(copy.deepcopy(data), settings, name, Path())
