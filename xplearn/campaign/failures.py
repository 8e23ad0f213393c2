"""An arm counts its agent's failures, so that gates can judge them and a hopeless run can stop early."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic.dataclasses import dataclass

from xplearn.core.data import Data

OPENING = 10
"""The first ten tries of each kind are a seed's opening."""
SLACK = 3
"""An opening may hold this many failures more than its share."""

Kind = Literal["moves", "notes", "replies", "episodes"]
"""`notes` are those that JitRL takes at each step, and `replies` are those to a method's own calls."""


@dataclass(slots=True, config=Data.model_config | {"strict": False, "frozen": False})
class FailureCount:
    """`in_opening` counts failures among the first ten tries. With several seeds, it is the largest such count.

    `in_a_row` counts those since the last success, and `problem` is the cause of the first.
    """

    tries: int = 0
    failures: int = 0
    in_opening: int = 0
    in_a_row: int = 0
    most_in_a_row: int = 0
    problem: str = ""

    def add(self, problem: str) -> None:
        """Count a try. `problem` says why it failed, and is empty if it did not."""
        self.tries += 1
        if not problem:
            self.in_a_row = 0
            return
        self.failures += 1
        self.in_opening += self.tries <= OPENING
        self.problem = self.problem or problem
        self.in_a_row += 1
        self.most_in_a_row = max(self.most_in_a_row, self.in_a_row)

    @classmethod
    def total(cls, counts: Iterable[Self]) -> Self:
        total = cls()
        for count in counts:
            total.tries += count.tries
            total.failures += count.failures
            total.in_opening = max(total.in_opening, count.in_opening)
            total.most_in_a_row = max(total.most_in_a_row, count.most_in_a_row)
            total.problem = total.problem or count.problem
        return total

    def opens_badly(self, at_most: float) -> bool:
        return self.in_opening > round(at_most * OPENING, 6) + SLACK

    def is_too_many(self, kind: Kind, at_most: float) -> bool:
        """Return whether too many failed. One failure is excused, unless it is the run's only move or episode."""
        is_the_only_one = self.tries == 1 and kind in ("moves", "episodes")
        is_excused = self.failures == 1 and at_most > 0 and not is_the_only_one
        is_over_the_share = self.failures > round(at_most * self.tries, 6)
        return self.opens_badly(at_most) or (is_over_the_share and not is_excused)
