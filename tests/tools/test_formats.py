import datetime
import io
import zipfile

import openpyxl
import pytest
import xlsxwriter
from openpyxl.styles import Color, GradientFill, PatternFill

from xplearn.tools.convert import convert

SENTENCE = "Señora Müller’s crêpes cost 5 € at the café near the façade.\n"


def rows(text):
    table = [line[1:-1].split(" | ") for line in text.splitlines() if line.startswith("|") and "---" not in line]
    return [[cell.strip() for cell in row] for row in table]


def test_the_reference_attachments_are_read_rightly_alone_and_in_a_zip(reference):
    words = "5 € for a crème brûlée, and the señor’s"
    expected = {
        "colours.xlsx": ["| 2 | [fill #FF0000] | [fill #0000FF] |", "| 12.5% | =B2*2 [formula with no stored value] |"],
        "semicolons.csv": ["| Lyon | 3,50 |"],
        "utf-16.txt": [words],
        "windows-1252.txt": [words],
    }
    for name, parts in expected.items():
        path, packed = reference / "attachments" / name, io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.write(path, name)
        for text in (convert(path.read_bytes(), path.suffix), convert(packed.getvalue(), ".zip")):
            assert [part for part in parts if part not in text] == []


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((SENTENCE, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "mac-roman")),
        ("Ort und Preis\nZürich 3,50 €\nKöln 4\n", "cp1252"),
        ("It’s 5 £ – “fine”", "cp1252"),
        ("\x1b[31mcafé\x1b[0m", "utf-8"),
        ("a+b-c +AGE- ~{ab~}", "ascii"),
        ("one line\n" * 30_000 + "Müller", "utf-8"),
        ("这是一个用来测试编码的简单句子。", "gbk"),
        ("Это простое предложение на русском языке.", "cp1251"),
    ],
    ids=lambda value: value[:12],
)
def test_text_is_read_in_the_encoding_that_it_was_saved_in(text, encoding):
    assert convert(text.encode(encoding), ".txt") == text


@pytest.mark.parametrize(
    "text",
    [
        'town,price\nLyon,"3,50"\nGraz,"4,20"\n',
        "town;price\r\nLyon;3,50\r\n\r\nGraz;4,20\r\n;\r\n",
        "town\tprice\rLyon\t3,50\rGraz\t4,20",
        "town|price\nLyon|3,50\nGraz|4,20\n",
        "sep=;\ntown;price\nLyon;3,50\nGraz;4,20\n",
        "Prices, in euros\ntown;price\nLyon;3,50\nGraz;4,20\n",
    ],
)
def test_a_csv_keeps_its_columns_whatever_parts_them(text):
    assert rows(convert(text.encode("utf-16"), ".csv")) == [["town", "price"], ["Lyon", "3,50"], ["Graz", "4,20"]]


def test_other_delimiters_inside_a_cell_stay_there():
    text = 'name,tags\na,x;y\nb,"y|z\nw;v"\n'
    assert rows(convert(text.encode(), ".csv"))[1:] == [["a", "x;y"], ["b", r"y\|z<br>w;v"]]


@pytest.mark.parametrize("text", ["price\n3\n4\n", "a,b\n1,2,3\n4\n", 'a,b\n"open,2\n3,4\n'])
def test_a_csv_that_is_no_regular_table_is_shown_as_written(text):
    assert convert(text.encode(), ".csv") == text


def shown(book):
    content = io.BytesIO()
    book.save(content)
    return convert(content.getvalue(), ".xlsx")


def solid(**colour):
    return PatternFill("solid", fgColor=Color(**colour))


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (None, {"fill": solid(rgb="FF12AB34")}, "[fill #12AB34]"),
        ("x", {"fill": solid(theme=4)}, "x [fill #4F81BD]"),
        (None, {"fill": solid(theme=0, tint=-0.25)}, "[fill #BFBFBF]"),
        (None, {"fill": solid(theme=1, tint=0.5)}, "[fill #808080]"),
        (0, {"fill": solid(indexed=13)}, "0 [fill #FFFF00]"),
        (None, {"fill": solid(theme=99)}, "[fill of unknown colour]"),
        (None, {"fill": GradientFill(stop=["FF0000", "0000FF"])}, "[fill #FF0000 to #0000FF]"),
        (0.07, {"number_format": "0%"}, "7%"),
        (0.12345, {"number_format": "0.0%"}, "12.345%"),
        (7, {"number_format": '0"%"'}, "7%"),
        (3.5, {"number_format": "#,##0.00 [$€-407]"}, "€3.5"),
        (3.5, {"number_format": "[$-409]0.00"}, "3.5"),
        (501, {"number_format": "00000"}, "00501"),
        (datetime.date(2024, 2, 1), {}, "2024-02-01"),
        (False, {}, "FALSE"),
        ("=SUM(A1:A2)", {}, "=SUM(A1:A2) [formula with no stored value]"),
    ],
)
def test_a_cell_is_shown_at_its_address_with_what_its_format_adds(value, style, text):
    book = openpyxl.Workbook()
    book.active["C5"] = value
    for name, setting in style.items():
        setattr(book.active["C5"], name, setting)
    assert rows(shown(book)) == [["row", "C"], ["5", text]]


def test_a_stored_value_is_shown_and_a_stored_zero_with_its_formula():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_formula("A1", "=2*3", value=6)
        sheet.write_formula("B1", "=A1+1")
    assert rows(convert(content.getvalue(), ".xlsx"))[1] == ["1", "6", "0 [stored for the formula =A1+1]"]


def test_cells_far_apart_make_a_small_table():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD9000"] = "first", "last"
    assert rows(shown(book)) == [["row", "A", "XFD"], ["1", "first", ""], ["9000", "", "last"]]


def pdf(texts, drawing=""):
    """Return a page with each (x, y, text), written in the order given."""
    stream = drawing + "".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n" for x, y, text in texts)
    return (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        f"4 0 obj<</Length {len(stream)}>>stream\n{stream}endstream endobj\ntrailer\n<</Root 1 0 R>>\n"
    ).encode()


@pytest.mark.parametrize("rules", ["none", "cells", "columns"])
@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("width", [2, 3])
def test_a_pdfs_table_keeps_its_columns_and_its_empty_cells(rules, by_column, width):
    table = [["Town", "Boats", "Piers"], ["Old Bay", "", "3"], ["Lyon", "12", "4"], ["Graz", "7", ""]]
    table = [row[:width] for row in table]
    places = [(50 + 80 * x, 700 - 20 * y, text) for y, row in enumerate(table) for x, text in enumerate(row)]
    boxes = {
        "none": [],
        "cells": [(x - 5, y - 6, 20) for x, y, _ in places],
        "columns": [(x - 5, y, height) for x, _, _ in places[:width] for y, height in ((694, 20), (634, 60))],
    }
    grid = "".join(f"{x} {y} 80 {height} re S\n" for x, y, height in boxes[rules])
    cells = sorted(places, key=lambda place: place[0]) if by_column else places
    text = convert(pdf([(50, 750, "Harbours"), *cells, (50, 500, "The end")], grid), ".pdf")
    assert (rows(text), text.startswith("Harbours\n"), text.endswith("\nThe end")) == (table, True, True)


def test_a_cell_that_wraps_does_not_break_its_table():
    places = [(50, 700, "Lyon"), (130, 700, "on two"), (130, 688, "large"), (130, 676, "rivers"), (210, 700, "4")]
    text = convert(pdf([*places, (50, 656, "Graz"), (210, 656, "7")]), ".pdf")
    assert rows(text) == [["Lyon", "on two", "4"], ["", "large", ""], ["", "rivers", ""], ["Graz", "", "7"]]


def test_prose_in_two_columns_is_read_column_by_column():
    left = ["The first column is narrow,", "and it has one more", "line at most."]
    right = ["The second column has long lines too,", "which stand level with those of the", "first one."]
    places = [(x, 700 - 12 * y, line) for x, lines in ((50, left), (320, right)) for y, line in enumerate(lines)]
    assert convert(pdf(places), ".pdf").splitlines() == left + right
