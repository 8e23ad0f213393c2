import json
import re
from collections import Counter
from pathlib import Path

import pytest

from xplearn.core import shipped
from xplearn.core.errors import BadInput
from xplearn.envs.gaia.scorer import is_correct
from xplearn.envs.task_file.reading import read_tasks
from xplearn.envs.task_file.task import Columns

ROUTING = shipped.PACKAGE / "envs" / "routing"
TASKS = [("1", "Who is Bond, again?", "007"), ("2", "Name two colours.", "red, green")]


def read(text, **columns):
    Path("tasks").write_bytes(text.encode())
    return [(task.id, task.question, task.answer) for task in read_tasks(Path("tasks"), Columns(**columns)).tasks]


@pytest.mark.parametrize(
    "text",
    [
        'question,answer\n"Who is Bond, again?",007\nName two colours.,"red, green"\n',
        "\ufeff Answer ;QUESTION;Notes;\r\n007;Who is Bond, again?;x;\r\n;;;\r\nred, green;Name two colours.;;\r\n",
        '{"Question ": "Who is Bond, again? ", "answer": "007", "ID": 1}\n'
        '{"question": "Name two colours.", "answer": " red, green", "id": "2", "tags": []}\n',
    ],
    ids=["csv", "excel", "jsonl"],
)
def test_the_same_tasks_come_from_each_kind_of_file(text):
    assert read(text) == TASKS


def test_flags_name_other_columns():
    text = "Ticket,Text,Queue,note,answer,id\nt-9,Hello,billing,a,b,c\n"
    assert read(text, id="ticket", question="TEXT", answer=" queue") == [("t-9", "Hello", "billing")]


@pytest.mark.parametrize(
    ("written", "answer"),
    [("17", "17"), ("17.0", "17"), ("0", "0"), ("-3.5", "-3.5"), ("true", "true"), ("false", "false"), ("9" * 30,) * 2],
)
def test_a_json_number_or_boolean_becomes_text(written, answer):
    assert read(f'{{"question": "q", "answer": {written}}}') == [("1", "q", answer)]


@pytest.mark.parametrize("answer", ["007", "3.50", "1e3", "NA", "null", "TRUE", "=1+1", "3, 5", "1,2,3"])
def test_an_answer_in_a_csv_file_is_kept_as_written(answer):
    assert read(f"question;answer\nq;{answer}\n") == [("1", "q", answer)]


@pytest.mark.parametrize(
    ("delimiter", "answer"),
    [
        *[(";", answer) for answer in ("3,5", "-0,25", "1.234,5", "1\u00a0234,50 €", "12,5%", "1,5E+10")],
        ("\t", "3,5"),
    ],
)
def test_a_number_that_could_be_a_list_is_refused(delimiter, answer):
    with pytest.raises(BadInput, match=re.escape(f'line 2: the answer "{answer}" could be a number or a list')):
        read(f'question{delimiter}answer\nq{delimiter}"{answer}"\n')


def test_where_commas_separate_cells_a_number_may_have_thousands():
    assert read('{"question": "q", "answer": "1,000"}') == read('question,answer\nq,"1,000"') == [("1", "q", "1,000")]


@pytest.mark.parametrize(
    "text", ["question;answer\nq;3, 5", 'question,answer\nq,"3,5"', '{"question": "q", "answer": "3,5"}']
)
def test_a_list_of_two_numbers_can_be_written_in_each_kind_of_file(text):
    ((_, _, answer),) = read(text)
    assert is_correct("3,5", answer)
    assert not is_correct("3.5", answer)


@pytest.mark.parametrize(
    ("text", "columns", "said"),
    [
        ("question,answer\nq,a\n ,b\n", {}, ', line 3: "question" is empty'),
        ("question,Answer\nq,\n", {}, ', line 2: "Answer" is empty'),
        ("id,question,answer\n,q,a\n", {"id": "id"}, ', line 2: "id" is empty'),
        ("id,question,answer\n7,q,a\n7 ,r,b\n", {"id": "id"}, ', line 3: the id "7" is also that of tasks, line 2'),
        ("question,answer,Answer\nq,a,b\n", {}, ', line 1: each of ["answer", "Answer"] could hold'),
        ("question,answer\nq,a\n", {"question": "Answer"}, ", line 1: --question-column and --answer-column both"),
        ('{"question": "q", "answer": null}', {}, ', row 1: "answer" is empty'),
        ('[{"question": "q", "answer": [["a"]]}]', {}, ', row 1: "answer" holds lists'),
        ("question,answer\n,\n", {}, ": holds no tasks"),
        ("", {}, ": holds no tasks"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_the_line_and_the_cause(text, columns, said):
    with pytest.raises(BadInput, match="^tasks" + re.escape(said)):
        read(text, **columns)


@pytest.mark.parametrize("part", ["question", "answer", "id"])
def test_a_missing_column_is_reported_with_its_flag_and_the_columns_found(part):
    said = f'line 1: no column is named "x"; the columns are \\["question", "answer"\\].* --{part}-column'
    with pytest.raises(BadInput, match=said):
        read("question,answer\nq,a\n", **{part: "x"})


@pytest.mark.parametrize(
    "text",
    [
        "question,answer\nq,4\nTotal,4\n",
        "question,answer\nq,a\nTOTAL:,1 task\n",
        "question,answer\nq,a\nTotal,\n",
        "id,question,answer\n1,q,4\nGrand Total,1,4\n",
        "topic;question;answer\nsums;q;4\nSumme;;1.234,50 €\n",
        "question,answer\nq,4\n合计,4\n",
        "question,answer\nq,4\nSubtotal,4\nr,5\n",
    ],
)
def test_a_row_of_totals_is_refused_with_its_line(text):
    with pytest.raises(BadInput, match=r"line 3: the row \[.*\] looks like a row of totals; delete it"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "question,answer\nTotal of 2 and 2?,4\n",
        "question,answer\ntotal,gesamt\n",
        "question,answer\n17,17\n",
        "topic,question,answer\nsum,2+2,4\n",
        '{"question": "total", "answer": 2}',
    ],
)
def test_a_task_that_resembles_a_row_of_totals_is_kept(text):
    assert len(read(text)) == 1


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("question;answer\nWhat is 999+1?;1.000\n", "may separate thousands"),
        ("question;answer\nq;1.234.567 €\n", "may separate thousands"),
        ("question,answer\nq,1.23457E+11\n", "may have lost digits"),
        ("question,answer\nq,(7.50)\nr,3\n", "may be a negative number"),
        ("question,answer\nq,7-\nr,3\n", "may be a negative number"),
        ("question,answer\nq,2-Jan\n", "into the date"),
        ("question,answer\nq,22-Apr-94\n", "century"),
        ("question,answer\nq,#N/A\n", "is a spreadsheet's error"),
        ("question,answer\n#REF!,4\n", "is a spreadsheet's error"),
    ],
)
def test_a_cell_that_a_spreadsheet_may_have_spoiled_is_refused_with_its_line(text, problem):
    with pytest.raises(BadInput, match=f"line 2: .*{problem}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("question,answer\nq,1.000\n", "1.000"),
        ("question,answer\nq,(2)\n", "(2)"),
        ("question;answer\nq;0.125\n", "0.125"),
        ("question;answer\nq;3.14\n", "3.14"),
        ("question,answer\nq,6.02E+23\n", "6.02E+23"),
        ('{"question": "q", "answer": "#N/A"}', "#N/A"),
    ],
)
def test_an_answer_that_only_resembles_a_spoiled_cell_is_kept(text, answer):
    assert read(text) == [("1", "q", answer)]


@pytest.mark.parametrize(
    "title", ["Our tasks\n\n", "Our tasks;;\n", "Exported, by me\nRows;2\n", "Input;Output, all\n"]
)
def test_a_title_above_the_header_is_passed_over(title):
    assert read(f"{title}Question;Answer\nq;a\n") == [("1", "q", "a")]


def test_reading_stops_at_the_first_task_past_the_limit():
    Path("tasks").write_text("question,answer\n" + "q,a\n" * 4 + "a ragged row that is never reached\n")
    with pytest.raises(BadInput, match="line 5: more tasks than the limit of 3"):
        read_tasks(Path("tasks"), Columns(), most=3)


def test_the_routing_set_is_balanced_and_gives_no_answer_away():
    tasks, tuning = (read_tasks(ROUTING / name, Columns()).tasks for name in ("tasks.csv", "tuning.csv"))
    queues = {task.answer for task in tasks}
    assert Counter(task.answer for task in tasks) == dict.fromkeys(queues, 15)
    assert Counter(task.answer for task in tuning) == dict.fromkeys(queues, 10)
    assert len({task.question for task in tasks + tuning}) == 200
    assert not [task for task in tasks + tuning if task.answer in task.question.lower()]
    assert all(queue in (ROUTING / "instructions.txt").read_text(encoding="utf-8") for queue in queues)


def with_options(options, keys="ABBA"):
    rows = [
        {"problem": f"Choose the smallest, part {number}.", "answer": key, **options(f"{number}1 cm", f"{number}2 cm")}
        for number, key in enumerate(keys, 1)
    ]
    return "".join(json.dumps(row) + "\n" for row in rows)


def nested(*texts):
    return {"answer_option_list": [[{"aoVal": mark, "content": text}] for mark, text in zip("AB", texts, strict=True)]}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (with_options(nested), r"give --question-template '{problem}\n{answer_option_list}'"),
        (with_options(lambda *texts: {"choices": texts}, "0110"), r"'{problem}\n{choices}'"),
        (with_options(lambda a, b: {"opa": a, "opb": b}), r"'{problem}\n(A) {opa}\n(B) {opb}'"),
        (with_options(lambda *texts: {"picks": texts}), 'if "picks" holds them, rename it'),
    ],
)
def test_a_template_cannot_leave_out_the_options_that_the_answers_point_to(text, advice):
    with pytest.raises(BadInput, match=re.escape(advice)):
        read(text, question_template="{problem}")


def test_options_are_read_from_objects_with_any_names():
    Path("tasks.jsonlines").write_text(with_options(nested))
    template = Columns(question_template="{problem}\n{answer_option_list}")
    first = read_tasks(Path("tasks.jsonlines"), template).tasks[0]
    assert (first.question, first.answer) == ("Choose the smallest, part 1.\n(A) 11 cm\n(B) 12 cm", "A")


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({}, '"alternatives" may hold the options, of which "label" names the right one'),
        ({"answer": "label"}, 'if "alternatives" holds them, rename it'),
        ({"answer": "label", "question_template": "{question}"}, 'if "alternatives" holds them, rename it'),
        (
            {"answer": "label", "question_template": "{question}\n{alternatives}"},
            "no letter before the items",
        ),
    ],
)
def test_a_few_odd_rows_do_not_hide_that_a_list_holds_options(columns, said):
    rows = [
        {"question": f"Qual {number}?", "alternatives": [f"um {number}", f"dois {number}"], "label": "AB"[number % 2]}
        for number in range(20)
    ]
    rows[3]["alternatives"] = ["[[figura]]", "[[figura]]"]
    rows[5]["label"] = "Anulado"
    rows[7]["question"] += "\nA) primeiro\nB) segundo"
    with pytest.raises(BadInput, match=re.escape(said)):
        read("".join(json.dumps(row) + "\n" for row in rows), **columns)


def test_one_answer_that_is_no_position_is_named_and_does_not_leave_the_others_as_numbers():
    text = with_options(lambda *texts: {"choices": texts}, [*"0110010", "-1", "1"])
    with pytest.raises(BadInput, match='line 8: the other answers are positions in "choices", but "-1" is none'):
        read(text, question_template="{problem}\n{choices}")
