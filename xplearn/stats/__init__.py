"""These statistics come out the same on every machine."""

import math
from collections.abc import Iterable, Sequence

DIGITS = 6
ALPHA = 0.05
Z_95 = 1.959964


def rounded(value: float, digits: int = DIGITS) -> float:
    return round(value, digits) + 0.0  # adding zero turns -0.0 into 0.0


def total(values: Iterable[float], digits: int = DIGITS) -> float:
    # The built-in sum() adds floats differently since Python 3.12; fsum is exact everywhere.
    return rounded(math.fsum(values), digits)


def mean(values: Sequence[float]) -> float | None:
    """Return the mean, or None if there are no values: an unmeasured figure is never zero."""
    return rounded(math.fsum(values) / len(values)) if values else None
