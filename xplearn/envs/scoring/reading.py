"""A reader takes the answer out of a model's reply, and returns it with the reasoning before it."""

import re
from collections.abc import Callable
from itertools import dropwhile, takewhile

from xplearn.envs.gaia.answers import (
    has_a_label,
    is_answer_line,
    is_marked,
    split_answer,
    split_whole_answer,
    unwrap,
    without_markup,
)
from xplearn.envs.scoring.options import options_written

Reader = Callable[[str, bool, str | None, str], tuple[str, str | None]]
"""A reader takes a text, whether that is a bare answer with no `FINAL ANSWER:`, the right answer and the question."""
LONGEST_OPTION = 40
"""An option of up to so many lines is known in a reply."""

_LISTED = re.compile(r"(?:[-*•]|\d{1,3}[.)]) ")
_ALTERNATIVE = re.compile(r"\W*(?:or|and)\b", re.IGNORECASE)
_REMARK = re.compile(r"\(.*[^\W\d].*\)|[-*_=]{3,}|.*[^\W\d]{2}\**: .*|.*\w \w+[.!]")
MOST_WORDS = 4
"""A further line with more words is a remark, unless the right answer has more too, as a query may."""


def first_line(text: str, is_bare: bool, expected: str | None, question: str = "") -> tuple[str, str | None]:
    """Read an answer as GAIA's rule needs it: one line, without any formatting."""
    return ("", unwrap(text, expected)) if is_bare else split_answer(text, expected)


def whole(text: str, is_bare: bool, expected: str | None, question: str = "") -> tuple[str, str | None]:
    """Read all the lines of an answer, for a user's scorer."""
    reasoning, answer = ("", text) if is_bare else split_whole_answer(text, expected or "")
    return reasoning, answer and without_markup(answer, expected or "")


def as_prose(text: str, is_bare: bool, expected: str | None, question: str = "") -> tuple[str, str | None]:
    """Read what a user's agent says to its own users. "The answer is" may stand in that, and marks nothing."""
    return whole(text, is_bare, expected) if is_bare or is_marked(text) else (text, None)


def open_ended(text: str, is_bare: bool, expected: str | None, question: str = "") -> tuple[str, str | None]:
    """Read an answer that may be an essay or a program. Its markup is a part of it, and so is any box in it."""
    if is_bare:
        return "", text
    return split_whole_answer(text, "") if has_a_label(text) else (text, None)


def as_code(text: str, is_bare: bool, expected: str | None, question: str = "") -> tuple[str, str | None]:
    """Read a value of Python or JSON, with its quotes. It ends at the first empty line."""
    reasoning, answer = ("", text) if is_bare else split_whole_answer(text, expected or "")
    return reasoning, answer and without_markup(answer.partition("\n\n")[0], expected or "", keeps_quotes=True)


def without_remarks(text: str, is_bare: bool, expected: str | None, question: str = "") -> tuple[str, str | None]:
    """Read an answer with the lines that continue it, but without any explanation that follows it."""
    reasoning, answer = whole(text, is_bare, expected)
    if not answer or "\n" not in answer or "\n" in (expected or ""):
        return reasoning, answer
    lines = list(dropwhile(lambda line: not is_answer_line(line), map(str.strip, answer.splitlines())))
    if not lines:
        return reasoning, None
    counts = range(min(len(lines), LONGEST_OPTION), 1, -1)
    kept = next((count for count in counts if options_written("\n".join(lines[:count]), question)), 1)
    first, rest = "\n".join(lines[:kept]).strip(), lines[kept:]
    continuation = takewhile(lambda line: _continues(first, line, expected or ""), rest)
    return reasoning, without_markup("\n".join([first, *continuation]), expected or "")


def _continues(first: str, line: str, expected: str) -> bool:
    if not is_answer_line(line) or line == "\\]":
        return False
    is_unfinished = first.endswith((":", ",", ";")) or first.startswith("\\begin")
    if is_unfinished or _ALTERNATIVE.match(line) or (_LISTED.match(first) and _LISTED.match(line)):
        return True
    is_too_long = len(line.split()) > MOST_WORDS and (len(expected.split()) <= MOST_WORDS or line[-1] in ".!?")
    return not (is_too_long or _REMARK.fullmatch(line))
