"""The paired comparison of two conditions on the same tasks."""

import math
from collections.abc import Sequence
from fractions import Fraction

from xplearn.stats import ALPHA, Z_95, rounded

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
