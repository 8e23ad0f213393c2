"""A task's right answers are taken out of their cells, which may hold lists or worked solutions."""

import re
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.tables import Row
from xplearn.core.text import counted
from xplearn.envs.gaia.answers import boxed_in
from xplearn.envs.task_file.cells import as_list, text_of
from xplearn.envs.task_file.columns import ALTERNATIVES, spelled
from xplearn.envs.task_file.task import AnswerList, Columns, Entry

SAMPLE = 1000
"""The first so many rows show whether the cells hold worked solutions."""
_AFTER_HASHES = re.compile(r"(?:^|(?<=\s))####(?!#)[ \t]*(\S.*)")
_SEPARATOR = re.compile("[|;]")
_BETWEEN_BARS = re.compile(r"[^|\\^=+]{2,}(?:\|[^|\\^=+]{2,})+")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)")
LIST_ADVICE = (
    "give --answer-list any if each of them is a right answer, --answer-list all if the answer is all of them in this"
    " order, or --answer-list set if it is all of them in any order"
)


class Rule(NamedTuple):
    """A rule finds the answers in a longer cell. The last one counts."""

    name: str
    find: Callable[[str], list[str]]


_USUAL_RULES = (Rule("the text after ####", _AFTER_HASHES.findall), Rule("the text in \\boxed{}", boxed_in))


def read_answers(rows: list[Row], columns: list[str], settings: Columns) -> tuple[list[tuple[str, ...]], str]:
    """Return each row's right answers, and the name of the rule that took them out of their cells, if one did."""
    first, *others = columns
    cells = [_in_cell(row, first, settings.answer_list) for row in rows]
    rule = _users_rule(settings.answer_pattern) if settings.answer_pattern else _usual_rule(cells)
    if rule:
        cells = [tuple(_found(rule, text, row) for text in cell) for cell, row in zip(cells, rows, strict=True)]
    for column in others:
        cells = [(*cell, *_in_cell(row, column, "any")) for cell, row in zip(cells, rows, strict=True)]
    if unanswered := [row for cell, row in zip(cells, rows, strict=True) if not cell]:
        state = "empty" if first in unanswered[0].fields else "missing"
        advice = f"fill in or delete the {counted(len(unanswered), 'row')} with no answer"
        raise unanswered[0].bad(f"{brief(first)} is {state}; {advice}")
    if len(cells) > 1 and cells[0] in (("?",), ("-1",)) and len(set(cells)) == 1:
        raise rows[0].bad(f"every answer is {brief(cells[0][0])}, as in a test set whose answers are kept secret")
    return cells, rule.name if rule else ""


def is_prose(task: Entry) -> bool:
    """Return whether the answer is a sentence that the question does not hold, and that no model would hit upon."""
    answer = task.answer
    is_sentence = (len(answer.split()) >= 8 and _SENTENCE_END.search(answer)) or (len(answer) > 30 and "。" in answer)
    return bool(is_sentence) and answer not in task.question


def may_be_a_list(task: Entry) -> bool:
    return _BETWEEN_BARS.fullmatch(task.answer) is not None


def _in_cell(row: Row, column: str, meaning: AnswerList | None) -> tuple[str, ...]:
    value, is_plural = row.fields.get(column), spelled(column) in ALTERNATIVES
    # In JSON, a text that looks like a list is a text, unless it stands where a list belongs.
    items = as_list(value) if row.header or is_plural or meaning or isinstance(value, list) else None
    if items is None:
        text = text_of(value, row, column)
        if not ((is_plural or meaning) and _SEPARATOR.search(text)):
            return (text,) if text and not (is_plural and text == "[]") else ()
        if meaning is None:
            raise row.bad(f"{brief(text)} under {brief(column)} may be several answers; {LIST_ADVICE}")
        items = _SEPARATOR.split(text)
    if items and all(isinstance(item, list) for item in items) and meaning == "any":
        items = list(chain(*items))
    if any(isinstance(item, list) for item in items):
        advice = "give --answer-list any if each text in them is a right answer; otherwise write one text for each"
        raise row.bad(f"{brief(column)} holds lists in a list, {brief(items)}; {advice}")
    if any(isinstance(item, dict) for item in items):
        raise row.bad(f"{brief(column)} should be text, not {brief(items)}; name another with --answer-column")
    texts = tuple(filter(None, (text_of(item, row, column) for item in items)))
    if len(texts) < 2 or meaning == "any" or (meaning is None and is_plural):
        return texts
    if meaning is None:
        raise row.bad(f"{brief(column)} holds the list {brief(texts)}; {LIST_ADVICE}")
    return (", ".join(texts),)


def _users_rule(pattern: str) -> Rule:
    try:
        compiled = re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"--answer-pattern is no regular expression: {error}") from None

    def find(text: str) -> list[str]:
        group = 1 if compiled.groups else 0
        return [found[group] or "" for found in compiled.finditer(text)]

    return Rule("the match of --answer-pattern", find)


def _usual_rule(cells: list[tuple[str, ...]]) -> Rule | None:
    texts = [cell[0] for cell in cells[:SAMPLE] if cell]
    return next((rule for rule in _USUAL_RULES if 2 * sum(bool(rule.find(text)) for text in texts) > len(texts)), None)


def _found(rule: Rule, text: str, row: Row) -> str:
    found = [answer.strip() for answer in rule.find(text) if answer.strip()]
    if not found:
        raise row.bad(
            f"the answer should be {rule.name}, but there is none in {brief(text, 200)}; fix that cell, or give an"
            " --answer-pattern that fits every row"
        )
    return found[-1]
