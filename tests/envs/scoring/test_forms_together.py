"""Forms that are forgiven alone are forgiven together. The cases are model-labelled."""

import pytest

from xplearn.envs.scoring.exact import contains, exact, may_differ_in_form

DATE = "On which date from 2003-03-02 to 2009-07-16 did the price have the highest increase?"
TIME = "When did the flight leave?"
CHANGE = "What was the percentage change in the price?"


@pytest.mark.parametrize(
    ("question", "key", "right", "wrong"),
    [
        (
            DATE,
            "2004-11-15",
            [
                "On November 15, 2004",
                "Monday, November 15, 2004",
                "On Mon., the 15th of Nov. 2004.",
                "**November 15, 2004** (Monday)",
                "The highest increase was on November 15, 2004.",
                "The answer is 2004/11/15",
                "2004年11月15日",
            ],
            [
                "Tuesday, November 15, 2004",
                "On November 16, 2004",
                "Before November 15, 2004",
                "Not on November 15, 2004",
                "November 15, 2004 or November 16, 2004",
                "The lowest increase was on November 15, 2004.",
                "2004/11/150",
            ],
        ),
        ("Give the date in the format YYYY-MM-DD.", "2004-11-15", [], ["2004/11/15", "On November 15, 2004"]),
        (TIME, "9:02", ["9:02 AM", "At 9:02 a.m.", "09:02", "The flight did leave at 9:02 AM."], ["9:02 PM", "19:02"]),
        (TIME, "6:00 PM", ["At 6:00 PM", "at 6 pm", "At 18:00"], ["At 6:00 AM", "6:00", "After 6 PM", "By 6 PM"]),
        ("What is three hours after 6:02 PM?", "9:02", ["9:02"], ["9:02 AM"]),
        ("In which city was it?", "Oslo", ["In Oslo"], ["Near Oslo"]),
        ("Where is the cat?", "in the door", ["the door"], ["at the door"]),
        ("62×42=", "2604", ["62×42 = 2604", "62 * 42 = 2,604"], ["62×42 = 2605", "62×43 = 2604", "62×42"]),
        ("What is 62×42?", "2604", ["62×42 = 2604"], ["62×43 = 2604"]),
        ("63÷4=", "15.7500", ["15.75", "63÷4 = 15.75"], ["63÷4", "63/4", "\\frac{63}{4}", "63÷4 = 63/4"]),
        ("Simplify 6/8.", "3/4", ["3/4"], ["6/8", "The answer is 6/8"]),
        ("Simplify 3/4.", "\\frac{3}{4}", ["3/4"], []),
        ("94", "ninety-four", ["Ninety four"], ["94"]),
        ("Which is larger, 1/2 or 1/3?", "0.5", ["1/2"], ["1/3"]),
    ],
)
def test_right_and_wrong_answers(question, key, right, wrong):
    assert [answer for answer in right if not exact(answer, key, question)] == []
    assert [answer for answer in wrong if exact(answer, key, question)] == []


@pytest.mark.parametrize(
    ("question", "key", "answer"),
    [
        (DATE, "2004-11-15", "Prices jumped most sharply on Nov 15th, 2004, by my count."),
        ("What was the percentage increase?", "-8.3%", "8.3% decrease"),
        (TIME, "18:00", "Records show 6 PM local time"),
        ("What was the price?", "5.5 USD", "Records show $5.50 for that day"),
        ("Where was it?", "The Poetry Foundation", "Records show Poetry Foundation as the venue"),
        ("What is the length?", "\\frac{\\sqrt{3}}{2}", "Pythagoras gives √3/2 here"),
    ],
)
def test_the_key_in_any_spelling_within_other_words_is_a_near_miss(question, key, answer):
    assert not exact(answer, key, question)
    assert may_differ_in_form(answer, key, question)


@pytest.mark.parametrize(
    ("question", "key", "answer"),
    [
        (CHANGE, "71.2%", "71.2% decrease"),
        ("What was the percentage increase?", "22.0%", "22.0% decrease"),
        (CHANGE, "-71.2%", "an increase of 71.2%"),
        ("What was the change in the price?", "5.0 USD", "Decreased by $5.00"),
        (DATE, "2004-11-15", "Prices jumped on November 16, 2004."),
        ("63÷4=", "15.75", "63÷4"),
        ("What is the length?", "\\frac{\\sqrt{3}}{2}", "Pythagoras gives 1 + √3/2 here"),
    ],
)
def test_another_value_is_no_near_miss(question, key, answer):
    assert not exact(answer, key, question)
    assert not may_differ_in_form(answer, key, question)


def test_contains_finds_a_date_in_another_spelling():
    assert contains("Prices jumped on Nov 15, 2004, I think", "2004-11-15", DATE)
    assert not contains("Prices jumped on Nov 5, 2004, I think", "2004-11-15", DATE)
