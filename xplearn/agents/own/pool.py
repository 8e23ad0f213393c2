"""Workers are used again, but none gets a task twice.

An agent may keep a cache, or a conversation for each task. A second attempt in the same process would then know the
first, which another method made.
"""

import threading
from collections.abc import Callable

from xplearn.agents.own.worker import Worker

SPARE_WORKERS = 4


class Pool:
    def __init__(self, start_a_worker: Callable[[], Worker], jobs: int) -> None:
        self._start_a_worker = start_a_worker
        # With one job there is never a second process, since the agent may hold a port or lock a file.
        self._most = 1 if jobs == 1 else jobs + SPARE_WORKERS
        self._tasks: dict[Worker, set[str]] = {}
        self._idle: list[Worker] = []
        self._lock = threading.Lock()

    def take(self, task: str) -> Worker:
        with self._lock:
            if worker := next((one for one in reversed(self._idle) if task not in self._tasks[one]), None):
                self._idle.remove(worker)
                self._tasks[worker].add(task)
                return worker
            retired = self._idle.pop(0) if self._idle and len(self._tasks) >= self._most else None
        if retired:
            retired.close()
            self._forget(retired)
        worker = self._start_a_worker()
        with self._lock:
            self._tasks[worker] = {task}
        return worker

    def give_back(self, worker: Worker) -> None:
        if not worker.is_alive:
            self.discard(worker)
            return
        with self._lock:
            self._idle.append(worker)

    def discard(self, worker: Worker) -> None:
        worker.close(at_once=True)
        self._forget(worker)

    def _forget(self, worker: Worker) -> None:
        with self._lock:
            self._tasks.pop(worker, None)

    def close(self) -> None:
        for worker in self._tasks:
            worker.dismiss()
        for worker in self._tasks:
            worker.close()
