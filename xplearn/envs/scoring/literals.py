"""The scorer `literal` compares answers as the values of Python or JSON, in which case, spaces and types count."""

import ast
import json
import warnings
from collections.abc import Sequence
from contextlib import suppress

from xplearn.envs.scoring.exact import exact

LONGEST = 20_000
_NO_LITERAL = object()
_NOT_PARSED = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError)


def same_literal(answer: str, expected: str, question: str = "") -> bool:
    given, key = _value(answer), _value(expected)
    if key is _NO_LITERAL or (given is _NO_LITERAL and isinstance(key, int | float)):
        return exact(answer, expected, question)
    if given is _NO_LITERAL:
        return answer == key  # a text may come without its quotes
    return _are_equal(given, key)


def are_literals(answers: Sequence[str]) -> bool:
    """Return whether the answers are values of code: nearly all are literals, and some have texts in quotes."""
    with_quotes = sum(
        answer.endswith(("'", '"', "]", ")", "}")) and bool({"'", '"'} & set(answer)) for answer in answers
    )
    if 10 * with_quotes < len(answers):
        return False
    return 10 * sum(_value(answer) is not _NO_LITERAL for answer in answers) >= 9 * len(answers)


def _value(text: str) -> object:
    if len(text) <= LONGEST:
        for parse in (json.loads, ast.literal_eval):
            with suppress(*_NOT_PARSED), warnings.catch_warnings(action="ignore"):
                return parse(text)
    return _NO_LITERAL


def _are_equal(one: object, other: object) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_are_equal(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return type(one) is type(other) and len(one) == len(other) and all(map(_are_equal, one, other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)
