"""On Linux the watcher sees each TCP connection of a program before it is made, whatever the program's language.

It uses seccomp's user notification, which needs no privilege. It guards against habits, and not against a hostile
program.
"""

import errno
import os
import platform
import re
import secrets
import select
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from xplearn.proxy.addresses import Address

_RECEIVE, _ANSWER = 0xC0502100, 0xC0182101  # SECCOMP_IOCTL_NOTIF_RECV and _SEND
_CALL = struct.Struct("=QI20xQQQ24x")  # its id, the thread, and the three arguments of connect()
_GO_ON = 1
_OLDEST_LINUX = (5, 5)
_LONGEST_ADDRESS = 28
_DNS = 53


class Watcher:
    def __init__(self, may_connect: Callable[[Address], bool], on_error: Callable[[Exception], None]) -> None:
        """If `may_connect` raises, the program is about to be stopped, and waits for that."""
        self._may_connect, self._on_error = may_connect, on_error
        self._name = f"xplearn-{secrets.token_hex(12)}"
        self.why_not = _why_not_here()
        """Connections may have gone unseen for this reason."""

    def command(self, command: Sequence[str]) -> Sequence[str]:
        if _why_not_here():
            return command
        return [sys.executable, "-I", "-S", str(Path(__file__).with_name("watched_start.py")), self._name, *command]

    @contextmanager
    def watching(self) -> Iterator[None]:
        if self.why_not:
            yield
            return
        self.why_not = "the program did not report to the watcher"
        ending, has_ended = socket.socketpair()
        with socket.socket(socket.AF_UNIX) as listener, has_ended:
            listener.bind(f"\0{self._name}")
            listener.listen()
            thread = threading.Thread(target=self._watch, args=(listener, has_ended), daemon=True)
            thread.start()
            try:
                yield
            finally:
                ending.close()
                thread.join()

    def _watch(self, listener: socket.socket, has_ended: socket.socket) -> None:
        while _is_readable(listener.fileno(), has_ended):
            with listener.accept()[0] as channel:
                _, user, _ = struct.unpack("iII", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
                if user != os.getuid():
                    continue
                message, descriptors, *_ = socket.recv_fds(channel, 200, 1)
            if not descriptors:
                self.why_not = f"this system does not let seccomp report them: {message.decode(errors='replace')}"
                return
            self.why_not = None
            while _is_readable(descriptors[0], has_ended):
                self._answer(descriptors[0])
            os.close(descriptors[0])
            return

    def _answer(self, announced: int) -> None:
        import fcntl  # Windows has none

        call = bytearray(_CALL.size)
        with suppress(FileNotFoundError, ProcessLookupError):  # the thread has ended meanwhile
            fcntl.ioctl(announced, _RECEIVE, call)
            number, *arguments = _CALL.unpack(call)
            address = self._destination(*arguments)
            try:
                is_allowed = address is None or address.port == _DNS or self._may_connect(address)
            except Exception as error:
                self._on_error(error)
                return
            outcome = (0, _GO_ON) if is_allowed else (-errno.ECONNREFUSED, 0)
            fcntl.ioctl(announced, _ANSWER, bytearray(struct.pack("=QqiI", number, 0, *outcome)))

    def _destination(self, thread: int, descriptor: int, pointer: int, length: int) -> Address | None:
        """Return None unless this is a TCP connection in our network. A sandbox of the program's has another."""
        folder = Path(f"/proc/{thread}")
        try:
            protocol = os.getxattr(folder / "fd" / str(descriptor & 0xFFFFFFFF), "system.sockprotoname")
            if b"TCP" not in protocol or not (folder / "ns/net").samefile("/proc/self/ns/net"):
                return None
            with (folder / "mem").open("rb", buffering=0) as memory:
                raw = os.pread(memory.fileno(), min(length, _LONGEST_ADDRESS), pointer)
        except PermissionError:
            self.why_not = "one of the program's processes does not let its connections be read"
            return None
        except (OSError, OverflowError):  # the call is a bad one, and fails by itself
            return None
        family, port = int.from_bytes(raw[:2], sys.byteorder), int.from_bytes(raw[2:4])
        if family == socket.AF_INET and len(raw) >= 8:
            return Address(socket.inet_ntop(family, raw[4:8]), port)
        if family == socket.AF_INET6 and len(raw) >= 24:
            return Address(socket.inet_ntop(family, raw[8:24]).removeprefix("::ffff:"), port)
        return None


def _why_not_here() -> str | None:
    if sys.platform != "linux":
        return "that needs Linux"
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    return None if version >= _OLDEST_LINUX else "that needs Linux 5.5 or later"


def _is_readable(descriptor: int, has_ended: socket.socket) -> bool:
    """Wait, and return False once the watch or the program has ended."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    poll.register(has_ended, select.POLLIN)
    events = dict(poll.poll())
    return has_ended.fileno() not in events and bool(events[descriptor] & select.POLLIN)
