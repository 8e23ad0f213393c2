"""A unit or a scale decides whether an answer is right, a near miss or wrong."""

import pytest

from xplearn.envs.scoring.exact import exact, may_differ_in_form


@pytest.mark.parametrize(
    ("answer", "key", "is_near"),
    [
        ("$5,813 million", "$5,813", True),
        ("5,813 million", "5,813", True),
        ("11,025 watts", "11025 W", True),
        ("10 K", "10 kelvin", True),
        ("3,000 TB", "3000 terabytes", True),
        ("2,250 cc", "2250 cm**3", True),
        ("$5,812 million", "$5,813", False),
        ("5 billion", "5 million", False),
        ("0.83 km", "0.83 cm", False),
        ("$15.99", "15.99¢", False),
    ],
)
def test_the_keys_figure_with_a_unit_that_may_be_the_keys_is_a_near_miss(answer, key, is_near):
    assert not exact(answer, key, "How much was it?")
    assert may_differ_in_form(answer, key, "How much was it?") == is_near


def test_cents_may_be_a_sign_or_a_word():
    assert exact("15.99 cents", "15.99¢", "What was the yield?")


def test_a_unit_in_brackets_is_the_one_that_is_asked_for():
    question = "What is the average stage length (miles) in 2018?"
    assert exact("468 miles", "468", question)
    assert not exact("468 km", "468", question)
