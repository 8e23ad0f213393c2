"""A server whose IDs are short can send the same whole reply twice by chance. That is told from a copy here.

Ollama draws an ID from 999 numbers, and dates a reply to the second. So two equal answers within one second are the
same in every byte about once in a thousand times.
"""

import math
import re
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from xplearn.providers.exchange import Exchange
from xplearn.providers.reply import Reply

_SHORT_ID = re.compile(r"\D*(\d{1,6})", re.ASCII)
USUAL_IDS = 1000
LEAST_CHANCE = 1e-6
"""Repeats that are less likely than this are copies."""
MOST_SECONDS_APART = 2.0
"""Two calls that are further apart cannot have been answered in the same second. This allows a second for the disk."""
LEAST_PAIRS_UNDATED = 10
"""With no date to go by, a repeat among fewer pairs of equal answers is a copy. Its chance is below 1%."""
_DAY = 86_400


class _Seen(NamedTuple):
    label: str
    during: tuple[float, float] | None
    """The call was in flight between these times. They are given only if the reply bears a true date."""


class CopyDetector:
    def __init__(self) -> None:
        self._seen: defaultdict[str, dict[str, _Seen]] = defaultdict(dict)
        """The replies are grouped by all but their IDs."""
        self._numbers: set[int] = set()
        self._highest = 0
        self._pairs = 0
        """In this many pairs of replies, only the ID could differ."""
        self._repeats = 0

    def original_of(self, exchange: Exchange, reply: Reply) -> str | None:
        """Note a reply, and return the label of the call whose reply it copies, or None if it is no copy."""
        alike, seen = self._seen[reply.digest], _Seen(exchange.label, _time_in_flight(exchange, reply))
        short = _SHORT_ID.fullmatch(reply.id) if exchange.version > 2 else None  # earlier releases allowed no repeat
        if short:
            self._numbers.add(int(short[1]))
            self._highest = max(self._highest, int(short[1]))
            self._pairs += len(alike)
        first = alike.setdefault(reply.id, seen)
        if first is seen:
            return None
        self._repeats += 1
        return None if short and self._may_be_chance(first, seen) else first.label

    def _may_be_chance(self, first: _Seen, second: _Seen) -> bool:
        if first.during and second.during:
            earlier, later = sorted([first.during, second.during])
            is_possible = later[0] - earlier[1] <= MOST_SECONDS_APART
        else:
            is_possible = self._pairs >= LEAST_PAIRS_UNDATED
        # The server draws from at least the numbers up to its highest, once it has shown that it draws at all.
        ids = self._highest + 1 if len(self._numbers) > 1 else USUAL_IDS
        return is_possible and _chance_of(self._repeats, expected=self._pairs / ids) >= LEAST_CHANCE


def _time_in_flight(exchange: Exchange, reply: Reply) -> tuple[float, float] | None:
    try:
        sent = datetime.fromisoformat(exchange.sent_at).timestamp()
    except (ValueError, OverflowError):  # another program's cassette has no times
        return None
    is_dated = reply.created is not None and abs(reply.created - sent) < _DAY
    return (sent, sent + exchange.seconds) if is_dated else None


def _chance_of(repeats: int, expected: float) -> float:
    """Return Chernoff's upper bound on the chance of at least this many repeats."""
    if repeats <= expected:
        return 1.0
    return math.exp(repeats - expected - repeats * math.log(repeats / expected))
