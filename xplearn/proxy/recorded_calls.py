"""A program's recorded calls are found by their requests, in any order."""

import re
from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from xplearn.core.data import brief, differences
from xplearn.providers.exchange import read_try
from xplearn.providers.formats.base import parse_reply
from xplearn.providers.retries import Retries, failure_of
from xplearn.providers.reuse import request_hash
from xplearn.providers.table import COMPATIBLE
from xplearn.proxy.tolerance import Tolerance
from xplearn.record.cassette import Cassette, HttpResponse, RequestRecord, ResponseRecord

MOST_DIFFERENCES = 3


def key_of(route: str, tag: str, body: str) -> bytes:
    return request_hash(f"{route}\n{tag}", body)


@dataclass(slots=True)
class RecordedCall:
    """Equal requests are separate calls, since each is another sample from the model."""

    call: int
    offset: int | None = None
    """The outcome stands at this offset in the cassette, once the call is answered or has failed for good."""
    error: HttpResponse | None = None
    """The program gets this if the call has failed for good."""
    failures: int = 0


class RecordedCalls:
    """The replies that the program has not yet been given stay on disk until it asks for them."""

    def __init__(self, cassette: Cassette, tolerance: Tolerance) -> None:
        self.cassette, self._tolerance = cassette, tolerance
        self._waiting: dict[bytes, list[RecordedCall]] = {}
        by_call: dict[int, RecordedCall] = {}
        for attempt in cassette.tries():
            intent = attempt.intent
            if intent.probe:
                continue
            if (recorded := by_call.get(intent.call)) is None:
                recorded = by_call[intent.call] = RecordedCall(intent.call)
                self._waiting.setdefault(key_of(intent.route, intent.tag, intent.request.body), []).append(recorded)
            exchange = read_try("", attempt, COMPATIBLE)
            if exchange.reply or exchange.gave_up:
                recorded.offset = attempt.offsets[1]
                recorded.error = exchange.for_an_sdk() if exchange.gave_up else None
            else:
                retries = Retries(False, recorded.failures)
                retries.count(exchange, failure_of(exchange))
                recorded.failures = retries.failures
        for equal_calls in self._waiting.values():
            equal_calls.sort(key=_last_first)
        self.has_equal_requests = any(len(equal_calls) > 1 for equal_calls in self._waiting.values())

    def take(self, key: bytes) -> RecordedCall | None:
        """Return the first call with this request that is left, answered or not."""
        recorded_calls = self._waiting.get(key)
        return recorded_calls.pop() if recorded_calls else None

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

        intents = (attempt.intent for attempt in self.cassette.tries() if not attempt.intent.probe)
        if (nearest := max(intents, key=nearness, default=None)) is None:
            return "the program makes a call, and the record holds none"
        recorded = {"route": nearest.route, "tag": nearest.tag, "body": _fields(nearest.request.body)}
        found = differences(recorded, {"route": route, "tag": tag, "body": _fields(body)})
        shown = [f"{place}: recorded {was}, but now {now}" for place, was, now in islice(found, MOST_DIFFERENCES)]
        how = "; ".join(shown) or "the order of the keys within a field, or the way a number is written"
        return (
            f"the program makes a request that is not on the record. The nearest, call {nearest.call}, differs in {how}"
        )


def _last_first(recorded: RecordedCall) -> int:
    return -recorded.call


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+|^", text))


def _fields(body: str) -> object:
    try:
        return parse_reply(body)
    except ValueError:
        return body
