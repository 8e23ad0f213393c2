"""A server that the program starts is a part of it. It runs in a replay too, and what it is sent is not recorded."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

import psutil

from xplearn.core.errors import NotReplayable
from xplearn.proxy.addresses import Address

Owner = Literal["program", "world", "nobody"]
SECONDS_TO_CONNECT = 5.0


class LocalServers:
    """The program shares this machine's network. Make this before it starts."""

    def __init__(self, of_the_world: Collection[int], on_found: Callable[[int], None] = lambda port: None) -> None:
        """`of_the_world` are the ports at which the record has met others' servers. `on_found` is told of any more."""
        self._owners: dict[int, Owner] = dict.fromkeys(of_the_world, "world")
        self._on_found = on_found
        self._earlier_children = set(psutil.Process().children())
        self._addresses = {one.address for card in psutil.net_if_addrs().values() for one in card}
        self._names = {"localhost", socket.gethostname().lower()}

    @property
    def own_ports(self) -> list[int]:
        return sorted(port for port, owner in self._owners.copy().items() if owner == "program")

    def is_local(self, address: Address) -> bool:
        if (ip := address.ip) is None:
            return address.host in self._names
        return ip.is_loopback or ip.is_unspecified or str(ip) in self._addresses

    def known_owner(self, address: Address) -> Owner | None:
        """Return the owner if that takes no time to find."""
        return self._owners.get(address.port) if self.is_local(address) else "world"

    def owner(self, address: Address) -> Owner:
        if known := self.known_owner(address):
            return known
        # The program's server is not tried, since it may accept only once. It may also begin to listen meanwhile.
        if not self._program_listens(address.port):
            if (probe := self._connected(address)) is None:
                return "nobody"
            probe.close()
            if not self._program_listens(address.port):
                self._owners[address.port] = "world"
                self._on_found(address.port)
                return "world"
        self._owners[address.port] = "program"
        return "program"

    def connect_if_own(self, address: Address) -> socket.socket | None:
        return self._connected(address) if self.owner(address) == "program" else None

    def _connected(self, address: Address) -> socket.socket | None:
        try:
            return socket.create_connection(address, SECONDS_TO_CONNECT)
        except OSError:
            return None

    def _program_listens(self, port: int) -> bool:
        for process in self._processes():
            with suppress(psutil.Error):
                sockets = process.net_connections("tcp")
                if any(one.status == psutil.CONN_LISTEN and one.laddr.port == port for one in sockets):
                    return True
        return False

    def _processes(self) -> set[psutil.Process]:
        """Return the program's processes. One whose parent has ended is still in the program's session."""
        found = set(psutil.Process().children()) - self._earlier_children
        sessions = {process.pid for process in found}
        for process in list(found):
            with suppress(psutil.Error):
                found.update(process.children(recursive=True))
        for pid in psutil.pids() if os.name == "posix" else ():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) in sessions:
                    found.add(psutil.Process(pid))
        return found

    def close(self) -> None:
        pass


class IsolatedServers(LocalServers):
    """The program has a network of its own, to which `listener` belongs. Any server there is the program's."""

    def __init__(self, of_the_world: Collection[int], listener: socket.socket) -> None:
        super().__init__(of_the_world)
        self._listener = listener
        self._channel: socket.socket | None = None
        self._lock = threading.Lock()
        self._stack = ExitStack()

    def owner(self, address: Address) -> Owner:
        return self.known_owner(address) or "program"

    def _connected(self, address: Address) -> socket.socket | None:
        for host in [address.host] if address.ip else ["127.0.0.1", "::1"]:
            if made := self._new_socket(is_v6=":" in host):
                made.settimeout(SECONDS_TO_CONNECT)
                if made.connect_ex((host, address.port)) == 0:
                    return made
                made.close()
        return None

    def _new_socket(self, *, is_v6: bool) -> socket.socket | None:
        with self._lock:
            self._channel = self._channel or self._start_the_maker()
            self._channel.send(b"6" if is_v6 else b"4")
            reply, descriptors, *_ = socket.recv_fds(self._channel, 1, 1)
        if not reply:
            raise NotReplayable("this system does not let the proxy reach the servers that a replayed program starts")
        return socket.socket(fileno=descriptors[0]) if descriptors else None

    def _start_the_maker(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            passed = [self._listener.fileno(), theirs.fileno()]
            command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("socket_maker.py")), *map(str, passed)]
            self._stack.enter_context(subprocess.Popen(command, pass_fds=passed, stderr=subprocess.DEVNULL))
        return self._stack.enter_context(ours)

    def close(self) -> None:
        self._stack.close()
