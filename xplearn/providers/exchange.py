"""A try as gates, budgets and evidence see it. All of it follows from the cassette."""

import re
from dataclasses import dataclass
from typing import Literal

from xplearn.data import parse
from xplearn.providers.reply import ApiError, Reply, read_embeddings, read_response, read_transcript
from xplearn.providers.table import Provider
from xplearn.record.cassette import HttpRequest, HttpResponse, Received, Try

TRANSIENT_TRIES = 4
CHAT, RESPONSES, TRANSCRIPTIONS = "chat/completions", "responses", "audio/transcriptions"
EMBEDDINGS = "embeddings"
AUDIO_BYTES_A_TOKEN = 15  # at worst: 6 kbit/s, and 50 tokens a second

Cause = Literal["context_length", "content_filter", "schema_refused", "refused", "kept_failing"]


@dataclass(frozen=True)
class Exchange:
    unit: str
    call: int
    url: str
    asked: str
    """The model that the request names."""
    request_bytes: int
    """Or, for audio, the most tokens that it can come to."""
    seconds: float
    outcome: Literal["answered", "error", "lost", "unsent"]
    status: int | None = None
    reply: Reply | None = None
    error: ApiError | None = None
    problem: str = ""
    gave_up: bool = False
    """The call failed for good: no further try follows."""
    body: str = ""
    """Of the response."""

    @property
    def label(self) -> str:
        return f"{self.unit} call {self.call}"

    @property
    def cause(self) -> Cause | None:
        """Return why the call failed for good, or None if it did not."""
        if not self.gave_up:
            return None
        if re.search("context", self.body):
            return "context_length"
        if re.search("content_filter|moderat|data_inspection", self.body):
            return "content_filter"
        return "refused" if self.error and self.error.kind == "request" else "kept_failing"

    @property
    def completion(self) -> Reply | None:
        """The reply, unless it is a transcript or embeddings, which have no ID for a gate to judge."""
        return None if self.url.endswith((TRANSCRIPTIONS, EMBEDDINGS)) else self.reply


class TryReader:
    """Reads the tries of one unit, in order."""

    def __init__(self, unit: str, provider: Provider) -> None:
        self._unit = unit
        self._provider = provider
        self._transient: dict[int, int] = {}

    def read(self, attempt: Try) -> Exchange:
        call, request, outcome = attempt.intent.call, attempt.intent.request, attempt.outcome
        seconds = outcome.seconds if outcome else 0.0
        basics = (self._unit, call, request.uri, *model_and_size(request), seconds)
        if outcome is None:
            return Exchange(*basics, "lost", problem="the process ended before the reply was on disk")
        if not isinstance(outcome, Received):
            return Exchange(*basics, "lost" if outcome.sent else "unsent", problem=outcome.reason)
        status = outcome.response.status.code
        if status == 200 and not outcome.response.body.string.strip():  # OpenRouter's keep-alive, then nothing
            return Exchange(*basics, "lost", status, problem="the connection closed before the reply came")
        said, body = read_as_asked(request, outcome.response, self._provider), outcome.response.body.string
        if isinstance(said, Reply):
            return Exchange(*basics, "answered", status, reply=said, body=body)
        self._transient[call] = self._transient.get(call, 0) + (said.kind == "transient")
        gave_up = said.kind == "request" or self._transient[call] >= TRANSIENT_TRIES
        return Exchange(*basics, "error", status, error=said, problem=said.message, gave_up=gave_up, body=body)


def read_as_asked(request: HttpRequest, response: HttpResponse, provider: Provider) -> Reply | ApiError:
    readers = {TRANSCRIPTIONS: read_transcript, EMBEDDINGS: read_embeddings}
    return next((read for path, read in readers.items() if request.uri.endswith(path)), read_response)(
        response, provider
    )


def model_and_size(request: HttpRequest) -> tuple[str, int]:
    size = len(request.body.encode())
    try:
        fields = parse(request.body)
        if request.uri.endswith(TRANSCRIPTIONS):
            size += abs(fields["file"]["bytes"]) // AUDIO_BYTES_A_TOKEN
        return str(fields["model"]), size
    except (ValueError, LookupError, TypeError):
        return "", size
