"""A left side that repeats what is asked for is mere form. The cases are model-labelled."""

import pytest

from xplearn.envs.scoring.exact import exact, may_differ_in_form

SINE = r"Given that \( a = 4 \), determine the value of \( \sin A \)."
SINE_KEY = r"\[ \sin A = \frac{\sqrt{7}}{4} \]"


@pytest.mark.parametrize(
    ("question", "key", "right", "wrong"),
    [
        (SINE, SINE_KEY, ["√7/4", "sin(A) = √7/4"], ["√7/3", "-√7/4", "cos A = √7/4", "A = √7/4", "a = √7/4"]),
        (SINE, "1/2", [r"\sin A = 0.5"], ["sin B = 1/2", "A = 1/2", "sin A = 1/2 or 1", "sin A > 1/2", "sin A != 1/2"]),
        (r"Find $\tan 2\alpha$ if $\tan \alpha = 3$.", "-3/4", [r"tan 2α = -\frac{3}{4}"], ["tan α = -3/4"]),
        (r"Find the absolute value of \( MF \).", "4", ["|MF| = 4"], ["|MO| = 4", "MF = 4", "|MF| = -4"]),
        ("What is the length of MF?", "|MF| = 4", ["4", "MF = 4"], ["MO = 4"]),
        (r"Find the value of \( \angle C \).", r"\frac{\pi}{3}", ["∠C = π/3", "C = π/3"], ["∠B = π/3"]),
        ("Find the intersection of sets $M$ and $N$.", r"\{-2\}", ["M ∩ N = {-2}"], ["M ∪ N = {-2}"]),
        (r"Find the intersection \( M \cap N \).", r"\{-2\}", ["M ∩ N = {-2}"], ["M ∩ N = {2}"]),
        (r"Find the value of $z - \overline{z}$.", "-i", [r"z - \bar{z} = -i"], [r"z + \bar{z} = -i"]),
        ("Find the square of x+y.", "9", [], ["x+y = 9"]),
        ("Find the equation of the circle.", "x^2+y^2=1", [], ["1"]),
        ("Find x+y.", "x+y = 1, x-y = 2", [], ["1"]),
        (
            r"Determine \( M \cap N \).",
            r"\( \{x | -2 \leq x < 1\} \)",
            ["{x | -2 ≤ x < 1}", r"\{x \mid -2 \le x < 1\}", "M ∩ N = {x : −2 ≤ x < 1}"],
            ["{x | -2 < x < 1}", "{x | 2 ≤ x < 1}", "{y | -2 ≤ x < 1}"],
        ),
        ("Which set?", r"\{(x,y) \mid |x| \leq y\}", ["{(x, y) | |x| ≤ y}"], ["{(x, y) | x ≤ |y|}"]),
    ],
)
def test_only_the_asked_expression_may_stand_on_the_left(question, key, right, wrong):
    assert [answer for answer in (*right, *wrong) if exact(answer, key, question)] == right


@pytest.mark.parametrize(("answer", "key"), [("√7/4", SINE_KEY), ("sin A = √7/4", r"\frac{\sqrt7}{4}")])
def test_a_left_side_is_a_near_miss_where_the_question_asks_in_words(answer, key):
    question = "How large is the sine of the smallest angle?"
    assert not exact(answer, key, question)
    assert may_differ_in_form(answer, key, question)


@pytest.mark.parametrize("formula", [" $a + b \\geq C$.", "\n$$\na + b \\geq C\n$$", "\n\\[ a + b \\geq C \\]"])
def test_a_formula_on_its_own_line_does_not_hide_what_is_asked(formula):
    question = f"Let $a, b > 1$. Find the largest constant $C$ such that the following inequality holds:{formula}"
    right = ["The largest constant $C$ is $3$.", "The largest constant is 3.", "$C_{\\max} = 3$", "C_max = 3"]
    wrong = ["The largest constant is 4.", "The smallest constant is 3.", "$C_{\\min} = 3$", "$C_{\\max} = 4$"]
    assert [answer for answer in right + wrong if exact(answer, "$$C = 3$$", question)] == right


@pytest.mark.parametrize(("answer", "is_near"), [("C^* = 3", True), ("D = 3", False), ("C = 4", False)])
def test_an_equation_with_the_keys_variable_and_value_is_a_near_miss(answer, is_near):
    assert may_differ_in_form(answer, "$$C = 3$$", "Find the best constant $C$.") == is_near
