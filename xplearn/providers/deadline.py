"""A deadline limits the total time of one HTTP request, and turns on TCP keepalive while it waits."""

import socket
import threading
import time
from contextlib import suppress
from typing import Any, Self

# A NAT or a load balancer forgets a connection that is silent for a few minutes, as one to a reasoning model is.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 8}


class Deadline:
    """A deadline limits a whole request. httpx's timeout is per read, so a trickling response would never reach it."""

    def __init__(self, seconds: float) -> None:
        self.has_passed = False
        self._seconds = seconds
        self._started = time.monotonic()
        self._socket: socket.socket | None = None
        self._timer: threading.Timer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._timer:
            self._timer.cancel()
        if self._socket:
            self._socket.close()

    def check(self) -> None:
        """Raise TimeoutError if the time is up on a connection that was already open, for which no timer runs."""
        if self._timer is None and time.monotonic() - self._started > self._seconds:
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
            self._timer = threading.Timer(self._seconds, self._cut_off)
            self._timer.daemon = True
            self._timer.start()

    def _cut_off(self) -> None:
        assert self._socket is not None
        self.has_passed = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
