import math
import random
import statistics

import pytest

from bench import coverage
from xplearn.stats import intervals
from xplearn.stats.estimates import FEW_FOR_A_MEDIAN, NO_SPREAD, ONE_SEED, Estimate, Limits
from xplearn.stats.seeds import RANGE_UNKNOWN, Across, SeedResult, paired_difference


@pytest.mark.parametrize(
    ("count", "of", "exact"), [(81, 263, (0.2527, 0.3676)), (0, 20, (0, 0.1684)), (867, 1000, (0.8444, 0.8874))]
)
def test_the_interval_of_a_share_is_close_to_clopper_and_pearsons(count, of, exact):
    assert intervals.share_interval(count, of) == pytest.approx(exact, abs=3e-3)


@pytest.mark.parametrize("size", [1, 2, 3, 6, 10, 20, 100])
def test_the_interval_of_a_share_covers_every_true_share(size):
    bounds = [intervals.share_interval(count, size) for count in range(size + 1)]
    for truth in (step / 400 for step in range(1, 400)):
        counts = [count for count, (low, high) in enumerate(bounds) if low <= truth <= high]
        assert sum(math.comb(size, k) * truth**k * (1 - truth) ** (size - k) for k in counts) >= 0.945


def test_with_many_seeds_the_interval_of_a_mean_is_hardly_wider_than_students():
    chance = random.Random(0)
    values = [chance.random() for _ in range(1000)]
    low, high = intervals.mean_interval(values, 0, 1)
    assert 1 < (high - low) / (2 * 1.962339 * statistics.stdev(values) / 1000**0.5) < 1.04


def test_the_interval_of_a_mean_is_the_same_on_every_machine():
    assert intervals.mean_interval([0.0, 0.9, 1.0, 1.0, 0.7, 1.0], 0, 1) == (0.327236, 0.972319)


def test_the_ranks_of_a_median_and_students_quantiles_match_the_tables():
    assert [intervals.student(freedom) for freedom in (1, 2, 5, 1000)] == [12.706205, 4.302653, 2.570582, 1.962339]
    assert [intervals.median_rank(count) for count in (5, 6, 10, 20, 100)] == [None, 0, 1, 5, 39]


@pytest.mark.slow
def test_every_interval_covers_the_truth_on_real_seeds():
    learners = {
        "book": coverage.q_learner(60),
        "little exploration": coverage.q_learner(60, episodes=2000, **coverage.LITTLE_EXPLORATION),
        "memory": coverage.jitrl("memory", 60, 15),
        "random": coverage.jitrl("random", 60, 10),
    }
    for size in (2, 6, 20):
        worst = coverage.lowest(coverage.coverage(learners, size, 250), fewest=100)
        assert len(worst) == 7 + (size >= 6)
        assert {kind: rate for kind, rate in worst.items() if rate < 0.93} == {}, size


def across(*seeds):
    """Each seed is a list of scores, of which those from 100 are wins."""
    runs = [SeedResult.of(n, len(s), [score >= 100 for score in s], s, [20] * len(s)) for n, s in enumerate(seeds)]
    return Across.of(runs, 0, 11)


def test_a_few_seeds_that_only_lose_give_no_interval_of_a_score_and_say_why():
    losing, mixed = across([1, 2], [3, 5], [2, 2]), across([1, 2], [3, 200], [2, 2])
    assert (losing.mean_score.low, losing.final_score.detail, losing.band.detail) == (None, *[RANGE_UNKNOWN] * 2)
    assert (losing.late_victory_rate.high > 0.5, losing.first_victory.detail) == (True, FEW_FOR_A_MEDIAN)
    assert (mixed.final_score.least, mixed.final_score.most, mixed.final_score.detail) == (1, 200, None)
    difference = paired_difference(mixed, losing, "losing")
    assert (RANGE_UNKNOWN in difference.mean_score.detail, difference.late_victory_rate.low < 0) == (True, True)


def test_enough_seeds_give_an_interval_though_none_wins():
    assert across(*([seed, *range(9)] for seed in range(10))).mean_score.low is not None


def test_no_interval_is_without_width():
    assert Estimate.of([1.0], Limits(0, 1)).detail == ONE_SEED
    assert Estimate.of([3.0] * 20, Limits(3, 3)).detail == NO_SPREAD
    assert Estimate.of([1.0] * 20, Limits(0, 1)).low == pytest.approx(0.8316, abs=3e-3)
