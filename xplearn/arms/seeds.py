"""Figures across seeds. The seed is the unit: episodes of one seed are not independent."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from xplearn import stats
from xplearn.arms.base import Result
from xplearn.arms.episodes import episodes_to_win, part_width
from xplearn.arms.playing import Plays
from xplearn.data import Count, Data, Slug
from xplearn.providers.usage import TotalUsage
from xplearn.stats import intervals

SEED_LIMIT = 100_000
LATE_EPISODES = 10


class Seeds(Data):
    """From `start` up to `end`, which is left out."""

    start: Count = 0
    end: Count

    @model_validator(mode="after")
    def _has_some(self) -> Self:
        if not 0 < self.end - self.start <= SEED_LIMIT:
            raise ValueError(f"should hold 1 to {SEED_LIMIT:,} seeds, from start up to end")
        return self

    @property
    def all(self) -> range:
        return range(self.start, self.end)


class SeededArm(Plays):
    against: Slug | None = None
    """Another arm with the same seeds, from which this one's differences are worked out."""

    def seed_range(self) -> Seeds | None:
        raise NotImplementedError


class SeedRun(NamedTuple):
    """All that is kept of one seed."""

    seed: int
    episodes: int
    mean_score: float
    final_score: float
    late_victory_rate: float
    first_victory: int | None
    mastery: int | None
    winning_steps: float | None
    """The mean length of its evaluation if it won all of that; without one, of its last episode if that was won."""
    victory_rates: list[float]
    scores: list[float]
    """These two in up to 100 equal parts of the training."""

    @classmethod
    def of(cls, seed: int, episodes: int, victories: ArrayLike, scores: ArrayLike, lengths: ArrayLike) -> Self:
        """The lists hold that many training episodes, and then any of evaluation."""

        def mean(values: Sequence[float]) -> float:
            return stats.mean(values) or 0.0

        won, width = np.asarray(victories), part_width(episodes)
        test = slice(min(episodes, len(won) - 1), None)
        starts, scored = range(0, episodes, width), np.asarray(scores)[:episodes].tolist()
        wins = np.add.reduceat(won[:episodes], starts, dtype=int).tolist()
        return cls(
            seed,
            episodes,
            mean(scored),
            mean(scored[-1:]),
            mean(won[:episodes][-LATE_EPISODES:].tolist()),
            episodes_to_win(won[:episodes], 1, of_last=1),
            episodes_to_win(won[:episodes], 90, of_last=100),
            mean(np.asarray(lengths)[test].tolist()) if won[test].all() else None,
            [stats.rounded(count / min(width, episodes - start)) for count, start in zip(wins, starts, strict=True)],
            [mean(scored[start : start + width]) for start in starts],
        )


class Estimate(Data):
    """A mean over seeds with Student's 95% interval, if the seeds differ at all."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: Sequence[float], least: float = -math.inf, most: float = math.inf) -> Self:
        interval = intervals.mean_interval(values)
        low, high = (max(interval[0], least), min(interval[1], most)) if interval else (None, None)
        return cls(mean=stats.mean(values) or 0.0, low=low, high=high)


class Successes(Data):
    """With Wilson's 95% interval."""

    count: int
    share: float
    low: float
    high: float

    @classmethod
    def of(cls, count: int, of: int) -> Self:
        low, high = intervals.share_interval(count, of)
        return cls(count=count, share=stats.rounded(count / of), low=low, high=high)


class Waiting(Data):
    """The episodes that it took. A seed that never got there counts as the slowest; null means it is one of those."""

    never: int
    median: int | None
    """Of an even number, the higher of the middle two."""
    low: int | None
    high: int | None
    """From the order of the values. With fewer than 6 seeds there is no 95% interval, and both are null."""

    @classmethod
    def of(cls, waits: Sequence[int | None]) -> Self:
        ordered, rank = sorted(waits, key=lambda wait: (wait is None, wait)), intervals.median_rank(len(waits))
        low, high = (None, None) if rank is None else (ordered[rank], ordered[-rank - 1])
        return cls(never=waits.count(None), median=ordered[len(waits) // 2], low=low, high=high)


class Band(Data):
    """Curves over the training, each as a list."""

    episodes: list[int]
    victory_rate: list[float]
    victory_rate_tenth: list[float]
    victory_rate_ninetieth: list[float]
    """The mean over seeds, and two percentiles."""
    score: list[float]
    score_low: list[float | None]
    score_high: list[float | None]
    marked_seed: int | None
    marked_victory_rate: list[float]


class EachSeed(Data):
    """Lists in the order of the seeds."""

    seed: list[int]
    mean_score: list[float]
    final_score: list[float]
    late_victory_rate: list[float]
    first_victory: list[int | None]
    mastery: list[int | None]
    winning_steps: list[float | None]


class Across(Data):
    seeds: int
    """Those that were played to their end."""
    episodes: int
    """Of training, for each seed."""
    mean_score: Estimate
    final_score: Estimate
    """Of the last training episode."""
    late_victory_rate: Estimate
    """In the last ten."""
    succeeded: Successes
    """Seeds that won their whole evaluation or, where there is none, their last episode."""
    winning_steps: Estimate | None
    shortest_win: int | None
    first_victory: Waiting
    mastery: Waiting
    """90 wins in 100 episodes."""
    band: Band
    each: EachSeed

    @classmethod
    def of(cls, runs: Sequence[SeedRun], marked: int, shortest_win: int | None) -> Self | None:
        if not runs:
            return None
        each = EachSeed(**{key: [getattr(run, key) for run in runs] for key in EachSeed.model_fields})
        wins = [steps for steps in each.winning_steps if steps is not None]
        return cls(
            seeds=len(runs),
            episodes=runs[0].episodes,
            mean_score=Estimate.of(each.mean_score),
            final_score=Estimate.of(each.final_score),
            late_victory_rate=Estimate.of(each.late_victory_rate, 0.0, 1.0),
            succeeded=Successes.of(len(wins), len(runs)),
            winning_steps=Estimate.of(wins) if wins else None,
            shortest_win=shortest_win,
            first_victory=Waiting.of(each.first_victory),
            mastery=Waiting.of(each.mastery),
            band=_band(runs, next((run for run in runs if run.seed == marked), None)),
            each=each,
        )


def _band(runs: Sequence[SeedRun], marked: SeedRun | None) -> Band:
    rates = [sorted(column) for column in zip(*(run.victory_rates for run in runs), strict=True)]
    scores = [Estimate.of(column) for column in zip(*(run.scores for run in runs), strict=True)]
    width, tenth = part_width(runs[0].episodes), len(runs) // 10
    return Band(
        episodes=[min(width * part, runs[0].episodes) for part in range(1, len(rates) + 1)],
        victory_rate=[stats.mean(column) or 0.0 for column in rates],
        victory_rate_tenth=[column[tenth] for column in rates],
        victory_rate_ninetieth=[column[-tenth - 1] for column in rates],
        score=[score.mean for score in scores],
        score_low=[score.low for score in scores],
        score_high=[score.high for score in scores],
        marked_seed=marked.seed if marked else None,
        marked_victory_rate=marked.victory_rates if marked else [],
    )


class SeededResult(Result):
    across: Across | None
    """Null until a seed has been played to its end."""
    usage: TotalUsage
    """Of its answered calls."""


class Difference(Data):
    """One arm less another, seed by seed."""

    against: str
    seeds: int
    mean_score: Estimate
    final_score: Estimate
    late_victory_rate: Estimate

    @classmethod
    def of(cls, ours: Across | None, theirs: Across | None, against: str) -> Self | None:
        if ours is None or theirs is None:
            return None
        rows = {seed: row for row, seed in enumerate(theirs.each.seed)}
        pairs = [(row, rows[seed]) for row, seed in enumerate(ours.each.seed) if seed in rows]

        def less(key: str) -> list[float]:
            return [getattr(ours.each, key)[a] - getattr(theirs.each, key)[b] for a, b in pairs]

        if not pairs:
            return None
        return cls(
            against=against,
            seeds=len(pairs),
            mean_score=Estimate.of(less("mean_score")),
            final_score=Estimate.of(less("final_score")),
            late_victory_rate=Estimate.of(less("late_victory_rate"), -1.0, 1.0),
        )
