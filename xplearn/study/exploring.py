"""The campaign behind `xplearn experiment` and `xplearn demo`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xplearn.campaign.definition import Campaign
from xplearn.campaign.loading import build_campaign

TOKEN_LIMIT = 10_000_000


def in_context_arm(small_model: bool) -> dict[str, Any]:
    small = {"prompt": "short", "replies": "schema", "reasoning_limit": 200}
    return {"kind": "in_context", **(small if small_model else {})}


def exploratory_campaign(
    name: str, arms: dict[str, dict[str, Any]], seed: int | None, settings: Sequence[str]
) -> Campaign:
    """Return a lenient campaign of these arms.

    After an unusable reply the agent asks again, and then loses the move. Too many lost moves reject the run.
    """
    data: dict[str, Any] = {"name": name, "title": "An exploratory run", "seed": seed, "arms": arms}
    data["gates"] = ["episode_counts", "same_world"] if len(arms) > 1 else ["episode_counts"]
    if any(arm["kind"] == "in_context" for arm in arms.values()):
        data["gates"] += [
            "requested_model",
            "unique_replies",
            {"name": "no_api_error", "retry": True, "tolerate": 10},
            "few_failures",
        ]
        data["budget"] = {"tokens": TOKEN_LIMIT}
    return build_campaign(data, settings, name, Path())
