import itertools
import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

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


def test_the_interval_excludes_zero_only_where_the_exact_test_sees_a_difference():
    for helped, hurt, same in itertools.product(range(25), range(12), (0, 1, 5, 30)):
        differences = pairs(helped, hurt, same + 1)
        low, high = paired.paired_interval(differences)
        assert low <= stats.rounded((helped - hurt) / len(differences)) <= high
        assert low <= 0 <= high or paired.sign_flip_p(differences) < 0.05


def simulate(chance, tasks, repeats, effect):
    """Tasks differ in difficulty, so repeats of one task are not independent."""
    differences = []
    for _ in range(tasks):
        ease = chance.betavariate(0.5, 0.5) * (1 - effect)
        wins = [sum(chance.random() < ease + gain for _ in range(repeats)) for gain in (effect, 0)]
        differences.append(Fraction(wins[0] - wins[1], repeats))
    return differences


@pytest.mark.parametrize(("tasks", "repeats"), [(10, 1), (110, 1), (40, 3)])
def test_with_no_true_effect_false_alarms_stay_under_five_percent(tasks, repeats):
    chance = random.Random(1)
    assert sum(paired.sign_flip_p(simulate(chance, tasks, repeats, 0)) < 0.05 for _ in range(1000)) <= 50


@pytest.mark.parametrize(("tasks", "repeats"), [(110, 1), (50, 3)])
def test_a_planted_effect_is_found_and_covered_by_the_interval(tasks, repeats):
    chance = random.Random(2)
    runs = [simulate(chance, tasks, repeats, 0.25) for _ in range(300)]
    assert sum(paired.sign_flip_p(run) < 0.05 for run in runs) >= 0.9 * len(runs)
    assert sum(low <= 0.25 <= high for low, high in map(paired.paired_interval, runs)) >= 0.95 * len(runs)


@pytest.mark.parametrize(("helped", "hurt", "same"), [(3, 1, 16), (2, 0, 8), (6, 3, 11)])
def test_the_tasks_said_to_be_needed_give_about_eighty_percent_power(helped, hurt, same):
    seen, chance = pairs(helped, hurt, same), random.Random(3)
    needed = paired.pairs_needed(seen, (helped - hurt) / len(seen))
    power = sum(paired.sign_flip_p(chance.choices(seen, k=needed)) < 0.05 for _ in range(400)) / 400
    assert 0.76 <= power <= 0.95
