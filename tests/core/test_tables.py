import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xplearn.core.errors import BadInput
from xplearn.core.tables import read_rows

ROWS = [{"name": "café, to go", "n": "007"}, {"name": 'two\n"lines"', "n": "2"}]
CLEAN = 'name,n\n"café, to go",007\n"two\n""lines""",2\n'
SEMICOLONS = 'name;n\ncafé, to go;007\n"two\n""lines""";2\n'
JSONL = '{"name": "café, to go", "n": "007"}\n{"name": "two\\n\\"lines\\"", "n": "2"}\n'
SAVED = {
    "clean.csv": CLEAN,
    "excel.csv": "\ufeff" + SEMICOLONS.replace("\n", "\r\n"),
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "declared.csv": "sep=;\r\n" + SEMICOLONS,
    "declared and padded.csv": "sep=;;\n" + SEMICOLONS,
    "tabs.txt": SEMICOLONS.replace(";", "\t"),
    "empty rows.csv": "\n;\n" + SEMICOLONS.replace("007\n", "007\n;\n \n") + ";\n\n",
    "empty columns.csv": 'name;n;;\ncafé, to go;007;;\n"two\n""lines""";2\n',
    "pandas index.csv": ',name,n\n0,"café, to go",007\n1,"two\n""lines""",2',
    "spaces.csv": ' name , n\n "café, to go", 007 \n"two\n""lines""", 2\n',
    "joined.csv": CLEAN.replace("007\n", "007\nname,n\n"),
    "clean.jsonl": JSONL,
    "windows.csv": CLEAN.encode("cp1252"),
    "unicode text.txt": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "powershell.jsonl": JSONL.encode("utf-16"),
    "array.json": json.dumps(ROWS, indent=1),
    "one line.json": json.dumps({"canary": "x", "keywords": ["a"], "examples": ROWS}) + "\n",
    "object.json": json.dumps({"examples": ROWS}, indent=1),
    "windows.json": "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n"),
}


def read(content, folder, name="rows.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_rows(folder / name))


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(name, tmp_path):
    assert [row.fields for row in read(SAVED[name], tmp_path, name)] == ROWS


def test_a_row_is_placed_at_the_line_on_which_it_starts(tmp_path):
    rows = read('sep=;\r\na;b\r\n\r\n"1\r\n1";2\r\n3;4\r\n', tmp_path)
    assert [row.place for row in rows] == [f"{tmp_path / 'rows.csv'}, line {line}" for line in (4, 6)]


def test_commas_in_a_header_do_not_hide_its_semicolons(tmp_path):
    (row,) = read("name;size (s, m, l)\nhat;m\n", tmp_path)
    assert row.fields == {"name": "hat", "size (s, m, l)": "m"}


def test_in_a_plain_tsv_file_a_quotation_mark_is_text(tmp_path):
    rows = read('a\tb\n"Hamlet" is by\twhom\n"So\t"it"\n', tmp_path)
    assert [list(row.fields.values()) for row in rows] == [['"Hamlet" is by', "whom"], ['"So', '"it"']]


def test_a_cell_may_be_longer_than_the_csv_module_allows_by_default(tmp_path):
    assert len(read("a,b\n1," + "x" * 200_000, tmp_path)[0].fields["b"]) == 200_000


def test_a_line_separator_inside_a_json_string_ends_no_row(tmp_path):
    assert read('{"a": "1\u20282"}', tmp_path)[0].fields == {"a": "1\u20282"}


CELL = st.text('a1é ,;|\t"\n', max_size=6).map(str.strip).filter(bool)


@given(rows=st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), delimiter=st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_is_read_back(rows, delimiter, tmp_path_factory):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("x", "y"), *rows])
    assert [tuple(row.fields.values()) for row in read(text.getvalue(), tmp_path_factory.getbasetemp())] == rows


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("a,b\n1,2\n3,4,5\n", 'line 3: this row has more cells than the header has names: ["3", "4", "5"] under'),
        ("a;b\n1\n", "line 2: this row has fewer cells"),
        ("a,b,notes\nHello, world,2,\n", "line 2: this row has more cells"),
        ("a,b,,\nHello, world,2\n", 'put quotation marks around a cell that holds ","'),
        ("My table,\na,b\n1,2\n", "delete any title"),
        ('a,b\n1,2\n"3,4\n5,6\n', "line 3: a cell starts with a quotation mark"),
        ('a,b\n"Hamlet" is by,whom\n', "line 2: a cell starts with a quotation mark"),
        ("a,b,a\n1,2,3\n", 'line 1: two columns are named "a"'),
        ('{"a": 1}\n{"a": \n', "line 2: not valid JSON"),
        ('{"a": 1}\n[1]\n', "line 2: should be a JSON object"),
        ('[\n  {"a": 1},\n]', "not valid JSON"),
        ('{\n  "a": 1\n}\n{\n  "a": 2\n}\n', "several objects"),
        ('{"train": [{"a": 1}], "test": [{"a": 2}]}', "--sheet"),
        (b"PAR1\x00", "parquet"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"PK\x03\x04\x14\x00\xff", "Excel workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "an Excel workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, said, tmp_path):
    with pytest.raises(BadInput, match=re.escape(said)) as refusal:
        read(content, tmp_path)
    assert str(refusal.value).startswith(str(tmp_path / "rows.csv"))


@pytest.mark.parametrize(("name", "said"), [("absent.csv", "No such file"), (".", "not a file")])
def test_a_path_that_is_no_file_is_refused(name, said, tmp_path):
    with pytest.raises(BadInput, match=said):
        list(read_rows(tmp_path / name))
