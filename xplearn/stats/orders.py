"""Scores of the same tasks in several orders are analysed as a table of orders crossed with tasks.

The cells are not independent. A task is as hard in every order, and what a memory learns early affects a whole order.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self

from xplearn.stats import Z_95
from xplearn.stats.intervals import Bounds, normal_p, student

GRID = 2520 * 10_000
"""Scores are counted in steps of 1 / GRID. Sums are then exact, and so is any mean of up to ten repeats."""
FEWEST_ORDERS = 3
"""It takes this many orders to estimate how much orders differ."""

Scores = Sequence[Sequence[float]]
"""Scores lie between 0 and 1, and are indexed as `scores[order][task]`. A task has the same place in every row."""


@dataclass(frozen=True)
class Table:
    """A table holds scores, or differences of scores, with a row for each order and a column for each task."""

    rows: list[list[int]]

    @classmethod
    def of(cls, scores: Scores) -> Self:
        if len({len(row) for row in scores}) != 1 or not scores[0]:
            raise ValueError("Every order needs a score for each task, and there must be at least one of each.")
        if not all(0 <= score <= 1 for row in scores for score in row):
            raise ValueError("Every score must lie between 0 and 1.")
        return cls([[round(score * GRID) for score in row] for row in scores])

    @property
    def orders(self) -> int:
        return len(self.rows)

    @property
    def tasks(self) -> int:
        return len(self.rows[0])

    def less(self, other: Self) -> Self:
        rows = zip(self.rows, other.rows, strict=True)
        return type(self)([[a - b for a, b in zip(ours, theirs, strict=True)] for ours, theirs in rows])

    def mean(self) -> float:
        return sum(map(sum, self.rows)) / (GRID * self.orders * self.tasks)

    def task_means(self) -> list[Fraction]:
        sums = list(map(sum, zip(*self.rows, strict=True)))
        means = {total: Fraction(total, GRID * self.orders) for total in set(sums)}  # a fraction is slow to make
        return [means[total] for total in sums]

    def widened(self, low: float, high: float) -> Bounds:
        """Return the interval that allows for both tasks and orders, given the 95% interval over the task means.

        The variance of the mean is that between tasks, plus that between orders, less the residual that both contain.
        Each part has its own quantile, as in Banerjee's interval, and the result is never narrower than the one given.
        """
        return widened_by([self], self.mean(), low, high)

    def added_by_orders(self, z: float) -> float:
        """Return what the spread between orders adds to the square of an interval's half-width at this quantile."""
        between_orders, residual = self._variances
        # With two orders Student's quantile is 12.7, and two orders would show far less than one does.
        t = student(self.orders - 1, normal_p(z)) if self.orders >= FEWEST_ORDERS else z
        return max(t * t * between_orders - z * z * residual, 0.0)

    def left_out(self) -> str:
        """Return a clause that says what an interval from this many orders does not allow for."""
        if self.orders < FEWEST_ORDERS:
            orders = "one order" if self.orders == 1 else "two orders"
            return f"the tasks came in only {orders}, and the interval does not cover what another order might teach"
        return (
            f"the interval allows for how these {self.orders} orders differ, but not for a kind of order that none of "
            "them showed, such as one that an early wrong lesson spoils"
        )

    @cached_property
    def _variances(self) -> tuple[float, float]:
        """Return the mean squares between orders and of the residual, each divided by the number of cells."""
        cells, total = self.orders * self.tasks, sum(map(sum, self.rows))

        def squares(sums: list[int]) -> int:
            """Return the sum of squares between groups of equal size with these sums, times the number of cells."""
            return len(sums) * sum(each * each for each in sums) - total * total

        orders = squares([sum(row) for row in self.rows])
        tasks = squares([sum(column) for column in zip(*self.rows, strict=True)])
        residual = squares([cell for row in self.rows for cell in row]) - orders - tasks
        divisor = (GRID * cells) ** 2 * (self.orders - 1)
        return orders / divisor, residual / (divisor * max(self.tasks - 1, 1))


def widened_by(tables: Sequence[Table], mean: float, low: float, high: float) -> Bounds:
    """Return an interval over the task means, widened by the orders of each of these independent tables."""

    def bounds(z: float) -> tuple[float, float]:
        added = sum(table.added_by_orders(z) for table in tables)
        below, above = (mean - low) * z / Z_95, (high - mean) * z / Z_95
        return mean - math.sqrt(below * below + added), mean + math.sqrt(above * above + added)

    return bounds
