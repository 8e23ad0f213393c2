import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn.envs.gaia.answers import split_answer, unwrap
from xplearn.envs.gaia.scorer import is_correct

WRAPPERS = [
    *("**@**", "*@*", "_@_", "`@`", "<@>", "[@]", "【@】", '"@"', "'@'", "“@”", "‘@’", "«@»", "「@」"),
    *("$@$", "$$@$$", r"\(@\)", r"\[ @ \]", r"\boxed{@}", r"\text{@}", "<answer>@</answer>"),
]
ANSWERS = ["17", "-3.5", "0.25", "Blue Heron", "oak, elm", "3; 4.5", "St. Ives, O'Neil", "(1, 2)", "f(x), g[0]", "长江"]


def test_the_hard_replies_are_read_rightly(reference):
    rows = [json.loads(line) for line in (reference / "hard-replies.jsonl").read_bytes().splitlines()]
    right = {row["reply"]: row["right"] for row in rows if row["kind"] == "answer"}
    assert right and {reply: split_answer(reply)[1] for reply in right} == right


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("stop", ["", "."])
def test_a_wrapper_may_enclose_the_answer_or_the_label_too(wrapper, stop):
    for answer in ANSWERS:
        assert split_answer(f"So.\nFINAL ANSWER: {wrapper.replace('@', answer)}{stop}") == ("So.", answer)
        for label in ("FINAL ANSWER", "Final answer"):
            assert split_answer(f"So.\n{wrapper.replace('@', f'{label}: {answer}')}{stop}") == ("So.", answer)


def test_wrappers_nest():
    for outer in WRAPPERS:
        for inner in WRAPPERS:
            assert unwrap(outer.replace("@", inner.replace("@", "17"))) == "17", (outer, inner)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("*FINAL ANSWER:* 17", "17"),
        ("`FINAL ANSWER:` `17`", "17"),
        ("**FINAL ANSWER:**17", "17"),
        ("**FINAL ANSWER: **17", "17"),
        ("**FINAL ANSWER**: **17**", "17"),
        ("**FINAL ANSWER:** **oak**, **elm**", "oak, elm"),
        ("**So my FINAL ANSWER: 17**", "17"),
        ("### **Final Answer:**\n\n17", "17"),
        (r"$\text{FINAL ANSWER: } 17$", "17"),
        (r"$\boxed{\text{FINAL ANSWER: 17}}$", "17"),
        (r"\[ \text{FINAL ANSWER: } \boxed{17} \]", "17"),
        ("FINAL ANSWER:\n\\[\n\\boxed{17}\n\\]", "17"),
        ("FINAL ANSWER: *", "*"),
        ("FINAL ANSWER:", ""),
    ],
)
def test_the_marks_of_the_label_are_no_part_of_the_answer(reply, answer):
    assert split_answer(reply)[1] == answer


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ('["oak", "elm"]', "oak, elm"),
        ("“oak”, “elm”.", "oak, elm"),
        ("[3], [4]", "3, 4"),
        ("$3$; $4$", "3; 4"),
        ("`a.py`, b.py", "a.py, b.py"),
        (r"$\boxed{\text{oak},\ \text{elm}}$", "oak, elm"),
        (r"$\$1{,}200$", "$1,200"),
        (r"\(12.5\%\)", "12.5%"),
        (r"$17\,000$", "17000"),
        (r"$\frac{3}{4}, \frac{1}{2}$", "3/4, 1/2"),
        (r"\boxed{17 \text{km}}", "17 km"),
        ("**$17**", "$17"),
        ("{17}", "17"),
        ("3.5.", "3.5"),
        ("oak, elm.", "oak, elm"),
        ("长江。", "长江"),
    ],
)
def test_elements_latex_and_full_stops_are_unwrapped(written, answer):
    assert unwrap(written) == answer


@pytest.mark.parametrize(
    "answer",
    [
        *("(1, 2)", "(17)", "[0, 1)", "{1, 2}", "[1, 2], [3, 4]", "[[1, 2], [3, 4]]", "[a] or [b]", "a[0]", "<5, >9"),
        *("$5, $6", "$17", "5$, 6$", "2*3*4", "*args, **kwargs", "__init__, __main__", "'90s, '80s", "5' 3\""),
        *('"Red" Smith, Jones', '"Help", Abbey Road', "Smith, Jr.", "Washington, D.C.", "It rained.", "1, 2, ..."),
        *("[]", '""', "*", "."),
    ],
)
def test_marks_that_belong_to_an_answer_stay(answer):
    assert unwrap(answer) == answer
    assert split_answer(f"FINAL ANSWER: {answer}")[1] == answer


def test_marks_that_the_truth_has_too_are_kept_but_never_added():
    assert split_answer("FINAL ANSWER: **[1,2]**", "[1, 2]")[1] == "[1,2]"
    assert unwrap("[1, 2]", "1, 2") == "1, 2"
    assert not is_correct(unwrap("1, 2", "[1, 2]"), "[1, 2]")
    assert not is_correct(unwrap("[1, 3]", "[1, 2]"), "[1, 2]")


@given(st.text("17ab ,.*_`$[]<>{}\"'", max_size=12))
def test_unwrapping_removes_no_letter_or_digit(text):
    assert [c for c in unwrap(text) if c.isalnum()] == [c for c in text if c.isalnum()]
