"""A JSON file may have a part of every question beside its rows."""

import json
import shlex

import pytest

from xplearn.core.errors import BadInput
from xplearn.core.tables import read_rows
from xplearn.envs.task_file.reading import read_tasks
from xplearn.envs.task_file.task import Columns

ROWS = [{"input": "a pen and a cup", "target": "2"}, {"input": "a hat", "target": "1"}]
ASKED = "How many are there?"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "tasks.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return path

    return save


@pytest.mark.parametrize(
    "beside",
    [
        *({name: ASKED} for name in ("task_prefix", "instruction", "prompt", "question", "context", "input")),
        {"Definition": [ASKED]},
        {"metadata": {"system_prompt": ASKED}},
    ],
)
def test_a_part_of_the_question_is_refused_with_the_template_that_uses_it(saved, beside):
    path = saved(beside | {"examples": ROWS})
    with pytest.raises(BadInput, match="beside") as refused:
        read_tasks(path, Columns())
    template = shlex.split(str(refused.value).partition("--question-template ")[2].partition(", and to")[0])[0]
    assert read_tasks(path, Columns(question_template=template)).tasks[1].question == f"{ASKED}\na hat"
    assert read_tasks(path, Columns(question_template="{input}")).tasks[1].question == "a hat"


def test_other_texts_are_named_as_ignored_and_a_template_may_use_them(saved):
    beside = {"canary": "Keep out", "answer": "x", "prefix": "", "example_input_prefix": "\nQ: ", "description": ASKED}
    path = saved(beside | {"examples": ROWS})
    file = read_tasks(path, Columns())
    assert file.reading.ignored == ["canary", "answer", "example_input_prefix", "description"]
    assert file.tasks[1].answer == "1"
    assert read_tasks(path, Columns(question_template="{description} {input}")).tasks[1].question == f"{ASKED} a hat"


def test_a_users_agent_gets_the_parts_of_the_question_and_what_is_asked_for(saved):
    path = saved({"task_prefix": ASKED, "name": "count", "canary": "Keep out", "examples": ROWS})
    file = read_tasks(path, Columns(given=["name"]), for_an_agent=True)
    assert file.given_columns(0) == {"task_prefix": ASKED, "name": "count"}


def test_the_fields_of_a_row_stay_its_own(saved):
    assert [row.fields for row in read_rows(saved({"prompt": ASKED, "examples": ROWS}))] == ROWS


def test_rows_by_id_are_found_beside_other_fields(saved):
    path = saved({"metadata": {"num_examples": 2}, "examples": dict(zip("37", ROWS, strict=True))})
    assert [(task.id, task.answer) for task in read_tasks(path, Columns()).tasks] == [("3", "2"), ("7", "1")]


@pytest.mark.parametrize("text", ['{"q": "a", "answer": 1}\n{"q": "b", "answer": NaN}', '[{"q": "b", "answer": NaN}]'])
def test_a_nan_is_a_missing_value(saved, text):
    with pytest.raises(BadInput, match='"answer" is empty'):
        read_tasks(saved(text), Columns())
    with pytest.raises(BadInput, match="Infinity"):
        read_tasks(saved(text.replace("NaN", "Infinity")), Columns())
    assert read_tasks(saved(text.replace("NaN", '2, "note": NaN')), Columns()).tasks[-1].answer == "2"
