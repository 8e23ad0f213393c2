"""These functions give 95% intervals for a mean, a share and a median.

Arithmetic, exact sums and square roots give the same bits on every machine. Whatever needs more is rounded.
SciPy is imported where it is used, since many commands never need it.
"""

import math
from collections.abc import Callable, Sequence

from xplearn.stats import ALPHA, Z_95, rounded

LEAST_P = 1e-6
"""A p that is derived from an interval is never given as less than this."""

Bounds = Callable[[float], tuple[float, float]]
"""Bounds give an interval at any level, named by its normal quantile z. `Z_95` gives the 95% interval."""


def mean_interval(values: Sequence[float], least: float, most: float) -> tuple[float, float]:
    """Return Gaffke's 95% interval for the mean of a quantity that lies between `least` and `most`.

    A small sample often lacks the rare seed that is far from the rest, and Student's interval is then too narrow.
    Here each bound allows for one more value, at the limit on its side. With many values the two intervals agree.
    """
    low, high = _mean_bounds(values, least, most)(Z_95)
    return rounded(max(low, least)), rounded(min(high, most))


def mean_p(values: Sequence[float], least: float, most: float) -> float:
    """Return the two-sided p for a mean of 0. It is below 0.05 just where `mean_interval` excludes 0."""
    return p_of(_mean_bounds(values, least, most))


def p_of(bounds: Bounds) -> float:
    """Return the p at which an interval just reaches 0. It is rounded, so all machines agree."""

    def excludes_zero(z: float) -> bool:
        low, high = bounds(z)
        return rounded(low) > 0 or rounded(high) < 0

    return max(rounded(normal_p(_bisect(excludes_zero, 5.0))), LEAST_P)


def normal_p(z: float) -> float:
    """Return the chance that a normal variable lies more than `z` standard deviations from its mean."""
    from scipy.special import ndtr

    return 2 * float(ndtr(-z))


def normal_quantile(p: float) -> float:
    """Return the `z` whose `normal_p` is this. It is rounded, so all machines agree."""
    from scipy.special import ndtri

    return rounded(-float(ndtri(p / 2)))


def _mean_bounds(values: Sequence[float], least: float, most: float) -> Bounds:
    count = len(values)
    centre = math.fsum(values) / count
    gaps = [value - centre for value in values]
    squares = math.fsum(gap * gap for gap in gaps)
    cubes = math.fsum(gap * gap * gap for gap in gaps)
    return lambda z: (
        centre + _quantile(count, squares, cubes, least - centre, -z),
        centre + _quantile(count, squares, cubes, most - centre, z),
    )


def _quantile(count: int, squares: float, cubes: float, extra: float, z: float) -> float:
    """Return a quantile of the mean of centred values and one `extra`, under uniform Dirichlet weights.

    The first three moments of that mean are exact, and Wilson and Hilferty's formula turns them into the quantile.
    SciPy's gamma quantile differs from it in the third digit, so stored runs would not replay with that.
    """
    size = count + 1
    shift = extra / size
    far = extra - shift
    second = (squares + count * shift * shift + far * far) / size
    third = (cubes - 3 * shift * squares - count * shift * shift * shift + far * far * far) / size
    deviation = math.sqrt(second / (size + 1))
    if not rounded(deviation, 12):
        return shift
    skewness = 2 * third / ((size + 1) * (size + 2)) / (deviation * deviation * deviation)
    step = z - skewness / 6
    bend = step * skewness / 6
    return shift + deviation * step * (1 + bend + bend * bend / 3)


def share_interval(count: int, of: int) -> tuple[float, float]:
    """Return the 95% interval for a share. On zeros and ones, this comes close to Clopper and Pearson's."""
    return mean_interval([1.0] * count + [0.0] * (of - count), 0.0, 1.0)


def median_rank(count: int) -> int | None:
    """Return k such that the k-th least and greatest values, counted from 0, are a 95% interval for the median."""
    from scipy.special import bdtr

    # The k-th least value lies above the median if at most k values lie below it, which is a binomial chance.
    chances_to_miss = bdtr(range(count), count, 0.5)
    safe_ranks = int((chances_to_miss <= ALPHA / 2).sum())
    return safe_ranks - 1 if safe_ranks else None


def student(freedom: int, alpha: float = ALPHA) -> float:
    """Return Student's two-sided critical value. It is rounded, so all machines agree."""
    from scipy.special import stdtrit

    return rounded(-float(stdtrit(freedom, alpha / 2)))


def _bisect(holds: Callable[[float], bool], high: float) -> float:
    """Return the point between 0 and `high` up to which a condition holds."""
    low = 0.0
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
