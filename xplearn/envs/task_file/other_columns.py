"""A user's agent gets the other columns of a task's row, except any that may give the answer away."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from xplearn.core.data import canonical
from xplearn.core.files import MB
from xplearn.core.tables import Row
from xplearn.envs.task_file.columns import SURE_ANSWERS, Table, spelled
from xplearn.envs.task_file.leaks import Leaks, is_named_like_an_answer

ROW_LIMIT = MB
_FOR_A_SCORER = re.compile(r"\b(?:test|check|assert|assertion|rubric|criteria|reference|expected|patch)s?\b|^code$")


def withheld_columns(
    table: Table, ignored: Sequence[str], leaks: Leaks | None, given: Sequence[str], *, has_a_scorer: bool
) -> list[str]:
    """Return the columns that may give the answer away. The user has said that those `given` do not.

    An agent that scores itself needs such columns as tests. With a scorer that can use them, they are withheld.
    """
    allowed = {table.chosen(name, "--give-column") for name in given}

    def is_safe(column: str) -> bool:
        if spelled(column) in SURE_ANSWERS:
            return False
        if has_a_scorer and _FOR_A_SCORER.search(spelled(column)):
            return False
        return leaks.may_suggest(column) if leaks else not is_named_like_an_answer(column)

    return [column for column in ignored if column not in allowed and not is_safe(column)]


def values_of(row: Row, columns: Sequence[str], nested: Sequence[str]) -> dict[str, Any]:
    """Return these columns of a row as JSON, with the fields of each `nested` object together again."""
    values: dict[str, Any] = {}
    for column in columns:
        parent, _, field = column.partition(".")
        if parent in nested and field:
            values.setdefault(parent, {})[field] = row.fields.get(column)
        else:
            values[column] = row.fields.get(column)
    plain: dict[str, Any] = to_jsonable_python(values, bytes_mode="base64", inf_nan_mode="null", fallback=str)
    if len(canonical(plain)) > ROW_LIMIT:
        raise row.bad(
            f"its other columns are larger than the limit of {ROW_LIMIT // MB} MB; name a file in their place"
        )
    return plain


def as_a_question(row: Row, columns: Sequence[str]) -> str:
    """Return the text that stands for a task with no question."""
    values = ((column, row.fields.get(column)) for column in columns)
    texts = (f"{name}: {one if isinstance(one, str) else json.dumps(one, default=str)}" for name, one in values)
    return "\n".join(texts)[:2000]
