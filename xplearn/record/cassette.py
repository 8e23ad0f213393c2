"""What a cassette holds. Requests and responses have the shape that vcrpy gives them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from xplearn.data import Data, Sha256
from xplearn.errors import Mismatch
from xplearn.record.chain import Chain, Record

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


class Intent(Record):
    """A request that is about to be sent. If nothing follows it, the process died meanwhile."""

    type: Literal["request"] = "request"
    call: CallNumber
    at: str
    request: HttpRequest


class Received(Record):
    type: Literal["response"] = "response"
    call: CallNumber
    seconds: Seconds
    response: HttpResponse


class Silence(Record):
    """No response came."""

    type: Literal["no_response"] = "no_response"
    call: CallNumber
    seconds: Seconds
    sent: bool
    """False if no connection was made, so that nothing can have been billed."""
    reason: str


class Value(Record):
    """The result of anything else that is not a pure function, such as a duration."""

    type: Literal["value"] = "value"
    name: str
    inputs: Sha256
    value: JsonValue


CassetteRecord = Intent | Received | Silence | Value
KINDS = (Intent, Received, Silence, Value)


@dataclass(frozen=True)
class Try:
    """One request and what came of it. A call takes one try or more."""

    intent: Intent
    outcome: Received | Silence | None


class Cassette(Chain[CassetteRecord]):
    def __init__(self, path: Path, manifest_hash: str) -> None:
        super().__init__(path, manifest_hash, KINDS)

    def entries(self) -> list[Try | Value]:
        entries: list[Try | Value] = []
        for line, record in enumerate(self.records, 1):
            last = entries[-1] if entries else None
            if isinstance(record, Value):
                entries.append(record)
            elif isinstance(record, Intent):
                entries.append(Try(record, None))
            elif isinstance(last, Try) and last.outcome is None and last.intent.call == record.call:
                entries[-1] = Try(last.intent, record)
            else:
                raise Mismatch(f"{self.path}, line {line}, call {record.call}: a response to no request")
        return entries

    def tries(self) -> list[Try]:
        return [entry for entry in self.entries() if isinstance(entry, Try)]
