import itertools
import math
import random
import statistics
from fractions import Fraction
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.paired import coverage_and_width, decisive, graded, power_at_detectable, sample
from xplearn import stats
from xplearn.stats import paired


def pairs(helped, hurt, same):
    return [Fraction(1)] * helped + [Fraction(-1)] * hurt + [Fraction(0)] * same


@pytest.mark.parametrize(
    ("helped", "hurt", "p"), [(6, 0, 0.03125), (5, 0, 0.0625), (1, 9, 0.0214844), (3, 3, 1), (2, 1, 1), (0, 0, 1)]
)
def test_with_one_try_the_test_is_mcnemars(helped, hurt, p):
    assert paired.sign_flip_p(pairs(helped, hurt, 4)) == p


@given(st.lists(st.fractions(-1, 1, max_denominator=4), min_size=1, max_size=8))
def test_the_p_value_counts_every_pattern_of_signs(differences):
    sums = [
        sum(map(Fraction.__mul__, differences, signs)) for signs in itertools.product((1, -1), repeat=len(differences))
    ]
    as_extreme = sum(abs(total) >= abs(sum(differences)) for total in sums)
    assert paired.sign_flip_p(differences) == pytest.approx(as_extreme / len(sums), rel=1e-5)


def test_finely_graded_differences_keep_their_p_even_beside_one_that_is_far_larger():
    chance = random.Random(0)
    small = [Fraction(round(chance.gauss(1000, 10_000)), 10**6) for _ in range(2000)]
    their_sum = statistics.NormalDist(0, math.hypot(*small))  # when their signs are tossed
    expected = sum(their_sum.cdf(large - (sum(small) - 0.5)) for large in (-0.5, 0.5))
    assert paired.sign_flip_p([*small, Fraction(-1, 2)]) == pytest.approx(expected, rel=0.25)  # rounding moves it


def test_the_interval_excludes_zero_only_where_the_exact_test_sees_a_difference():
    for helped, hurt, same in itertools.product(range(25), range(12), (0, 1, 5, 30)):
        differences = pairs(helped, hurt, same + 1)
        low, high = paired.paired_interval(differences)
        assert low <= stats.rounded((helped - hurt) / len(differences)) <= high
        assert low <= 0 <= high or paired.sign_flip_p(differences) < 0.05


@pytest.mark.parametrize(("tasks", "repeats"), [(10, 1), (110, 1), (40, 3)])
def test_with_no_true_effect_false_alarms_stay_under_five_percent(tasks, repeats):
    chance, test = random.Random(1), cache(paired.sign_flip_p)
    assert sum(test(sample(chance, graded(0.5, 0.5, 0), tasks, repeats)) < 0.05 for _ in range(500)) <= 25


@pytest.mark.parametrize("tasks", [3, 10, 20, 50, 110])
def test_rare_tasks_that_experience_decides_are_covered_whatever_their_share(tasks):
    """This is the most skewed case, and its coverage is computed exactly."""
    intervals = [paired.paired_interval(pairs(helped, 0, tasks - helped)) for helped in range(tasks + 1)]
    for share in (step / 500 for step in range(501)):
        covered = [helped for helped, (low, high) in enumerate(intervals) if low <= share <= high]
        assert sum(math.comb(tasks, k) * share**k * (1 - share) ** (tasks - k) for k in covered) >= 0.93


@pytest.mark.parametrize(
    ("population", "tasks", "repeats"),
    [
        (graded(0.5, 0.5, 0.3), 10, 1),
        (graded(0.2, 1.5, 0.1), 12, 3),
        (graded(0.2, 0.2, 0.3), 110, 1),
        (graded(0.5, 0.5, 0.1), 50, 5),
        (decisive(0.15, noisy=0.4), 20, 5),
        (decisive(0.3, hurt=0.05), 20, 1),
    ],
)
def test_the_interval_covers_the_truth_on_skewed_data_with_and_without_repeats(population, tasks, repeats):
    assert coverage_and_width(paired.paired_interval, population, tasks, repeats, runs=500)[0] >= 0.93


def test_with_repeats_the_interval_is_hardly_wider_than_students():
    differences = [Fraction(gain, 5) for gain in [-2, -1, -1, 0, 0, 0, 0, 1, 1, 2] * 3]
    student = 2.045 * statistics.stdev(map(float, differences)) / math.sqrt(30)
    low, high = paired.paired_interval(differences)
    assert student < high == -low < 1.1 * student


def test_the_figures_are_the_same_on_every_machine():
    differences = [Fraction(gain, 3) for gain in [3, 2, 1, 1, 1, 0, 0, 0, 0, 0, -1, 2] * 2]
    assert (*paired.paired_interval(differences), paired.detectable_difference(differences)) == (
        0.089845,
        0.425589,
        0.415,
    )
    assert paired.paired_interval(pairs(0, 0, 20)) == (-0.131225, 0.131225)  # 1 - 0.06 ** (1 / 20)


@pytest.mark.parametrize(("tasks", "repeats", "noisy"), [(20, 1, 0), (110, 1, 0.4), (50, 3, 0.4)])
def test_the_detectable_difference_is_shown_in_about_four_runs_of_five_or_more(tasks, repeats, noisy):
    assert 0.78 <= power_at_detectable(tasks, repeats, noisy, runs=300) <= 0.95


def test_five_tasks_can_show_no_difference():
    assert paired.detectable_difference([Fraction(1, 10)] * 5) is None
    assert paired.detectable_difference(pairs(0, 0, 6)) > 0.95
