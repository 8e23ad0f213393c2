"""The campaign behind `xplearn adventure` and the web app's agent."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xplearn.campaign.definition import Campaign
from xplearn.campaign.loading import build_campaign
from xplearn.envs.adventure.catalog import is_a_world
from xplearn.study.exploring import TOKEN_LIMIT

MEMORY_ONLY = {"priors": "flat", "rewards": "game"}
SMALL_MODEL = {"prompt": "short", "text_limit": 60, "summary_window": 3, "result_chars": 80}


def adventure_campaign(arm: dict[str, Any], compare: bool, seed: int | None, settings: Sequence[str]) -> Campaign:
    arm = arm | {"kind": "jitrl"}
    data: dict[str, Any] = {"name": "adventure", "title": "An exploratory run", "seed": seed}
    data |= {"arms": {"agent": arm}, "gates": ["episode_counts"]}
    if compare:
        data["arms"] = {"memory": arm | {"against": "static"}, "static": arm | {"memory": False}}
        data["gates"].append("only_memory_differs")
    if arm.get("priors") == "flat":
        for one in data["arms"].values():
            one["neighbours"] = {"match": "exact"}
    else:
        data["gates"] += ["requested_model", "unique_replies", {"name": "no_api_error", "retry": True, "tolerate": 10}]
        data |= {"model": {"temperature": 0.8}, "budget": {"tokens": TOKEN_LIMIT}}
    # A memory alone in a world has neither a model nor an emulator that could fail.
    if arm.get("priors") != "flat" or not is_a_world(arm["game"]):
        data["gates"].append("few_failures")
    return build_campaign(data, settings, "adventure", Path())
