"""A stop signal is the one way to stop a run's live work. It takes no lock, so a signal handler may use it."""

import time

from xplearn.core.errors import Stopped


class StopSignal:
    """Once a stop is requested, work that is under way finishes and no new live work starts."""

    def __init__(self) -> None:
        self.reason: str | None = None

    def request(self, reason: str) -> None:
        self.reason = self.reason or reason

    def check(self) -> None:
        if self.reason is not None:
            raise Stopped(self.reason)

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, 0.1))
