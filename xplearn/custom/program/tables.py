"""A printed table names its times in the header, so that its rows hold them as bare numbers."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xplearn.custom.program.durations import MARK, Durations

MOST_LINES_BEFORE_A_ROW = 2
"""pandas prints the name of the index below the header."""

_BARS = "|│┃║\t"
_UNIT = r"[mµun]?s|secs?|seconds|mins?|minutes|hours"
_KIND = r"avg\.?|average|mean|median|min|max|p\d\d|total|wall|cpu|run|train|eval|inference|response|elapsed"
_TIME = r"time|elapsed|duration|latency|runtime|took|wall|wall[ _-]?(?:time|clock)|seconds|secs?|ms"
_NAME_OF_A_TIME = re.compile(
    rf"(?i)(?<!\w)(?:(?:{_KIND})[ _])*(?:{_TIME})(?:[ _](?:{_KIND}))?"
    rf"(?:(?:[ _/]| ?[(\[])(?P<unit>{_UNIT})[)\]]?)?(?!\w)"
)
_NUMBER = re.compile(r"\d[\d,:]*(?:\.\d+)?(?:e[-+]?\d+)?")
_VALUE = re.compile(rf"[-+$'(]*(?:{_NUMBER.pattern}|{MARK})[-+\d.,%/±()' ]*(?:{MARK})?|(?i:nan|n/a|none|-)")
_BETWEEN_BARS = re.compile(rf"[^{_BARS}]+")
_BETWEEN_GAPS = re.compile(r"\S+(?: \S+)*")
_WORD = re.compile(r"\S+(?: +(?:±|\+/-) *\S+| \([^()]*\))?")


class Cell(NamedTuple):
    text: str
    start: int


def is_a_border(line: str) -> bool:
    return bool(line) and not any(map(str.isalnum, line))


def with_times_masked(lines: Sequence[str], durations: Durations) -> list[str]:
    """Return the lines with a mark for each number in a column that is headed as a time."""
    masked, last_row = list(lines), -1
    for position, line in enumerate(lines):
        if position <= last_row or not _NAME_OF_A_TIME.search(line):
            continue
        header = _header(line)
        if not any(_NAME_OF_A_TIME.fullmatch(cell.text) for cell in header):
            continue
        for number, row in _rows(lines, position, len(header)):
            last_row = number
            # Columns are counted from the right, since a row may begin with an index or a name of several words.
            for head, cell in zip(reversed(header), reversed(row), strict=False):
                name = _NAME_OF_A_TIME.fullmatch(head.text)
                if name and _VALUE.fullmatch(cell.text) and MARK not in cell.text:
                    mark = durations.masked_cell(cell.text, row[0].text, name["unit"] or head.text, number)
                    masked[number] = masked[number][: cell.start] + mark + masked[number][cell.start + len(cell.text) :]
    return masked


def _cells(line: str, pattern: re.Pattern[str]) -> list[Cell]:
    if any(bar in line for bar in _BARS):
        pattern = _BETWEEN_BARS
    return [Cell(found[0].strip(), found.end() - len(found[0].lstrip())) for found in pattern.finditer(line)]


def _header(line: str) -> list[Cell]:
    """Return the names of the columns, or none if the line is no header."""
    cells = _cells(line, _BETWEEN_GAPS)
    return (
        cells if len(cells) > 1 and not any("." in cell.text and _VALUE.fullmatch(cell.text) for cell in cells) else []
    )


def _rows(lines: Sequence[str], header: int, columns: int) -> Iterator[tuple[int, list[Cell]]]:
    """Yield each row after its position. The table ends at a line that has numbers in other places than its first."""
    first: list[bool] = []
    skipped = 0
    for number in range(header + 1, len(lines)):
        if is_a_border(lines[number]):
            continue
        row = _cells(lines[number], _WORD)
        values = [bool(_VALUE.fullmatch(cell.text)) for cell in row[1 - columns :]]
        is_a_row = len(row) >= columns and any(values) and not any(cell.text.endswith((":", "=")) for cell in row)
        if is_a_row and not _has_more_columns(row, columns) and values == (first or values):
            first = values
            yield number, row
            continue
        skipped += 1
        if first or skipped >= MOST_LINES_BEFORE_A_ROW or _NAME_OF_A_TIME.search(lines[number]):
            return


def _has_more_columns(row: Sequence[Cell], columns: int) -> bool:
    """Two names with a single space between them were taken for one, if a number stands where the row's name should."""
    if len(row) <= columns:
        return False
    return bool(_VALUE.fullmatch(row[-columns].text)) and not _VALUE.fullmatch(row[-columns - 1].text)
