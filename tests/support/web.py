"""A web site and a user's own proxy, both on loopback."""

import select
import socket
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.server import DROP, Response


def secured(server, authority):
    """Make a server speak HTTPS, under any name that a client asks for."""
    context, accept = authority.context_for("127.0.0.1"), server.get_request

    def get_request():
        client, address = accept()
        return context.wrap_socket(client, server_side=True, do_handshake_on_connect=False), address

    server.get_request = get_request
    server.root, server.url = (url.replace("http:", "https:") for url in (server.root, server.url))
    return server


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


def fresh(seen):
    """No two answers are equal, so one that is fetched again shows."""
    return Response(f"found {uuid.uuid4().hex}".encode(), headers={"content-type": "text/plain"})


class Site(ThreadingHTTPServer):
    """As a proxy, it leads each tunnel to the port `tunnels_to` of this machine, whatever host is named."""

    def __init__(self, answer=fresh, tunnels_to=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.tunnels_to, self.seen = answer, tunnels_to, []
        self.root = self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # clients refuse certificates, and get killed, on purpose

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def _note(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        self.server.seen.append(seen)
        return seen

    def do_GET(self):
        response = self.server.answer(self._note())
        if response is DROP:
            return
        self.send_response(response.status)
        for name, value in ({"content-length": len(response.content())} | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else response.content())

    do_POST = do_HEAD = do_GET

    def do_CONNECT(self):
        self._note()
        with socket.create_connection(("127.0.0.1", self.server.tunnels_to)) as server:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {server: self.connection, self.connection: server}
            while chunk := (ready := select.select(list(other), [], [])[0][0]).recv(65_536):
                other[ready].sendall(chunk)

    def log_message(self, *arguments):
        pass
