import json

import pytest

from xplearn.core.errors import BadInput
from xplearn.envs.task_file.labels import labels_of
from xplearn.envs.task_file.reading import read_tasks
from xplearn.envs.task_file.sampling import draw
from xplearn.envs.task_file.task import Columns, Entry


def read(tmp_path, rows, **settings):
    (tmp_path / "tasks.json").write_text(json.dumps(rows))
    return read_tasks(tmp_path / "tasks.json", Columns(**settings)).tasks


@pytest.mark.parametrize("column", ["Correct Choice", "choice", "context"])
@pytest.mark.parametrize("way", ["letter", "number", "text"])
def test_a_second_key_never_reaches_the_question(tmp_path, column, way):
    rows = []
    for n in range(8):
        keys = {"letter": "AB"[n % 2], "number": n % 2, "text": f"{'xy'[n % 2]}{n}z"}
        rows.append({"question": f"Which?\n(A) x{n}z\n(B) y{n}z", "answer": keys["text"], column: keys[way]})
    assert read(tmp_path, rows)[0].question == rows[0]["question"]
    with pytest.raises(BadInput, match="--answer-column"):
        read(tmp_path, rows, question_template=f"{{question}}\n{{{column}}}")


def claims(evidence):
    return [{"claim": f"c{n}", "label": "xyz"[n % 3], "evidence": f"{evidence} {n}" * bool(n % 3)} for n in range(30)]


def test_a_column_that_is_empty_for_one_label_is_refused(tmp_path):
    with pytest.raises(BadInput, match="empty"):
        read(tmp_path, claims("page"), question_template="{evidence}\n{claim}")


def test_such_a_passage_is_not_suggested_but_may_be_chosen(tmp_path):
    rows = claims("The town lies on a river, and it has had a bridge since the year")
    with pytest.raises(BadInput, match="away") as refused:
        read(tmp_path, rows)
    assert "{evidence}" not in str(refused.value)
    assert "river" in read(tmp_path, rows, question_template="{evidence}\n{claim}")[1].question


def refusal(tmp_path, question, column, text):
    rows = [{"input": question.format(n), column: text.format(n), "target": n} for n in range(10, 20)]
    with pytest.raises(BadInput) as refused:
        read(tmp_path, rows)
    return str(refused.value)


WORD_PROBLEM = "Ann has {} eggs. How many eggs does she have?"


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("code", "def solution():\n    eggs = {}\n    return eggs"),
        ("context", "She counts all of her eggs, one by one.\n#### {}"),
        ("evidence", "She counts all of her eggs, and gets $\\boxed{{{}}}$."),
    ],
)
def test_a_solution_is_not_suggested(tmp_path, column, text):
    assert f"{{{column}}}" not in refusal(tmp_path, WORD_PROBLEM, column, text)


@pytest.mark.parametrize(("column", "text"), [("code", "eggs = {}"), ("context", "SELECT {} FROM eggs")])
def test_a_program_that_may_be_the_solution_is_first_left_out(tmp_path, column, text):
    message = refusal(tmp_path, WORD_PROBLEM, column, text)
    assert "solution" in message.partition("tasks.json")[2]
    assert message.index("'{input}'") < message.index(f"{{{column}}}")


@pytest.mark.parametrize("question", ["[{}, 1]", "What does the function return for {}?"])
def test_a_program_that_is_asked_about_is_suggested_first(tmp_path, question):
    message = refusal(tmp_path, question, "code", "def f(x):\n    return {}")
    assert message.index("{code}") < message.index("'{input}'")


def test_evidence_that_names_the_right_option_is_first_left_out(tmp_path):
    options = ["Oslo", "Lima", "Rome"]
    rows = [
        {"question": f"Where was summit {n}?", "choices": options, "answer": n % 3, "evidence": text * (n % 2)}
        for n in range(30)
        for text in [f"The leaders met in {options[n % 3]} on day {n}."]
    ]
    (path := tmp_path / "tasks.json").write_text(json.dumps(rows))
    with pytest.raises(BadInput, match="solution") as refused:
        read_tasks(path, Columns())
    message = str(refused.value)
    assert message.index("'{question}\\n{choices}'") < message.index("{evidence}")


def with_an_object(field):
    """Return repeated questions, which both a text and an object with more fields than become columns tell apart."""
    many = {f"detail {n}": "a long description of this detail" for n in range(20)}
    return [
        {"question": "Is it larger?", "setting": f"It is {n}.", "answer": "yn"[n % 2], "meta": {**many, **field(n)}}
        for n in range(10)
    ]


def test_an_object_with_the_answer_in_a_field_is_refused(tmp_path):
    rows = with_an_object(lambda n: {"check": {"groundtruth": n}})
    with pytest.raises(BadInput, match="groundtruth"):
        read(tmp_path, rows, question_template="{meta}\n{question}")


def test_a_text_is_suggested_before_an_object(tmp_path):
    with pytest.raises(BadInput, match="setting"):
        read(tmp_path, with_an_object(lambda n: {"number": n}))


@pytest.mark.parametrize(
    "answers",
    [[*"abcde" * 10, "1.2"], [*["yes", "no"] * 20, "Paris"], [*["red", "blue"] * 20, "Paris", "Oslo", "Rome"]],
)
def test_no_list_of_labels_shows_the_open_answer_of_one_task(answers):
    assert labels_of(answers, "answer") == []


def test_a_rare_label_is_still_listed():
    assert labels_of([*["flight", "fare", "meal"] * 9, "city"], "answer") == ["city", "fare", "flight", "meal"]


@pytest.mark.parametrize(
    ("first", "second"),
    [("بر ۱۳ مساوی ۵ است؟", "بر 13،مساوي 5 است"), ("यह क्या है।", "यह क्या है"), ("¿Qué es?", "Qué es")],
)
def test_a_repeat_with_the_marks_or_digits_of_another_script_is_left_out(first, second):
    assert draw([Entry("1", first, "a", ()), Entry("2", second, "a", ())], None, None, {}).duplicates == {"2": "1"}
