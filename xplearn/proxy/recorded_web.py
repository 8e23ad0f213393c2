"""The requests that are no calls to a model are kept as the values of one cassette, and found by what they ask."""

import hashlib
import re
import threading
from collections import deque
from typing import Annotated, NamedTuple
from urllib.parse import unquote

from pydantic import Field

from xplearn.core.data import Count, Data, Sha256, digest, unless_empty
from xplearn.core.files import MB
from xplearn.proxy.asked import Asked, route_of
from xplearn.proxy.incidents import LONGEST_ROUTE
from xplearn.proxy.tolerance import Tolerance
from xplearn.record.blobs import Blobs
from xplearn.record.cassette import Cassette, Headers, ValueRecord
from xplearn.record.redaction import scrub_answer
from xplearn.record.schema import load
from xplearn.record.web_secrets import Secrets

DOWNLOADS_LIMIT = 256 * MB
"""A run keeps so much of large or binary bodies. Equal ones count once."""
LONGEST_INLINE = 4096
_EXCHANGE, _LOCAL_SERVER = "request", "local server"


class WebRequest(Data):
    method: str
    place: str
    """This is the endpoint, a slash, and the path with its query."""
    range: str = unless_empty("")
    tag: str = unless_empty("")
    body: str = unless_empty("")
    """Only the hash is kept of a body that is no text, since it cannot be searched for keys."""

    @property
    def route(self) -> str:
        return route_of(self.method, self.place)[:LONGEST_ROUTE]

    @property
    def endpoint(self) -> str:
        return self.place.partition("/")[0]

    @property
    def text(self) -> str:
        return "\n".join([self.method, unquote(self.place), self.range, self.tag, self.body])


class Content(Data):
    text: str = unless_empty("")
    sha256: Sha256 | None = unless_empty(None)
    """A large or binary body is among the run's files."""
    size: Count = 0


class WebExchange(Data):
    request: WebRequest
    request_body: Content | None = unless_empty(None)
    """A long body stands here, and not in the request."""
    status: Annotated[int, Field(ge=100, le=999)] | None = None
    """With none, the program's connection was closed."""
    headers: Headers = unless_empty({})
    body: Content = Content()
    failure: str = unless_empty("")
    """The program got no answer, or one such as 503, for this reason."""
    is_abandoned: bool = unless_empty(False)
    """The program hung up first."""
    grants_a_token: bool = unless_empty(False)
    """The record lacks that token, so a resume asks for another."""


class Entry(NamedTuple):
    number: int
    exact_hash: str
    exchange: WebExchange


def as_recorded(asked: Asked, secrets: Secrets) -> WebRequest:
    secrets.learn_from_headers(asked.headers)
    content = asked.content
    if boundary := re.search(r'boundary="?([^";]+)', asked.headers.get("content-type", "")):  # it is drawn anew
        content = content.replace(boundary[1].encode(errors="replace"), b"boundary")
    place = f"{asked.target.endpoint}/{asked.target.path}".encode(errors="replace").decode()
    place = secrets.scrub_url(place)
    scrubbed = secrets.scrub_request_body(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    text = _text_of(scrubbed)
    return WebRequest(
        method=asked.method,
        place=scrub_answer(place, secrets.known),
        range=asked.headers.get("range", ""),
        tag=scrub_answer(asked.tag, secrets.known),
        body=f"SHA-256 {hashlib.sha256(scrubbed).hexdigest()}" if text is None else text,
    )


def _text_of(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


class RecordedWeb:
    """Equal requests get their answers in the recorded order."""

    def __init__(self, cassette: Cassette, blobs: Blobs, tolerance: Tolerance) -> None:
        self._cassette, self._blobs, self._tolerance = cassette, blobs, tolerance
        self._lock = threading.Lock()
        self._sizes: dict[str, int] = {}
        self._waiting: dict[str, deque[Entry]] = {}
        self.room = DOWNLOADS_LIMIT
        self.count = 0
        self.local_ports: set[int] = set()
        """The program has met servers of others at these ports of the author's machine."""
        self.answering: set[str] = set()
        """These endpoints have answered."""
        for record in cassette.entries():
            if isinstance(record, ValueRecord) and record.name == _LOCAL_SERVER:
                self.local_ports.add(record.value if isinstance(record.value, int) else 0)
            elif isinstance(record, ValueRecord):
                exchange = load(WebExchange, record.value, f"{cassette.path}, request {self.count + 1}")
                self._note(exchange)
                request = self._whole_request(exchange)
                entry = Entry(self.count, digest(request.text), exchange)
                self._waiting.setdefault(self.key_of(request), deque()).append(entry)

    def key_of(self, request: WebRequest) -> str:
        return digest(self._tolerance.masked(request.text))

    def _whole_request(self, exchange: WebExchange) -> WebRequest:
        if exchange.request_body is None:
            return exchange.request
        return exchange.request.model_copy(
            update={"body": self.content(exchange.request_body).decode(errors="replace")}
        )

    def _note(self, exchange: WebExchange) -> None:
        self.count += 1
        if not exchange.failure:
            self.answering.add(exchange.request.endpoint)
        for content in (exchange.body, exchange.request_body):
            if content and content.sha256 and content.sha256 not in self._sizes:
                self._sizes[content.sha256] = content.size
                self.room -= content.size

    def take(self, request: WebRequest) -> Entry | None:
        """Return the first exchange with this request that is left. An exact one goes before any that is only alike."""
        if not (waiting := self._waiting.get(self.key_of(request))):
            return None
        exact_hash = digest(request.text)
        exact = (entry for entry in waiting if entry.exact_hash == exact_hash)
        waiting.remove(entry := next(exact, waiting[0]))
        return entry

    def note_any_difference(self, entry: Entry, request: WebRequest) -> None:
        if entry.exact_hash != digest(request.text):
            recorded = self._whole_request(entry.exchange).text
            self._tolerance.allow(f"web request {entry.number}", recorded, request.text)

    def content(self, content: Content) -> bytes:
        return self._blobs.get(content.sha256) if content.sha256 else content.text.encode()

    def has_room_for(self, content: bytes) -> bool:
        is_short = len(content) <= max(self.room, LONGEST_INLINE)
        return is_short or hashlib.sha256(content).hexdigest() in self._sizes

    def keep(self, content: bytes) -> Content:
        if len(content) <= LONGEST_INLINE and (text := _text_of(content)) is not None:
            return Content(text=text, size=len(content))
        return Content(sha256=self._blobs.add(content), size=len(content))

    def add(self, exchange: WebExchange) -> None:
        """Record an exchange. Several threads may do so."""
        if len(exchange.request.body) > LONGEST_INLINE:
            short = exchange.request.model_copy(update={"body": ""})
            body = self.keep(exchange.request.body.encode())
            exchange = exchange.model_copy(update={"request": short, "request_body": body})
        with self._lock:
            self._cassette.add(ValueRecord(name=_EXCHANGE, inputs=digest(None), value=exchange.plain()), sync=False)
            self._note(exchange)

    def add_local_server(self, port: int) -> None:
        self._cassette.add(ValueRecord(name=_LOCAL_SERVER, inputs=digest(None), value=port), sync=False)
