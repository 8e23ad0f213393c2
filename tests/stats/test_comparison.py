import math
import random
import statistics
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import streams
from xplearn.stats import paired
from xplearn.stats.comparison import FEW_SEEDS, by_seed, by_task, corrected, mean_by_task
from xplearn.stats.estimates import ONE_SEED, Estimate, Limits


def tasks(ours, theirs):
    return by_task("ours", "theirs", "score", ours, theirs)


def seeds(differences, limits):
    return by_seed("ours", "theirs", "score", differences, [0.0] * len(differences), limits)


def right_on(*counts, of=100):
    """Each order gets the first so many tasks right."""
    return [[1.0] * count + [0.0] * (of - count) for count in counts]


@given(st.integers(1, 10), st.lists(st.tuples(st.integers(0, 10), st.integers(0, 10)), min_size=1, max_size=30))
def test_one_order_of_means_of_repeats_gives_the_exact_paired_figures(repeats, wins):
    ours, theirs = ([Fraction(min(count, repeats), repeats) for count in side] for side in zip(*wins, strict=True))
    differences = [a - b for a, b in zip(ours, theirs, strict=True)]
    found = tasks([list(map(float, ours))], [list(map(float, theirs))])
    assert (found.low, found.high, found.p) == (*paired.paired_interval(differences), paired.sign_flip_p(differences))


def test_the_same_results_in_more_orders_are_no_more_evidence():
    once, often = tasks(right_on(55), right_on(50)), tasks(right_on(55) * 10, right_on(50) * 10)
    assert (often.low, often.high, often.shown) == (once.low, once.high, False)
    assert (often.unit, often.units, often.orders) == ("task", 100, 10)
    assert mean_by_task(right_on(55) * 10) == mean_by_task(right_on(55))


@pytest.mark.parametrize(
    ("agreeing", "differing"), [((70, 70), (95, 45)), ((69, 70, 71), (90, 75, 45)), ((70,) * 5, (99, 99, 72, 40, 40))]
)
def test_a_gain_is_shown_where_orders_agree_and_not_where_they_differ(agreeing, differing):
    steady, unsteady = (tasks(right_on(*counts), right_on(50) * len(counts)) for counts in (agreeing, differing))
    assert (steady.difference, steady.shown, unsteady.difference, unsteady.shown) == (0.2, True, 0.2, False)
    assert mean_by_task(right_on(*differing)).low < 0.5 < mean_by_task(right_on(*agreeing)).low


def test_where_orders_alone_differ_the_figures_are_students_over_the_orders():
    gains = [0.1, 0.2, 0.4, 0.3, 0.25]
    found = tasks([[gain] * 2000 for gain in gains], [[0.0] * 2000] * 5)
    assert found.high - 0.25 == pytest.approx(2.776445 * statistics.stdev(gains) / math.sqrt(5), abs=1e-4)
    assert found.p == pytest.approx(0.00749, abs=1e-4)  # t is 5, with 4 degrees of freedom


def test_the_detail_says_what_the_number_of_orders_leaves_out():
    one, two, five = (tasks(right_on(70) * orders, right_on(50) * orders).detail for orders in (1, 2, 5))
    assert "only one order" in one and "only two orders" in two and "none of them showed" in five


def test_the_verdict_agrees_with_the_interval_and_swapping_the_sides_mirrors_it():
    chance, verdicts = random.Random(0), set()
    for _ in range(150):
        orders, count, lift = chance.randint(1, 4), chance.choice((1, 2, 8, 40)), chance.random()
        ours, theirs = (
            [[round(chance.uniform(least, 1), 1) for _ in range(count)] for _ in range(orders)] for least in (lift, 0)
        )
        found, swapped = tasks(ours, theirs), tasks(theirs, ours)
        assert -1 <= found.low <= found.difference <= found.high <= 1
        assert found.shown == (not found.low <= 0 <= found.high)
        assert (swapped.low, swapped.high, swapped.p) == (-found.high, -found.low, found.p)
        verdicts.add(found.shown)
    assert verdicts == {True, False}


def test_the_figures_of_several_orders_are_the_same_on_every_machine():
    found, own = tasks(right_on(66, 70, 77, 72), right_on(50, 52, 49, 50)), mean_by_task(right_on(66, 70, 77, 72))
    assert (found.low, found.high, found.p, own.low, own.high) == (0.098833, 0.328639, 0.006115, 0.594522, 0.820838)


@pytest.mark.parametrize("ours", [[], [[]], [[1.0], [1.0, 0.0]], [[1.5]], [[math.nan]], [[1.0, 0.0]], [[1.0, 0.0]] * 2])
def test_scores_that_are_missing_unpaired_or_out_of_range_are_refused(ours):
    with pytest.raises(ValueError):
        tasks(ours, [[0.0]])


@given(st.lists(st.floats(-0.3, 1), min_size=2, max_size=30))
def test_seeds_get_the_interval_of_an_estimate_and_a_p_that_agrees(differences):
    found, estimate = seeds(differences, Limits(-0.5, 1)), Estimate.of(differences, Limits(-0.5, 1))
    assert (found.difference, found.low, found.high) == (estimate.mean, estimate.low, estimate.high)
    assert (found.p < 0.05) == (not found.low <= 0 <= found.high)
    assert found.shown == (found.p < 0.05 and len(differences) >= 6)


def test_too_few_seeds_show_nothing_and_say_why():
    one, five, six = (seeds([9.0] * count, Limits(5, 10)) for count in (1, 5, 6))
    assert (one.low, one.p, one.shown, one.detail) == (None, None, False, ONE_SEED)
    assert (five.low > 0, five.shown, five.detail, six.shown, six.detail) == (True, False, FEW_SEEDS, True, None)


@pytest.mark.parametrize(
    ("ps", "shown"),
    [
        ([0.04], [True]),
        ([0.04, 0.01, 0.02], [True, True, True]),
        ([0.04, 0.01, 0.03], [False, True, False]),
        ([0.02, 0.02, 0.02], [False, False, False]),
        ([0.03, None], [False, False]),
        ([], []),
    ],
)
def test_holms_correction_changes_only_the_verdict(ps, shown):
    plain = [seeds([9.0] * 6, Limits(5, 10)).model_copy(update={"p": p, "shown": p is not None}) for p in ps]
    assert corrected(plain) == [each.model_copy(update={"shown": to}) for each, to in zip(plain, shown, strict=True)]


def test_the_correction_shows_nothing_that_was_not_shown():
    assert not corrected([seeds([9.0] * 5, Limits(5, 10))])[0].shown


@pytest.mark.parametrize("orders", [1, 2, 3])
def test_a_gain_of_twenty_points_on_120_tasks_is_covered_and_shown(orders):
    assert min(streams.rates(streams.GAIN["gain, deterministic"], 120, orders, runs=100)) >= 0.93


@pytest.mark.parametrize(("count", "orders"), [(20, 10), (120, 3)])
@pytest.mark.slow
def test_lessons_that_cancel_over_orders_are_covered_and_seldom_shown(count, orders):
    *coverages, shown = streams.rates(streams.CANCELLING["topics lock in"], count, orders, runs=200)
    assert min(coverages) >= 0.93 and shown <= 0.05


@pytest.mark.slow
def test_among_eight_methods_with_no_effect_one_is_seldom_shown():
    assert streams.shown_after_correction(streams.NO_EFFECT["no effect"], 60, 1, runs=150)[0] <= 0.05


def test_seeds_that_all_favour_one_method_show_it_even_with_no_interval():
    def compared(seeds):
        return by_seed("a", "b", "score", [0.9] * seeds, [0.0] * seeds, "the range is unknown")

    assert [(one.low, one.p, one.shown) for one in map(compared, (5, 6))] == [
        (None, None, False),
        (None, 0.03125, True),
    ]


def test_with_unequal_numbers_of_orders_the_spread_of_both_sides_widens_the_interval():
    steady = [[0.5] * 40] * 3
    uneven = [[share] * 40 for share in (0.0, 0.1, 0.5, 1.0)]
    for ours, theirs, sign in ((uneven, steady, 1), (steady, uneven, -1)):
        found = by_task("b", "a", "score", ours, theirs)
        assert found.difference == -0.1 * sign
        assert found.low < 0 < found.high
        assert not found.shown
    assert by_task("b", "a", "score", [[0.4] * 40] * 4, steady).shown


def test_with_unequal_numbers_of_orders_the_interval_covers_the_truth():
    draw = random.Random(0)

    def orders(count, hardness):
        shifts = [draw.uniform(-0.2, 0.2) for _ in range(count)]
        return [[float(draw.random() < chance + shift) for chance in hardness] for shift in shifts]

    covered = 0
    for _ in range(200):
        hardness = [draw.choice([0.2, 0.8]) for _ in range(60)]
        found = by_task("b", "a", "score", orders(3, hardness), orders(5, hardness))
        covered += found.low <= 0 <= found.high
    assert covered >= 0.93 * 200
