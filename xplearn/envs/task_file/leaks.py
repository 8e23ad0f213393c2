"""A column that gives the answer away must not reach the model. Its name may show that, and so may its values."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.tables import Row
from xplearn.envs.scoring.options import letter_of, options_in
from xplearn.envs.task_file.cells import as_list, is_a_pointer
from xplearn.envs.task_file.columns import (
    QUESTIONS,
    SURE_ANSWERS,
    Table,
    first_number,
    holds_options,
    option_columns,
    spelled,
)
from xplearn.envs.task_file.questions import LETTERS, options_of

NEARLY_ALL = 0.9
FEWEST_ROWS = 5
"""Fewer rows with one value may have one label by chance."""
_LIKE_AN_ANSWER = re.compile(
    r"\b(?:answer(?! (?:choices|options|candidates|(?:choice|option) list))|label|solution|equation|formula"
    r"|rationale|reason|reasoning|explanation|justification|ground ?truth|(?:in)?correct"
    r"|(?:right|wrong|best|gold|true|target) (?:choice|option|ending))s?\b"
)
_SOLVER = re.compile(r"\b(?:def|function|class) (?:solution|solver?|answer)\b", re.IGNORECASE)
_BEFORE_A_RESULT = re.compile(r"####|\\boxed\{|\banswer(?: is:?|:)")
_PROGRAM = re.compile(r"\bdef \w+\(|\bprint\(|\bfunction ?\w*\(|^\s*select\s.+\sfrom\s", re.IGNORECASE | re.DOTALL)
_ABOUT_A_PROGRAM = re.compile(r"\b(?:code|program|function|snippet|script|query|output|print|return|bug)s?\b")
_SUPPORT = re.compile(r"\b(?:evidence|fact|knowledge)s?\b")
_PROSE = re.compile(r"^[^\W\d].*(?:[^\W\d]+ ){4}")


def is_named_like_an_answer(column: str) -> bool:
    return _LIKE_AN_ANSWER.search(spelled(column)) is not None


class Leaks:
    """The columns are judged on up to a thousand rows, spread over the whole file."""

    def __init__(self, table: Table, answer_column: str) -> None:
        self._table, self.answer_column = table, answer_column
        self._rows = table.rows[:: len(table.rows) // 1000 + 1]
        self._answers = self._values(answer_column)
        self._option_columns = option_columns(table, answer_column)

    def may_suggest(self, column: str) -> bool:
        if column in self._option_columns:
            return True
        if any(map(is_named_like_an_answer, [column, *self._fields(column)])) or self._is_a_solution(column):
            return False
        return not (self._is_the_answer(column) or determines(self._values(column), self._answers))

    def may_solve(self, column: str, question_column: str) -> bool:
        """Return whether a column may be how the answer was found: evidence that names it, or an unasked program."""
        if _SUPPORT.search(spelled(column)) and self._often_names_the_answer(column):
            return True
        are_programs = spelled(column) == "code" or _mostly(_PROGRAM.search(one[:500]) for one in self._values(column))
        questions = [one[:500] for one in self._values(question_column)]
        return are_programs and _mostly(_PROSE.search(one) and not _ABOUT_A_PROGRAM.search(one) for one in questions)

    def follows_from_the_label(self, column: str) -> bool:
        pairs = set(zip(self._answers, self._values(column), strict=True))
        return len(pairs) == len(dict(pairs)) <= len(self._rows) / FEWEST_ROWS

    def is_passage(self, column: str) -> bool:
        texts = [str(value) for value in self._table.first_values(column) if not is_a_pointer(value)]
        return sum(map(len, texts)) > 30 * len(self._table.first_values(column))

    def refuse(self, columns: list[str]) -> None:
        """Raise BadInput if a column of a template gives the answer away, and is no question, passage or option."""
        for column in columns:
            if column in self._option_columns or spelled(column) in QUESTIONS:
                continue
            problem = f"--question-template would put {brief(column)} into the question, which gives the answer away"
            if self._is_the_answer(column):
                flag = f"--answer-column {shlex.quote(column)}"
                raise BadInput(f"{problem}; leave it out, and if it is the answer to score, give {flag}")
            if field := next((name for name in self._fields(column) if spelled(name) in SURE_ANSWERS), None):
                raise BadInput(f"{problem} in its field {brief(field)}; leave it out")
            if len(columns) > 1 and not self.is_passage(column) and determines(self._values(column), self._answers):
                raise BadInput(f"{problem}, since its value, or its being empty, goes with a label; leave it out")

    def _values(self, column: str) -> list[str]:
        return [_text(row.fields.get(column)) for row in self._rows]

    def _fields(self, column: str) -> list[str]:
        """Return the names of the fields, at any depth, if the column holds objects that are no options."""
        values = [] if holds_options(column) else [row.fields.get(column) for row in self._rows]
        return sorted({name for value in values for name in _names_in(value)})

    def _often_names_the_answer(self, column: str) -> bool:
        rights = (option[0] or answer for option, answer in zip(self._right_options, self._answers, strict=True))
        filled = [(value, right) for value, right in zip(self._values(column), rights, strict=True) if value]
        return sum(len(right) > 2 and right in value for value, right in filled) > len(filled) / 4

    def _is_a_solution(self, column: str) -> bool:
        """Return whether most values are programs named like a solution, or worked solutions that state the answer."""
        pairs = zip(self._values(column), self._answers, strict=True)
        return _mostly(_SOLVER.search(value) or _ends_in_the_answer(value, answer) for value, answer in pairs)

    def _is_the_answer(self, column: str) -> bool:
        """Return whether the column nearly always has the answer, or the text, letter or number of its option."""
        values, enough = self._values(column), NEARLY_ALL * len(self._rows)
        ways = (self._answers, *zip(*self._right_options, strict=True))
        return any(
            sum(bool(one) and one == other for one, other in zip(values, way, strict=True)) >= enough for way in ways
        )

    @cached_property
    def _right_options(self) -> list[tuple[str, ...]]:
        """Each row's right option has a text, a letter, a number from 0 and one from 1. They are empty if unknown."""
        first, found = first_number(self._table, self.answer_column), list[tuple[str, ...]]()
        for row, answer in zip(self._rows, self._answers, strict=True):
            texts = list(map(_text, self._options(row)))[: len(LETTERS)]
            marks = LETTERS.lower() if first is None else [str(first + at) for at in range(len(texts))]
            at = next((list(way).index(answer) for way in (marks[: len(texts)], texts) if answer in list(way)), None)
            found.append(("",) * 4 if at is None else (texts[at], LETTERS[at].lower(), str(at), str(at + 1)))
        return found

    def _options(self, row: Row) -> list[object]:
        if self._option_columns:
            return [row.fields.get(column) for column in self._option_columns]
        for column, value in row.fields.items():
            if holds_options(column) and (listed := options_of(row, column)):
                return [option.text for option in listed]
            is_asked = holds_options(column) or spelled(column) in QUESTIONS
            if is_asked and isinstance(value, str) and (written := options_in(value)):
                return list(written.values())
        return []


def _names_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for name, part in value.items():
            yield str(name)
            yield from _names_in(part)


def _mostly(findings: Iterable[object]) -> bool:
    found = list(map(bool, findings))
    return 2 * sum(found) > len(found)


def _ends_in_the_answer(text: str, answer: str) -> bool:
    _, *results = _BEFORE_A_RESULT.split(text)
    return bool(results) and _text(results[-1].strip(" \n$}.")) == answer.strip("$}.") != ""


def _text(value: object) -> str:
    """Return a cell as it is compared: in lower case, a list of one as its item, and `(B)` as its letter."""
    items = as_list(value) or []
    text = "" if value is None else str(items[0] if len(items) == 1 else value).strip().removesuffix(".0")
    return (letter_of(text) or text).lower()


def determines(values: list[str], labels: list[str]) -> bool:
    """Return whether the values tell all labels apart, or one value, or having no words, marks just one label."""
    of_labels, pairs = Counter(labels), Counter(zip(values, labels, strict=True))
    best = {value: count for (value, _), count in reversed(pairs.most_common())}
    mistakes, by_guessing = len(labels) - sum(best.values()), len(labels) - max(of_labels.values())
    if len(best) <= len(labels) / FEWEST_ROWS and mistakes < (1 - NEARLY_ALL) * by_guessing:
        return True
    emptied = [value if re.search(r"[^\W\d]", re.sub("none|null", "", value)) else "" for value in values]
    fewest = max(FEWEST_ROWS, (1 - NEARLY_ALL) * len(labels))
    for marks in (values, emptied):
        of_marks = Counter(marks)
        for (mark, label), both in Counter(zip(marks, labels, strict=True)).items():
            either = of_marks[mark] + of_labels[label] - both
            if both >= fewest and either - both < (1 - NEARLY_ALL) * min(both, len(labels) - both):
                return True
    return False
