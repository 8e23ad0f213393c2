"""A row of a user's table knows its place in the file, for error messages."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.workbooks import cell_text

IsHeader = Callable[[list[str]], bool]
"""Such a function knows the header by its names, so that the rows above it can be passed over."""
TITLE_ADVICE = "delete any title above the names of the columns"


@dataclass(frozen=True)
class Header:
    """The header is the row that names the columns of a CSV file or a sheet."""

    place: str
    names: list[str]
    delimiter: str = ""
    """A sheet has no delimiter, and no encoding."""
    encoding: str = ""


@dataclass(slots=True)
class Row:
    place: str
    """The place names the file and the line on which the row starts."""
    fields: dict[str, Any]
    """The values are keyed by column. Those below a header are all text, without the spaces around it."""
    header: Header | None = None
    """Only a row of a CSV file or a sheet has a header."""
    beside: Mapping[str, str | list[str]] | None = None
    """A JSON file may have texts beside its list of rows. They are the same for all rows, and are none of `fields`."""

    def bad(self, problem: str) -> BadInput:
        return BadInput(f"{self.place}: {problem}")

    def text(self, name: str) -> str:
        """Return a field as text, empty if absent. A data frame or a spreadsheet may have turned "17" into a number."""
        return self.as_text(self.fields.get(name), name)

    def as_text(self, value: object, name: str) -> str:
        """Return the value, or a part of the value, of the field of this name as text."""
        if value is None or isinstance(value, str):
            return value or ""
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return str(value).removesuffix(".0")
        if isinstance(value, Decimal | date | time):  # Parquet has these
            return cell_text(value, "")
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
        raise BadInput(f"{problem}; {advice}" + (f", or {TITLE_ADVICE}" if self.header else ""))

    def claim_id(self, column: str, taken: dict[str, "Row"]) -> str:
        """Return the id in that column, and add this row to `taken` under it. Raise BadInput if it is already there."""
        found = self.required(column).strip()
        if found in taken:
            raise self.bad(f"the {column} {brief(found)} is also that of {taken[found].place}")
        taken[found] = self
        return found
