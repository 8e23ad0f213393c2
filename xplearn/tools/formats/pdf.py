"""A PDF's text is shown in the order in which it was written, with its tables as tables."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from xplearn.tools.formats.tables import markdown_table

WORD_GAP, COLUMN_GAP = 0.15, 0.8  # as shares of the text's height
LINE_WORDS, PARAGRAPH_WORDS = 6, 3.5
"""A line with so many words, or a paragraph with so many in its average line, is prose and no table's cell."""
WRAPPED_LINES = 6
"""At most this many lines of one cell may stand between two rows of a table without rules."""
EDGE_LIMIT = 2000
"""A page with more lines than this holds a drawing, and looking for ruled tables in it would take minutes."""


@dataclass
class _Cell:
    left: float
    right: float
    text: str


@dataclass
class _Line:
    bottom: float
    height: float
    cells: list[_Cell]

    @property
    def words(self) -> int:
        return sum(len(cell.text.split()) for cell in self.cells)

    def continues(self, other: "_Line") -> bool:
        """Return whether this line and the one above it may belong to one paragraph."""
        return len(self.cells) == len(other.cells) == 1 and 0 < self.bottom - other.bottom < 1.5 * self.height

    def is_level_with(self, bottom: float) -> bool:
        return abs(self.bottom - bottom) < self.height / 2


def pdf_text(content: bytes) -> str:
    import pdfplumber

    pages = []
    with pdfplumber.open(io.BytesIO(content)) as pdf:
        for page in pdf.pages:
            pages.append("\n".join(_blocks(page)).strip())
            page.close()
    return "\n\n".join(pages)


def _blocks(page: Any) -> Iterator[str]:
    """Yield each ruled table where its first word stands, and the text around the tables."""
    found = page.find_tables() if len(page.edges) <= EDGE_LIMIT else []
    extracted = {table: table.extract(x_tolerance_ratio=WORD_GAP) for table in found}
    tables = {table: [[cell or "" for cell in row] for row in rows] for table, rows in extracted.items()}
    tables = {table: rows for table, rows in tables.items() if _is_fully_ruled(rows)}
    cells = [(cell, table) for table in tables for cell in table.cells]

    def table_of(word: dict[str, Any]) -> Any:
        x, y = (word["x0"] + word["x1"]) / 2, (word["top"] + word["bottom"]) / 2
        return next((table for (x0, top, x1, bottom), table in cells if x0 <= x < x1 and top <= y < bottom), None)

    words = page.extract_words(use_text_flow=True, x_tolerance_ratio=WORD_GAP)
    for table, group in groupby(words, table_of):
        if table is None:
            yield from _text_and_tables(_joined_across(_lines(list(group))))
        elif table in tables:
            yield f"\n{markdown_table(tables.pop(table))}\n"


def _is_fully_ruled(rows: list[list[str]]) -> bool:
    """Return False for a mere frame, and for a table with no rules between the rows of its body."""
    has_stacked_rows = len(rows) <= 3 and any("\n" in row[0] and "\n" in "".join(row[1:]) for row in rows)
    return len(rows) > 1 and len(rows[0]) > 1 and not has_stacked_rows


def _lines(words: list[dict[str, Any]]) -> list[_Line]:
    """Group words into lines, and a line's words into cells wherever a wide gap parts them."""
    lines: list[_Line] = []
    for word in words:
        if not lines or not lines[-1].is_level_with(word["bottom"]):
            lines.append(_Line(word["bottom"], word["height"], []))
        cells = lines[-1].cells
        if cells and cells[-1].left <= word["x0"] < cells[-1].right + COLUMN_GAP * word["height"]:
            cells[-1] = _Cell(cells[-1].left, word["x1"], f"{cells[-1].text} {word['text']}")
        else:
            cells.append(_Cell(word["x0"], word["x1"], word["text"]))
    return lines


def _joined_across(lines: list[_Line]) -> list[_Line]:
    """Join lines that stand level, as the cells do in a table that was written column by column. Prose stays apart."""
    joined: list[_Line] = []
    rows: list[_Line] = []
    for paragraph in _paragraphs(lines):
        words = sum(line.words for line in paragraph) / len(paragraph)
        if len(paragraph[0].cells) == 1 and words >= (PARAGRAPH_WORDS if len(paragraph) > 2 else LINE_WORDS):
            joined += paragraph
            continue
        for line in paragraph:
            if level := next((row for row in rows if row.is_level_with(line.bottom)), None):
                level.cells += line.cells
            else:
                joined.append(line)
                rows.append(line)
    for line in joined:
        line.cells.sort(key=lambda cell: cell.left)
    return joined


def _paragraphs(lines: list[_Line]) -> list[list[_Line]]:
    paragraphs: list[list[_Line]] = []
    for line in lines:
        if paragraphs and line.continues(paragraphs[-1][-1]):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return paragraphs


def _text_and_tables(lines: list[_Line]) -> Iterator[str]:
    """Yield each run of lines that have several cells as a table, and the other lines as text."""
    is_row = [len(line.cells) > 1 for line in lines]
    for above, below in pairwise([number for number, one in enumerate(is_row) if one]):
        between, first_cell = lines[above + 1 : below], lines[above].cells[0]
        is_short_row = len(between) == 1 and between[0].words < LINE_WORDS
        is_wrapped = len(between) <= WRAPPED_LINES and all(one.cells[0].left > first_cell.right for one in between)
        is_row[above + 1 : below] = [is_short_row or is_wrapped] * len(between)
    for in_table, numbers in groupby(range(len(lines)), is_row.__getitem__):
        run = [lines[number] for number in numbers]
        if in_table and len(run) > 1:
            rows = [line.cells for line in sorted(run, key=lambda line: line.bottom)]
            yield f"\n{markdown_table(_in_columns(rows))}\n"
        else:
            yield from ("   ".join(cell.text for cell in line.cells) for line in run)


def _in_columns(rows: list[list[_Cell]]) -> list[list[str]]:
    """Return the rows as a grid. The fullest rows fix the columns, and other cells go where they overlap most."""
    width = max(map(len, rows))
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    spans = [(min(cell.left for cell in column), max(cell.right for cell in column)) for column in columns]
    table = []
    for row in rows:
        texts, first_free = [""] * width, 0
        for number, cell in enumerate(row):
            overlaps = [min(cell.right, right) - max(cell.left, left) for left, right in spans]
            column = max(range(first_free, width - len(row) + number + 1), key=overlaps.__getitem__)
            texts[column], first_free = cell.text, column + 1
        table.append(texts)
    return table
