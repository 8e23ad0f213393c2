"""A mean, a share or a median over seeds comes with its 95% interval, or with the reason why it has none."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import Field

from xplearn import stats
from xplearn.core.data import Data
from xplearn.stats import intervals

ONE_SEED = "one seed cannot show how much seeds differ"
NO_SPREAD = "every episode gave the same value, so nothing shows how far another could differ"
FEW_FOR_A_MEDIAN = "a median needs at least 6 seeds"

WhyNoInterval = Annotated[str | None, Field(exclude_if=lambda reason: reason is None)]


class Limits(NamedTuple):
    """A seed that was not run is assumed to give a value between these limits."""

    least: float
    most: float


class Estimate(Data):
    """An estimate is a mean over seeds, with its 95% interval."""

    mean: float
    low: float | None
    high: float | None
    least: float | None = Field(default=None, exclude_if=lambda limit: limit is None)
    most: float | None = Field(default=None, exclude_if=lambda limit: limit is None)
    """The interval allows for seeds anywhere between these two limits. Release 0.1.0 had none."""
    detail: WhyNoInterval = None
    """The detail says why there is no interval."""

    @classmethod
    def of(cls, values: Sequence[float], limits: Limits | str) -> Self:
        """Return the estimate. In place of limits that are not known, pass the reason."""
        mean = stats.mean(values) or 0.0
        limits = limits if len(values) > 1 else ONE_SEED
        if isinstance(limits, str):
            return cls(mean=mean, low=None, high=None, detail=limits)
        least, most = stats.rounded(min(limits.least, *values)), stats.rounded(max(limits.most, *values))
        if least == most:
            return cls.of(values, NO_SPREAD)
        low, high = intervals.mean_interval(values, least, most)
        return cls(mean=mean, low=low, high=high, least=least, most=most)

    def limits_against(self, other: Self) -> Limits | str:
        """Return the limits of this figure less another: one of the two is at a limit, and the other at its mean."""
        if self.least is None or self.most is None or other.least is None or other.most is None:
            return f"in one of the two arms, {self.detail or other.detail}"
        return Limits(
            min(self.least - other.mean, self.mean - other.most), max(self.most - other.mean, self.mean - other.least)
        )


class Successes(Data):
    """Successes are the seeds that succeeded, given as a count and as a share with its 95% interval."""

    count: int
    share: float
    low: float
    high: float

    @classmethod
    def of(cls, count: int, of: int) -> Self:
        low, high = intervals.share_interval(count, of)
        return cls(count=count, share=stats.rounded(count / of), low=low, high=high)


class MedianEpisodes(Data):
    """The median is taken over the number of episodes that each seed took to reach a goal.

    A seed that never got there counts as the slowest. A median or a bound that falls on such a seed is null.
    """

    never: int
    median: int | None
    """With an even number of seeds, this is the higher of the middle two."""
    low: int | None
    high: int | None
    """`low` and `high` bound the 95% interval, which comes from the order of the values."""
    detail: WhyNoInterval = None
    """The detail says why there is no interval. Both bounds are then null."""

    @classmethod
    def of(cls, waits: Sequence[int | None]) -> Self:
        ordered = sorted(waits, key=lambda wait: (wait is None, wait))
        never, median = waits.count(None), ordered[len(waits) // 2]
        rank = intervals.median_rank(len(waits))
        if rank is None:
            return cls(never=never, median=median, low=None, high=None, detail=FEW_FOR_A_MEDIAN)
        return cls(never=never, median=median, low=ordered[rank], high=ordered[-rank - 1])


class Difference(Data):
    """A difference is one arm's figures minus another's, paired seed by seed."""

    against: str
    seeds: int
    mean_score: Estimate
    final_score: Estimate
    late_victory_rate: Estimate
