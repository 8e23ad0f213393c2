"""The chosen action is read out of a model's text. Nothing here guesses: an unclear answer is no answer."""

import re
from typing import Any, Literal, NamedTuple

from xplearn.core.data import brief, parse
from xplearn.core.text import tidy
from xplearn.providers.reply import after_thinking
from xplearn.providers.structured import json_object, schema_format, strict_object, text_of
from xplearn.record.cassette import Cause

# The label opens a line, after any list or heading marks, or follows the end of a sentence.
_LABEL = re.compile(r"(?:^[ \t>#+-]*(?:\d+[.)] ?)?|[.!?] +|。)action ?[:：]", re.IGNORECASE | re.MULTILINE)
_EMPHASIS = str.maketrans("", "", "*_`")
_WRAPPING = " .。\"'“”‘<>[]"

FailureCause = Cause | Literal["unusable_reply"]
"""A call gives the agent nothing if it fails for good, or if its reply cannot be used."""


class Answer(NamedTuple):
    action: str | None
    reasoning: str
    problem: str = ""


def read_text_answer(content: str, legal: list[str]) -> Answer:
    """Return the action that the last `ACTION:` line names. If that is not legal, no earlier line is used instead."""
    visible = after_thinking(content)
    *before, named = _LABEL.split(visible.translate(_EMPHASIS))
    if not before:
        return Answer(None, content, "it has no ACTION line")
    return _choose(named.strip().partition("\n")[0], legal, content)


def read_json_answer(content: str, legal: list[str], plain_json: bool = False) -> Answer:
    """Return the action in a JSON reply. With `plain_json`, the server refused the schema, so text may surround it."""
    try:
        answer = (json_object(content) if plain_json else None) or parse(content)
    except ValueError:
        return Answer(None, content, "it is not JSON")
    if not isinstance(answer, dict) or not isinstance(answer.get("action"), str):
        return Answer(None, content, 'its JSON has no "action"')
    return _choose(answer["action"], legal, str(answer.get("reasoning", "")))


def answer_schema(legal: list[str], reasoning_limit: int | None) -> dict[str, Any]:
    # Reasoning comes first, so that a model which writes in order has reasoned before it chooses.
    action = {"type": "string", "enum": legal}
    reasoning = {} if reasoning_limit == 0 else {"reasoning": text_of(reasoning_limit)}
    return schema_format("move", strict_object(reasoning | {"action": action}))


def match_action(named: str, legal: list[str]) -> str | None:
    matches = [named] if named in legal else [action for action in legal if _bare(action) == _bare(named)]
    return matches[0] if len(matches) == 1 else None


def _choose(named: str, legal: list[str], reasoning: str) -> Answer:
    action = match_action(named, legal)
    return Answer(action, reasoning, "" if action else f"{brief(named.strip())} is not an available action")


def _bare(text: str) -> str:
    return tidy(text.translate(_EMPHASIS)).strip(_WRAPPING)
