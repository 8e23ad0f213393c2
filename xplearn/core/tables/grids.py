"""A CSV file or a sheet is a grid of texts, in which a header names the columns."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Literal, TextIO

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import MB
from xplearn.core.tables.objects import only_part
from xplearn.core.tables.row import TITLE_ADVICE, Header, IsHeader, Row
from xplearn.core.workbooks import visible_sheets

MOST_TITLE_ROWS = 30
LONGEST_CELL = 1 << 30
_DELIMITERS = "\t;|,"  # the comma loses a tie, since it is also a decimal mark

Record = tuple[str, list[str]]
"""A record is the place and the cells of a row that is not empty."""


def csv_rows(file: TextIO, path: Path, is_header: IsHeader | None) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_CELL)
    start = file.read(MB) + file.readline()
    if declared := re.match(r'sep=([^\n" ])\1*(?=\n)', start):  # Excel's way to name the delimiter
        start, delimiter = start[declared.end() :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda one: _fit(start, one, path, is_header))
    lines = chain(io.StringIO(start), file)
    records = _from_the_header(_records(lines, delimiter, path, _has_quoting(start, delimiter)), is_header)
    header = Header(*next(records, ("", [])), delimiter, file.encoding)
    width = _width(header)
    for place, cells in records:
        # Even an empty cell past the header's end is refused, since an unquoted delimiter may have pushed it there.
        if not width <= len(cells) <= len(header.names) or any(cells[width:]):
            raise BadInput(f"{place}: {_ragged(cells, header, width)}")
        if cells != header.names:  # files that were joined repeat their header
            yield _row(place, cells, header)


def workbook_rows(path: Path, is_header: IsHeader | None, sheet: str | None) -> Iterator[Row]:
    try:
        grids = visible_sheets(path.read_bytes())
    except Exception:  # each parser has errors of its own
        raise BadInput(f"{path}: not an Excel workbook, or damaged, or locked with a password") from None
    sheets = {name: filled for name, grid in grids.items() if (filled := _sheet_records(grid, name, path))}
    if not sheets:
        return
    with_header = [name for name, filled in sheets.items() if _header_among(filled, is_header) is not None]
    names = with_header if with_header and sheet is None else list(sheets)
    records = _from_the_header(iter(sheets[only_part(names, sheet, path, "sheets")]), is_header)
    header = Header(*next(records))
    width = _width(header)
    for place, cells in records:
        if cells != header.names and any(cells[:width]):
            yield _row(place, cells + [""] * (width - len(cells)), header)


def _sheet_records(grid: list[list[str]], name: str, path: Path) -> list[Record]:
    rows = ([cell.strip().replace("\r\n", "\n") for cell in row] for row in grid)
    return [(f"{path}, sheet {brief(name)}, row {number}", cells) for number, cells in enumerate(rows, 1) if any(cells)]


def _header_among(records: list[Record], is_header: IsHeader | None) -> int | None:
    if is_header is None:
        return None
    return next((at for at, (_, cells) in enumerate(records[: MOST_TITLE_ROWS + 1]) if is_header(cells)), None)


def _from_the_header(records: Iterator[Record], is_header: IsHeader | None) -> Iterator[Record]:
    """Return the records from the header on. If no header is known by its names, it is the first with two cells.

    Where the columns are wanted by their numbers, the file has no header, and one with those numbers is put first.
    """
    if is_header is None or (top := next(records, None)) is None:
        return records
    records = chain([top], records)
    numbers = [str(number) for number in range(1, len(top[1]) + 1)]
    if is_header(numbers) and not all(map(str.isdigit, filter(None, top[1]))):
        return chain([(top[0], numbers)], records)
    start: list[Record] = []
    for record in islice(records, MOST_TITLE_ROWS + 1):
        if is_header(record[1]):
            return chain([record], records)
        start.append(record)
    first = _header_among(start, lambda cells: sum(map(bool, cells)) > 1)
    return chain(start[first:], records)


def _width(header: Header) -> int:
    """Return the number of columns up to the last that has a name. Raise BadInput if two have the same."""
    if repeated := [name for name, count in Counter(header.names).items() if name and count > 1]:
        raise BadInput(f"{header.place}: two columns are named {brief(repeated[0])}; rename one")
    return max((number for number, name in enumerate(header.names, 1) if name), default=0)


def _row(place: str, cells: list[str], header: Header) -> Row:
    fields = dict(zip(header.names, cells, strict=False))
    fields.pop("", None)
    return Row(place, fields, header)


def _ragged(cells: list[str], header: Header, width: int) -> str:
    problem = f"this row has {'fewer' if len(cells) < width else 'more'} cells than the header has names"
    problem += f": {brief(cells, 200)} under {brief(header.names[:width], 200)}"
    if width == 1:
        return f"{problem}; {TITLE_ADVICE}"
    return f"{problem}; put quotation marks around a cell that holds {brief(header.delimiter)} or a line break"


def _fit(start: str, delimiter: str, path: Path, is_header: IsHeader | None) -> tuple[bool, bool, int]:
    """Return whether this delimiter gives a known header, whether the next row is as wide, and the header's width."""
    records: list[Record] = []
    with suppress(BadInput):
        for record in islice(
            _records(io.StringIO(start), delimiter, path, _has_quoting(start, delimiter)), MOST_TITLE_ROWS + 2
        ):
            records.append(record)
    at = _header_among(records, is_header)
    widths = [len(cells) for _, cells in records[at:][:2]]
    return at is not None, len(widths) == 2 and widths[0] == widths[1] > 1, widths[0] if widths else 0


def _has_quoting(start: str, delimiter: str) -> bool:
    """Return False for a plain TSV file, in which a quotation mark is text like any other."""
    if delimiter != "\t":
        return True
    try:
        deque(csv.reader(io.StringIO(start), delimiter=delimiter, skipinitialspace=True, strict=True), maxlen=0)
    except csv.Error:
        return len({line.count(delimiter) for line in start.split("\n") if line.strip()}) > 1
    return True


def _records(lines: Iterable[str], delimiter: str, path: Path, has_quoting: bool = True) -> Iterator[Record]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    line, file = 1, str(path)
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield f"{file}, line {line}", cells
            line = reader.line_num + 1
    except csv.Error:
        raise BadInput(
            f"{path}, line {line}: a cell starts with a quotation mark, but does not end with one;"
            " put quotation marks around the whole cell, and double those inside it"
        ) from None
