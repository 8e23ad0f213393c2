"""A program's recorded calls are found by their requests, in any order."""

import hashlib
import json
import re
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from xplearn.core.data import brief, differences
from xplearn.providers.exchange import read_try
from xplearn.providers.formats.base import parse_reply
from xplearn.providers.retries import Retries, failure_of
from xplearn.providers.reuse import request_hash
from xplearn.providers.table import COMPATIBLE
from xplearn.proxy.tolerance import Change, Parts, Tolerance
from xplearn.record.cassette import Cassette, HttpResponse, RequestAttempt, RequestRecord, ResponseRecord

MOST_DIFFERENCES = 3
MOST_TRIED = 256
"""A request is compared with at most so many recorded ones that are masked to the same text."""


class Key(bytes):
    """A key is the hash of a request. It carries the request too, in case that no recorded one has this hash."""

    place: str
    body: str


def key_of(route: str, tag: str, body: str) -> Key:
    place = f"{route}\n{tag}"
    key = Key(request_hash(place, body))
    key.place, key.body = place, body
    return key


@dataclass(slots=True)
class RecordedCall:
    """Equal requests are separate calls, since each is another sample from the model."""

    call: int
    offset: int | None = None
    """The outcome stands at this offset in the cassette, once the call is answered or has failed for good."""
    error: HttpResponse | None = None
    """The program gets this if the call has failed for good."""
    failures: int = 0


class _Near(NamedTuple):
    call: int
    parts: list[Parts]


class RecordedCalls:
    """The replies that the program has not yet been given stay on disk until it asks for them."""

    def __init__(self, cassette: Cassette, tolerance: Tolerance, part: Sequence[RequestAttempt] | None = None) -> None:
        """If `part` is given, only those of the cassette's tries are used."""
        self.cassette, self._tolerance = cassette, tolerance
        self._tries: Callable[[], Iterable[RequestAttempt]] = cassette.tries if part is None else lambda: part
        self._waiting: dict[bytes, list[RecordedCall]] = {}
        self._never_taken: dict[int, bytes] = {}
        """Each call that the program has not asked for maps to the hash of its request."""
        self._near: dict[bytes, deque[_Near]] = {}
        self._indexed_reach: float | None = None
        by_call: dict[int, RecordedCall] = {}
        times = []
        for attempt in self._tries():
            intent = attempt.intent
            if intent.probe:
                continue
            if (recorded := by_call.get(intent.call)) is None:
                recorded = by_call[intent.call] = RecordedCall(intent.call)
            # A resume may have sent the call again with another time in it. The outcome belongs to the last try.
            self._never_taken[intent.call] = bytes(key_of(intent.route, intent.tag, intent.request.body))
            times.append(intent.at)
            exchange = read_try("", attempt, COMPATIBLE)
            if exchange.reply or exchange.gave_up:
                recorded.offset = attempt.offsets[1]
                recorded.error = exchange.for_an_sdk() if exchange.gave_up else None
            else:
                retries = Retries(False, recorded.failures)
                retries.count(exchange, failure_of(exchange))
                recorded.failures = retries.failures
        for call in sorted(by_call, reverse=True):
            self._waiting.setdefault(self._never_taken[call], []).append(by_call[call])
        tolerance.note_calls(_seconds(times))
        self.has_equal_requests = any(len(equal_calls) > 1 for equal_calls in self._waiting.values())

    def take(self, key: bytes) -> RecordedCall | None:
        """Return the first call with this request that is left, answered or not, or else the first that is near it."""
        if recorded_calls := self._waiting.get(key):
            recorded = recorded_calls.pop()
            self._never_taken.pop(recorded.call, None)
            return recorded
        if self._never_taken and self._tolerance.recorded and isinstance(key, Key):
            return self._take_near(key)
        return None

    def _take_near(self, key: Key) -> RecordedCall | None:
        if self._indexed_reach != (reach := self._tolerance.reach()):
            self._index()
            self._indexed_reach = reach
        shape, parts = self._masked(key.place, key.body)
        queue = self._near.get(shape, deque())
        passed_over: list[_Near] = []
        taken = None
        while queue and taken is None and len(passed_over) < MOST_TRIED:
            near = queue.popleft()
            if near.call not in self._never_taken:
                continue
            if changes := self._tolerance.changes(near.parts, parts):
                taken = self._take_call(near.call, changes)
            else:
                passed_over.append(near)
        queue.extendleft(reversed(passed_over))
        return taken

    def _take_call(self, call: int, changes: list[Change]) -> RecordedCall:
        equal_calls = self._waiting[self._never_taken.pop(call)]
        recorded = equal_calls.pop(bisect_left(equal_calls, -call, key=_last_first))
        if recorded.offset is not None:
            self._tolerance.show(f"call {call}", changes)
        return recorded

    def _index(self) -> None:
        """Index the calls that are left by their masked requests. A replay that is exact never needs this."""
        intents = (attempt.intent for attempt in self._tries() if not attempt.intent.probe)
        masked = {
            intent.call: self._masked(f"{intent.route}\n{intent.tag}", intent.request.body)
            for intent in intents
            if intent.call in self._never_taken
        }
        self._near = {}
        for call, (shape, parts) in sorted(masked.items()):
            self._near.setdefault(shape, deque()).append(_Near(call, parts))

    def _masked(self, place: str, body: str) -> tuple[bytes, list[Parts]]:
        """Return the hash of the request with its texts masked, and the parts that are masked in each text."""
        fields, parts = _fields(body), []

        def mask(text: str) -> str:
            masked = self._tolerance.in_a_request(text)
            parts.append(masked.parts)
            return masked.text

        in_order = dict(sorted(fields.items())) if isinstance(fields, dict) else fields
        shape = json.dumps([place, _with_texts(mask, in_order)])
        return hashlib.sha256(shape.encode()).digest(), parts

    def put_back(self, key: bytes, recorded: RecordedCall) -> None:
        """Keep a reply that the program did not get for the next time that it asks."""
        insort(self._waiting.setdefault(key, []), recorded, key=_last_first)

    def left(self) -> Iterator[RecordedCall]:
        return (recorded for recorded_calls in self._waiting.values() for recorded in recorded_calls)

    def unused(self) -> list[int]:
        """Return the numbers of the calls that have an outcome which the program has not asked for."""
        return sorted(recorded.call for recorded in self.left() if recorded.offset is not None)

    def response(self, recorded: RecordedCall) -> HttpResponse:
        if recorded.error:
            return recorded.error
        assert recorded.offset is not None
        outcome = self.cassette.record_at(recorded.offset)
        assert isinstance(outcome, ResponseRecord)
        return outcome.response

    def explain_miss(self, route: str, tag: str, body: str) -> str:
        """Say how a request that has no answer differs from the nearest recorded one."""
        if key_of(route, tag, body) in self._waiting:
            return f"the program makes a request more often than the record answers it: {brief(parse_reply(body), 300)}"
        words, unused = _words(f"{route} {tag} {body}"), set(self.unused())

        def nearness(intent: RequestRecord) -> tuple[float, bool]:
            theirs = _words(f"{intent.route} {intent.tag} {intent.request.body}")
            return len(words & theirs) / len(words | theirs), intent.call in unused

        intents = (attempt.intent for attempt in self._tries() if not attempt.intent.probe)
        if (nearest := max(intents, key=nearness, default=None)) is None:
            return "the program makes a call, and the record holds none"
        recorded = {"route": nearest.route, "tag": nearest.tag, "body": _fields(nearest.request.body)}
        request = {"route": route, "tag": tag, "body": _fields(body)}
        masked = (_with_texts(self._tolerance.masked, side) for side in (recorded, request))
        # What may differ would otherwise hide what may not.
        found = list(islice(differences(*masked), MOST_DIFFERENCES)) if self._tolerance.recorded else []
        found = found or list(islice(differences(recorded, request), MOST_DIFFERENCES))
        shown = [f"{place}: recorded {was}, but now {now}" for place, was, now in found]
        how = "; ".join(shown) or "the order of the keys within a field, or the way a number is written"
        return (
            f"the program makes a request that is not on the record. The nearest, call {nearest.call}, differs in {how}"
        )


def _last_first(recorded: RecordedCall) -> int:
    return -recorded.call


def _seconds(times: list[str]) -> Iterator[float]:
    for at in times:
        with suppress(ValueError):  # a forged record may hold anything
            yield datetime.fromisoformat(at).timestamp()


def _with_texts(change: Callable[[str], str], value: Any) -> Any:
    """Return a JSON value with its texts changed. The names of fields and all numbers stay as they are."""
    if isinstance(value, dict):
        return {name: _with_texts(change, part) for name, part in value.items()}
    if isinstance(value, list):
        return [_with_texts(change, part) for part in value]
    return change(value) if isinstance(value, str) else value


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+|^", text))


def _fields(body: str) -> object:
    try:
        return parse_reply(body)
    except ValueError:
        return body
