import math

import pytest
from scipy.stats import t

from tests.support.choices import FROZEN, STREAMS, coverage_after_a_stop, rates
from xplearn.stats.choosing import Candidate, recommend
from xplearn.stats.race import Race


def right(*spans, tasks=200):
    """Return scores that are 1 within these ranges of tasks."""
    return [float(any(task in span for span in spans)) for task in range(tasks)]


def frozen(scores, cost):
    return Candidate([scores], cost)


def streamed(scores, cost):
    third = len(scores) // 3
    return Candidate([scores], cost, scores[third : 2 * third], scores[2 * third :])


def test_of_two_equal_methods_the_cheaper_is_picked():
    found = recommend({"dear": frozen(right(range(150)), 70), "cheap": frozen(right(range(150)), 1)}, "tokens")
    assert found.method == "cheap"
    assert found.firm
    assert found.contenders == ["dear", "cheap"]


def test_a_method_that_is_shown_to_be_worse_is_no_contender_however_cheap():
    found = recommend({"none": frozen(right(range(100)), 0), "memory": frozen(right(range(150)), 9)}, "tokens")
    assert found.contenders == ["memory"]
    assert found.behind_at_most == 0


def test_a_cheap_contender_more_than_three_points_behind_is_not_picked():
    found = recommend({"none": frozen(right(range(100)), 0), "memory": frozen(right(range(30, 138)), 9)}, "tokens")
    assert found.contenders == ["memory", "none"]
    assert found.method == "memory"
    assert not found.firm


def test_the_bound_is_students_with_a_win_and_a_loss_added():
    found = recommend({"a": frozen(right(range(100)), 0), "b": frozen(right(range(20, 124)), 9)}, "tokens")
    mean = (24 - 20) / 202
    assert found.method == "a"
    assert found.behind_at_most == pytest.approx(mean + t.ppf(0.985, 199) * math.sqrt((46 / 202 - mean**2) / 202), 1e-4)


def test_as_many_more_tasks_as_it_names_make_the_pick_firm():
    def on(times):
        a, b = right(range(50), tasks=100) * times, right(range(10, 61), tasks=100) * times
        return recommend({"a": frozen(a, 0), "b": frozen(b, 9)}, "tokens")

    times = 1 + math.ceil(on(1).more_tasks / 100)
    assert on(times).firm
    assert not on(times - 2).firm


def test_a_few_tasks_are_never_enough():
    found = recommend({"a": frozen([1.0] * 5, 0), "b": frozen([1.0] * 5, 9)}, "tokens")
    assert not found.firm
    assert found.more_tasks > 0


def test_a_slow_learner_that_leads_at_the_end_makes_the_leader_a_guess():
    quick = [float(task % 10 < 7) for task in range(600)]
    found = recommend({"quick": streamed(quick, 1), "slow": streamed(right(range(350, 600), tasks=600), 9)}, "tokens")
    assert found.method == "quick"
    assert found.contenders == ["quick", "slow"]
    assert not found.firm


def test_orders_that_disagree_are_not_firm():
    steady, spoiled = right(range(100)), right(range(20))
    orders = {"none": Candidate([steady] * 3, 0), "memory": Candidate([right(range(200))] * 2 + [spoiled], 9)}
    assert not recommend(orders, "tokens").firm


def test_the_looks_of_a_short_race_share_all_the_risk():
    assert Race(["a", "b"], 2).looks == pytest.approx({1: 0.3, 2: 0.7})


@pytest.mark.slow
@pytest.mark.parametrize("field", [FROZEN["the dearest is 5.1 points ahead"], *list(STREAMS.values())[2:6]])
def test_simulated_picks_are_rarely_firm_and_wrong(field):
    found = rates(field, 300, 300)
    assert found.holds_the_best >= 0.95
    assert found.firm_and_wrong <= 0.02


@pytest.mark.slow
def test_an_interval_after_an_early_stop_covers_the_truth():
    assert coverage_after_a_stop(FROZEN["one of two is 5.1 points ahead"], 400, 200) >= 0.93
