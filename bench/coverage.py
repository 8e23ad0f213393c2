"""How often the intervals across seeds cover the truth. Run it with `python -m bench.coverage`.

Many real seeds of a learner stand for all its seeds. Samples are drawn from them, with replacement.
"""

import math
import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from unittest.mock import patch

from xplearn.book.sweep.batches import Batch, run_batch
from xplearn.campaign.loading import load_campaign, plan
from xplearn.providers.resolve import Flags
from xplearn.stats import seeds
from xplearn.stats.estimates import Estimate, Limits
from xplearn.stats.seeds import Across, Band, SeedResult, paired_difference
from xplearn.studies.parallel import play_alone
from xplearn.studies.settings import StudySettings

SHORTEST_WIN = 11
SIZES = (2, 3, 6, 10, 20, 50, 200, 1000)
LITTLE_EXPLORATION = {"start_epsilon": 0.3, "epsilon_decay": 0.995, "epsilon_min": 0.05}  # as in `hybrid`

Figure = tuple[str, str]
"""The kind of figure, and what tells it from others of its kind."""
Interval = tuple[float, float, float]
"""The estimate and its two bounds."""


def q_learner(count: int, **settings: float) -> list[SeedResult]:
    arm = load_campaign("7-1").arms["q_learning"].model_copy(update={"eval_episodes": 1} | settings)
    return run_batch(Batch(arm.model_dump_json(), range(count), 10**9))[0]


def jitrl(name: str, count: int, episodes: int) -> list[SeedResult]:
    arm = plan(load_campaign("jitrl-memory-only"), Flags()).definition.arms[name]
    shorter = arm.model_copy(update={"inputs": arm.prepared.model_copy(update={"episodes": episodes})})
    settings = shorter.model_dump_json(include=set(StudySettings.model_fields))
    logs = [play_alone(settings, "jitrl", seed, name).log for seed in range(count)]
    return [SeedResult.of_totals(log.seed, [episode for (episode,) in log.scored.values()]) for log in logs]


def coverage(learners: dict[str, list[SeedResult]], size: int, repeats: int) -> dict[Figure, list[bool]]:
    """Return, for each figure, whether each interval that was given covered the truth.

    The first learner is paired with the second, the third with the fourth, and so on.
    """
    chance, count = random.Random(size), min(map(len, learners.values()))
    covered = defaultdict(list)
    with patch.object(seeds, "_band", partial(_every_tenth_point, seeds._band)):
        truth = {figure: value for figure, (value, _, _) in _intervals(learners, range(count))}
        for _ in range(repeats):
            for figure, (_, low, high) in _intervals(learners, chance.choices(range(count), k=size)):
                if figure in truth:  # a learner with one winning seed has no spread of winners to draw from
                    covered[figure].append(low <= truth[figure] <= high)
    return covered


def _every_tenth_point(
    band: Callable[..., Band], runs: Sequence[SeedResult], marked: None, limits: Limits | str
) -> Band:
    """Return a tenth of the band, in a tenth of the time. Its limits still come from the whole curves."""
    thin = [run._replace(scores=run.scores[4::10], victory_rates=run.victory_rates[4::10]) for run in runs]
    return band(thin, marked, limits)


def _intervals(learners: dict[str, list[SeedResult]], rows: Sequence[int]) -> Iterator[tuple[Figure, Interval]]:
    arms = {}
    for name, runs in learners.items():
        across = Across.of([runs[row]._replace(seed=seed) for seed, row in enumerate(rows)], -1, SHORTEST_WIN)
        assert across is not None
        arms[name], band, won = across, across.band, across.succeeded
        for key in ("mean_score", "final_score", "late_victory_rate", "winning_steps"):
            yield from _given((key, name), getattr(across, key))
        for point, (mean, low, high) in enumerate(zip(band.score, band.score_low, band.score_high, strict=True)):
            if low is not None and high is not None:
                yield ("band", f"{name} {point}"), (mean, low, high)
        yield ("succeeded", name), (won.share, won.low, won.high)
        for key, wait in (("first_victory", across.first_victory), ("mastery", across.mastery)):
            if wait.detail is None:
                yield (
                    ("medians", f"{name} {key}"),
                    (wait.median or math.inf, wait.low or math.inf, wait.high or math.inf),
                )
    for ours, theirs in zip(list(arms)[::2], list(arms)[1::2], strict=False):
        difference = paired_difference(arms[ours], arms[theirs], theirs)
        for key in ("mean_score", "final_score", "late_victory_rate"):
            yield from _given(("differences", f"{ours} {key}"), getattr(difference, key))


def _given(figure: Figure, estimate: Estimate | None) -> Iterator[tuple[Figure, Interval]]:
    if estimate and estimate.low is not None and estimate.high is not None:
        yield figure, (estimate.mean, estimate.low, estimate.high)


def lowest(covered: dict[Figure, list[bool]], fewest: int) -> dict[str, float]:
    """Return the lowest coverage of each kind of figure, among those that had at least `fewest` intervals."""
    rates = defaultdict(list)
    for (kind, _), hits in covered.items():
        rates[kind] += [statistics.fmean(hits)] * (len(hits) >= fewest)
    return {kind: min(found) for kind, found in rates.items() if found}


if __name__ == "__main__":
    population = {
        "book": q_learner(1000),
        "little exploration": q_learner(1000, episodes=5000, **LITTLE_EXPLORATION),
        "memory": jitrl("memory", 1000, 50),
        "random": jitrl("random", 1000, 50),
    }
    for sample in SIZES:
        worst = lowest(coverage(population, sample, 2000), fewest=100)
        print(f"{sample:5,} seeds:", ", ".join(f"{kind} {rate:.1%}" for kind, rate in worst.items()), flush=True)
