"""A user's CSV or JSONL file is read as rows, each with its place for error messages."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from xplearn.core.data import brief, parse
from xplearn.core.errors import BadInput
from xplearn.core.files import JSON_LIMIT, MB, check_file, read_text

_DELIMITERS = "\t;|,"  # the comma loses a tie, since it is also a decimal mark
_TITLE_ADVICE = "delete any title above the names of the columns"
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook such as .xlsx, or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1": "a Parquet file",
}


@dataclass(frozen=True)
class Header:
    """The header is the first row of a CSV file that is not empty."""

    place: str
    names: list[str]
    delimiter: str


@dataclass(frozen=True)
class Row:
    place: str
    """The place names the file and the line on which the row starts."""
    fields: dict[str, Any]
    """The values are keyed by column. Those of a CSV file are all text, without the spaces around it."""
    header: Header | None = None
    """Only a row of a CSV file has a header."""

    def bad(self, problem: str) -> BadInput:
        return BadInput(f"{self.place}: {problem}")

    def text(self, name: str) -> str:
        """Return a field as text, empty if absent. A data frame or a spreadsheet may have turned "17" into a number."""
        value = self.fields.get(name)
        if value is None or isinstance(value, str):
            return value or ""
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return str(value).removesuffix(".0")
        raise self.bad(f"{brief(name)} should be text, not {brief(value)}")

    def required(self, name: str) -> str:
        if not (text := self.text(name)).strip():
            raise self.bad(f"{brief(name)} is {'empty' if name in self.fields else 'missing'}")
        return text

    def columns_named(self, name: str) -> list[str]:
        """Return the columns that have this name in any case, ignoring the spaces around it."""
        return [column for column in self.fields if column.strip().casefold() == name.strip().casefold()]

    def column(self, name: str, advice: str) -> str:
        """Return the one column of that name. If there is none, raise BadInput with the columns and the advice."""
        found = self.columns_named(name)
        if len(found) == 1:
            return found[0]
        place = self.header.place if self.header else self.place
        if found:
            raise BadInput(f"{place}: the columns {brief(found)} each match {brief(name)}; rename all but one")
        problem = f"{place}: no column is named {brief(name)}; the columns are {brief(list(self.fields), 400)}"
        raise BadInput(f"{problem}; {advice}" + (f", or {_TITLE_ADVICE}" if self.header else ""))

    def claim_id(self, column: str, taken: dict[str, "Row"]) -> str:
        """Return the id in that column, and add this row to `taken` under it. Raise BadInput if it is already there."""
        found = self.required(column).strip()
        if found in taken:
            raise self.bad(f"the {column} {brief(found)} is also that of {taken[found].place}")
        taken[found] = self
        return found


def read_rows(path: Path) -> Iterator[Row]:
    """Yield the rows of a JSONL file, or those below the header of a CSV or TSV file. Empty rows are skipped."""
    try:
        check_file(path, JSON_LIMIT)
        with path.open("rb") as stream:
            if kind := _NOT_TEXT.get(stream.read(4)):
                raise BadInput(f"{path}: this is {kind}; save the table as CSV in UTF-8")
        text = read_text(path, JSON_LIMIT)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if re.match(r'\s*\[\s*[]["{]', text):
        raise BadInput(f"{path}: this is a JSON array; save it as JSONL, with one object on each line")
    is_jsonl = path.suffix.lower() == ".jsonl" or re.match(r"\s*\{", text)
    yield from jsonl_rows(text, path) if is_jsonl else _csv_rows(text, path)


def jsonl_rows(text: str, path: Path) -> Iterator[Row]:
    # Not splitlines(), which also breaks at the U+2028 that JSON allows inside a string.
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            fields = parse(line.strip())
        except ValueError as error:
            reason = str(error).replace("at line 1 column", "at column")
            raise BadInput(f"{place}: not valid JSON: {reason}; each line should hold one whole object") from None
        if not isinstance(fields, dict):
            raise BadInput(f"{place}: should be a JSON object, not {brief(fields, 30)}")
        yield Row(place, fields)


def _csv_rows(text: str, path: Path) -> Iterator[Row]:
    csv.field_size_limit(max(len(text) + 1, csv.field_size_limit()))
    if declared := re.match(r'sep=([^\r\n" ])\1*(?=[\r\n])', text):  # Excel's way to name the delimiter
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda one: _fit(text[:MB], one, path))
    records = _records(text, delimiter, path)
    header = Header(*next(records, ("", [])), delimiter)
    if repeated := [name for name, count in Counter(header.names).items() if name and count > 1]:
        raise BadInput(f"{header.place}: two columns are named {brief(repeated[0])}; rename one")
    width = max((number for number, name in enumerate(header.names, 1) if name), default=0)
    for place, cells in records:
        if cells == header.names:  # files that were joined repeat their header
            continue
        # Even an empty cell past the header's end is refused, since an unquoted delimiter may have pushed it there.
        if not width <= len(cells) <= len(header.names) or any(cells[width:]):
            raise BadInput(f"{place}: {_ragged(cells, header, width)}")
        yield Row(place, {name: cell for name, cell in zip(header.names, cells, strict=False) if name}, header)


def _ragged(cells: list[str], header: Header, width: int) -> str:
    problem = f"this row has {'fewer' if len(cells) < width else 'more'} cells than the header has names"
    problem += f": {brief(cells, 200)} under {brief(header.names[:width], 200)}"
    if width == 1:
        return f"{problem}; {_TITLE_ADVICE}"
    return f"{problem}; put quotation marks around a cell that holds {brief(header.delimiter)} or a line break"


def _fit(text: str, delimiter: str, path: Path) -> tuple[bool, int]:
    """Return whether this delimiter splits the first two rows into equally many columns, and the header's width."""
    widths = []
    with suppress(BadInput):
        for _, cells in islice(_records(text, delimiter, path), 2):
            widths.append(len(cells))
    return (len(widths) == 2 and widths[0] == widths[1] > 1, widths[0] if widths else 0)


def _records(text: str, delimiter: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the place and the cells of each row that is not empty. Every kind of line break becomes a line feed."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield f"{path}, line {line}", cells
            line = reader.line_num + 1
    except csv.Error:
        raise BadInput(
            f"{path}, line {line}: a cell starts with a quotation mark, but does not end with one;"
            " put quotation marks around the whole cell, and double those inside it"
        ) from None
