"""A cell may hold a list, also where a data frame has written the list into a CSV file as text."""

import ast
import re
import unicodedata
import warnings
from typing import Any

from xplearn.core.tables import Row

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED}),?\s*)+\]")  # NumPy writes no commas


def as_list(value: object) -> list[Any] | None:
    """Return the items of a list, or of a text that spells a list of texts. Return None for anything else."""
    if isinstance(value, list):
        return value
    if isinstance(value, str) and value.startswith("[") and _WRITTEN_LIST.fullmatch(value):
        try:
            with warnings.catch_warnings(action="ignore"):  # about a backslash that escapes nothing
                items = [ast.literal_eval(item) for item in re.findall(_QUOTED, value)]
            return [item.encode("utf-16", "surrogatepass").decode("utf-16") for item in items]  # JSON halves an emoji
        except (SyntaxError, ValueError):
            return None
    return None


def text_of(value: object, row: Row, column: str) -> str:
    """Return a single value as the text that it shows, however its accents and spaces were typed."""
    if not isinstance(value, str):
        value = str(value).lower() if isinstance(value, bool) else row.as_text(value, column)
    if not value.isascii():
        value = unicodedata.normalize("NFC", value).replace("\u00a0", " ")
    return value.strip()
