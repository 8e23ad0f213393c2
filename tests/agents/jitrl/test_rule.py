import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn.agents.jitrl.rule import ActionReturns, RuleSettings, centred, returns, softmax, weigh

ACTIONS = ["a", "b", "c", "d"]


def weighed(priors, tallies, valid=ACTIONS, **settings):
    found = weigh(priors, tallies, valid, RuleSettings(**settings), random.Random(0))
    return found.value, {option.action: option for option in found.options}


def test_returns_are_discounted_sums_of_what_follows():
    assert returns([1, 0, 0, 8], 0.5) == [2, 2, 4, 8]
    assert returns([5, 0], 0.5) == [5, 0]


def test_a_worked_example_with_the_bonus():
    # a gave 4 and 2, b gave -2 and 0. V = 1; Q = 3, -1, and 1 + 5/4 for c. The gaps 2, -2 and 1.25 are divided by 2.
    value, options = weighed(
        {"a": 0, "b": 1, "c": -1}, {"a": ActionReturns(2, 6), "b": ActionReturns(2, -2)}, explore=1, beta=2
    )
    assert (value, [o.q for o in options.values()]) == (1, [3, -1, 2.25])
    assert [o.advantage for o in options.values()] == [1, -1, 0.625]
    total = math.exp(2) + math.exp(-1) + math.exp(0.25)
    assert [o.probability for o in options.values()] == pytest.approx(
        [math.exp(z) / total for z in (2, -1, 0.25)], abs=1e-6
    )


def test_a_worked_example_without_the_bonus_where_the_widest_gap_is_negative():
    # V = 9. The untried c has Q = 0, so the gaps are 1, -1 and -9.
    _, options = weighed(dict.fromkeys("abc", 0.0), {"a": ActionReturns(1, 10), "b": ActionReturns(1, 8)}, explore=0)
    assert [o.advantage for o in options.values()] == pytest.approx([1 / 9, -1 / 9, -1])


def test_a_remembered_action_joins_with_no_prior_but_only_if_it_is_valid():
    value, options = weighed({"a": 2.0}, {"d": ActionReturns(1, 9), "gone": ActionReturns(1, 3)}, explore=0)
    assert (value, list(options), options["d"].prior, options["d"].advantage) == (6, ["a", "d"], 0, 0.5)


def test_the_bonus_comes_with_the_chance_lambda():
    chance = random.Random(1)
    tries = [weigh({"a": 0, "b": 0}, {"a": ActionReturns(1, 1)}, ACTIONS, RuleSettings(), chance) for _ in range(2000)]
    assert sum(found.options[1].q == 6 for found in tries) / 2000 == pytest.approx(0.65, abs=0.03)


def test_equal_returns_give_no_advantage_despite_rounding():
    _, options = weighed({"a": 0, "b": 0}, {"a": ActionReturns(3, 0.1 + 0.1 + 0.1), "b": ActionReturns(1, 0.1)})
    assert [o.advantage for o in options.values()] == [0, 0]


priors = st.dictionaries(st.sampled_from(ACTIONS), st.floats(-5, 5), min_size=1)
tallies = st.dictionaries(
    st.sampled_from([*ACTIONS, "gone"]), st.builds(ActionReturns, st.integers(1, 9), st.floats(-99, 99))
)


@given(priors, tallies)
def test_no_weight_or_no_memory_changes_nothing(priors, tallies):
    alone = dict(zip(priors, softmax(list(priors.values())), strict=True))
    for _, options in (weighed(priors, tallies, beta=0), weighed(priors, {})):
        assert {action: option.probability for action, option in options.items()} == alone


@given(priors, tallies)
def test_advantages_are_bounded_and_only_valid_actions_have_a_chance(priors, tallies):
    _, options = weighed(centred(priors), tallies)
    assert set(priors) <= set(options) <= set(ACTIONS)
    assert max(abs(option.advantage) for option in options.values()) in (0, 1)
    assert sum(option.probability for option in options.values()) == pytest.approx(1, abs=1e-5)
