"""Each connection to the proxy begins here, and is handed on as plain HTTP.

A client that heeds the proxy variables asks for a tunnel with CONNECT. For any other, the hook in the program first
sends ROUTE with the real address and the port that it will come from, and then connects as if to the real server.
"""

import asyncio
import base64
import re
import secrets
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack, suppress
from time import monotonic
from typing import NamedTuple

from xplearn.proxy.addresses import Address
from xplearn.proxy.certificates import Authority
from xplearn.proxy.incidents import Incidents, for_ever
from xplearn.proxy.local_servers import SECONDS_TO_CONNECT, LocalServers

CHALLENGE = 'Basic realm="xplearn"'
NOBODY_LISTENS = "nothing listens there"
SECONDS_OF_SILENCE = 60.0
_LONGEST_HEAD = 16_384
_CHUNK = 262_144
_TLS = b"\x16\x03"
_HTTP = re.compile(rb"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|PROPFIND|QUERY) [/*h]")
_SECONDS_BEFORE_ASKING_THE_SERVER = 0.1
# Mail, LDAP, MQTT, AMQP, Redis, Neo4j, Kafka, Qdrant, Milvus, MongoDB and gRPC, whose TLS hides another protocol.
_PORTS_WITHOUT_HTTP = {465, 993, 995, 636, 8883, 5671, 6379, 6380, 7687, 9092, 9093, 6334, 19530, 27017, 50051}
_OPEN = b"HTTP/1.1 200 OK\r\n\r\n"
_GO_DIRECTLY = b"HTTP/1.1 204 No Content\r\n\r\n"
_NO_PASSWORD = (
    f"HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: {CHALLENGE}\r\n"
    "Content-Length: 0\r\nConnection: close\r\n\r\n"
).encode()


class Tunnel(NamedTuple):
    scheme: str
    address: Address


class Entrance:
    def __init__(
        self, password: str, authority: Authority, servers: LocalServers, incidents: Incidents, passes_on: bool
    ) -> None:
        """With `passes_on`, a connection that speaks no HTTP, as to a database, goes through and is not refused."""
        self._passes_on = passes_on
        self._credentials = b"Basic " + base64.b64encode(f"xplearn:{password}".encode())
        self._authority, self._servers, self._incidents = authority, servers, incidents
        self._announced: dict[int, tuple[Address, float]] = {}
        self.tunnels: dict[int, Tunnel | None] = {}
        """The connections are listed by their clients' ports."""

    def has_the_password(self, header: str) -> bool:
        return secrets.compare_digest(header.strip().encode(errors="replace"), self._credentials)

    async def own_server(self, address: Address) -> socket.socket | None:
        """Return a connection to the address if the server there is the program's."""
        if self._servers.known_owner(address) == "world":
            return None
        if server := await asyncio.to_thread(self._servers.connect_if_own, address):
            server.setblocking(False)
        return server

    async def serve(self, listener: socket.socket, http: Callable[[], asyncio.Protocol]) -> None:
        loop, tasks = asyncio.get_running_loop(), set()
        listener.setblocking(False)
        while True:
            try:
                client, (_, port) = await loop.sock_accept(listener)
            except ConnectionError:
                continue
            except OSError as error:
                self._incidents.stop(error)
                return
            tasks.add(task := loop.create_task(self._admit(client, port, http)))
            task.add_done_callback(tasks.discard)

    async def _admit(self, client: socket.socket, port: int, http: Callable[[], asyncio.Protocol]) -> None:
        self.tunnels[port] = None
        address, until = self._announced.pop(port, (None, 0.0))
        with client:
            try:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if address is None or monotonic() > until:
                    if not (await _peek(client)).startswith((b"CONNECT ", b"ROUTE ")):
                        await _hand_on(client, http)
                        return
                    address = await self._answer_the_head(client)
                if address:
                    await self._look_into(client, port, address, http)
            except OSError:
                pass  # the client has gone
            except Exception as error:
                self._incidents.stop(error)
                await for_ever()

    async def _answer_the_head(self, client: socket.socket) -> Address | None:
        """Return the address to which a tunnel now leads, or None if nothing more is to be done."""
        loop = asyncio.get_running_loop()
        first, *lines = (await _head(client)).split("\r\n")
        headers = {name.lower(): value for name, _, value in (line.partition(":") for line in lines)}
        method, target, *_ = first.split(" ")
        if not self.has_the_password(headers.get("proxy-authorization", "")):
            self._incidents.turned_away += 1
            await loop.sock_sendall(client, _NO_PASSWORD)
        elif (address := Address.parse(target, "https")) is None:
            self._incidents.refuse(f"CONNECT //{target}", "that is no host and port")
        elif method == "ROUTE":
            await loop.sock_sendall(client, await self._route(address, int(headers["from-port"])))
        elif server := await self.own_server(address):
            with server:
                await loop.sock_sendall(client, _OPEN)
                await asyncio.gather(_pour(client, server), _pour(server, client))
        else:
            await loop.sock_sendall(client, _OPEN)
            return address
        return None

    async def _route(self, address: Address, from_port: int) -> bytes:
        owner = self._servers.known_owner(address) or await asyncio.to_thread(self._servers.owner, address)
        if owner == "nobody":
            self._incidents.note_failure(address.route, NOBODY_LISTENS)
        if owner != "world":
            return _GO_DIRECTLY
        self._announced[from_port] = address, monotonic() + SECONDS_OF_SILENCE
        return _OPEN

    async def _look_into(
        self, client: socket.socket, port: int, address: Address, http: Callable[[], asyncio.Protocol]
    ) -> None:
        if self._passes_on and await _pass_on_unless_http(client, address):
            return
        began, first = monotonic(), b""
        with suppress(OSError):
            first = await asyncio.wait_for(_peek(client), SECONDS_OF_SILENCE)
        if first.startswith(_TLS):
            self.tunnels[port] = Tunnel("https", address)
            try:
                await _hand_on(client, http, self._authority.context_for(address.host))
            except ssl.SSLError as error:
                self._incidents.refuse(address.route, f"the client does not accept the proxy's TLS ({error.reason})")
            except OSError:
                self._incidents.note_failure(address.route, "the client hung up, and may not trust the proxy")
        elif _HTTP.match(first):
            self.tunnels[port] = Tunnel("http", address)
            await _hand_on(client, http)
        elif first:
            self._incidents.refuse(address.route, "it speaks another protocol than HTTP/1, which cannot be recorded")
        elif monotonic() - began > 1:  # to hang up at once only tests whether the server is there
            self._incidents.note_failure(address.route, "the client waited for the server to speak first")


async def _pass_on_unless_http(client: socket.socket, address: Address) -> bool:
    """Join the client to its server if either begins with another protocol than HTTP. Return whether that was so."""
    with ExitStack() as stack:
        client_speaks = asyncio.create_task(_peek(client))
        stack.callback(client_speaks.cancel)
        await asyncio.wait([client_speaks], timeout=_SECONDS_BEFORE_ASKING_THE_SERVER)
        server = None
        if not client_speaks.done():  # a server such as MySQL speaks first
            with suppress(OSError):
                server = stack.enter_context(await _connected(address))
        if server:
            server_speaks = asyncio.create_task(_peek(server))
            await asyncio.wait([client_speaks, server_speaks], return_when=asyncio.FIRST_COMPLETED)
            server_speaks.cancel()
            client_speaks.cancel()
            await asyncio.gather(client_speaks, server_speaks, return_exceptions=True)
        if not client_speaks.cancelled():
            first = await client_speaks
            may_be_https = first.startswith(_TLS) and address.port not in _PORTS_WITHOUT_HTTP
            if may_be_https or _HTTP.match(first) or not first:
                return False
        server = server or stack.enter_context(await _connected(address))
        await asyncio.gather(_pour(client, server), _pour(server, client))
        return True


async def _connected(address: Address) -> socket.socket:
    server = await asyncio.to_thread(socket.create_connection, address, SECONDS_TO_CONNECT)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server.setblocking(False)
    return server


async def _hand_on(
    client: socket.socket, http: Callable[[], asyncio.Protocol], context: ssl.SSLContext | None = None
) -> None:
    await asyncio.get_running_loop().connect_accepted_socket(http, socket.socket(fileno=client.detach()), ssl=context)


async def _peek(client: socket.socket) -> bytes:
    """Return the first bytes that are waiting, and leave them there."""
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(client, is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(client)
    return client.recv(_LONGEST_HEAD, socket.MSG_PEEK)


async def _head(client: socket.socket) -> str:
    """Read up to the empty line, and no further."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if not (waiting := await _peek(client)) or len(head) > _LONGEST_HEAD:
            raise ConnectionError
        before, end, _ = (head + waiting).partition(b"\r\n\r\n")
        head += client.recv(len(before + end) - len(head))
    return head.decode("latin-1")


async def _pour(source: socket.socket, sink: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while chunk := await loop.sock_recv(source, _CHUNK):
            await loop.sock_sendall(sink, chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
