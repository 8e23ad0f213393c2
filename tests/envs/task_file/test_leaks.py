import json

import pytest

from xplearn.core.errors import BadInput
from xplearn.envs.task_file.reading import read_tasks
from xplearn.envs.task_file.task import Columns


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
