import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.user_code.failures import CodeFailed
from xplearn.core.user_code.guard import Guard


class Turns:
    """Calls and values take turns to be recorded. Once the code must stop, nothing more is recorded or paid for."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._lock = threading.Lock()

    @contextmanager
    def take(self) -> Iterator[None]:
        guard = self._guard
        if guard.cause:
            guard.stop(guard.cause)
        if os.getpid() != guard.process or not self._lock.acquire(blocking=False):
            problem = "calls from several threads or processes, or within run.record, cannot be replayed in order"
            guard.stop(CodeFailed.here(f"{problem}; make them one by one, or in an experiment use run.map", guard.path))
        try:
            yield
        except (BadInput, Mismatch, Stopped, OSError) as error:
            guard.stop(error)
        finally:
            self._lock.release()

    def close(self) -> None:
        """Wait for a call that is under way, and allow no more, since a thread may outlive the function."""
        self._lock.acquire()
