"""A program's scores are picked out from all else that it writes, such as the replies' own text or length."""

import json
import re
from collections import Counter, defaultdict
from typing import Any, Protocol

from xplearn.core.data import canonical
from xplearn.core.text import listed
from xplearn.custom.program import outputs
from xplearn.custom.program.dependence.trials import Outcome
from xplearn.custom.program.ending import ProgramEnd
from xplearn.custom.program.results import Rows
from xplearn.custom.rows import ARM, KEYS

_NAMES = "score|acc|accuracy|correct|reward|success|solved|passed|won|win|em|f1|match"
_NAME_OF_A_SCORE = re.compile(rf"(?<![a-z])({_NAMES})(?![a-z])", re.IGNORECASE)
_NUMBER = r"-?\d+(?:\.\d+)?"
_FIGURE = re.compile(
    rf"(?<![a-z])(?:{_NAMES})(?:[_ ]rate)?[\"' :=]+({_NUMBER}|true|false)"
    rf"|({_NUMBER})(?:%|(?: ?/ ?| of | out of )\d+) (?:{_NAMES})(?![a-z])",
    re.IGNORECASE,
)


class Scores(Protocol):
    description: str
    may_be_all_wrong: bool
    """If so, other wrong replies rightly change nothing."""
    may_be_masked: bool
    """If so, a score may have changed unseen, since it looks like a duration or is not verified."""

    def are_same_in(self, outcome: Outcome) -> bool: ...


class RowScores:
    """The scores are the column `score`, or else the measures with a name like it, or else all the measures."""

    may_be_masked = False

    def __init__(self, rows: Rows, calls: int) -> None:
        columns = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in KEYS]
        measures = [name for name in columns if all(isinstance(row.get(name), int | float | None) for row in rows)]
        named = ["score"] if "score" in measures else list(filter(_NAME_OF_A_SCORE.search, measures))
        self._columns = named or measures or columns
        self._values = self._values_in(rows)
        self.description = f"every row's {listed(self._columns, 5)}" if self._columns else "the rows"
        # With fewer calls than rows, one arm may be a baseline that needs no model.
        by_arm: defaultdict[Any, Rows] = defaultdict(list)
        for row in rows:
            by_arm[row.get(ARM) if calls < len(rows) else None].append(row)
        self.may_be_all_wrong = any(
            all((row.get(name) or 0) <= 0 for row in of_an_arm)
            for of_an_arm in by_arm.values()
            for name in named or measures
        )

    def _values_in(self, rows: Rows) -> Counter[bytes]:
        return Counter(canonical([row.get(name) for name in (*KEYS, *self._columns)]) for row in rows)

    def are_same_in(self, outcome: Outcome) -> bool:
        return self._values_in(outcome.rows) == self._values


class PrintedScores:
    """The scores are the figures that a word such as "accuracy" names, or else all the verified numbers."""

    def __init__(self, true: Outcome, ending: ProgramEnd) -> None:
        self._unverified = {output.recorded.name: output.unverified for output in ending.outputs}
        self._parts = {name: _with_numbers_only(parts) for name, parts in true.outputs.items()}
        self._figures = _figures_in(true)
        masked = (figure for parts in true.outputs.values() for figure in parts.durations)
        are_measured = all(figure.is_named_as_measured or figure.is_in_a_column for figure in masked)
        execution = ending.execution
        has_an_unverified_figure = bool(execution and (execution.unverified_figure or execution.unverified_files))
        self.may_be_masked = not self._figures and (has_an_unverified_figure or not are_measured)
        if self._figures:
            self.description = f"the figures in its output ({listed([found[0] for found in self._figures], 3)})"
            self.may_be_all_wrong = all(_is_zero(found[1] or found[2]) for found in self._figures)
        else:
            self.description = "the verified numbers in its output"
            last_lines = [line for parts in self._parts.values() for line in list(filter(None, _lines(parts)))[-1:]]
            self.may_be_all_wrong = any(map(_is_zero, re.findall(_NUMBER, "\n".join(last_lines))))

    def are_same_in(self, outcome: Outcome) -> bool:
        if self._figures:
            return Counter(found[0] for found in _figures_in(outcome)) == Counter(found[0] for found in self._figures)
        return not any(
            outputs.first_difference(parts, self._unverified[name], outcome.outputs[name])
            for name, parts in self._parts.items()
        )


def _lines(parts: outputs.Parts) -> list[str]:
    return parts.content if parts.form == "lines" else [json.dumps(parts.content)]


def _with_numbers_only(parts: outputs.Parts) -> outputs.Parts:
    if parts.form != "lines":
        return parts
    return parts._replace(content=[line if re.search(r"\d", line) else "" for line in parts.content])


def _figures_in(outcome: Outcome) -> list[re.Match[str]]:
    return [found for parts in outcome.outputs.values() for line in _lines(parts) for found in _FIGURE.finditer(line)]


def _is_zero(figure: str) -> bool:
    return figure.lower() == "false" or (figure.lower() != "true" and float(figure) <= 0)
