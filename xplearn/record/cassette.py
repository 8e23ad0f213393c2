"""A cassette is the log of one unit's calls and values.

Requests and responses have the shape that vcrpy gives them.
"""

import threading
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, JsonValue

from xplearn.core.data import Data, Sha256, brief, canonical, parse, unless_empty
from xplearn.core.errors import Mismatch, Stopped
from xplearn.record.chain import Chain, Record
from xplearn.record.pieces import LONG_TEXT, PieceIndex, PieceReader, Pieces

Headers = dict[str, list[str]]
Seconds = Annotated[float, Field(ge=0, le=1e9)]
CallNumber = Annotated[int, Field(ge=1)]


class HttpRequest(Data):
    method: str
    uri: str
    headers: Headers
    body: str


class Status(Data):
    code: int
    message: str


class Body(Data):
    string: str


class HttpResponse(Data):
    status: Status
    headers: Headers
    body: Body

    def header(self, name: str) -> str:
        return "".join(self.headers.get(name, [])[:1])


Cause = Literal["context_length", "content_filter", "schema_refused", "refused", "kept_failing", "counted_as_failed"]
"""A cause says why a call failed for good. Only releases up to 0.2.0 gave `kept_failing`."""


class RequestRecord(Record):
    """A request is recorded just before it is sent. If nothing follows it, the process died meanwhile."""

    type: Literal["request"] = "request"
    schema_version: Literal[1, 2, 3] = 1
    """Each try has its own format version. A run that a later release resumed has tries of both versions."""
    call: CallNumber
    at: str
    request: HttpRequest
    pieces: Pieces = unless_empty([])
    """A long body is stored here, and not in `request`."""
    probe: bool = unless_empty(False)
    """A probe only tests whether the provider answers a changed request, and its reply is not used."""
    route: str = unless_empty("")
    """For a program's call, this is the variable that led it to the proxy, and then the path that it asked for."""
    tag: str = unless_empty("")
    """The tag names the item of `run.map` that made the call, or was given to the call by a program."""
    price: dict[str, JsonValue] | None = unless_empty(None)
    """A program chooses its models as it goes, so their prices are recorded here and not in the manifest."""
    reused: str = unless_empty("")
    """A reused try was not sent, but copied from this unit and call of the run that the journal names."""


class ResponseRecord(Record):
    type: Literal["response"] = "response"
    call: CallNumber
    seconds: Seconds
    response: HttpResponse
    set_aside: str | None = unless_empty(None)
    """The reply was not used, for this reason."""
    gave_up: Cause | None = unless_empty(None)
    as_received: bool = unless_empty(False)
    """The call failed with an HTTP 200 that says so, and a user's SDK gets that in place of an error."""


class NoResponseRecord(Record):
    """The request before this record got no response."""

    type: Literal["no_response"] = "no_response"
    call: CallNumber
    seconds: Seconds
    sent: bool
    """A request was not sent if no connection was made, so nothing can have been billed."""
    reason: str
    gave_up: Cause | None = unless_empty(None)


class ValueRecord(Record):
    """A value is a result that is neither a provider's response nor reproducible, such as a duration."""

    type: Literal["value"] = "value"
    name: str
    inputs: Sha256
    value: JsonValue
    pieces: Pieces = unless_empty([])
    """The JSON of a long value is stored here, and not in `value`."""
    tag: str = unless_empty("")
    """The tag names the item of `run.map` that recorded the value."""


CassetteRecord = RequestRecord | ResponseRecord | NoResponseRecord | ValueRecord
KINDS = (RequestRecord, ResponseRecord, NoResponseRecord, ValueRecord)


class RetryDecision(NamedTuple):
    """What the client decided about a try is recorded, so that a replay needs no rules for retries."""

    set_aside: str | None = None
    gave_up: Cause | None = None
    as_received: bool = False


class Position(NamedTuple):
    """A position says where a try stands in its cassette."""

    number: int = 1
    """The tries of a call are numbered from 1."""
    ends_the_call: bool = True
    ends_the_cassette: bool = True


@dataclass(frozen=True)
class RequestAttempt:
    """A try is one request and its outcome. A call takes one try or more."""

    intent: RequestRecord
    outcome: ResponseRecord | NoResponseRecord | None
    position: Position = Position()  # noqa: RUF009 (it is immutable)
    offsets: tuple[int, int] = (0, 0)
    """The offsets say where the request and the outcome stand in the file, if the try was read from one."""


class Cassette(Chain[CassetteRecord]):
    """A cassette holds one try after another, except that tries with a route or a tag may overlap."""

    def __init__(self, path: Path, manifest_hash: str, locate: Collection[str] = ()) -> None:
        self._pieces = PieceIndex()
        self._open_calls: set[int] = set()
        self._last_call = 0
        self._lock, self._sync_lock = threading.Lock(), threading.Lock()
        self.overlaps = False
        self.entries_by_tag: Counter[str] = Counter()
        """Values are counted, and so are the tries that have no route."""
        super().__init__(path, manifest_hash, KINDS, locate)

    def _on_record(self, record: CassetteRecord, source: str) -> None:
        if isinstance(record, RequestRecord | ValueRecord):
            if problem := record.pieces and self._pieces.problem_with(record.pieces):
                raise Mismatch(f"{source}: {problem}")
            self._pieces.add(record.pieces)
            has_route = isinstance(record, RequestRecord) and bool(record.route)
            self.overlaps |= has_route or bool(record.tag)
            if not has_route:
                self.entries_by_tag[record.tag] += 1
            if not self.overlaps:
                self._open_calls.clear()
            if isinstance(record, RequestRecord):
                self._open_calls.add(record.call)
                self._last_call = max(self._last_call, record.call)
        elif record.call in self._open_calls:
            self._open_calls.remove(record.call)
        else:
            raise Mismatch(f"{source}: a response with no request before it")

    def new_call(self) -> int:
        """Return a number that no other call of this cassette has."""
        with self._lock:
            self._last_call += 1
            return self._last_call

    def add(self, record: CassetteRecord, *, sync: bool = True) -> None:
        """Append a record, with any long text as pieces. Several threads may do so."""
        with self._lock:
            self.append(self._with_pieces(record), room_for_next=isinstance(record, RequestRecord), sync=False)
        if sync:
            with self._sync_lock:  # the records that were added during one sync share the next
                self.sync()

    def _with_pieces(self, record: CassetteRecord) -> CassetteRecord:
        if isinstance(record, RequestRecord) and len(record.request.body) >= LONG_TEXT:
            return _with_body(record, "", self._shortened(record.request.body))
        if isinstance(record, ValueRecord) and len(text := _readable_json(record)) >= LONG_TEXT:
            return record.model_copy(update={"value": None, "pieces": self._shortened(text)})
        return record

    def _shortened(self, text: str) -> Pieces:
        pieces = self._pieces.shorten(text)
        if problem := self._pieces.problem_with(pieces):
            raise Stopped(f"{self.path}: {problem}")
        return pieces

    def entries(self) -> Iterator[RequestAttempt | ValueRecord]:
        """Return the tries and values that the file has now, with their texts whole. They are read as needed.

        Tries that overlap come in the order in which they ended.
        """
        return self._overlapping(self.located()) if self.overlaps else self._in_sequence(self.located())

    def _in_sequence(self, records: Iterator[tuple[int, CassetteRecord]]) -> Iterator[RequestAttempt | ValueRecord]:
        reader, number, end = self._pieces.reader(), 0, (0, None)
        offset, record = next(records, end)
        while record is not None:
            next_offset, following = next(records, end)
            if isinstance(record, ValueRecord):
                yield self._whole_value(record, reader)
            elif isinstance(record, RequestRecord):
                outcome = following if isinstance(following, ResponseRecord | NoResponseRecord) else None
                offsets = offset, next_offset
                if outcome:
                    next_offset, following = next(records, end)
                ends_the_call = not (isinstance(following, RequestRecord) and following.call == record.call)
                position = Position(number + 1, ends_the_call, following is None)
                yield RequestAttempt(_whole_request(record, reader), outcome, position, offsets)
                number = 0 if ends_the_call else number + 1
            offset, record = next_offset, following

    def _overlapping(self, records: Iterator[tuple[int, CassetteRecord]]) -> Iterator[RequestAttempt | ValueRecord]:
        reader = self._pieces.reader()
        in_flight: dict[int, tuple[int, RequestRecord]] = {}
        for offset, record in records:
            if isinstance(record, ValueRecord):
                yield self._whole_value(record, reader)
            elif isinstance(record, RequestRecord):
                if record.call in in_flight:
                    yield RequestAttempt(in_flight.pop(record.call)[1], None)
                in_flight[record.call] = offset, _whole_request(record, reader)
            else:
                start, intent = in_flight.pop(record.call)
                yield RequestAttempt(intent, record, offsets=(start, offset))
        yield from (RequestAttempt(intent, None) for _, intent in in_flight.values())

    def _whole_value(self, record: ValueRecord, reader: PieceReader) -> ValueRecord:
        if not record.pieces:
            return record
        try:
            return record.model_copy(update={"value": parse(reader.join(record.pieces)), "pieces": []})
        except ValueError as error:
            raise Mismatch(f"{self.path}, the value {brief(record.name)}: not valid JSON: {error}") from None

    def tries(self) -> Iterator[RequestAttempt]:
        return (entry for entry in self.entries() if isinstance(entry, RequestAttempt))

    def try_at(self, offsets: tuple[int, int], body: str) -> RequestAttempt:
        """Return a try that has an outcome again, with this body in its request."""
        intent, outcome = map(self.record_at, offsets)
        assert isinstance(intent, RequestRecord) and isinstance(outcome, ResponseRecord | NoResponseRecord)
        return RequestAttempt(_with_body(intent, body), outcome)


def _readable_json(record: ValueRecord) -> str:
    try:
        parse(written := canonical(record.value))
    except ValueError as error:
        raise Stopped(f"the value {brief(record.name)} could not be read back from a cassette: {error}") from None
    return written.decode()


def _whole_request(record: RequestRecord, reader: PieceReader) -> RequestRecord:
    return _with_body(record, reader.join(record.pieces)) if record.pieces else record


def _with_body(record: RequestRecord, body: str, pieces: Pieces | None = None) -> RequestRecord:
    request = record.request.model_copy(update={"body": body})
    return record.model_copy(update={"request": request, "pieces": pieces or []})
