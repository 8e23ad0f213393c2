"""An agent's first call is reduced to what should not depend on the method."""

import calendar
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from xplearn.agents.own.outcome import MadeCall
from xplearn.agents.own.steps import turns_of

SHORTEST_COLUMN = 20
"""A shorter value of a task may stand in a prompt by chance, so it is not taken out."""
_BASE, _PRIME = 0x9E3779B97F4A7C15, 2**61 - 1
_TIME_NAMES = (*calendar.day_name, *calendar.day_abbr, *calendar.month_name[1:], *calendar.month_abbr[1:], "AM", "PM")
_NO_WORDING = re.compile(rf"[\s\d]+|\b(?:{'|'.join(_TIME_NAMES)})\b")


class Opening(NamedTuple):
    model: str
    replies: int
    """The call already held this many replies of the model."""
    wording: int | None
    """This is the weight of the text without the advice, the task, numbers and dates. It is None if that is unknown."""
    frames_its_advice: bool
    """If true, the agent placed the advice itself, and may have put words of its own around it."""

    @classmethod
    def of(cls, call: MadeCall, task: Mapping[str, Any], advice: str, *, takes_advice: bool) -> Self:
        turns = turns_of(call)
        text, wording = "\n".join(turn.text for turn in turns), None
        if advice in text:
            columns = [value for value in task.values() if isinstance(value, str) and len(value) >= SHORTEST_COLUMN]
            for given in (advice, task["question"], *columns):
                text = text.replace(given, "")
            wording = _weight(_NO_WORDING.sub("", text))
        replies = sum(turn.role == "assistant" for turn in turns)
        return cls(call.exchange.asked, replies, wording, takes_advice and bool(advice))


def _weight(text: str) -> int:
    """Add up a hash of each character. So one edit changes every prompt's weight alike, whatever else it holds."""
    return sum(count * pow(_BASE, ord(character), _PRIME) for character, count in Counter(text).items())
