"""Invented rows, in the shapes in which data sets are published."""

import datetime
import json
import shlex
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from xplearn.core.errors import BadInput
from xplearn.envs.task_file.labels import labels_of, with_every_option
from xplearn.envs.task_file.reading import read_tasks
from xplearn.envs.task_file.task import Columns


def read(content, name="tasks", **settings):
    if content is not None:
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return [(one.question, one.answer, *one.alternatives) for one in read_tasks(Path(name), Columns(**settings)).tasks]


def refusal(content, **settings):
    with pytest.raises(BadInput) as refused:
        read(content, **settings)
    return str(refused.value)


def as_advised(content):
    """Read the file with the first template that its refusal shows."""
    flag = refusal(content).partition("--question-template ")[2].partition(", and to leave")[0]
    return read(content, question_template=shlex.split(flag)[0])


@pytest.mark.parametrize(
    ("row", "task"),
    [
        ({"input": "q", "target": "a", "category": "c"}, ("q", "a")),
        ({"Problem": "q", "solution": "So \\boxed{\\frac{1}{2}}.", "level": 1}, ("q", "\\frac{1}{2}")),
        ({"problem": "q", "solution": "long", "answer": 5}, ("q", "5")),
        ({"question": "q", "answer": "2 + 2 = 4\n#### 4\nThe answer is: 4"}, ("q", "4")),
        ({"problem": "q", "question": "q", "answer": "a"}, ("q", "a")),
        ({"text": "q", "label": 3, "label_text": "lost"}, ("q", "lost")),
        ({"question": "q", "answer": None, "label": "a"}, ("q", "a")),
        ({"question": "q", "answers": ["a", "b"]}, ("q", "a", "b")),
        ({"question": "q", "answer": ["a"]}, ("q", "a")),
        ({"question": "q", "answer": "a", "aliases": ["b"]}, ("q", "a", "b")),
        ({"question": "q", "answers": {"text": ["a", "b"], "answer_start": [1, 2]}}, ("q", "a", "b")),
        ({"question": "q", "answer": {"aliases": ["b"], "value": "a"}}, ("q", "a", "b")),
        ({"question": "q", "possible_answers": '["a", "\\ud83d\\ude00"]'}, ("q", "a", "😀")),
        ({"question": "cafe\u0301\u00a0au lait", "answer": "a", "context": "", "doc_id": 1}, ("café au lait", "a")),
    ],
)
def test_the_usual_columns_are_found(row, task):
    assert read([row]) == [task]


def test_a_list_that_a_data_frame_wrote_into_a_csv_file_is_a_list():
    assert read("question,answers\nq,\"['a', 'b']\"\nr,['c' 'd']\n", "t.csv") == [("q", "a", "b"), ("r", "c", "d")]
    assert read("question,answers\nq,a|b\n", "t.csv", answer_list="any") == [("q", "a", "b")]


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        ([{"question": "q", "answer": ["a", "b"]}], "--answer-list"),
        ("question,answer\nq,\"['a', 'b']\"\n", "--answer-list"),
        ("question,answers\nq,a; b\n", "--answer-list"),
        ([{"question": "q", "answer": "a", "ground_truth": "b"}], "--answer-column"),
        ([{"question": "q", "category": "c", "Best Answer": "a"}], "--answer-column"),
        ([{"instruction": "q", "category": "c", "response": "a"}], "--answer-column"),
        ([{"what": "q", "answer": "a"}], "--question-column"),
        ([{"question": q, "answer": a} for q, a in zip("qrs", ("#### 1", "#### 2", "3"), strict=True)], "-pattern"),
        ([{"text": q, "label": -1} for q in "qr"], "secret"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_flag_that_settles_it(content, flag):
    assert flag in refusal(content)


OPTIONS = "q\n(A) x\n(B) y"


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        ([{"question": "q", "context": "c", "answer": "a"}], ("c\nq", "a")),
        ([{"Body": "b", "Question": "q", "Answer": 5.0}], ("b\nq", "5")),
        ([{"instruction": "do", "input": "it", "output": "a"}], ("do\nit", "a")),
        ([{"premise": "p", "hypothesis": "h", "label": "a"}], ("premise: p\nhypothesis: h", "a")),
        ([{"question": "q", "ticket": t * 9, "n": t, "answer": t} for t in "ab"], ("aaaaaaaaa\nq", "a")),
        (
            [{"context": "c", "context_kind": "vague", "question": "q", "ans0": "x", "ans1": "y", "label": 0}],
            ("c\nq\n(0) x\n(1) y", "0"),
        ),
        ([{"question": "q", "A": "x", "B": "y", "answer": "B"}], (OPTIONS, "B")),
        ([{"question": "q", "options": ["A)x", "B)y"], "correct": "B"}], (OPTIONS, "B")),
        ([{"question": "q", "options": {"A": "x", "B": "y"}, "answer": "y"}], (OPTIONS, "B")),
        ([{"question": "q", "choices": ["B", "Bn"], "answer": "B"}], ("q\n(A) B\n(B) Bn", "A")),
        ([{"question": "q", "choice1": "x", "choice2": n, "label": n} for n in (0, 1)], ("q\n(0) x\n(1) 0", "0")),
        ([{"question": "q", "choices": ["x", "y"], "answer": n} for n in (1, 0)], (OPTIONS, "B")),
        ([{"question": "q", "choices": ["x", "y"], "answer": n} for n in (1, 2)], (OPTIONS, "A")),
        ([{"question": "q", "choices": {"text": ["x", "y"], "label": ["1", "2"]}, "answerKey": "2"}], (OPTIONS, "B")),
        (
            [{"question": {"stem": "q", "choices": [{"label": "A", "text": "x"}]}, "answerKey": "A"}],
            ("q\n(A) x", "A"),
        ),
    ],
)
def test_a_column_that_the_model_needs_is_refused_with_a_template_that_works(rows, first):
    assert as_advised(rows)[0] == first


def test_chat_messages_are_one_question_unless_they_end_with_a_reply():
    def row(*turns):
        return [{"input": [{"role": role, "content": text} for role, text in turns], "ideal": "Rome"}]

    rules, asked, reply = ("system", "Name the capital."), ("user", "Italy?"), ("assistant", "Paris")
    assert read(row(rules, asked))[0][0] == "Name the capital.\n\nItaly?"
    with_an_example = read(row(("user", "France?"), reply, asked))[0][0]
    assert with_an_example == "User: France?\n\nAssistant: Paris\n\nUser: Italy?"
    assert "should be text" in refusal(row(asked, reply))


def test_an_unused_option_gets_no_line_and_a_header_may_have_two():
    rows = [{"q": "Up?", "A": "yes", "B": "no", "C": None, "The\nanswer": "A"}]
    template = r"{q}\n(A) {A}\n(B) {B}\n(C) {C}"
    assert read(rows, question_template=template, answer=r"The\nanswer") == [("Up?\n(A) yes\n(B) no", "A")]


def test_two_outputs_to_choose_between_are_options():
    rows = [{"input": f"Greet {n}.", "output_1": f"Hi {n}", "output_2": f"Go {n}", "label": n} for n in (1, 2)]
    assert as_advised(rows)[0] == ("Greet 1.\n(1) Hi 1\n(2) Go 1", "1")


@pytest.mark.parametrize("stem", ["response", "summary"])
def test_two_texts_to_compare_are_a_part_of_the_question(stem):
    texts = {f"{stem}_A": "It is so.", f"{stem}_B": "It is not."}
    rows = [{"question": f"Case {n}?", **texts, "label": label} for n, label in enumerate(["A>B", "B>A"])]
    assert all(text in as_advised(rows)[0][0] for text in texts.values())


def test_a_template_settles_which_columns_are_used_but_never_takes_the_answer():
    rows = [{"question": "{context}", "context": "c", "answer": "a"}]
    assert read(rows, question_template="{{{Question}}}") == [("{{context}}", "a")]
    assert "answer" in refusal(rows, question_template="{question} {answer}")
    assert "contxt" in refusal(rows, question_template="{contxt}")


def test_a_template_that_leaves_many_rows_with_one_question_and_other_answers_is_refused():
    rows = [{"body": "b", "question": "q", "numbers": f"{n} 0", "equation": f"x = {n}", "answer": n} for n in (1, 2)]
    assert "'{numbers}\\n{body} {question}'" in refusal(rows, question_template="{body} {question}")


def test_an_object_whose_keys_differ_from_row_to_row_is_one_column():
    rows = [{"question": "q", "table": {name: [1]}, "answer": name} for name in "xy"]
    assert as_advised(rows) == [('{"x": [1]}\nq', "x"), ('{"y": [1]}\nq', "y")]


def test_a_row_may_leave_out_a_nested_field():
    rows = [{"question": "q", "answer": {"value": "a"}}, {"question": "r", "answer": {"value": "b", "aliases": ["c"]}}]
    assert read(rows) == [("q", "a"), ("r", "b", "c")]


def test_rows_may_stand_under_their_ids():
    assert read({id: {"question": id, "answer": "a"} for id in "qr"}) == [("q", "a"), ("r", "a")]


def test_rows_are_found_within_a_wrapping_object_and_other_formats_are_named():
    assert read({"data": {"examples": [{"text": "q", "intent": "a"}], "synonyms": []}}) == [("q", "a")]
    assert "format" in refusal("<rows/>", name="tasks.xml")


def test_a_file_with_no_header_has_numbered_columns():
    assert "--question-column 1" in refusal("q\t1\nr\t2\n")
    assert read("q\t1\nr\t2\n", question="1", answer="2") == [("q", "1"), ("r", "2")]
    assert read("1,q,x\n2,r,y\n", question_template="{2} {3}", answer="1") == [("q x", "1"), ("r y", "2")]
    assert read("0,1\nq,a\n", question="0", answer="1") == [("q", "a")]
    assert "header" in refusal("text,label\nq,a\n", question="1", answer="2")


def test_a_tsv_file_may_have_thousands():
    assert read("question\tanswer\nq\t100,000\n") == [("q", "100,000")]


def test_rows_that_are_lists_have_numbered_columns():
    splits = {"train": [["q", "a"]], "test": [["r", "b"]]}
    assert read(splits, sheet="test", question="1", answer="2") == [("r", "b")]
    assert "no effect" in refusal("question,answer\nq,a\n", sheet="test")
    assert "no effect" in refusal('[{"question": "q", "answer": "a"}]', sheet="test")


def test_a_true_repeat_is_not_refused_for_its_time_stamp():
    assert len(read([{"question": "q", "answer": "a", "at": at} for at in (1, 2)])) == 2


def test_positions_that_may_count_from_0_or_1_are_refused():
    rows = [{"question": "q", "choices": ["x", "y"], "answer": 1}]
    assert "from 0 or from 1" in refusal(rows, question_template="{question}{choices}")


def test_a_workbook_gives_what_its_cells_show():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Tasks")
    answers = [(0.125, "0.0%"), (7, "000"), (datetime.date(2024, 3, 5), "d/m/yy"), (0.1 + 0.2, "General")]
    for row in (["Our tasks"], [], ["Question", "Answer"]):
        sheet.append(row)
    for number, (value, form) in enumerate(answers):
        sheet.append([f"q{number}", value])
        sheet.cell(sheet.max_row, 2).number_format = form
    book.save("tasks.xlsx")
    assert [answer for _, answer in read(None, "tasks.xlsx")] == ["12.5%", "007", "2024-03-05", "0.3"]
    book.copy_worksheet(sheet).title = "More"
    book.save("tasks.xlsx")
    assert "--sheet" in refusal(None, name="tasks.xlsx")
    assert len(read(None, "tasks.xlsx", sheet="More")) == 4


def test_parquet_gives_the_names_of_its_classes_and_its_numbers_unspoiled():
    features = {"info": {"features": {"label": {"names": ["sad", "glad"], "_type": "ClassLabel"}}}}
    table = pyarrow.table({"text": ["q"], "label": [1], "x": pyarrow.array([0.1], pyarrow.float32())})
    pyarrow.parquet.write_table(table.replace_schema_metadata({"huggingface": json.dumps(features)}), "t.parquet")
    assert read(None, "t.parquet") == [("q", "glad")]
    assert read(None, "t.parquet", answer="x") == [("q", "0.1")]


@pytest.mark.parametrize(
    ("answers", "column", "labels"),
    [
        ("spam ham spam Spam. ham", "answer", ["ham", "spam"]),
        ("Oslo Rome Bern Bern", "answer", []),
        ("oslo rome bern bern", "label", ["bern", "oslo", "rome"]),
        ("oslo rome bern riga", "label", []),
        ("3 3 4 4 5kg 5kg", "answer", []),
        ("no no two two ten ten", "answer", ["no", "ten", "two"]),
        ("10 10 2 2", "label", ["2", "10"]),
        ("0 1 0 1", "answer", ["0", "1"]),
        (") ) ] ]", "target", []),
        ("yes yes", "answer", []),
    ],
)
def test_what_counts_as_labels(answers, column, labels):
    assert labels_of(answers.split(), column) == labels


def test_the_labels_include_options_that_are_never_right():
    assert with_every_option(["(A)", "(C)"], ["Which?\n(A) x\n(B) y\n(C) z"]) == ["(A)", "(B)", "(C)"]
    assert with_every_option(["e", "n"], ["Is (A) like (B)?"]) == ["e", "n"]


@pytest.mark.parametrize("labels", [["A", "AC", "BD"], ["A, C", "B"], ["A B D", "C"]])
def test_sets_of_options_are_not_listed_as_labels(labels):
    assert with_every_option(labels, ["Which?\nA. w\nB. x\nC. y\nD. z"]) == []


def test_other_labels_of_several_capitals_are_listed():
    assert with_every_option(["A", "AA", "BBB"], ["What is its rating?"]) == ["A", "AA", "BBB"]


@pytest.mark.parametrize("name", ["answer", "answer_option_", "candidate", "opt"])
def test_the_advised_template_has_numbered_columns_of_options(name):
    rows = [{"context": "c", "question": f"q{n}", f"{name}0": "x", f"{name}1": "y", "label": n} for n in (0, 1)]
    assert as_advised(rows)[1] == ("c\nq1\n(0) x\n(1) y", "1")


def test_further_right_answers_are_not_taken_for_options():
    rows = [{"context": "c", "question": "q", "answer": "Oslo", "answer1": "Oslo", "answer2": "Christiania"}]
    assert as_advised(rows) == [("c\nq", "Oslo")]


def claims():
    """Return claims with pointers to their evidence. The last repeats the first with another label."""
    unknown = {"checkable": "no way", "label": "unknown", "evidence": [[[7, None, None]]]}
    true = {"checkable": "with ease", "label": "true", "evidence": [[[8, "Oslo", 0], [9, "Old_Town", 2]]]}
    return [{"claim": f"Town {n % 11} is old.", **(true if n % 2 else unknown)} for n in range(12)]


@pytest.mark.parametrize("written", [list, str, json.dumps])
def test_a_claim_is_the_question_and_what_gives_its_label_away_is_ignored(written):
    rows = [row | {"evidence": written(row["evidence"])} for row in claims()]
    assert read(rows)[0] == ("Town 0 is old.", "unknown")


@pytest.mark.parametrize("context", [["Ann", "left"], [[1, "Ann left."]], "[1] Ann left", "安走了"])
def test_a_context_of_words_is_never_ignored(context):
    assert "{context}" in refusal([{"question": "q", "context": context, "answer": "a"}])


def test_a_context_of_numbers_is_needed_where_it_alone_tells_the_tasks_apart():
    assert as_advised([{"question": "q", "context": n, "answer": 2 * n} for n in (1, 2)])[0] == ("1\nq", "2")


def test_the_advised_template_has_the_main_text():
    row = {"goal": "to dry it", "reason": "since the sun dries it", "sol1": "x", "sol2": "y", "label": 1}
    assert as_advised([row]) == [("to dry it\n(1) x\n(2) y", "1")]


@pytest.mark.parametrize(
    "frame",
    [
        {"question": {"0": "q", "1": "r"}, "answer": {"0": "a", "1": "b"}},
        {"question": {"x": "q", "y": "r"}, "answer": {"y": "b", "x": "a"}},
        {"0": {"question": "q", "answer": "a"}, "1": {"question": "r", "answer": "b"}},
        {"columns": ["question", "answer"], "index": [0, 1], "data": [["q", "a"], ["r", "b"]]},
        {"schema": {"fields": []}, "data": [{"question": "q", "answer": "a"}, {"question": "r", "answer": "b"}]},
        {"question": ["q", "r"], "answer": ["a", "b"]},
    ],
)
def test_every_layout_of_a_data_frame_is_read(frame):
    assert read(frame) == [("q", "a"), ("r", "b")]


def test_nested_tasks_are_refused_with_a_remedy_that_works():
    article = {"title": "Elms", "paragraphs": [{"context": "Tall.", "qas": [{"question": "How?", "answers": []}]}]}
    message = refusal({"data": [article]})
    assert "JSONL" in message
    assert "--answer-column" not in message


def test_options_in_columns_without_names_must_be_shown():
    rows = "Which is a tree?,elm,cod,A\nWhich is a fish?,oak,eel,B\n"
    message = refusal(rows, name="tasks.csv", question="1", answer="4")
    template = shlex.split(message.partition("--question-template")[2])[0]
    assert read(rows, "tasks.csv", question_template=template, answer="4")[0] == (
        "Which is a tree?\n(A) elm\n(B) cod",
        "A",
    )


def with_options(make):
    return [{"question": f"q{n}", **make([f"x{n}", f"y{n}", f"z{n}"], n % 3)} for n in range(6)]


@pytest.mark.parametrize("name", ["answers", "alternatives", "possibilities"])
def test_options_under_their_letters_reach_the_model_whatever_their_name(name):
    rows = with_options(lambda texts, right: {name: dict(zip("ABC", texts, strict=True)), "solution": "ABC"[right]})
    flag = refusal(rows).partition("--question-template ")[2]
    assert read(rows, question_template=flag.split("'")[1])[1] == ("q1\n(A) x1\n(B) y1\n(C) z1", "B")


@pytest.mark.parametrize(
    "make",
    [
        lambda texts, right: {"answers": texts, "solution": "ABC"[right]},
        lambda texts, right: {"answers": texts, "correct_index": right},
        lambda texts, right: {"answers": texts, "answer": right + 1},
        lambda texts, right: {"answers": texts, "correct_answer": texts[right]},
        lambda texts, right: {"possibilities": texts, "answer": "ABC"[right]},
    ],
)
def test_a_list_of_options_is_neither_dropped_nor_taken_for_right_answers(make):
    assert "options" in refusal(with_options(make))


def test_aliases_that_begin_with_the_answer_are_no_options():
    assert read(with_options(lambda texts, right: {"answer": texts[0], "aliases": texts}))[0][-2:] == ("y0", "z0")


def test_options_that_only_repeat_the_letters_in_the_question_are_not_shown_again():
    rows = [{"question": "Which?\nA. up\nB. down", "choices": ["a", "b"], "answer": "B"}]
    assert read(rows, question_template="{question}\n{choices}") == [("Which?\nA. up\nB. down", "B")]


def test_lists_of_spellings_in_a_list_are_right_answers_only_on_request():
    rows = [{"question": "When?", "answer": [["July 21", "21 July"]]}, {"question": "Who?", "answer": "Ann"}]
    assert "--answer-list any" in refusal(rows)
    assert read(rows, answer_list="any") == [("When?", "July 21", "21 July"), ("Who?", "Ann")]
