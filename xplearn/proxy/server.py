"""A program sends all its HTTP to the proxy. The proxy answers from the record, or else forwards."""

import asyncio
import json
import logging
import secrets
import socket
import ssl
import threading
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from aiohttp import web

from xplearn.providers.formats.streams import EVENT_STREAM
from xplearn.proxy.addresses import Address
from xplearn.proxy.answering import CallHandler
from xplearn.proxy.asked import REQUEST_LIMIT, Asked, Target, call_in, read, target_of
from xplearn.proxy.asked import TAG_HEADER as TAG_HEADER
from xplearn.proxy.certificates import Authority
from xplearn.proxy.entrance import CHALLENGE, Entrance
from xplearn.proxy.incidents import Incidents, Refused, for_ever
from xplearn.proxy.local_servers import LocalServers
from xplearn.proxy.relay import MOST_IN_FLIGHT, NO_RETRY
from xplearn.proxy.web import Web
from xplearn.record.redaction import scrub_answer
from xplearn.record.web_secrets import Secrets

# aiohttp would itself refuse a line of 8 KB, and the program would get an error that nothing here has seen.
_LONG_LINES = {"max_line_size": REQUEST_LIMIT, "max_field_size": REQUEST_LIMIT}
_LACKS_THE_PATH = "it does not begin with the whole base URL that xplearn gave the program in its variable"
_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_OF_THE_CONNECTION = (b"connection", b"proxy-", b"content-length", b"content-encoding", b"transfer-enc", b"expect")

T = TypeVar("T")


class Proxy:
    def __init__(
        self,
        calls: CallHandler,
        endpoints: Sequence[str],
        others: Web | None,
        known: Secrets,
        incidents: Incidents,
        passes_on: ssl.SSLContext | None = None,
    ) -> None:
        """`others` answers what is no call. A run of release 0.2.0 has none.

        With `passes_on`, which verifies the servers, what cannot be recorded goes through and is not refused.
        """
        self.password = secrets.token_urlsafe(18)
        """No other user of the machine and no web page knows this. It also begins the path in each variable's URL."""
        self.authority = Authority()
        self.calls = calls
        self.tag = ""
        """If this is set, it takes the place of any tag that the program gives to a request."""
        self._endpoints, self._others = endpoints, others
        self._secrets, self._incidents = known, incidents
        self._passes_on = passes_on

    @contextmanager
    def serving(self, listener: socket.socket, servers: LocalServers) -> Iterator[None]:
        """Serve on this socket within the block. At its end, wait until the calls in flight are recorded."""
        self._address = Address(*listener.getsockname())
        self._entrance = Entrance(self.password, self.authority, servers, self._incidents, bool(self._passes_on))
        logger = logging.Logger("xplearn.proxy")  # aiohttp would print a bad request, with any key in it
        logger.addFilter(self._note_a_bad_request)

        @web.middleware
        async def handle(request: web.Request, handler: object) -> web.StreamResponse:
            return await self._handle(request)  # no route of aiohttp's takes every request, such as one with no path

        application = web.Application(middlewares=[handle], client_max_size=REQUEST_LIMIT, handler_args=_LONG_LINES)
        application.router.add_route("*", "/{path:.*}", self._handle)  # or else aiohttp builds a 404 each time
        runner = web.AppRunner(
            application, access_log=None, logger=logger, handler_cancellation=True, shutdown_timeout=0.01
        )
        loop = self._loop = asyncio.SelectorEventLoop()
        thread = threading.Thread(target=loop.run_forever, name="xplearn-proxy", daemon=True)
        thread.start()
        accepting = self.run(self._begin(listener, runner))
        try:
            yield
        finally:
            self.run(self._finish(accepting, runner))
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
            servers.close()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work in the thread that serves, between its requests."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _begin(self, listener: socket.socket, runner: web.AppRunner) -> "asyncio.Task[None]":
        await runner.setup()
        assert runner.server is not None
        listener.listen(MOST_IN_FLIGHT)
        return asyncio.create_task(self._entrance.serve(listener, runner.server))

    async def _finish(self, accepting: "asyncio.Task[None]", runner: web.AppRunner) -> None:
        accepting.cancel()
        await runner.cleanup()
        await self.calls.finish()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)
        if self._others:
            await self._others.close()
        await asyncio.get_running_loop().shutdown_default_executor()

    def _note_a_bad_request(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            self._incidents.note_failure("a request to the proxy", "it is not valid HTTP/1")
        return False

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        try:
            return await self._admit(request)
        except ConnectionError:
            return web.Response()  # the program has gone
        except Exception as error:
            self._incidents.stop(error)
            await for_ever()

    async def _admit(self, request: web.Request) -> web.StreamResponse:
        if not (request.transport and (peer := request.transport.get_extra_info("peername"))):
            raise ConnectionError
        tunnel = self._entrance.tunnels.get(peer[1])
        target = target_of(request, tunnel)
        if target.address in (None, self._address):
            password, _, rest = target.path.partition("/")
            endpoint, _, path = rest.lstrip("/").partition("/")
            has_the_password = secrets.compare_digest(password.encode(errors="replace"), self.password.encode())
            if has_the_password and endpoint in self._endpoints:
                return await self._answer_or_refuse(request, Target(endpoint, path))
            if request.method == "POST" or any(name in request.headers for name in _KEY_HEADERS):
                shown = rest if has_the_password else target.path
                return self._refuse(404, f"{request.method} /{shown}", _LACKS_THE_PATH)
            return _error(404, _LACKS_THE_PATH)  # an editor or a browser may look at any open port
        if not (tunnel or self._entrance.has_the_password(request.headers.get("proxy-authorization", ""))):
            self._incidents.turned_away += 1
            return web.Response(status=407, headers={"proxy-authenticate": CHALLENGE})
        if not tunnel and target.address and (server := await self._entrance.own_server(target.address)):
            return await _pass_to(await asyncio.open_connection(sock=server), request, target)
        if self._passes_on and target.address and _subscribes_to_events(request):
            trust = self._passes_on if target.endpoint.startswith("https:") else None
            try:
                connection = await asyncio.open_connection(*target.address, ssl=trust)
            except OSError:
                return _hang_up(request)
            return await _pass_to(connection, request, target)
        return await self._answer_or_refuse(request, target)

    def _refuse(self, status: int, asked: str, reason: str) -> web.Response:
        self._incidents.refuse(asked, reason)
        return _error(status, f"{self._incidents.route_of(asked)} was not sent, since {reason}")

    async def _answer_or_refuse(self, request: web.Request, target: Target) -> web.StreamResponse:
        try:
            try:
                asked = await read(request, target)
            except (asyncio.CancelledError, ConnectionError):
                self.calls.note_a_lost_request()
                raise
            if self._incidents.error:
                await for_ever()
            asked = replace(asked, tag=self.tag) if self.tag else asked
            if call := call_in(asked, self._secrets, as_release_0_2_0=self._others is None):
                return await self.calls.answer(request, call, scrub_answer(asked.tag, self._secrets.known))
            return await self._answer_any_other(request, asked)
        except Refused as refusal:
            return self._refuse(400, target.route(request.method), str(refusal))

    async def _answer_any_other(self, request: web.Request, asked: Asked) -> web.StreamResponse:
        if self._others is None:
            raise Refused("a run that release 0.2.0 began records only calls to the URLs of its variables")
        if fetched := await self._others.answer(asked):
            return web.Response(status=fetched.status, headers=fetched.headers, body=fetched.content)
        return _hang_up(request)


def _subscribes_to_events(request: web.Request) -> bool:
    return request.method == "GET" and EVENT_STREAM in request.headers.get("accept", "")


async def _pass_to(
    server: tuple[asyncio.StreamReader, asyncio.StreamWriter], request: web.Request, target: Target
) -> web.StreamResponse:
    """Send one request to a server, and its response back as it arrives. Neither is recorded."""
    reader, writer = server
    try:
        content = await request.content.read()
        lines = [f"{request.method} /{target.path} HTTP/1.1".encode(errors="surrogateescape")]
        lines += [
            b"%s: %s" % pair for pair in request.raw_headers if not pair[0].lower().startswith(_OF_THE_CONNECTION)
        ]
        writer.write(b"\r\n".join([*lines, b"Content-Length: %d" % len(content), b"Connection: close", b"", content]))
        status = await reader.readline()
        chunk = status and status + b"Connection: close\r\n"
        while chunk and request.transport:
            request.transport.write(chunk)
            await request.writer.drain()
            chunk = await reader.read(262_144)
    except ConnectionError:
        pass  # the program sees its own server hang up
    finally:
        writer.close()
    return _hang_up(request)


def _hang_up(request: web.Request) -> web.Response:
    if request.transport:
        request.transport.close()
    return web.Response()


def _error(status: int, message: str) -> web.Response:
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": f"xplearn: {message}"}}
    return web.Response(status=status, headers=NO_RETRY, text=json.dumps(body), content_type="application/json")
