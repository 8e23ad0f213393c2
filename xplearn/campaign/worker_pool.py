"""A worker pool runs units and attempts side by side, never more than `jobs` at once."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Generic, TypeVar

from xplearn.record.stop_signal import StopSignal

C = TypeVar("C")
T = TypeVar("T")
AHEAD = 16
"""While the earliest piece of work is slow, each job may finish this many later ones."""


class WorkerPool(Generic[C]):
    def __init__(self, jobs: int, stop_signal: StopSignal) -> None:
        self.contexts: dict[str, C] = {}
        self.jobs = jobs
        self.stop_signal = stop_signal
        self._slots = threading.Semaphore(jobs)
        self._thread = threading.local()

    def run(self, works: Mapping[str, Callable[[C], T]]) -> dict[str, T]:
        """Run each piece of work with the context of its unit. They start in the order given."""
        if self.jobs == 1:
            return {unit: self._run_unit(unit, work) for unit, work in works.items()}
        with self._slot_released(), ThreadPoolExecutor(self.jobs) as pool:
            futures = {unit: pool.submit(self._run_in_slot, unit, work) for unit, work in works.items()}
            try:
                while wait(futures.values(), timeout=0.5).not_done:  # the timeout lets Ctrl-C through on Windows too
                    pass
            except KeyboardInterrupt:
                self.stop_signal.request("interrupted")
        return {unit: future.result() for unit, future in futures.items()}

    def in_order(self, works: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Do the pieces of work side by side, and yield their results in order. Call this from a unit's own work.

        The pieces are taken from `works` one by one, in this thread, as jobs become free.
        """
        if self.jobs == 1:
            yield from (work() for work in works)
            return
        pending: deque[Future[T]] = deque()
        with ThreadPoolExecutor(self.jobs) as pool:
            for work in works:
                pending.append(pool.submit(self._run_and_release, work))  # it takes over this thread's slot
                self._slots.acquire()
                while pending and (pending[0].done() or len(pending) >= AHEAD * self.jobs):
                    yield self._result_of(pending.popleft())
            while pending:
                yield self._result_of(pending.popleft())

    def _result_of(self, future: Future[T]) -> T:
        if future.done():
            return future.result()
        with self._slot_released():
            return future.result()

    def _run_and_release(self, work: Callable[[], T]) -> T:
        try:
            return self._run(work)
        finally:
            self._slots.release()

    def _run_unit(self, unit: str, work: Callable[[C], T]) -> T:
        return self._run(lambda: work(self.contexts[unit]))

    def _run(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except BaseException:
            self.stop_signal.request("another unit failed")
            raise

    def _run_in_slot(self, unit: str, work: Callable[[C], T]) -> T:
        self._thread.has_slot = True
        with self._slots:
            return self._run_unit(unit, work)

    @contextmanager
    def _slot_released(self) -> Iterator[None]:
        """Release this thread's slot within the block, since an arm that waits for its own units counts as no job."""
        had_one = getattr(self._thread, "has_slot", False)
        if had_one:
            self._slots.release()
        try:
            yield
        finally:
            if had_one:
                self._slots.acquire()
