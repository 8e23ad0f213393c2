"""The one way to stop a run's live work, from any thread."""

import threading

from xplearn.errors import Stopped


class Brake:
    """Work that is under way finishes. No new live work starts."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self._pulled = threading.Event()

    def pull(self, reason: str) -> None:
        self.reason = self.reason or reason
        self._pulled.set()

    def check(self) -> None:
        if self.reason is not None:
            raise Stopped(self.reason)

    def sleep(self, seconds: float) -> None:
        self._pulled.wait(seconds)
        self.check()
