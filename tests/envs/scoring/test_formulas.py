import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn.envs.scoring.exact import contains, exact, may_differ_in_form

# Each key has answers that say the same, and answers that do not. They are model-labelled.
CASES = {
    r"$\sqrt{3}$": (["√3", "sqrt(3)", r"\sqrt3", "The answer is √3.", "x = √3"], ["3", "-√3", "∛3", "√33", "±√3"]),
    r"$2 \sqrt{7}$": (["2√7", "2*sqrt(7)", "2 × √(7)"], ["√27", "7√2", r"\sqrt[2]{7}", "2+√7"]),
    r"\sqrt[3]{2}": (["∛2", "cbrt(2)"], ["3√2", "√2"]),
    r"\frac{\sqrt{2}}{2}": (["√2/2", "(√2)/2", "sqrt(2)/2", r"\frac{\sqrt2}2"], ["√(2/2)", "2/√2"]),
    r"\sqrt{\frac{1}{2}}": (["√(1/2)", r"\sqrt\frac12", "√½"], ["√1/2"]),
    r"$(3, \sqrt{15})$": (["(3,√15)", "(3.0, √15)"], ["[3,√15]", "(√15,3)", "{3,√15}", "3√15"]),
    r"$\frac{2 \pi}{3}$.": (["2π/3", "2*pi/3", "(2pi)/3"], ["2/(3π)", "2/3", "3π/2"]),
    r"-\frac{1}{n}": (["-1/n", r"\frac{-1}{n}", "-(1/n)"], ["1/n", "-1/m"]),
    r"1-\ln 2": (["1-ln 2", "1 - ln(2)", "1−ln2"], ["1+ln 2", "1-lg 2", "1-log 2"]),
    r"\frac{x^{2}}{16}+\frac{y^{2}}{8}=1": (["x²/16+y²/8=1", "x**2/16 + y**2/8 = 1"], ["x²/8+y²/16=1"]),
    r"\frac{\mathrm{N}_{1}}{\mathrm{~N}}": ([r"\frac{N_1}{N}", "N₁/N"], ["N/N_1", "N^1/N"]),
    r"\frac{x+1}{2}": (["(x+1)/2"], ["x+1/2", "(1+x)/2"]),
    r"\frac{1}{2x}": (["1/(2x)"], ["1/2x", r"\frac{1}{2}x"]),
    r"\frac{a}{b}c": (["(a/b)c", "a/b*c"], ["a/bc", "a/(bc)"]),
    r"x\frac{-1}{2}": ([], ["x-1/2"]),
    r"x^{\frac{1}{2}}": (["x^(1/2)", r"x^\frac12"], ["x^1/2"]),
    "2^{n-1}": (["2^(n-1)", "2ⁿ⁻¹"], ["2^n-1"]),
    "2^n-1": (["2ⁿ-1"], ["2ⁿ⁻¹"]),
    "(-2)^{n}": (["(-2)^n"], ["-2^n"]),
    "a_{n+1}": (["aₙ₊₁", "a_(n+1)"], ["a_n+1"]),
    r"\ln\frac{2}{3}": (["ln(2/3)"], [r"\frac{\ln 2}{3}", "ln(2)/3", "ln 2/3"]),
    r"\log_{2} 3": (["log₂3", "log_2(3)"], ["log 23", "log_3 2"]),
    r"\sin 2\theta \cos\theta": (["sin(2θ)cos(θ)", "sin(2*theta)*cos(theta)"], ["sin(2θ cos θ)", "sin²θ cos θ"]),
    r"f(\frac{x}{2})": (["f(x/2)"], ["f(x)/2"]),
    "x(x+1)": (["x*(x+1)"], ["x*x+1"]),
    "(2n)!+1": (["(2*n)! + 1"], ["2n!+1"]),
    "R^2-r^2": (["R²-r²"], ["r^2-R^2"]),
    r"2|x|+\lfloor y \rfloor": (["2*|x| + ⌊y⌋"], ["2x+y", "2|x|+⌈y⌉"]),
    r"(-\infty,0)\cup(1,+\infty)": (["(-∞,0)∪(1,∞)"], ["(-∞,0]∪(1,∞)", "(-∞,0)∩(1,∞)"]),
    r"x \leq \sqrt{2}": (["x ≤ √2"], ["x < √2"]),
    "((1)/(4))": (["1/4", r"\frac{1}{4}", "0.25", r"$\frac{1}{4}$吨", r"\(\frac14\) 吨"], ["4/1", r"$\frac14$克"]),
    "2((1)/(7))": (["2 1/7", "15/7", r"$2\frac{1}{7}$吨"], ["2/7", "21/7", "2*1/7"]),
}


def test_a_formula_may_be_spelled_in_any_way():
    pairs = [(key, answer, not wrong) for key, both in CASES.items() for wrong in (0, 1) for answer in both[wrong]]
    assert [(key, answer) for key, answer, right in pairs if exact(answer, key, "还剩多少吨？") != right] == []


@pytest.mark.parametrize(
    ("answer", "key"),
    [
        (r"-\frac{1}{2}", r"$\frac{1}{2}$"),
        (r"\frac{1}{2}", r"$-\frac{1}{2}$"),
        (r"It is - \frac{1}{2} there", "0.5"),
        ("-√3", r"\sqrt{3}"),
        ("-(x+1)", "x+1"),
        ("x-1", "x+1"),
        (r"\begin{pmatrix} 2 \\ 1 \end{pmatrix}", r"\begin{pmatrix} 2 \\ -1 \end{pmatrix}"),
        ("(1,3)", "(-1,3)"),
        (r"2\sqrt{3}", r"\sqrt{3}"),
        (r"\sqrt{3}", "3"),
    ],
)
def test_another_sign_or_factor_is_neither_contained_nor_a_near_miss(answer, key):
    assert not contains(answer, key)
    assert not may_differ_in_form(answer, key, "Which?")


@pytest.mark.parametrize("answer", ["A、B", "A, B", "A or B", "选 A和B", "(B) and (C)"])
def test_several_options_are_no_near_miss_of_one(answer):
    assert not may_differ_in_form(answer, "B", "Which?\nA. x\nB. y\nC. z")


@pytest.mark.parametrize(
    ("answer", "key"),
    [("1+x", "$x+1$"), ("1/√2", r"\frac{\sqrt{2}}{2}"), ("2x-y=0", "y=2 x"), ("h/2π", r"\frac{h}{2\pi}")],
)
def test_what_only_algebra_can_decide_is_a_near_miss(answer, key):
    assert not exact(answer, key)
    assert may_differ_in_form(answer, key, "Which?")


def test_a_point_after_a_letter_must_be_that_options():
    question = "Where?\n(A) $(1,0)$\n(B) $(\\pi, 2)$"
    answers = ["(A) $(1,0)$", "A (1, 0)", "(A) $(\\pi, 2)$", "A (π,2)"]
    assert [answer for answer in answers if exact(answer, "A", question)] == answers[:2]


def test_a_word_with_the_name_of_a_letter_in_it_is_no_formula():
    assert not exact("2 peaνts", "2 peanuts")


def test_a_hyphen_is_no_sign():
    assert may_differ_in_form("555 0100", "555-0100", "Which?")


PIECES = [*"12xf+-*/^_(){}[]|,=√!½² ", r"\frac", r"\sqrt", r"\ln ", r"\foo"]


@given(*[st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join)] * 2)
def test_no_formula_raises(answer, key):
    assert contains(answer, key) >= exact(answer, key)
    assert may_differ_in_form(answer, key, "") in (True, False)


def test_a_formula_that_is_nested_too_deeply_is_refused():
    assert not exact("√" * 390 + "2", r"\sqrt{2}")
