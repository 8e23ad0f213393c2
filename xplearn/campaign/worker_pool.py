"""Running units side by side, never more than `jobs` at once."""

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
        self._stop_signal = stop_signal
        self._places = threading.Semaphore(jobs)
        self._thread = threading.local()

    def run(self, works: Mapping[str, Callable[[C], T]]) -> dict[str, T]:
        """Run each piece of work with the context of its unit. They start in the order given."""
        if self.jobs == 1:
            return {unit: self._one(unit, work) for unit, work in works.items()}
        with self._place_given_up(), ThreadPoolExecutor(self.jobs) as pool:
            futures = {unit: pool.submit(self._in_a_place, unit, work) for unit, work in works.items()}
            try:
                while wait(futures.values(), timeout=0.5).not_done:  # with a timeout, Windows hears Ctrl-C too
                    pass
            except KeyboardInterrupt:
                self._stop_signal.request("interrupted")
        return {unit: future.result() for unit, future in futures.items()}

    def _one(self, unit: str, work: Callable[[C], T]) -> T:
        try:
            return work(self.contexts[unit])
        except BaseException:
            self._stop_signal.request("another unit failed")
            raise

    def _in_a_place(self, unit: str, work: Callable[[C], T]) -> T:
        self._thread.has_a_place = True
        with self._places:
            return self._one(unit, work)

    @contextmanager
    def _place_given_up(self) -> Iterator[None]:
        """An arm that waits for its own units is no job."""
        had_one = getattr(self._thread, "has_a_place", False)
        if had_one:
            self._places.release()
        try:
            yield
        finally:
            if had_one:
                self._places.acquire()
