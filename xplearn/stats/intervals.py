"""Intervals for a mean, a share and a median."""

import math
from collections.abc import Sequence
from functools import cache

from xplearn.stats import ALPHA, Z_95, rounded


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's 95% interval. Values that are all alike give none: one of no width would claim too much."""
    if len(set(map(rounded, values))) < 2:
        return None
    centre = math.fsum(values) / len(values)
    variance = math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)
    half = _t_95(len(values) - 1) * math.sqrt(variance / len(values))
    return rounded(centre - half), rounded(centre + half)


@cache
def _t_95(freedom: int) -> float:
    """By bisection on the closed form that whole degrees of freedom have, which needs no library's version."""
    low, high = 0.0, math.pi / 2
    for _ in range(45):
        angle = (low + high) / 2
        terms, term = [], math.cos(angle) if freedom % 2 else 1.0
        for power in range(freedom % 2, freedom - 1, 2):
            terms.append(term)
            term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
        within = math.sin(angle) * math.fsum(terms)
        within = (angle + within) * 2 / math.pi if freedom % 2 else within
        low, high = (angle, high) if within < 1 - ALPHA else (low, angle)
    return round(math.sqrt(freedom) * math.tan(low), 6)


def share_interval(count: int, of: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    centre = (count + Z_95**2 / 2) / (of + Z_95**2)
    half = Z_95 * math.sqrt(count * (of - count) / of + Z_95**2 / 4) / (of + Z_95**2)
    return rounded(centre - half), rounded(centre + half)


def median_rank(count: int) -> int | None:
    """The k-th least and the k-th greatest of that many values, counted from 0, are a 95% interval for the median."""
    rank, tail, ways, limit = -1, 0, 1, 2**count // 40
    while (tail := tail + ways) <= limit:
        rank += 1
        ways = ways * (count - rank) // (rank + 1)
    return rank if rank >= 0 else None
