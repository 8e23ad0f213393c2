"""This module holds the one paired comparison: of two methods on the same tasks, or on the same seeds."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from xplearn import stats
from xplearn.core.data import Data
from xplearn.stats import ALPHA, intervals, paired
from xplearn.stats.estimates import Estimate, Limits

GRID = 2520 * 10_000
"""Scores are counted in steps of 1 / GRID, so that sums are exact, and so is any mean of up to ten repeats."""
FEWEST_SEEDS = 6
ONE_ORDER = "one order cannot show how much orders differ, so the interval holds for this order alone"

Scores = Sequence[Sequence[float]]
"""These are scores between 0 and 1, as `scores[order][task]`. A task has the same place in every row."""


class Comparison(Data):
    """A comparison is one method's mean less another's, over the same tasks or the same seeds."""

    method: str
    against: str
    measure: str
    """This names what was measured, such as "accuracy"."""
    unit: Literal["task", "seed"]
    units: int
    orders: int = 1
    """This counts the orders in which the tasks were run."""
    difference: float
    low: float | None
    high: float | None
    """`low` and `high` bound the 95% interval. Like `p`, it is not corrected for the number of comparisons."""
    p: float | None
    shown: bool
    """This says whether the data show a difference, after correction for the number of comparisons."""
    detail: str | None
    """This says why there is no interval, or what the interval leaves out."""


def by_task(method: str, against: str, measure: str, ours: Scores, theirs: Scores) -> Comparison:
    """Compare two methods that ran the same tasks in the same orders."""
    rows = [
        [round(a * GRID) - round(b * GRID) for a, b in zip(our_row, their_row, strict=True)]
        for our_row, their_row in zip(ours, theirs, strict=True)
    ]
    differences = [Fraction(sum(task), GRID * len(rows)) for task in zip(*rows, strict=True)]
    difference = float(sum(differences) / len(differences))
    p, (low, high) = paired.sign_flip_p(differences), paired.paired_interval(differences)
    if len(rows) > 1:
        reach = _between_orders([[cell / GRID for cell in row] for row in rows])
        low, high = (
            max(-1.0, difference - math.hypot(difference - low, reach)),
            min(1.0, difference + math.hypot(high - difference, reach)),
        )
    return Comparison(
        method=method,
        against=against,
        measure=measure,
        unit="task",
        units=len(differences),
        orders=len(rows),
        difference=stats.rounded(difference),
        low=stats.rounded(low),
        high=stats.rounded(high),
        p=p,
        shown=p < ALPHA and not low <= 0 <= high,
        detail=ONE_ORDER if len(rows) == 1 else None,
    )


def by_seed(
    method: str, against: str, measure: str, ours: Sequence[float], theirs: Sequence[float], limits: Limits | str
) -> Comparison:
    """Compare two methods that ran the same seeds. `limits` are those of the difference, or why they are unknown."""
    differences = [a - b for a, b in zip(ours, theirs, strict=True)]
    estimate, p, shown = Estimate.of(differences, limits), None, False
    if estimate.least is not None and estimate.most is not None:
        p = intervals.mean_p(differences, estimate.least, estimate.most)
        shown = p < ALPHA and len(differences) >= FEWEST_SEEDS
    return Comparison(
        method=method,
        against=against,
        measure=measure,
        unit="seed",
        units=len(differences),
        difference=estimate.mean,
        low=estimate.low,
        high=estimate.high,
        p=p,
        shown=shown,
        detail=estimate.detail,
    )


def corrected(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparisons, with `shown` taken from those that do not pass Holm's correction for their number."""
    ordered = sorted(1.0 if comparison.p is None else comparison.p for comparison in comparisons)
    first_to_fail = next((p for rank, p in enumerate(ordered) if p * (len(ordered) - rank) >= ALPHA), math.inf)
    return [
        each.model_copy(update={"shown": each.shown and each.p is not None and each.p < first_to_fail})
        for each in comparisons
    ]


def mean_by_task(scores: Scores) -> Estimate:
    """Return one method's mean score, with its 95% interval."""
    means = [math.fsum(task) / len(scores) for task in zip(*scores, strict=True)]
    low, high = intervals.mean_interval(means, 0.0, 1.0)
    return Estimate(mean=stats.mean(means) or 0.0, low=low, high=high)


def _between_orders(rows: Scores) -> float:
    means = [math.fsum(row) / len(row) for row in rows]
    centre = math.fsum(means) / len(means)
    squares = math.fsum((mean - centre) * (mean - centre) for mean in means)
    return intervals.student_95(len(rows) - 1) * math.sqrt(squares / len(rows) / (len(rows) - 1))
