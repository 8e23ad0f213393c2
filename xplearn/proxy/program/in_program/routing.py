"""A recorded Python program runs this as it starts. It leads the clients that ignore proxy variables to the proxy.

Before each TCP connection it tells the proxy the real address, and is told whether to come to the proxy instead.
"""

import _socket
import binascii
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CREDENTIALS, _, _PLACE = os.environ.get("XPLEARN_PROXY", "").partition("//")[2].rpartition("@")
_PROXY = ("127.0.0.1", int(_PLACE.rpartition(":")[2] or 0))
_AUTHORITY = os.environ.get("XPLEARN_AUTHORITY", "")
_stand_ins: "dict[str, str]" = {}
"""A replay cannot look names up, so each gets an address of the range that is kept for tests."""


def _proxy_takes(host: str, port: int, from_port: int) -> bool:
    target = f"[{host.partition('%')[0]}]" if ":" in host else host.encode("idna").decode()
    password = binascii.b2a_base64(_CREDENTIALS.encode(), newline=False).decode()
    head = f"ROUTE {target}:{port} HTTP/1.1\r\nProxy-Authorization: Basic {password}\r\nFrom-Port: {from_port}\r\n\r\n"
    asking = _socket.socket()
    try:
        asking.settimeout(None)
        asking.connect(_PROXY)
        asking.sendall(head.encode())
        return not asking.recv(100).startswith(b"HTTP/1.1 204")
    finally:
        asking.close()


def _routed(client: "Any", address: "Any") -> "Any":
    is_tcp = client.family in (_socket.AF_INET, _socket.AF_INET6) and client.type == _socket.SOCK_STREAM
    if not (is_tcp and isinstance(address, tuple) and isinstance(address[0], str)) or address[:2] == _PROXY:
        return address
    if not _port_of(client):
        client.bind(("", 0))
    host = next((name for name, stand_in in list(_stand_ins.items()) if stand_in == address[0]), address[0])
    if not _proxy_takes(host or "127.0.0.1", address[1], _port_of(client)):
        return address
    if client.family == _socket.AF_INET:
        return _PROXY
    return "::ffff:127.0.0.1", _PROXY[1]


def _port_of(client: "Any") -> int:
    try:
        return int(client.getsockname()[1])
    except OSError:  # Windows has no name for a socket that is not bound
        return 0


def _patch_socket(socket: "Any") -> None:
    connect, connect_ex, look_up = socket.socket.connect, socket.socket.connect_ex, socket.getaddrinfo

    def getaddrinfo(host: "Any", port: "Any", family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> "Any":
        try:
            return look_up(host, port, family, type, proto, flags)
        except socket.gaierror:
            is_for_a_client = type == socket.SOCK_STREAM and not flags & (socket.AI_PASSIVE | socket.AI_NUMERICHOST)
            if not (host and isinstance(port, int) and port and is_for_a_client) or family == socket.AF_INET6:
                raise
        name = os.fsdecode(host)
        address = _stand_ins.setdefault(name, "198.18.{}.{}".format(*divmod(len(_stand_ins) % 65_535 + 1, 256)))
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port))]

    socket.socket.connect = lambda self, address: connect(self, _routed(self, address))
    socket.socket.connect_ex = lambda self, address: connect_ex(self, _routed(self, address))
    socket.getaddrinfo = getaddrinfo


def _patch_ssl(ssl: "Any") -> None:
    """Add the run's authority to a client that names its own file of them."""

    def trusting(wrap: "Any") -> "Any":
        def wrapped(context: "Any", *arguments: "Any", **options: "Any") -> "Any":
            is_a_client = context.protocol != ssl.PROTOCOL_TLS_SERVER
            if is_a_client and not getattr(context, "_trusts_xplearn", False) and os.path.exists(_AUTHORITY):
                context.load_verify_locations(_AUTHORITY)
                context._trusts_xplearn = True
            return wrap(context, *arguments, **options)

        return wrapped

    ssl.SSLContext.wrap_socket = trusting(ssl.SSLContext.wrap_socket)
    ssl.SSLContext.wrap_bio = trusting(ssl.SSLContext.wrap_bio)


_PATCHES = {"socket": _patch_socket, "ssl": _patch_ssl}


class _Finder:
    """Each module is patched when the program imports it, since most short scripts never do."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        spec: Any = PathFinder.find_spec(name, path) if name in _PATCHES else None
        if spec is None or os.path.dirname(spec.origin or "") != os.path.dirname(os.__file__):
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: "Any") -> None:
            execute(module)
            _PATCHES[name](module)

        spec.loader.exec_module = execute_and_patch
        return spec  # type: ignore[no-any-return]


if _PLACE:
    sys.meta_path.insert(0, _Finder())
    for _name in _PATCHES.keys() & sys.modules.keys():
        _PATCHES[_name](sys.modules[_name])
