"""A unit of work does everything that is not a pure function through its recorder.

The recorder first replays the unit's cassette. In a live run it then appends to it.
"""

import copy
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

from pydantic import JsonValue

from xplearn.core.data import Data, brief, differences, digest, parse
from xplearn.core.errors import Mismatch, Stopped, Unavailable
from xplearn.record.cassette import (
    Cassette,
    HttpRequest,
    HttpResponse,
    NoResponseRecord,
    RequestAttempt,
    RequestRecord,
    ResponseRecord,
    RetryDecision,
    ValueRecord,
)
from xplearn.record.chain import now
from xplearn.record.schema import load
from xplearn.record.stop_signal import StopSignal

D = TypeVar("D", bound=Data)
WAITS_WHILE_UNAVAILABLE = (1, 2, 4, 8, 16, 32)


class NoResponse(Exception):
    def __init__(self, reason: str, *, sent: bool) -> None:
        super().__init__(reason)
        self.sent = sent


class _Unread:
    """What is left to replay of a cassette is kept by tag. The file is read only as far as it must be."""

    def __init__(self, cassette: Cassette) -> None:
        self._entries = cassette.entries()
        self._in_the_file = cassette.entries_by_tag.copy()
        self._read_ahead: defaultdict[str, deque[RequestAttempt | ValueRecord]] = defaultdict(deque)
        self._lock = threading.Lock()
        self.left = self._in_the_file.total()

    def of(self, tag: str, at_least: float = 1) -> deque[RequestAttempt | ValueRecord]:
        """Return the next entries with this tag."""
        with self._lock:
            while len(self._read_ahead[tag]) < at_least and self._in_the_file[tag]:
                entry = next(self._entries)
                if isinstance(entry, ValueRecord) or not entry.intent.route:  # the proxy serves the others
                    its_tag = entry.tag if isinstance(entry, ValueRecord) else entry.intent.tag
                    self._in_the_file[its_tag] -= 1
                    self._read_ahead[its_tag].append(entry)
            return self._read_ahead[tag] or self._read_ahead.pop(tag)

    def take(self, tag: str) -> RequestAttempt | ValueRecord | None:
        """Remove and return the next entry with this tag."""
        if not (ahead := self.of(tag)):
            return None
        with self._lock:
            self.left -= 1
            if len(ahead) == 1:  # a long run has very many tags
                del self._read_ahead[tag]
            return ahead.popleft()

    def any_left(self) -> RequestAttempt | ValueRecord | None:
        """Return an entry with any tag that has not been replayed, or None."""
        return next((ahead[0] for tag in list(self._in_the_file) if (ahead := self.of(tag))), None)


class Recorder:
    def __init__(
        self,
        cassette: Cassette,
        stop_signal: StopSignal | None,
        on_wait: Callable[[float, str], None] = lambda *_: None,
    ) -> None:
        """Without a stop signal the recorder is offline, and stops where the cassette ends."""
        self.cassette = cassette
        self._stop_signal = stop_signal
        self.on_wait = on_wait
        """This callback is told the seconds and the reason whenever the unit is about to wait."""
        self._unread = _Unread(cassette)
        self._last = "nothing"
        self.tag = ""
        self.syncs = True
        """If this is false, the caller must sync the cassette, and nothing waits for the disk."""

    def tagged(self, tag: str) -> Self:
        """Return a recorder for work that goes on beside this one's. It sees only the entries with this tag."""
        other = copy.copy(self)
        other.tag, other._last = tag, "nothing"
        return other

    def number_call(self, due: int) -> int:
        """Return the number of the next call. That is `due`, unless calls overlap and so take numbers as they come."""
        if not (self.tag or self.cassette.overlaps):
            return due
        entry = self._peek()
        return entry.intent.call if isinstance(entry, RequestAttempt) else self.cassette.new_call()

    def next_request(self) -> HttpRequest | None:
        """Return the request that the cassette has next, if that is what comes next."""
        entry = self._peek()
        return entry.intent.request if isinstance(entry, RequestAttempt) else None

    def _peek(self) -> RequestAttempt | ValueRecord | None:
        ahead = self._unread.of(self.tag)
        return ahead[0] if ahead else None

    def _next(self) -> RequestAttempt | ValueRecord | None:
        if entry := self._unread.take(self.tag):
            self._last = _name(entry)
        return entry

    @property
    def is_used_up(self) -> bool:
        """Return whether every entry of the cassette, with any tag, has been replayed."""
        return not self._unread.left

    @property
    def is_live(self) -> bool:
        return self._stop_signal is not None

    def may_go_on(self) -> None:
        """Raise Stopped if the work must stop, but never in the recorded part, so a replay stops at the same point."""
        if self._peek():
            return
        if self._stop_signal is None:
            raise Stopped(f"{self.cassette.path}: the recording ends with {self._last}, but the run is not finished")
        self._stop_signal.check()

    def recorded_try(self, call: int, path: str, body: str) -> RequestAttempt | None:
        """Return the next try on the cassette, which must be this very request or a probe, or None past the end."""
        if (entry := self._next()) is None:
            return None
        if not isinstance(entry, RequestAttempt) or entry.intent.call != call:
            raise Mismatch(f"{self.cassette.path}: call {call} should come next, but the record has {_name(entry)}")
        request = entry.intent.request
        if request.method != "POST" or not request.uri.endswith(f"/{path}"):
            raise Mismatch(f"{self.cassette.path}, call {call}: request.uri: should be a POST to /{path}")
        if request.body != body and not entry.intent.probe:
            cause = f"the reply to call {call - 1} leads" if call > 1 else "the manifest leads"
            raise Mismatch(f"{self.cassette.path}, call {call}: {_first_difference(request.body, body, cause)}")
        return entry

    def record_try(
        self,
        call: int,
        request: HttpRequest,
        send: Callable[[HttpRequest], HttpResponse],
        decide: Callable[[RequestAttempt], RetryDecision] = lambda _: RetryDecision(),
        **fields: Any,
    ) -> RequestAttempt:
        """Send and record a try. The request is on disk before it is sent, and the response before an agent sees it.

        `fields` are further fields of the request's record.
        """
        intent = RequestRecord(schema_version=3, call=call, at=now(), request=request, tag=self.tag, **fields)
        self.cassette.add(intent, sync=self.syncs)
        started = time.perf_counter()
        outcome: ResponseRecord | NoResponseRecord
        try:
            response = send(request)
            outcome = ResponseRecord(call=call, seconds=_since(started), response=response)
        except NoResponse as error:
            outcome = NoResponseRecord(call=call, seconds=_since(started), sent=error.sent, reason=str(error))
        decided = {key: value for key, value in decide(RequestAttempt(intent, outcome))._asdict().items() if value}
        outcome = outcome.model_copy(update=decided)
        self.cassette.add(outcome, sync=self.syncs)
        return RequestAttempt(intent, outcome)

    def record_copy(self, call: int, original: RequestAttempt, **fields: Any) -> RequestAttempt:
        """Record another run's try as this call. It cost nothing, so nothing waits for the disk."""
        assert original.outcome is not None
        intent = original.intent.model_copy(update={"schema_version": 3, "call": call, "tag": self.tag, **fields})
        outcome = original.outcome.model_copy(update={"call": call})
        self.cassette.add(intent, sync=False)
        self.cassette.add(outcome, sync=False)
        return RequestAttempt(intent, outcome)

    def value(self, name: str, inputs: object, compute: Callable[[], JsonValue]) -> Any:
        """Return the recorded value. If none is recorded yet, call `compute` and record its result."""
        if (entry := self._next()) is None:
            self.may_go_on()
            value = self._once_available(compute)
            record = ValueRecord(name=name, inputs=digest(inputs), value=value, tag=self.tag)
            self.cassette.add(record, sync=self.syncs)
            return value
        if not isinstance(entry, ValueRecord) or entry.name != name:
            raise Mismatch(f"{self.cassette.path}: {brief(name)} should come next, but the record has {_name(entry)}")
        if entry.inputs != digest(inputs):
            raise Mismatch(f"{self.cassette.path}, {_name(entry)}: inputs: not the same as when it was recorded")
        return entry.value

    def _once_available(self, compute: Callable[[], JsonValue]) -> JsonValue:
        assert self._stop_signal is not None
        for seconds in WAITS_WHILE_UNAVAILABLE:
            try:
                return compute()
            except Unavailable as problem:
                self.on_wait(seconds, str(problem))
                self._stop_signal.sleep(seconds)
        return compute()

    def model(self, kind: type[D], name: str, inputs: object, compute: Callable[[], D]) -> D:
        """Do the same as `value`, for a result that is an instance of the data model `kind`."""
        recorded = self.value(name, inputs, lambda: compute().plain())
        return load(kind, recorded, f"{self.cassette.path}, the value {brief(name)}")

    def timed(self, name: str, work: Callable[[], object]) -> float:
        """Do pure work, in a replay too, and return the seconds that it took when it was recorded.

        What `work` returns is hashed into the record, so a replay that computes anything else fails.
        """
        self.may_go_on()
        started = time.perf_counter()
        outcome = work()
        return self.duration(name, outcome, _since(started))

    def duration(self, name: str, outcome: object, elapsed: float) -> float:
        """Return the recorded duration, as `timed` does, of pure work that was done elsewhere."""
        seconds = self.value(name, outcome, lambda: elapsed)
        if not isinstance(seconds, float) or not 0 <= seconds <= 1e9:
            raise Mismatch(f"{self.cassette.path}, the value {brief(name)}: not a duration")
        return seconds

    def hashes_ahead(self) -> list[str]:
        """Return the input hashes of the recorded values that have not been replayed yet."""
        return [entry.inputs for entry in self._unread.of(self.tag, math.inf) if isinstance(entry, ValueRecord)]

    def remaining_values(self) -> Iterator[ValueRecord]:
        """Replay the values that come next, whatever their names."""
        while isinstance(entry := self._peek(), ValueRecord):
            self._next()
            yield entry

    def check_used_up(self) -> None:
        """Raise Mismatch if an entry with any tag is left."""
        if entry := self._unread.any_left():
            raise Mismatch(f"{self.cassette.path}: {_name(entry)} is recorded, but never used")


def _since(started: float) -> float:
    return round(time.perf_counter() - started, 4)


def _name(entry: RequestAttempt | ValueRecord) -> str:
    return f"call {entry.intent.call}" if isinstance(entry, RequestAttempt) else f"the value {brief(entry.name)}"


def _first_difference(recorded: str, due: str, cause: str) -> str:
    try:
        field, was, now_is = next(differences(parse(recorded), parse(due), "request.body"))
    except (ValueError, StopIteration):  # not JSON, or the same JSON written another way
        field, was, now_is = next(differences(recorded, due, "request.body"))
    return f"{field}: recorded {was}, but {cause} to {now_is}"
