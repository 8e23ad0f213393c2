"""A lead is one method's scores less another's on the same tasks. It is tested, and bounded from above."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from xplearn import stats
from xplearn.stats.intervals import normal_quantile, student
from xplearn.stats.orders import Table
from xplearn.stats.paired import FEWEST_PAIRS, sign_flip_p


@dataclass
class Lead:
    differences: Table
    risk: float
    """A claim about the lead may be wrong with this chance."""
    allowance: float = 0.0
    """The bound is so much higher than the tasks alone make it."""

    @property
    def is_shown(self) -> bool:
        if self.differences.mean() <= 0 or sign_flip_p(self._by_task) / 2 >= self.risk:
            return False
        mean, _ = self._moments
        return not self._added_by_orders or mean > self._margin

    @property
    def at_most(self) -> float:
        if self.differences.tasks < FEWEST_PAIRS:
            return 1.0
        mean, _ = self._moments
        return stats.rounded(min(mean + self._margin + self.allowance, 1.0))

    def times_as_many_tasks(self, bound: float) -> float:
        """Return how many times as many tasks would bring `at_most` down to this, if they were like these.

        The allowance is left out, since a longer stream lets the methods finish learning.
        """
        room = max(bound - self.differences.mean(), 0.0) ** 2 - self._added_by_orders
        if room <= 0:
            return math.inf
        # With n tasks the margin is z * sqrt((variance + 2 / n) / n), and this is solved for n.
        mean_square = math.fsum(float(difference) ** 2 for difference in self._by_task) / self.differences.tasks
        variance = max(mean_square - self.differences.mean() ** 2, 0.0)
        scale = normal_quantile(2 * self.risk) ** 2 / room
        tasks = (scale * variance + math.sqrt((scale * variance) ** 2 + 8 * scale)) / 2
        return tasks / self.differences.tasks

    @cached_property
    def _by_task(self) -> list[Fraction]:
        return self.differences.task_means()

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """Return the mean and the variance with a win and a loss added, so that few tasks never look certain."""
        differences = [*map(float, self._by_task), 1.0, -1.0]
        mean = math.fsum(differences) / len(differences)
        mean_square = math.fsum(difference * difference for difference in differences) / len(differences)
        return mean, mean_square - mean * mean

    @cached_property
    def _margin(self) -> float:
        tasks, (_, variance) = self.differences.tasks, self._moments
        t = student(tasks - 1, 2 * self.risk)
        return math.sqrt(t * t * variance / (tasks + 2) + self._added_by_orders)

    @cached_property
    def _added_by_orders(self) -> float:
        has_orders = self.differences.orders > 1
        return self.differences.added_by_orders(normal_quantile(2 * self.risk)) if has_orders else 0.0
