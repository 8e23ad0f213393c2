"""This module holds the cassette, which is the log of one unit's calls and values, and the types of its records.

Requests and responses have the shape that vcrpy gives them.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, JsonValue

from xplearn.core.data import Data, Sha256, brief, canonical, parse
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


Cause = Literal["context_length", "content_filter", "schema_refused", "refused", "kept_failing"]
"""A cause says why a call failed for good. `refused` and `kept_failing` need a probe to be answered meanwhile."""


def _is_empty(value: object) -> bool:
    return not value


class RequestRecord(Record):
    """This records a request that is about to be sent. If nothing follows it, the process died meanwhile."""

    type: Literal["request"] = "request"
    schema_version: Literal[1, 2] = 1
    """This is the format version of this try. A run that a later release resumed has tries of both versions."""
    call: CallNumber
    at: str
    request: HttpRequest
    pieces: Pieces = Field(default=[], exclude_if=_is_empty)
    """A long body is stored here, and not in `request`."""
    probe: bool = Field(default=False, exclude_if=_is_empty)
    """A probe only tests whether the provider answers at all, and its reply is not used."""


class ResponseRecord(Record):
    type: Literal["response"] = "response"
    call: CallNumber
    seconds: Seconds
    response: HttpResponse
    set_aside: str | None = Field(default=None, exclude_if=_is_empty)
    """This says why the reply was not used."""
    gave_up: Cause | None = Field(default=None, exclude_if=_is_empty)


class NoResponseRecord(Record):
    """This records that a request got no response."""

    type: Literal["no_response"] = "no_response"
    call: CallNumber
    seconds: Seconds
    sent: bool
    """This is false if no connection was made, so that nothing can have been billed."""
    reason: str
    gave_up: Cause | None = Field(default=None, exclude_if=_is_empty)


class ValueRecord(Record):
    """This records a result that is neither a provider's response nor reproducible, such as a duration."""

    type: Literal["value"] = "value"
    name: str
    inputs: Sha256
    value: JsonValue
    pieces: Pieces = Field(default=[], exclude_if=_is_empty)
    """The JSON of a long value is stored here, and not in `value`."""


CassetteRecord = RequestRecord | ResponseRecord | NoResponseRecord | ValueRecord
KINDS = (RequestRecord, ResponseRecord, NoResponseRecord, ValueRecord)


class Ruling(NamedTuple):
    """A ruling is what the client decided about a try. It is recorded, so that a replay needs no rules for retries."""

    set_aside: str | None = None
    gave_up: Cause | None = None


class Position(NamedTuple):
    """A position says where a try stands in its cassette."""

    number: int = 1
    """This is the try's number among the tries of its call, counted from 1."""
    ends_the_call: bool = True
    ends_the_cassette: bool = True


@dataclass(frozen=True)
class Try:
    """A try is one request and its outcome. A call takes one try or more."""

    intent: RequestRecord
    outcome: ResponseRecord | NoResponseRecord | None
    position: Position = Position()  # noqa: RUF009 (it is immutable)


class Cassette(Chain[CassetteRecord]):
    def __init__(self, path: Path, manifest_hash: str, locate: Collection[str] = ()) -> None:
        self._pieces = PieceIndex()
        self._open_call: int | None = None
        super().__init__(path, manifest_hash, KINDS, locate)

    def _on_record(self, record: CassetteRecord, source: str) -> None:
        if isinstance(record, RequestRecord | ValueRecord):
            if problem := record.pieces and self._pieces.problem_with(record.pieces):
                raise Mismatch(f"{source}: {problem}")
            self._pieces.add(record.pieces)
        elif record.call != self._open_call:
            raise Mismatch(f"{source}: a response to no request")
        self._open_call = record.call if isinstance(record, RequestRecord) else None

    def add(self, record: CassetteRecord) -> None:
        """Append a record, with any long text as pieces."""
        if isinstance(record, RequestRecord) and len(record.request.body) >= LONG_TEXT:
            request = record.request.model_copy(update={"body": ""})
            record = record.model_copy(update={"request": request, "pieces": self._shortened(record.request.body)})
        elif isinstance(record, ValueRecord) and len(text := self._readable_json(record)) >= LONG_TEXT:
            record = record.model_copy(update={"value": None, "pieces": self._shortened(text)})
        self.append(record, room_for_next=isinstance(record, RequestRecord))

    def _readable_json(self, record: ValueRecord) -> str:
        try:
            parse(written := canonical(record.value))
        except ValueError as error:
            raise Stopped(f"the value {brief(record.name)} could not be read back from a cassette: {error}") from None
        return written.decode()

    def _shortened(self, text: str) -> Pieces:
        pieces = self._pieces.shorten(text)
        if problem := self._pieces.problem_with(pieces):
            raise Stopped(f"{self.path}: {problem}")
        return pieces

    def entries(self) -> Iterator[Try | ValueRecord]:
        """Return the tries and values that the file has now, with their texts whole. They are read as needed."""
        return self._entries(iter(self))

    def _entries(self, records: Iterator[CassetteRecord]) -> Iterator[Try | ValueRecord]:
        reader, number = self._pieces.reader(), 0
        record = next(records, None)
        while record is not None:
            following = next(records, None)
            if isinstance(record, ValueRecord):
                yield self._whole_value(record, reader)
            elif isinstance(record, RequestRecord):
                outcome = following if isinstance(following, ResponseRecord | NoResponseRecord) else None
                following = next(records, None) if outcome else following
                ends_the_call = not (isinstance(following, RequestRecord) and following.call == record.call)
                if record.pieces:
                    request = record.request.model_copy(update={"body": reader.join(record.pieces)})
                    record = record.model_copy(update={"request": request, "pieces": []})
                yield Try(record, outcome, Position(number + 1, ends_the_call, following is None))
                number = 0 if ends_the_call else number + 1
            record = following

    def _whole_value(self, record: ValueRecord, reader: PieceReader) -> ValueRecord:
        if not record.pieces:
            return record
        try:
            return record.model_copy(update={"value": parse(reader.join(record.pieces)), "pieces": []})
        except ValueError as error:
            raise Mismatch(f"{self.path}, the value {brief(record.name)}: not valid JSON: {error}") from None

    def tries(self) -> Iterator[Try]:
        return (entry for entry in self.entries() if isinstance(entry, Try))
