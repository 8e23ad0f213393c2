import pytest

from xplearn.envs.scoring.reading import first_line, whole, without_remarks

CODE = "def add(a, b):\n    return a + b\n\n\nprint(add(1, 2))"


@pytest.mark.parametrize("read", [first_line, whole, without_remarks])
@pytest.mark.parametrize(
    "reply",
    [
        "FINAL ANSWER: <|begin_of_box|>17<|end_of_box|>",
        "<|begin_of_box|>FINAL ANSWER: 17<|end_of_box|>",
        "FINAL ANSWER: <|begin_of_box|>**17**<|end_of_box|>.",
        "FINAL ANSWER: 17<|im_end|>",
        "FINAL ANSWER: 17<｜end▁of▁sentence｜>",
        "FINAL ANSWER: 17</s>",
        "FINAL ANSWER: 17<end_of_turn>\n",
    ],
)
def test_a_models_special_tokens_are_no_part_of_its_answer(read, reply):
    assert read(reply, False, "17")[1] == "17"


def test_a_special_token_stays_where_it_is_the_answer():
    assert whole("FINAL ANSWER: <|endoftext|>", False, "<|endoftext|>")[1] == "<|endoftext|>"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (f"FINAL ANSWER:\n{CODE}\n", CODE),
        (f"**FINAL ANSWER:**\n```python\n{CODE}\n```", CODE),
        (f"FINAL ANSWER:\n```\n{CODE}\n```\nHope this helps!", CODE),
        ("FINAL ANSWER: SELECT * \nFROM t;", "SELECT * \nFROM t;"),
        ('FINAL ANSWER: `{"a": [1, 2]}`', '{"a": [1, 2]}'),
        ("FINAL ANSWER: [2, 1]", "[2, 1]"),
        ("FINAL ANSWER: <17>", "17"),
        ("```\nFINAL ANSWER: 17\n```", "17"),
    ],
)
def test_a_users_scorer_gets_the_whole_answer(reply, answer):
    assert whole(reply, False, "right")[1] == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("FINAL ANSWER: **17**\n\nI hope that helps.", "17"),
        ("FINAL ANSWER: 17\nThat is what the sum of the two comes to", "17"),
        ("FINAL ANSWER: 17\nConfidence: high", "17"),
        ("FINAL ANSWER:\n$$\n\\boxed{17}\n$$\nDone.", "17"),
        ("FINAL ANSWER: 17\nor maybe it is 18 after all", "17\nor maybe it is 18 after all"),
        ("FINAL ANSWER:\n- ash\n- elm\n\nBoth are trees.", "- ash\n- elm"),
        ("So it is $\\boxed{\\frac{1}{2}}$.", "\\frac{1}{2}"),
        ("It is <|begin_of_box|>17<|end_of_box|>.", "17"),
        ("Either \\boxed{1} or \\boxed{2}.", None),
        ("It is 17.", None),
        ("So the correct answer is:\n\n(A) 17", "(A) 17"),
        ("The answer is 17.\nOr is it?", None),
    ],
)
def test_a_built_in_scorer_gets_the_answer_without_the_remarks_after_it(reply, answer):
    assert without_remarks(reply, False, "right")[1] == answer
