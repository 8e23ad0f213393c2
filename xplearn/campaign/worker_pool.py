"""A worker pool runs units in parallel, never more than `jobs` at once."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Generic, TypeVar

from xplearn.record.stop_signal import StopSignal

C = TypeVar("C")
T = TypeVar("T")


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

    def _run_unit(self, unit: str, work: Callable[[C], T]) -> T:
        try:
            return work(self.contexts[unit])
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
