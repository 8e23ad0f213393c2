"""Rows are shown to the model as a Markdown table. Unlike `core/tables.py`, this module refuses no CSV file."""

import csv
import io
import re
from collections.abc import Sequence

_DELIMITERS = "\t;|,"  # the comma loses a tie, since it is also a decimal mark


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Return the rows as a table whose header is the first row."""
    width = max(map(len, rows))
    cells = [["<br>".join(cell.strip().replace("|", "\\|").splitlines()) for cell in row] for row in rows]
    cells.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in cells)


def csv_text(text: str) -> str:
    """Return the file as a table, or as it is written if no delimiter gives its rows one width."""
    csv.field_size_limit(max(len(text) + 1, csv.field_size_limit()))
    declared = re.match(r"sep=([^\r\n\"])[\r\n]+", text)  # Excel's way to name the delimiter
    body, delimiters = (text[declared.end() :], declared[1]) if declared else (text, _DELIMITERS)
    readings = [reading for delimiter in delimiters if (reading := _read(body, delimiter))]
    if not readings:
        return text
    titles, rows = max(readings, key=lambda reading: len(reading[1]))
    return "\n\n".join([*titles, markdown_table(rows)])


def _read(text: str, delimiter: str) -> tuple[list[str], list[list[str]]] | None:
    """Return the lines above the table and the table's rows, or None if this delimiter makes no table."""
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = [row for row in reader if "".join(row).strip()]
    except csv.Error:
        return None
    start = next((number for number, row in enumerate(rows) if len(row) > 1), len(rows))
    titles, table = [row[0] for row in rows[:start]], rows[start:]
    return (titles, table) if len(table) > len(titles) and len(set(map(len, table))) == 1 else None
