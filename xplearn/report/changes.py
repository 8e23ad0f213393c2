"""The settings in which two arms or two runs differ are put into words."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from textwrap import shorten
from typing import Any

from xplearn.core.data import brief, differences, field_of
from xplearn.core.text import counted, listed

_UNSET = ("absent", "null", '""', "[]", "{}", "false")
_OF_A_RUN = {
    "seed": "the seed {}",
    "seeds": "the seeds {}",
    "methods": "the methods {}",
    "model.name": "the model {}",
    "episodes": "{} tasks or episodes",
    "size of tasks": "{} tasks",
    "size of choices": "{} labels",
    "learn": "{} tasks to learn from first",
    "feedback": "the feedback {}",
    "scorer": "the scorer {}",
    "instructions": "the instructions {}",
    "leave_out": "these tasks left out: {}",
}


def between_runs(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the place of each setting in which another run differs from this one, with a clause that says how."""
    has_one_arm = len(theirs["arms"]) == len(ours["arms"]) == 1
    for place, there, here in differences(theirs, ours):
        if not (there in _UNSET and here in _UNSET):
            arm, setting = found.groups() if (found := re.fullmatch(r"arms\.([^.]+)\.(.+)", place)) else ("", place)
            clause = _clause(setting, there, here)
            yield place, f"in the arm {arm}, {clause}" if arm and not has_one_arm else clause


def _clause(setting: str, there: str, here: str) -> str:
    if setting.endswith("fingerprint"):
        return "the program's code or arguments"
    if "absent" in (there, here) and "{" in there[:1] + here[:1]:  # a whole arm or gate
        what = re.sub(r"^(arm|gate)s\.", r"the \1 ", setting)
        return f"only {'this run has' if there == 'absent' else 'that run had'} {what}"
    name = re.sub(r"^settings\.(.+)\.([^.]+)$", r"\2 for \1", setting.removeprefix("model.parameters."))
    if there in _UNSET[:-1]:
        return f"it did not set {name}, which is {here} here"
    had = _OF_A_RUN[setting].format(there) if setting in _OF_A_RUN else f"{name} set to {there}"
    return f"it had {had}, where this run has {'none' if here in _UNSET[:-1] else here}"


def between_arms(first: Mapping[str, Any], own: Mapping[str, Any]) -> list[str]:
    """Return a sentence on each setting in which an arm differs from the first of its kind."""
    changed = [key for key in {**first, **own} if first.get(key) != own.get(key)]
    sentences = [_OF_AN_ARM[key](first.get(key), own.get(key)) if key in _OF_AN_ARM else "" for key in changed]
    if others := [key for key, sentence in zip(changed, sentences, strict=True) if not sentence]:
        sentences.append(f"It has other values for: {listed(others)}.")
    return list(filter(None, sentences))


def _episodes(first: Any, own: Any) -> str:
    if not (isinstance(first, int) and isinstance(own, int)):
        return ""
    return f"It trains for {counted(own, 'episode')}, and not {first:,}." if own else "It is not trained at all."


def _world(first: Any, own: Any) -> str:
    if not (isinstance(first, dict) and isinstance(own, dict)):
        return ""
    if " scrambled " in own["name"] and " scrambled " not in first["name"]:
        return "Every name in its world is a nonsense word."
    if {key for key in own if own[key] != first.get(key)} - {"name"} != {"rewards"}:
        return f"It plays the world {brief(own['name'])}."
    changed = {name: reward for name, reward in own["rewards"].items() if reward != first["rewards"].get(name)}
    rewards = [f"{reward:g} for {brief(name.replace('_', ' '))}" for name, reward in changed.items()]
    return f"Its game has other rewards: {listed(rewards)}."


def _prompt(first: Any, own: Any) -> str:
    """Quote the sentences that the prompt lacks, and those that it adds."""
    before, after = (re.split(r"(?<=[.:])\s+", " ".join(_texts_in(prompt))) for prompt in (first, own))
    changes = list(difflib.ndiff(before, after))
    lacks, adds = (" ".join(line[2:] for line in changes if line[0] == sign) for sign in "-+")
    quoted = [f"{verb} “{shorten(text, 200)}”" for verb, text in (("leaves out", lacks), ("adds", adds)) if text]
    return f"Its prompt {' and '.join(quoted)}" if quoted else ""


def _texts_in(prompt: Any) -> list[str]:
    return [word for text in prompt.values() for word in str(text).split()] if isinstance(prompt, dict) else []


def _tune(first: Any, own: Any) -> str:
    names = [name.replace("_", " ") for name in field_of(own, "grid") or ()]
    return f"These were tuned, by trials on other seeds: {listed(names)}." if names else "It was not tuned."


_OF_AN_ARM: dict[str, Callable[[Any, Any], str]] = {
    "episodes": _episodes,
    "world": _world,
    "prompt": _prompt,
    "tune": _tune,
    "recall": lambda _, own: "It is shown none of its earlier moves." if field_of(own, "window") == 0 else "",
    "reasoning_limit": lambda _, own: "It answers without reasoning first." if own == 0 else "",
    "from_run": lambda _, own: "It first studies the moves of an earlier run." if own else "",
}
