"""A scripted model for the JitRL agent, whose replies depend on the request alone, and ways to read its runs."""

import hashlib
import json
import random
import re
from pathlib import Path

from tests.support.gaia import reply
from tests.support.runs import lines


def purpose(request):
    return request.get("response_format", {}).get("json_schema", {}).get("name", "notes")


def valid_actions(request):
    listed = request["messages"][1]["content"].split("Valid actions:\n")[1].split("\n\n")[0]
    return [line.removeprefix("- ") for line in listed.splitlines()]


def candidates(request, *pairs):
    listed = [{"reasoning": f"Why not {action}.", "action": action, "confidence": sure} for action, sure in pairs]
    return reply(request, json.dumps({"candidates": listed, "best": 1}))


def player(request):
    told = request["messages"][1]["content"]
    if purpose(request) == "notes":
        return reply(request, "**[SUMMARY]** Walked.\n[PROGRESS] none\n[Location]: somewhere")
    if purpose(request) == "scores":
        rewards = [float(reward) for reward in re.findall(r"\(reward (\S+)\)", told)]
        return reply(request, json.dumps({"steps": [{"score": 7 if reward > 0 else -2} for reward in rewards]}))
    actions = valid_actions(request)
    chance = random.Random(hashlib.sha256(told.encode()).digest())
    return candidates(request, *zip(chance.sample(actions, min(3, len(actions))), (60, 30, 10), strict=False))


def but_for(which, answer):
    return lambda request: answer(request) if purpose(request) == which else player(request)


def jitrl(done, arm="agent"):
    return done.json["arms"][arm]["methods"]["jitrl"]


def episodes_of(done, arm="agent", root=""):
    episodes = lines(Path(root, "evidence", done.json["run"], "episodes.jsonl"))
    return [episode for episode in episodes if episode["unit"].startswith(f"{arm}-")]
