"""An arm counts its agent's failures, and stops early once the gate few_failures can no longer pass."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, Self

from xplearn.campaign.arm import Context

GATE = "few_failures"
# A seed's opening is its first tries of a kind. They may hold SLACK failures more than their share.
OPENING, SLACK = 10, 3

Kind = Literal["moves", "summaries", "scorings", "episodes"]


class FailureCount(NamedTuple):
    tries: int = 0
    failures: int = 0
    in_opening: int = 0
    """Of several seeds, the failures in the opening are the most that any one had."""

    def after(self, failed: bool) -> Self:
        return type(self)(self.tries + 1, self.failures + failed, self.in_opening + (failed and self.tries < OPENING))

    @classmethod
    def total(cls, counts: Iterable[Self]) -> Self:
        tries, failures, in_opening = zip(cls(), *counts, strict=True)
        return cls(sum(tries), sum(failures), max(in_opening))

    def opens_badly(self, at_most: float) -> bool:
        return self.in_opening > round(at_most * OPENING, 6) + SLACK

    def is_too_many(self, kind: Kind, at_most: float) -> bool:
        """Return whether too many failed. One failure is excused, unless it is the run's only move or episode."""
        is_excused = self.failures == 1 and at_most > 0 and (self.tries > 1 or kind in ("summaries", "scorings"))
        return self.opens_badly(at_most) or (self.failures > round(at_most * self.tries, 6) and not is_excused)


class FailureMonitor:
    """A monitor that tells the runner when few_failures would fail even if all the tries to come went well.

    The seeds of an arm share one. Its counts only grow, so the outcome does not depend on the order of the seeds.
    """

    def __init__(self, context: Context, most_tries: Mapping[Kind, int]) -> None:
        self._gate = context.gates.get(GATE)
        self._broken = context.broken
        self._most_tries = most_tries
        self._failures: Counter[Kind] = Counter()
        self._lock = threading.Lock()

    def failed(self, kind: Kind, of_the_seed: FailureCount) -> None:
        """Note one more failure, which the seed's count already holds."""
        with self._lock:
            self._failures[kind] += 1
            at_best = FailureCount(self._most_tries[kind], self._failures[kind], of_the_seed.in_opening)
        if self._gate and at_best.is_too_many(kind, self._gate.at_most):
            self._broken(GATE)
