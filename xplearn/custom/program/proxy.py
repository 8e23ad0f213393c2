"""A program calls the proxy in place of its providers. The proxy answers from the record, or else forwards."""

import asyncio
import json
import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NoReturn

from aiohttp import web

from xplearn.core.errors import Mismatch
from xplearn.core.files import MB
from xplearn.custom.program.draws import Draw, Draws, key_of
from xplearn.custom.program.forwarding import Forwarder
from xplearn.providers.exchange import Exchange
from xplearn.providers.formats import CHAT, EMBEDDINGS, MESSAGES, RESPONSES, format_at
from xplearn.providers.formats.base import parse_reply
from xplearn.providers.formats.streams import EVENT_STREAM
from xplearn.providers.sending import Call
from xplearn.providers.transport import keys_in
from xplearn.record.cassette import HttpResponse
from xplearn.record.redaction import scrub_answer, scrub_error

TAG_HEADER = "x-xplearn-tag"
REQUEST_LIMIT = 48 * MB
TAG_LIMIT = 200
MOST_IN_FLIGHT = 1024
_SERVED = (CHAT, RESPONSES, EMBEDDINGS, MESSAGES)
_PATH = re.compile(r"(\w[\w.:@-]*/)*\w+(\?(beta|api-version)=[\w.-]+)?", re.ASCII)  # any other query may hold a key
_NOT_FORWARDED = {
    *("accept-encoding", "connection", "content-encoding", "content-length", "expect", "host", "keep-alive"),
    *("proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade", TAG_HEADER),
}
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_NO_RETRY = {"x-should-retry": "false"}


class _Refused(Exception):
    """The proxy cannot record this request."""


class Proxy:
    def __init__(
        self,
        draws: Draws,
        endpoints: Sequence[str],
        known_secrets: Sequence[str],
        forwarder: Forwarder | None = None,
        on_call: Callable[[int], None] = lambda _: None,
    ) -> None:
        """Without a forwarder, the proxy never calls out, and a request that is not on the record is an error."""
        self.path = secrets.token_urlsafe(18)
        """Every URL begins with this, so that no other user of the machine and no web page can call the proxy."""
        self.error: Exception | None = None
        """Once this is set, the program must be stopped. Calls that it makes meanwhile get no response."""
        self.refused: dict[str, str] = {}
        """Each refused route maps to the reason why it cannot be recorded."""
        self.undelivered: dict[int, str] = {}
        """Each call that the program made, but whose answer it has not had, maps to the reason."""
        self.secrets = list(known_secrets)
        """The keys that the program's requests show are added to the known secrets."""
        self._draws = draws
        self._endpoints = endpoints
        self._forwarder = forwarder
        self._on_call = on_call
        self._served = 0
        self._in_flight: dict[int, asyncio.Queue[bytes | Exchange]] = {}
        self._senders = ThreadPoolExecutor(MOST_IN_FLIGHT, "xplearn-sender")

    def url(self, port: int) -> str:
        return f"http://127.0.0.1:{port}/{self.path}"

    @contextmanager
    def serving(self, listener: socket.socket) -> Iterator[None]:
        """Serve on this socket within the block. At its end, wait until the calls in flight are recorded."""
        application = web.Application(client_max_size=REQUEST_LIMIT)
        application.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        loop = asyncio.new_event_loop()
        loop.run_until_complete(runner.setup())
        loop.run_until_complete(web.SockSite(runner, listener, backlog=MOST_IN_FLIGHT).start())
        thread = threading.Thread(target=loop.run_forever, name="xplearn-proxy", daemon=True)
        thread.start()
        try:
            yield
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
            self._senders.shutdown()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        path, _, route = request.raw_path.removeprefix("/").partition("/")
        if not secrets.compare_digest(path.encode(errors="replace"), self.path.encode()):
            return _error(404, "use the whole base URL that xplearn gave the program in its variable")
        try:
            return await self._answer(request, await self._read(request, route))
        except _Refused as refusal:
            shown = scrub_error(f"{request.method} /{route.partition('/')[2].partition('?')[0][:100]}", self.secrets)
            self.refused.setdefault(shown, str(refusal))
            return _error(400, f"{shown} was not sent, since {refusal}")
        except ConnectionError:
            return web.Response()  # the program has gone
        except Exception as error:
            self.error = self.error or error
            await _for_ever()

    async def _read(self, request: web.Request, route: str) -> Call:
        """Return the call that the request makes, still without its number, or raise _Refused."""
        endpoint, _, path = re.sub("//+", "/", route).partition("/")
        form = format_at(f"/{path}")
        if request.method != "POST" or endpoint not in self._endpoints or form is None or form not in _SERVED:
            raise _Refused(f"xplearn records only a POST to /{', /'.join(one.path for one in _SERVED)}")
        if not _PATH.fullmatch(path):
            raise _Refused("its URL has a query, other than beta or api-version, or an unusual character")
        try:
            content = await request.read()
            fields = parse_reply(text := content.decode())
        except web.HTTPRequestEntityTooLarge:
            raise _Refused(f"it is larger than the limit of {REQUEST_LIMIT // MB} MB") from None
        except ValueError:
            fields = None
        if not isinstance(fields, dict):
            raise _Refused("its body is not a JSON object")
        if fields.get("background"):
            raise _Refused("the reply to a call in the background comes by another route, which is not recorded")
        headers = {name.lower(): value for name, value in request.headers.items() if name.lower() not in _NOT_FORWARDED}
        if not all(value.isascii() for value in headers.values()):
            raise _Refused("a header is not ASCII text")
        keys = keys_in({name: headers[name] for name in _KEY_HEADERS if name in headers})
        self.secrets += [key for key in keys if key not in self.secrets]
        body = scrub_answer(text, self.secrets)
        as_sent = None if body == text else lambda: content
        return Call(0, form, fields, headers, as_sent, body=body, route=f"{endpoint}/{path}")

    async def _answer(self, request: web.Request, call: Call) -> web.StreamResponse:
        tag = scrub_answer(request.headers.get(TAG_HEADER, ""), self.secrets)
        if len(tag) > TAG_LIMIT or not tag.isprintable():
            raise _Refused(f"{TAG_HEADER} should be printable text of at most {TAG_LIMIT} characters")
        if self.error:
            await _for_ever()
        key = key_of(call.route, tag, call.body)
        draw = self._draws.take(key)
        while draw and draw.offset is None and self._forwarder is None:
            draw = self._draws.take(key)
        if draw and draw.offset is not None:
            response = _as_response(self._draws.response(draw))
        elif self._forwarder is None:
            raise Mismatch(self._draws.explain_miss(call.route, tag, call.body))
        else:
            draw = draw or Draw(self._draws.cassette.new_call())
            if draw.call not in self._in_flight:
                self._forward(self._forwarder, call, tag, draw)
            return await self._relay(request, key, draw)
        self._count()
        return response

    def _count(self) -> None:
        self._served += 1
        self._on_call(self._served)

    def _forward(self, forwarder: Forwarder, call: Call, tag: str, draw: Draw) -> None:
        """Send the call in a thread, which records its outcome whether or not the program waits for it."""
        loop, events = asyncio.get_running_loop(), asyncio.Queue[bytes | Exchange]()
        self._in_flight[draw.call] = events

        def pass_on(event: bytes | Exchange) -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        def send() -> None:
            try:
                pass_on(forwarder.send(call, tag, draw.failures))
            except Exception as error:
                self.error = self.error or error

        call.number = draw.call
        # A stream that broke once is held back until it is whole, so that the retries of any other call apply to it.
        call.on_chunk = None if draw.failures else pass_on
        self._senders.submit(send)

    async def _relay(self, request: web.Request, key: bytes, draw: Draw) -> web.StreamResponse:
        """Give the program a forwarded call's stream as it arrives, or else its whole response."""
        events = self._in_flight[draw.call]
        self.undelivered.pop(draw.call, None)
        try:
            event = await events.get()
        except asyncio.CancelledError:  # if its SDK timed out, it will ask again, and then gets this very draw
            self._keep(key, draw, "the program did not wait for the reply")
            raise
        del self._in_flight[draw.call]
        if isinstance(event, Exchange):
            self._count()
            return _as_response(event.for_an_sdk())
        stream = web.StreamResponse(headers={"content-type": EVENT_STREAM})
        while isinstance(event, bytes):
            await stream.prepare(request)
            await stream.write(event)
            event = await events.get()
        if event.reply or event.gave_up:
            self._count()
        else:
            draw.failures += 1
            self._keep(key, draw, event.problem)
            if request.transport:  # an SDK takes a stream that ends cleanly for a whole reply
                request.transport.close()
        return stream

    def _keep(self, key: bytes, draw: Draw, reason: str) -> None:
        self._draws.put_back(key, draw)
        self.undelivered[draw.call] = reason


async def _for_ever() -> NoReturn:
    """Give no response. The program is about to be stopped, and might take an error for a wrong answer."""
    while True:
        await asyncio.Future()


def _as_response(recorded: HttpResponse) -> web.Response:
    headers = {
        name: recorded.header(name) for name in recorded.headers if name.endswith(("content-type", "request-id"))
    }
    headers = {"content-type": "application/json"} | headers | _NO_RETRY
    return web.Response(status=recorded.status.code, headers=headers, body=recorded.body.string.encode())


def _error(status: int, message: str) -> web.Response:
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": f"xplearn: {message}"}}
    return web.Response(status=status, headers=_NO_RETRY, text=json.dumps(body), content_type="application/json")
