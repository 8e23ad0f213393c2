"""Two conditions on the same tasks are compared pair by pair."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction

from xplearn.stats import ALPHA, Z_95, rounded
from xplearn.stats.intervals import student

Z_POWER_80 = 0.841621
FEWEST_PAIRS = 6
"""With fewer tasks or seeds, the exact p is above 0.05 even if they all go one way."""
MISSED_ALTOGETHER = Decimal("0.06")
"""The interval allows for any kind of task that a sample would miss altogether with at least this chance."""
MOST_ADDITIONS = 30_000_000
"""The exact test rounds the differences where it would otherwise need more additions than this."""
MEAN_SIZE = 10
"""Rounding leaves the mean difference at least this many steps, so it never touches means of up to ten repeats."""


def fewest_pairs(comparisons: int) -> int:
    """Return how many tasks must all go one way to show a difference, after the correction for so many comparisons."""
    pairs = FEWEST_PAIRS
    while comparisons * 2 / 2**pairs >= ALPHA:
        pairs += 1
    return pairs


def sign_flip_p(differences: Sequence[Fraction]) -> float:
    """Return the exact two-sided chance of a sum this far from 0 if each difference's sign were a coin toss.

    Where all differences are -1, 0 or 1, this is the exact McNemar test. Differences that are too finely graded to
    count quickly are rounded first. The test stays exact, since rounding treats both signs alike.
    """
    import numpy as np

    steps = [step for step in _whole(differences)[0] if step]
    total = sum(map(abs, steps))
    allowed = max(MEAN_SIZE * len(steps), MOST_ADDITIONS // max(len(steps), 100))
    if total > allowed:
        steps = [round(step * allowed / total) for step in steps]
    if not sum(steps):
        return 1.0
    sizes = sorted(abs(step) for step in steps if step)
    # Entry k is the chance that the sizes with a minus sum to k. Adding and halving give the same bits everywhere.
    chances = np.zeros((sum(sizes) - abs(sum(steps))) // 2 + 1)
    chances[0] = 1.0
    for size in sizes:
        chances[size:] += chances[:-size].copy()
        chances *= 0.5
    return float(f"{2 * math.fsum(chances):.6g}")


def paired_interval(differences: Sequence[Fraction]) -> tuple[float, float]:
    """Return a 95% interval for the mean of the tasks' differences, each of which lies between -1 and 1.

    It is Student's interval with a correction for continuity, and is widened in three cases:

    - On the side to which the differences are skewed, the variance grows with the mean, as in Wilson's interval.
    - Each side has room for rare tasks that go all one way, and of which the sample happens to hold none.
      That room is one standard error less, since noise often carries the mean part of the way.
    - It reaches 0 wherever the exact test sees no difference.
    """
    count = len(differences)
    scale, mean, squares, cubes = _moments(differences)
    student_squared = skew = Fraction(0)
    if squares:
        student_squared = Fraction(student(count - 1)) ** 2 * squares / (count * (count - 1))
        skew = Fraction(Z_95) ** 2 * cubes / squares / (2 * count)
    continuity = Fraction(1, 4 * count * scale)
    decimal = Context(prec=12)  # unlike the power of a float, this is the same on every machine
    unseen_share = 1 - Fraction(decimal.power(MISSED_ALTOGETHER, decimal.divide(1, count)))

    def bound(side: int) -> float:
        shift = max(side * skew, Fraction(0))
        seen = float(shift + continuity) + math.sqrt(shift**2 + student_squared)
        unseen = float(unseen_share * (1 - side * mean)) - math.sqrt(squares) / count
        return min(max(float(mean) + side * max(seen, unseen), -1.0), 1.0)

    low, high = bound(-1), bound(1)
    if sign_flip_p(differences) >= ALPHA:
        low, high = min(low, 0.0), max(high, 0.0)
    return rounded(low), rounded(high)


def detectable_difference(differences: Sequence[Fraction]) -> float | None:
    """Return the smallest true difference that `sign_flip_p` has an 80% chance to show on this many tasks.

    The tasks are taken to be as noisy as these, and the gain to come from tasks that go from always wrong to always
    right, which is the hardest kind to show. Return None if the tasks are too few to show any difference.
    """
    count = len(differences)
    if count < FEWEST_PAIRS:
        return None
    scale, _, squares, _ = _moments(differences)
    noise = float(squares / count)
    for thousandths in range(1, 1001):
        effect = thousandths / 1000
        square = min(noise + effect, 1.0)
        spread = Z_95 * math.sqrt(square / count) + Z_POWER_80 * math.sqrt((square - effect * effect) / count)
        if effect >= spread + 1 / (count * scale):  # the last term allows for the test being exact
            return effect
    return None


def _whole(differences: Sequence[Fraction]) -> tuple[list[int], int]:
    """Return the differences times the least scale that makes all whole, and that scale. It is 1 for single tries."""
    ratios = [difference.as_integer_ratio() for difference in differences]
    scale = math.lcm(*{denominator for _, denominator in ratios})
    return [numerator * (scale // denominator) for numerator, denominator in ratios], scale


def _moments(differences: Sequence[Fraction]) -> tuple[int, Fraction, Fraction, Fraction]:
    """Return the scale, the mean, and the sums of the squares and the cubes of the distances from the mean."""
    steps, scale = _whole(differences)
    count, total = len(steps), sum(steps)
    unit = count * scale
    distances = [step * count - total for step in steps]  # whole numbers, in steps of 1 / unit
    squares = Fraction(sum(distance**2 for distance in distances), unit**2)
    cubes = Fraction(sum(distance**3 for distance in distances), unit**3)
    return scale, Fraction(total, unit), squares, cubes
