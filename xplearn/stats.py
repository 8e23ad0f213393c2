"""Statistics that come out the same on every machine."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache

DIGITS = 6


def rounded(value: float, digits: int = DIGITS) -> float:
    return round(value, digits) + 0.0  # adding zero turns -0.0 into 0.0


def total(values: Iterable[float], digits: int = DIGITS) -> float:
    # The built-in sum() adds floats differently since Python 3.12; fsum is exact everywhere.
    return rounded(math.fsum(values), digits)


def mean(values: Sequence[float]) -> float | None:
    """None for no values: an unmeasured figure is never zero."""
    return rounded(math.fsum(values) / len(values)) if values else None


ALPHA = 0.05
Z_95 = 1.959964
Z_POWER_80 = 0.841621


def sign_flip_p(differences: Sequence[Fraction]) -> float:
    """The exact two-sided chance of a sum this far from 0 if each difference's sign were a coin toss.

    Where all differences are -1, 0 or 1, this is the exact McNemar test.
    """
    scale = math.lcm(*(difference.denominator for difference in differences))
    sizes = [abs(int(difference * scale)) for difference in differences if difference]
    if not sum(differences):
        return 1.0
    # One long integer holds the polynomial whose coefficient k counts the sign patterns with minuses that sum to k.
    width, counts = len(sizes) + 1, 1
    tail = (sum(sizes) - abs(int(sum(differences) * scale))) // 2
    mask = (1 << width * (tail + 1)) - 1
    for size in sizes:
        counts = (counts + (counts << width * size)) & mask
    as_extreme = counts % ((1 << width) - 1)  # the sum of the coefficients, as with nines in base ten
    return float(f"{2 * as_extreme / 2 ** len(sizes):.6g}")


def paired_interval(differences: Sequence[Fraction]) -> tuple[float, float]:
    """95% for the mean of differences between two shares.

    It is Bonett and Price's: one pair is added that goes each way, so that it never has no width. It is
    corrected for continuity, and stretched to 0 in the rare case that it would claim more than the exact test.
    """
    padded = [*differences, Fraction(1), Fraction(-1)]
    count, grain = len(padded), Fraction(1, max(difference.denominator for difference in padded))
    centre = Fraction(sum(padded), count)
    variance = sum(difference**2 for difference in padded) / count - centre**2
    half = Z_95 * math.sqrt(variance / count) + float(grain / count)
    low, high = max(float(centre) - half, -1.0), min(float(centre) + half, 1.0)
    if sign_flip_p(differences) >= ALPHA:
        low, high = min(low, 0.0), max(high, 0.0)
    return rounded(low), rounded(high)


def pairs_needed(differences: Sequence[Fraction], effect: float) -> int:
    """For an 80% chance to show a true difference of `effect` at the 5% level, if pairs disagree as these do."""
    square = max(float(sum(difference**2 for difference in differences) / len(differences)), effect**2)
    if all(difference.denominator == 1 for difference in differences):
        square = max(square, effect)  # with one try each, at least that share of the pairs must disagree
    spread = Z_95 * math.sqrt(square) + Z_POWER_80 * math.sqrt(square - effect**2)
    return math.ceil(rounded((spread / effect) ** 2 + 2 / effect))  # the last term is for the test's being exact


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
