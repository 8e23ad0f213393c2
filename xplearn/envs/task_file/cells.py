"""A cell may hold a list, also where a data frame has written the list into a CSV file as text."""

import ast
import re
import unicodedata
import warnings
from typing import Any

from xplearn.core.data import field_of
from xplearn.core.tables import Row

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED}),?\s*)+\]")  # NumPy writes no commas
_ID = re.compile(r"(?=.*\d)[\w.:/#-]{1,80}|", re.ASCII)
_NUMBER_IN_A_LIST = re.compile(r"(?:\d|null|None)[],]")
_ROLES = ("system", "developer", "user", "assistant")
_SENTENCE = re.compile(r"(?:\S+ ){8}|.* .*[.?!]$|.*[。？，]")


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


def is_a_pointer(value: object) -> bool:
    """Return whether a cell holds only ids and numbers, or lists of such, as a page's title with a line's number."""
    written = str(value)
    if not written.startswith(("[", "{")):
        return _ID.fullmatch(written) is not None
    texts = [text[1:-1] for text in re.findall(_QUOTED, written)]
    rest = re.sub(_QUOTED, "", written)
    if re.search(r"[^\W\d]", re.sub("null|None", "", rest)):  # a text that merely begins with a bracket
        return False
    is_numbered = _NUMBER_IN_A_LIST.search(rest) is not None
    return all(map(_ID.fullmatch, texts)) or (is_numbered and not any(map(_SENTENCE.match, texts)))


def as_conversation(value: object) -> str | None:
    """Return chat messages that end with the user's turn as one text. Return None for anything else."""
    if not (isinstance(value, list) and value):
        return None
    turns = [(field_of(message, "role"), field_of(message, "content")) for message in value]
    if turns[-1][0] != "user" or not all(role in _ROLES and isinstance(text, str) for role, text in turns):
        return None
    has_replies = any(role == "assistant" for role, _ in turns)
    return "\n\n".join(f"{role.capitalize()}: {text.strip()}" if has_replies else text.strip() for role, text in turns)


def text_of(value: object, row: Row, column: str) -> str:
    """Return a single value as the text that it shows, however its accents and spaces were typed."""
    if not isinstance(value, str):
        value = str(value).lower() if isinstance(value, bool) else row.as_text(value, column)
    if not value.isascii():
        value = unicodedata.normalize("NFC", value).replace("\u00a0", " ")
    return value.strip()
