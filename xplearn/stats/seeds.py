"""An arm's figures across seeds take the seed as the unit, since one seed's episodes are not independent."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from xplearn import stats
from xplearn.core.data import Data
from xplearn.stats.comparison import Comparison, by_seed
from xplearn.stats.estimates import Difference, Estimate, Limits, MedianEpisodes, Successes, WhyNoInterval

TREND_POINTS = 100
LATE_EPISODES = 10
ENOUGH_SEEDS = 10
MANY_SEEDS = 20
"""With fewer seeds, the limits of an interval must be wider for it to cover the truth."""
RANGE_UNKNOWN = "so small a run, with hardly any wins or hardly any losses, does not show the range of the scores"


def episodes_to_win(victories: ArrayLike, wins: int, of_last: int) -> int | None:
    """Return the number of episodes until `wins` of the last `of_last` had been won, or None if they never were."""
    so_far = np.concatenate([[0], np.cumsum(victories)])
    reached = np.flatnonzero(so_far[of_last:] - so_far[:-of_last] >= wins)
    return int(reached[0]) + of_last if len(reached) else None


def part_width(episodes: int) -> int:
    return math.ceil(episodes / TREND_POINTS) or 1


class SeedResult(NamedTuple):
    seed: int
    episodes: int
    mean_score: float
    final_score: float
    late_victory_rate: float
    first_victory: int | None
    mastery: int | None
    winning_steps: float | None
    """The mean length of the evaluation episodes, or else of the last episode, is None unless all were won."""
    victory_rates: list[float]
    scores: list[float]
    """`victory_rates` and `scores` hold the means over up to 100 equal parts of the training."""
    lowest_score: float
    highest_score: float
    """`lowest_score` and `highest_score` are the scores of single training episodes."""
    longest_episode: int

    @classmethod
    def of_totals(cls, seed: int, totals: Sequence[tuple[bool, float, int]], training: int | None = None) -> Self:
        """Summarise a seed whose first `training` episodes, or else all of them, were for training.

        Each episode is given as whether it was won, its score and its length.
        """
        return cls.of(seed, training or len(totals), *zip(*totals, strict=True))

    @classmethod
    def of(cls, seed: int, episodes: int, victories: ArrayLike, scores: ArrayLike, lengths: ArrayLike) -> Self:
        """Summarise one seed. The arrays hold `episodes` training episodes, and then any evaluation episodes."""

        def mean(values: Sequence[float]) -> float:
            return stats.mean(values) or 0.0

        won, width = np.asarray(victories), part_width(episodes)
        test = slice(min(episodes, len(won) - 1), None)
        training = np.asarray(scores)[:episodes]
        starts, scored = range(0, episodes, width), training.tolist()
        wins = np.add.reduceat(won[:episodes], starts, dtype=int).tolist()
        sizes = [min(width, episodes - start) for start in starts]
        return cls(
            seed=seed,
            episodes=episodes,
            mean_score=mean(scored),
            final_score=mean(scored[-1:]),
            late_victory_rate=mean(won[:episodes][-LATE_EPISODES:].tolist()),
            first_victory=episodes_to_win(won[:episodes], 1, of_last=1),
            mastery=episodes_to_win(won[:episodes], 90, of_last=100),
            winning_steps=mean(np.asarray(lengths)[test].tolist()) if won[test].all() else None,
            victory_rates=[stats.rounded(count / size) for count, size in zip(wins, sizes, strict=True)],
            scores=[mean(scored[start : start + width]) for start in starts],
            lowest_score=stats.rounded(float(training.min())),
            highest_score=stats.rounded(float(training.max())),
            longest_episode=int(np.max(lengths)),
        )


class Band(Data):
    """A band holds the learning curves across seeds, each as a list of points over the training."""

    episodes: list[int]
    victory_rate: list[float]
    victory_rate_tenth: list[float]
    victory_rate_ninetieth: list[float]
    """The three curves of the victory rate are its mean over seeds, and its 10th and 90th percentiles."""
    score: list[float]
    score_low: list[float | None]
    score_high: list[float | None]
    """`score_low` and `score_high` bound the 95% interval of each point on its own."""
    detail: WhyNoInterval = None
    """The detail says why there are no intervals."""
    marked_seed: int | None
    marked_victory_rate: list[float]


class EachSeed(Data):
    """Each seed's figures stand in lists, in the order of the seeds."""

    seed: list[int]
    mean_score: list[float]
    final_score: list[float]
    late_victory_rate: list[float]
    first_victory: list[int | None]
    mastery: list[int | None]
    winning_steps: list[float | None]


class Across(Data):
    seeds: int
    """Only seeds that were played to their end count."""
    episodes: int
    """Each seed had this many training episodes."""
    mean_score: Estimate
    final_score: Estimate
    """The final score is that of the last training episode."""
    late_victory_rate: Estimate
    """The late rate covers the last ten training episodes."""
    succeeded: Successes
    """A seed succeeded if it won its whole evaluation or, where there is none, its last episode."""
    winning_steps: Estimate | None
    shortest_win: int | None
    first_victory: MedianEpisodes
    mastery: MedianEpisodes
    """A seed reaches mastery once it has won 90 of its last 100 episodes."""
    band: Band
    each: EachSeed

    @classmethod
    def of(cls, runs: Sequence[SeedResult], marked: int, shortest_win: int | None) -> Self | None:
        if not runs:
            return None
        each = EachSeed(**{key: [getattr(run, key) for run in runs] for key in EachSeed.model_fields})
        wins = [steps for steps in each.winning_steps if steps is not None]
        unknown = None if _show_their_range(runs) else RANGE_UNKNOWN
        stages = 2 if len(runs) >= MANY_SEEDS else 5
        of_stages = _span([score for run in runs for score in _stages(run.scores, stages)])
        of_episodes = _span([score for run in runs for score in (run.lowest_score, run.highest_score)])
        of_parts = _span([extreme(run.scores) for run in runs for extreme in (min, max)])
        return cls(
            seeds=len(runs),
            episodes=runs[0].episodes,
            mean_score=Estimate.of(each.mean_score, unknown or of_stages),
            final_score=Estimate.of(each.final_score, unknown or of_episodes),
            late_victory_rate=Estimate.of(each.late_victory_rate, Limits(0.0, 1.0)),
            succeeded=Successes.of(len(wins), len(runs)),
            winning_steps=Estimate.of(wins, _limits_of_wins(wins, runs, shortest_win)) if wins else None,
            shortest_win=shortest_win,
            first_victory=MedianEpisodes.of(each.first_victory),
            mastery=MedianEpisodes.of(each.mastery),
            band=_band(runs, next((run for run in runs if run.seed == marked), None), unknown or of_parts),
            each=each,
        )


def _span(values: Sequence[float]) -> Limits:
    return Limits(min(values), max(values))


def _stages(curve: Sequence[float], count: int) -> list[float]:
    """Return the means of a seed's curve over up to that many stages of its training."""
    width = math.ceil(len(curve) / count)
    return [stats.mean(curve[start : start + width]) or 0.0 for start in range(0, len(curve), width)]


def _show_their_range(runs: Sequence[SeedResult]) -> bool:
    """Return whether the scores that were seen can stand for those that other seeds would reach.

    Winning scores far more than losing, so a few seeds that only lose say nothing of one that learns to win.
    """
    # A win too rare to be seen shifts the mean by about 1 / (seeds * episodes) of its worth, and the interval narrows
    # as 1 / sqrt(seeds). The constant fits a win that is worth 25 standard deviations, as in the treasure hunt.
    if len(runs) >= ENOUGH_SEEDS and len(runs) * runs[0].episodes ** 2 >= 1000:
        return True
    has_won = any(rate >= 0.5 for run in runs for rate in _stages(run.victory_rates, 5))
    return has_won and any(rate < 0.5 for run in runs for rate in run.victory_rates)


def _limits_of_wins(wins: Sequence[float], runs: Sequence[SeedResult], shortest_win: int | None) -> Limits:
    """Return the limits of a win's length. The most is the longest episode or, with many wins, twice their mean."""
    mean, longest = stats.mean(wins) or 0.0, max(run.longest_episode for run in runs)
    return Limits(shortest_win or mean / 2, min(2 * mean, longest) if len(wins) >= MANY_SEEDS else longest)


def _band(runs: Sequence[SeedResult], marked: SeedResult | None, limits: Limits | str) -> Band:
    rates = [sorted(column) for column in zip(*(run.victory_rates for run in runs), strict=True)]
    scores = [Estimate.of(column, limits) for column in zip(*(run.scores for run in runs), strict=True)]
    width, tenth = part_width(runs[0].episodes), len(runs) // 10
    return Band(
        episodes=[min(width * part, runs[0].episodes) for part in range(1, len(rates) + 1)],
        victory_rate=[stats.mean(column) or 0.0 for column in rates],
        victory_rate_tenth=[column[tenth] for column in rates],
        victory_rate_ninetieth=[column[-tenth - 1] for column in rates],
        score=[score.mean for score in scores],
        score_low=[score.low for score in scores],
        score_high=[score.high for score in scores],
        detail=scores[0].detail,
        marked_seed=marked.seed if marked else None,
        marked_victory_rate=marked.victory_rates if marked else [],
    )


def _paired_rows(ours: Across, theirs: Across) -> list[tuple[int, int]]:
    """Return the rows, on each side, of the seeds that both have played to the end."""
    rows = {seed: row for row, seed in enumerate(theirs.each.seed)}
    return [(row, rows[seed]) for row, seed in enumerate(ours.each.seed) if seed in rows]


def paired_comparison(ours: Across | None, theirs: Across | None, names: tuple[str, str]) -> Comparison | None:
    if ours is None or theirs is None or not (pairs := _paired_rows(ours, theirs)):
        return None
    scores = [ours.each.mean_score[row] for row, _ in pairs], [theirs.each.mean_score[row] for _, row in pairs]
    return by_seed(*names, "mean score", *scores, ours.mean_score.limits_against(theirs.mean_score))


def paired_difference(ours: Across | None, theirs: Across | None, name: str) -> Difference | None:
    """Return our figures less those of the arm `name`, paired by seed."""
    if ours is None or theirs is None or not (pairs := _paired_rows(ours, theirs)):
        return None

    def less(key: str) -> list[float]:
        return [getattr(ours.each, key)[a] - getattr(theirs.each, key)[b] for a, b in pairs]

    return Difference(
        against=name,
        seeds=len(pairs),
        mean_score=Estimate.of(less("mean_score"), ours.mean_score.limits_against(theirs.mean_score)),
        final_score=Estimate.of(less("final_score"), ours.final_score.limits_against(theirs.final_score)),
        late_victory_rate=Estimate.of(less("late_victory_rate"), Limits(-1.0, 1.0)),
    )
