"""Some habits of an agent keep the advice from it, or carry one method's attempts into another's. They stop a run."""

import threading
from collections.abc import Collection, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from xplearn.agents.own.worker import Worker
from xplearn.core.errors import Stopped
from xplearn.core.text import listed
from xplearn.providers.formats.base import Turn

SILENT_ATTEMPTS = 10
CARRIED_IN_A_ROW = 3
"""Fewer times may be chance, where an agent draws its examples from the tasks."""


class _Last(NamedTuple):
    message: str = ""
    carried: int = 0


class Habits:
    """This follows the attempts since the run was last started."""

    def __init__(self, needs_calls: bool) -> None:
        self.has_met_the_agent = False
        self._needs_calls = needs_calls
        self._silent = 0
        self._first_replies: dict[str, int] = {}  # it has each task for which the agent has called a model
        self._remembered = 0
        self._last: WeakKeyDictionary[Worker, _Last] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def check(self, worker: Worker, task: str, first_turns: Sequence[Turn], posts: Collection[str]) -> None:
        """See an attempt that gave an answer. `first_turns` are those of the agent's first call, if it made one."""
        with self._lock:
            if first_turns:
                self.has_met_the_agent = True
                self._check_it_starts_afresh(worker, [turn.text for turn in first_turns if turn.role == "user"])
                self._check_it_has_forgotten(task, sum(turn.role == "assistant" for turn in first_turns))
            elif not worker.takes_advice:
                self._check_its_silence(task, posts)

    def _check_it_starts_afresh(self, worker: Worker, messages: Sequence[str]) -> None:
        last = self._last.get(worker, _Last())
        carried = last.carried + 1 if last.message in messages[:-1] and last.message != messages[-1] else 0
        self._last[worker] = _Last("".join(messages[-1:]), carried)
        if carried >= CARRIED_IN_A_ROW:
            raise Stopped(
                "the agent keeps its conversation from one task to the next, so one method would see another's"
                " attempts. Make it begin each task afresh, and start a new run"
            )

    def _check_it_has_forgotten(self, task: str, replies: int) -> None:
        """`replies` counts the model's replies that the first call of this attempt already held."""
        if task in self._first_replies:
            self._remembered = self._remembered + 1 if replies > self._first_replies[task] else 0
        self._first_replies.setdefault(task, replies)
        if self._remembered >= CARRIED_IN_A_ROW:
            raise Stopped(
                "the agent keeps each task's conversation, as in a session on disk, so one method would see another's"
                " attempts. Make it begin each attempt afresh, and start a new run"
            )

    def _check_its_silence(self, task: str, posts: Collection[str]) -> None:
        if task in self._first_replies:
            raise Stopped(
                f"the agent called a model for task {task} once, and now answers it with no call. It seems to keep a"
                " cache on disk, which no advice can reach. Turn that off, and start a new run"
            )
        self._silent += 1
        if self._needs_calls and not self.has_met_the_agent and self._silent >= SILENT_ATTEMPTS:
            unknown = (
                f" These requests are in no format that xplearn knows: {listed(sorted(posts), 3)}." if posts else ""
            )
            raise Stopped(
                f"in {self._silent} attempts the proxy has seen no call to a model, so no advice can reach the agent."
                f"{unknown} Turn off any cache, or give the agent's function a parameter named advice, and start a"
                " new run"
            )
