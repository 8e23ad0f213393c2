"""Two methods are compared in pairs: on the same tasks, or on the same seeds."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from xplearn import stats
from xplearn.core.data import Data
from xplearn.stats import ALPHA, Z_95, intervals, paired
from xplearn.stats.estimates import Estimate, Limits
from xplearn.stats.orders import Scores, Table, widened_by

FEW_SEEDS = f"fewer than {paired.FEWEST_PAIRS} seeds are never taken to show a difference"


class Comparison(Data):
    """A comparison is one method's mean less another's, over the same tasks or the same seeds."""

    method: str
    against: str
    measure: str
    """The measure names what was measured, such as "accuracy"."""
    unit: Literal["task", "seed"]
    units: int
    orders: int = 1
    """The tasks were run in this many orders."""
    difference: float
    low: float | None
    high: float | None
    """`low` and `high` bound the 95% interval. Like `p`, it is not corrected for the number of comparisons."""
    p: float | None
    shown: bool
    """If true, the data show a difference, after correction for the number of comparisons."""
    detail: str | None
    """The detail says why there is no interval, or what the interval leaves out."""


def by_task(method: str, against: str, measure: str, ours: Scores, theirs: Scores) -> Comparison:
    """Compare two methods that ran the same tasks. Their orders are paired too, if they have equally many."""
    tables = [Table.of(ours), Table.of(theirs)]
    if len(ours) == len(theirs):
        tables = [tables[0].less(tables[1])]
        differences, mean = tables[0].task_means(), tables[0].mean()
    else:
        differences = [a - b for a, b in zip(tables[0].task_means(), tables[1].task_means(), strict=True)]
        mean = float(sum(differences) / len(differences))
    table = min(tables, key=lambda table: table.orders)
    p = paired.sign_flip_p(differences)
    low, high = paired.paired_interval(differences)
    if with_several_orders := [table for table in tables if table.orders > 1]:
        bounds = widened_by(with_several_orders, mean, low, high)
        p = max(p, intervals.p_of(bounds))
        low, high = bounds(Z_95)
    low, high = stats.rounded(max(low, -1.0)), stats.rounded(min(high, 1.0))
    return Comparison(
        method=method,
        against=against,
        measure=measure,
        unit="task",
        units=table.tasks,
        orders=table.orders,
        difference=stats.rounded(mean),
        low=low,
        high=high,
        p=p,
        shown=p < ALPHA and not low <= 0 <= high,
        detail=table.left_out(),
    )


def by_seed(
    method: str, against: str, measure: str, ours: Sequence[float], theirs: Sequence[float], limits: Limits | str
) -> Comparison:
    """Compare two methods that ran the same seeds. `limits` are those of the difference, or why they are unknown."""
    differences = [a - b for a, b in zip(ours, theirs, strict=True)]
    estimate = Estimate.of(differences, limits)
    too_few = len(differences) < paired.FEWEST_PAIRS
    p = None
    if estimate.least is not None and estimate.most is not None:
        p = intervals.mean_p(differences, estimate.least, estimate.most)
    elif not too_few:  # with no interval, the seeds can still favour one method too often for chance
        p = paired.sign_flip_p([Fraction(difference).limit_denominator() for difference in differences])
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
        shown=p is not None and p < ALPHA and not too_few,
        detail=estimate.detail or (FEW_SEEDS if too_few else None),
    )


def corrected(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparisons, with `shown` left true only where it passes Holm's correction for their number."""
    ordered = sorted(1.0 if comparison.p is None else comparison.p for comparison in comparisons)
    first_to_fail = next((p for rank, p in enumerate(ordered) if p * (len(ordered) - rank) >= ALPHA), math.inf)
    return [
        each.model_copy(update={"shown": each.shown and each.p is not None and each.p < first_to_fail})
        for each in comparisons
    ]


def mean_by_task(scores: Scores) -> Estimate:
    """Return one method's mean score, with its 95% interval."""
    table = Table.of(scores)
    low, high = intervals.mean_interval([float(mean) for mean in table.task_means()], 0.0, 1.0)
    if table.orders > 1:
        low, high = table.widened(low, high)(Z_95)
    low, high = stats.rounded(max(low, 0.0)), stats.rounded(min(high, 1.0))
    return Estimate(mean=stats.rounded(table.mean()), low=low, high=high, least=0.0, most=1.0)
