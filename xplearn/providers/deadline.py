"""A deadline limits the total time of one HTTP request, and turns on TCP keepalive while it waits."""

import socket
import threading
import time
from contextlib import suppress
from typing import Any, Self

# A NAT or a load balancer forgets a connection that is silent for a few minutes, as one to a reasoning model is.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 8}
_LOOK_EVERY = 0.1  # seconds


class Deadline:
    """A deadline limits a whole request. httpx's timeout is per read, so a trickling response would never reach it."""

    def __init__(self, seconds: float) -> None:
        self.has_passed = False
        self._seconds = seconds
        self._started = time.monotonic()
        self._socket: socket.socket | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._socket:
            _WATCH.remove(self)
            self._socket.close()

    def check(self) -> None:
        """Raise TimeoutError if the time is up on a connection that was already open, which is not watched."""
        if self._socket is None and self.is_due():
            self.has_passed = True
            raise TimeoutError

    def trace(self, event: str, details: dict[str, Any]) -> None:
        """Start the clock once the connection is made. This is httpx's `trace` extension."""
        if event.endswith("connect_tcp.complete") and self._socket is None:
            self._socket = details["return_value"].get_extra_info("socket").dup()  # TLS takes over the original
            assert self._socket is not None
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _KEEPALIVE.items():
                if hasattr(socket, name):  # the names differ between systems
                    self._socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
            self._started = time.monotonic()
            _WATCH.add(self)

    def is_due(self) -> bool:
        return time.monotonic() - self._started > self._seconds

    def cut_off(self) -> None:
        assert self._socket is not None
        self.has_passed = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


class _Watch:
    """One thread cuts off all the requests that are overdue, since a timer for each would cost a thread for each."""

    def __init__(self) -> None:
        self._deadlines: set[Deadline] = set()
        self._lock = threading.Lock()
        self._is_running = False

    def add(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.add(deadline)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, daemon=True).start()

    def remove(self, deadline: Deadline) -> None:
        with self._lock:
            self._deadlines.discard(deadline)

    def _run(self) -> None:
        while True:
            time.sleep(_LOOK_EVERY)
            with self._lock:
                if not self._deadlines:
                    self._is_running = False
                    return
                for deadline in filter(Deadline.is_due, self._deadlines):
                    deadline.cut_off()


_WATCH = _Watch()
