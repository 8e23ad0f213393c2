"""A program calls the proxy in place of its providers. The proxy answers from the record, or else forwards."""

import asyncio
import json
import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from aiohttp import web

from xplearn.core.errors import Mismatch
from xplearn.core.files import MB
from xplearn.providers.formats import CHAT, EMBEDDINGS, MESSAGES, RESPONSES, format_at
from xplearn.providers.formats.base import parse_reply
from xplearn.providers.sending import Call
from xplearn.providers.transport import keys_in
from xplearn.proxy.forwarding import Forwarder
from xplearn.proxy.recorded_calls import RecordedCall, RecordedCalls, key_of
from xplearn.proxy.relay import MOST_IN_FLIGHT, NO_RETRY, Relay, as_response
from xplearn.record.redaction import scrub_answer, scrub_error

TAG_HEADER = "x-xplearn-tag"
REQUEST_LIMIT = 48 * MB
TAG_LIMIT = 200
LONGEST_ROUTE = 110
_SERVED = (CHAT, RESPONSES, EMBEDDINGS, MESSAGES)
_PATH = re.compile(r"(\w[\w.:@-]*/)*\w+(\?(beta|api-version)=[\w.-]+)?", re.ASCII)  # any other query may hold a key
_NOT_FORWARDED = {
    *("accept-encoding", "connection", "content-encoding", "content-length", "expect", "host", "keep-alive"),
    *("proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade", TAG_HEADER),
}
# aiohttp would itself refuse a line of 8 KB, and the program would get an error that nothing here has seen.
_LONG_LINES = {"max_line_size": REQUEST_LIMIT, "max_field_size": REQUEST_LIMIT}
_LACKS_THE_PATH = "it does not begin with the whole base URL that xplearn gave the program in its variable"
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")


class _Refused(Exception):
    """The proxy cannot record this request."""


class Proxy:
    def __init__(
        self,
        recorded_calls: RecordedCalls,
        endpoints: Sequence[str],
        known_secrets: Sequence[str],
        forwarder: Forwarder | None = None,
        on_call: Callable[[int], None] = lambda _: None,
        on_refusal: Callable[[str, str], None] = lambda route, reason: None,
    ) -> None:
        """Without a forwarder, the proxy never calls out, and a request that is not on the record is an error.

        `on_call` counts the calls that the record answers. `on_refusal` raises if the program must not see a refusal.
        """
        self.path = secrets.token_urlsafe(18)
        """Every URL begins with this, so that no other user of the machine and no web page can call the proxy."""
        self.error: Exception | None = None
        """Once this is set, the program must be stopped. Calls that it makes meanwhile get no response."""
        self.refused: dict[str, str] = {}
        """Each refused route maps to the reason why it cannot be recorded."""
        self.secrets = list(known_secrets)
        """The keys that the program's requests show are added to the known secrets."""
        self.relay = Relay(recorded_calls, forwarder, self._fail) if forwarder else None
        self._recorded_calls = recorded_calls
        self._endpoints = endpoints
        self._on_call = on_call
        self._on_refusal = on_refusal
        self._served = 0

    def url(self, port: int) -> str:
        return f"http://127.0.0.1:{port}/{self.path}"

    @contextmanager
    def serving(self, listener: socket.socket) -> Iterator[None]:
        """Serve on this socket within the block. At its end, wait until the calls in flight are recorded."""
        application = web.Application(client_max_size=REQUEST_LIMIT, handler_args=_LONG_LINES)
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
            if self.relay:
                asyncio.run_coroutine_threadsafe(self.relay.finish(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    def _fail(self, error: Exception) -> None:
        self.error = self.error or error

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        try:
            return await self._answer_or_refuse(request)
        except ConnectionError:
            return web.Response()  # the program has gone
        except Exception as error:
            self._fail(error)
            await _for_ever()

    async def _answer_or_refuse(self, request: web.Request) -> web.StreamResponse:
        path, _, route = request.raw_path.removeprefix("/").partition("/")
        if secrets.compare_digest(path.encode(errors="replace"), self.path.encode()):
            try:
                return await self._answer(request, route)
            except _Refused as refusal:
                return self._refuse(400, f"{request.method} /{route.partition('/')[2]}", str(refusal))
        if request.method == "POST" or any(name in request.headers for name in _KEY_HEADERS):
            return self._refuse(404, f"{request.method} {request.path}", _LACKS_THE_PATH)
        return _error(404, _LACKS_THE_PATH)  # an editor or a browser may look at any open port

    def _refuse(self, status: int, asked: str, reason: str) -> web.Response:
        route = scrub_error(asked.partition("?")[0], self.secrets)[:LONGEST_ROUTE]
        self._on_refusal(route, reason)
        self.refused.setdefault(route, reason)
        return _error(status, f"{route} was not sent, since {reason}")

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

    async def _answer(self, request: web.Request, route: str) -> web.StreamResponse:
        tag = request.headers.get(TAG_HEADER, "")
        if len(tag) > TAG_LIMIT or not tag.isprintable():
            raise _Refused(f"{TAG_HEADER} should be printable text of at most {TAG_LIMIT} characters")
        try:
            call = await self._read(request, route)
            tag = scrub_answer(tag, self.secrets)
            key = key_of(call.route, tag, call.body)
            if self.relay:
                await self.relay.wait_for_left_streams(key)
        except (asyncio.CancelledError, ConnectionError):
            if self.relay:
                self.relay.doubt = "the program hung up before one of its requests was sent"
            raise
        if self.error:
            await _for_ever()
        recorded = self._recorded_calls.take(key)
        while recorded and recorded.offset is None and self.relay is None:
            recorded = self._recorded_calls.take(key)
        if recorded and recorded.offset is not None:
            self._served += 1
            self._on_call(self._served)
            return as_response(self._recorded_calls.response(recorded))
        if self.relay is None:
            raise Mismatch(self._recorded_calls.explain_miss(call.route, tag, call.body))
        response = await self.relay.answer(
            request, call, tag, key, recorded or RecordedCall(self._recorded_calls.cassette.new_call())
        )
        if response is None:
            await _for_ever()
        return response


async def _for_ever() -> NoReturn:
    """Give no response. The program is about to be stopped, and might take an error for a wrong answer."""
    while True:
        await asyncio.Future()


def _error(status: int, message: str) -> web.Response:
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": f"xplearn: {message}"}}
    return web.Response(status=status, headers=NO_RETRY, text=json.dumps(body), content_type="application/json")
