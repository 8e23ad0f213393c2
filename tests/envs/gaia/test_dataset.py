import json
import shutil
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from xplearn.core.errors import BadInput
from xplearn.envs.gaia.dataset import PLACEHOLDER, PRACTICE, load_dataset
from xplearn.envs.gaia.task import Annotation, GaiaTask

NOTES = {"Steps": "1. Open it.\r\n\r\n2) Weigh it.\n3.5 kg is too much.", "Tools": "1. Scales\n2.Python"}
TASKS = [GaiaTask(id=name, question="Which gate?", level=2, answer="17", file_name=None) for name in "ba"]


def row(task_id, **changes):
    fields = {"task_id": task_id, "Question": "Which gate?", "Level": 2, "Final answer": "17", "file_name": ""}
    return fields | changes


def hidden(task_id):
    return row(task_id) | {"Final answer": "?"}


def write(name, *rows):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(rows)), path)
    else:
        path.write_bytes("".join(json.dumps(fields, ensure_ascii=False) + "\n" for fields in rows).encode())
    return path


def load_one(changes):
    return load_dataset(write("metadata.jsonl", row("a") | changes), None)


def refusal(path, split=None):
    with pytest.raises(BadInput) as caught:
        load_dataset(path and Path(path), split)
    (line,) = str(caught.value).splitlines()
    return line


@pytest.mark.parametrize("name", ["metadata.jsonl", "metadata.parquet"])
@pytest.mark.parametrize("given", ["g", "g/2023", "g/2023/validation", "g/2023/validation/{}"])
def test_every_way_to_name_the_data_loads_the_same(name, given):
    file = write(f"g/2023/validation/{name}", row("b", file_path=""), row("a", file_path=""))
    write(f"g/2023/test/{name}", hidden("c"))
    data = load_dataset(Path(given.format(name)), None)
    assert (data.kind, data.split, data.folder, data.tasks) == ("gaia", "validation", file.parent, TASKS)


def test_level_subsets_count_only_without_the_whole_file():
    whole = write("metadata.parquet", row("b"), row("a"))
    write("metadata.level1.parquet", row("a"))
    write("metadata.level2.parquet", row("b"))
    assert load_dataset(Path(), None).all_ids == ["b", "a"]
    whole.unlink()
    assert load_dataset(Path(), None).all_ids == ["a", "b"]


@pytest.mark.parametrize("name", ["metadata.jsonl", "metadata.parquet"])
def test_metadata_may_have_any_name(name):
    assert load_dataset(write(name, row("b"), row("a")).rename("mine"), None).tasks == TASKS


@pytest.mark.parametrize(("given", "split"), [("g", "test"), ("g/2023/test", None), ("copy.jsonl", None)])
def test_the_test_split_has_no_answers_and_its_placeholder_is_no_task(given, split):
    shutil.copy(write("g/2023/test/metadata.jsonl", row(PLACEHOLDER, Level=0), hidden("a")), "copy.jsonl")
    data = load_dataset(Path(given), split)
    assert (data.split, data.all_ids) == ("test", [PLACEHOLDER, "a"])
    assert [(task.id, task.answer) for task in data.tasks] == [("a", None)]


def test_a_split_that_contradicts_the_data_is_refused():
    write("g/test/metadata.jsonl", hidden("a"))
    assert "this folder holds the test split" in refusal("g/test", "validation")
    assert "use --split test" in refusal("g")
    assert "this is the test split" in refusal(write("hidden.jsonl", hidden("a")), "validation")
    assert "holds answers" in refusal(write("open.jsonl", row("a")), "test")
    assert "no test split" in refusal(None, "test")


def test_a_bom_windows_line_ends_and_blank_lines_load_the_same():
    file = write("metadata.jsonl", row("b"), row("a"))
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n \r\n"))
    assert load_dataset(file, None).tasks == TASKS


def test_a_unicode_line_separator_stays_in_the_question():
    assert load_one({"Question": "One\u2028two\x85?"}).tasks[0].question == "One\u2028two\x85?"


@pytest.mark.parametrize(("level", "answer", "text"), [("2", 0, "0"), (2.0, 17.0, "17"), (" 2", 0.5, "0.5")])
def test_levels_and_answers_may_be_text_or_numbers(level, answer, text):
    (task,) = load_one({"Level": level, "Final answer": answer}).tasks
    assert (task.level, task.answer) == (2, text)


@pytest.mark.parametrize("notes", [NOTES, json.dumps(NOTES)])
def test_steps_and_tools_lose_their_numbering(notes):
    expected = Annotation(steps=["Open it.", "Weigh it.", "3.5 kg is too much."], tools=["Scales", "Python"])
    assert load_one({"Annotator Metadata": notes}).annotations == {"a": expected}


@pytest.mark.parametrize("tools", ["None", "1. None", "", None])
def test_none_is_no_tool(tools):
    assert load_one({"Annotator Metadata": NOTES | {"Tools": tools}}).annotations["a"].tools == []


@pytest.mark.parametrize("notes", [None, "", {}, "{}", {"Steps": None}, {"Steps": " ", "Tools": "1. Scales"}])
def test_a_task_without_steps_has_no_annotation(notes):
    assert load_one({"Annotator Metadata": notes}).annotations == {}


def test_attachments_lie_beside_the_link_in_a_hub_cache(tmp_path):
    blob = write("blobs/0a1b", row("a", file_name="a.csv"), row("b"))
    (tmp_path / "metadata.jsonl").symlink_to(blob)
    data = load_dataset(tmp_path / "metadata.jsonl", None)
    assert [data.attachment(task) for task in data.tasks] == [tmp_path / "a.csv", None]


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ({"task_id": "b", "Level": 1}, '"Question" is missing'),
        (row(None), '"task_id" is empty'),
        (row("a"), "line 1"),
        *[(row("b", Level=level), '"Level"') for level in (0, 4, 1.5, True, "hard", None)],
        *[(row("b") | {"Final answer": answer}, '"Final answer"') for answer in (" ", None, "?", ["x"])],
        *[(row("b", file_name=name), "plain name") for name in ("../a", "/a", "a\\b", "C:a", "..", "a\0")],
        *[(row("b", file_name=name), "names the metadata") for name in ("Mine.jsonl", "metadata.level1.parquet")],
        *[(row("b") | {"Annotator Metadata": notes}, "Annotator") for notes in ("{", ["x"])],
        (row("b" * 201), "200 characters"),
        (["b"], "JSON object"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(bad, said):
    file = write("mine.jsonl", row("a"), bad)
    place, _, problem = refusal(file).partition(": ")
    assert place == f"{file}, line 2"
    assert said in problem


def test_a_bad_parquet_row_is_named_by_number():
    file = write("metadata.parquet", row("a"), row("b", Level=7))
    assert refusal(file).startswith(f"{file}, row 2: ")


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("metadata.parquet", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git-lfs pointer"),
        ("metadata.parquet", b"PAR1 cut short", "not a whole parquet file"),
        ("metadata.jsonl", b'\n\n{"task_id": ', "line 3: not valid JSON"),
        ("metadata.jsonl", "{}".encode("utf-16"), "not UTF-8"),
        ("metadata.jsonl", b"\n", "holds no tasks"),
        ("other.txt", b"", "no metadata.jsonl or metadata.parquet"),
    ],
)
def test_a_folder_without_usable_metadata_says_why(name, content, said):
    Path(name).write_bytes(content)
    assert said in refusal(".")


@pytest.mark.parametrize("name", ["absent", "x" * 300], ids=["absent", "too long"])
def test_a_path_that_leads_nowhere_is_named(name):
    assert name in refusal(name)


def test_only_our_very_tasks_count_as_practice():
    copy = Path(shutil.copy(PRACTICE / "metadata.jsonl", "copy.jsonl"))
    assert load_dataset(None, None).kind == load_dataset(copy, None).kind == "practice"
    copy.write_bytes(copy.read_bytes().replace(b"attached", b"enclosed", 1))
    assert load_dataset(copy, None).kind == "gaia"
