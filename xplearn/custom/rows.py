"""Means and paired comparisons follow from a user's rows of results."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import JsonValue

from xplearn import stats
from xplearn.campaign.arm import Result
from xplearn.core.data import Data, brief, unless_empty
from xplearn.core.tables import Row
from xplearn.stats.comparison import Comparison, by_seed, by_task, corrected, mean_by_task
from xplearn.stats.estimates import Limits

KEYS = TASK, ARM, SEED = "task", "arm", "seed"
ONLY_ARM = "all"
FEWEST_WITHOUT_LIMITS = 100
"""With fewer tasks, the range that was seen gives too narrow an interval for values as skewed as counts of tokens."""
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d{0,17})(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?")
_WORDS = {"true": True, "false": False, "": None, "nan": None, "na": None}
_LARGEST = 1e100


class Mean(Data):
    """A mean covers one column of one arm, and has a 95% interval. Repeats of a task count as one."""

    arm: str
    measure: str
    tasks: int
    mean: float
    low: float | None = None
    high: float | None = None
    detail: str | None = None
    """The detail says why there is no interval, or what the interval assumes."""


class ResultTable(Data):
    rows: list[dict[str, JsonValue]]
    means: list[Mean]
    comparisons: list[Comparison]

    @classmethod
    def of(cls, rows: list[dict[str, Any]], against: str | None = None, unchecked: Collection[str] = ()) -> Self:
        """Summarize rows that `checked_rows` gave. Each arm is compared with `against`, or else with the first."""
        by_arm: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in rows:
            by_arm[row.get(ARM, ONLY_ARM)].append(row)
        means, comparisons = [], []
        for name in _measures(rows):
            measure = _Measure(name, by_arm, name not in unchecked)
            means += measure.means()
            comparisons += measure.comparisons(against or next(iter(by_arm)))
        tested = iter(corrected([one for one in comparisons if one.p is not None]))
        return cls(rows=rows, means=means, comparisons=[one if one.p is None else next(tested) for one in comparisons])


class WithRows(Result):
    results: ResultTable | None = unless_empty(None)
    """The table is absent until the user's code has come to its end, and if that gives no rows."""

    def comparisons(self) -> list[Comparison]:
        return self.results.comparisons if self.results else []

    def table(self) -> list[dict[str, Any]]:
        return self.results.rows if self.results else []


def checked_rows(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """Return the rows with `task`, `arm` and `seed` as text, and with the numbers in a CSV file as numbers."""
    found: list[dict[str, Any]] = []
    for row in rows:
        columns = {row.column(TASK, "each row must name its task"): TASK}
        columns |= {row.column(key, ""): key for key in (ARM, SEED) if row.columns_named(key)}
        fields = {key: row.required(column).strip() for column, key in columns.items()}
        if found and (odd := fields.keys() ^ (found[0].keys() & set(KEYS))):
            raise row.bad(f"{brief(min(odd))} must be in every row, or in none")
        others = {name: cell_value(v) if row.header else v for name, v in row.fields.items() if name not in columns}
        for name in row.columns_named("score"):
            if not (others[name] is None or is_number(others[name])):
                raise row.bad(f"the score should be a number, not {brief(others[name])}")
        found.append(fields | others)
    return found


def cell_value(text: str) -> JsonValue:
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    return _WORDS.get(text.lower(), text)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < _LARGEST


def _measures(rows: Sequence[dict[str, Any]]) -> list[str]:
    """Return the columns that hold numbers, or true and false, and nothing else."""
    is_numeric: dict[str, bool] = {}
    for row in rows:
        for name, value in row.items():
            if value is not None:
                is_numeric[name] = is_numeric.get(name, True) and is_number(value)
    return [name for name, numeric in is_numeric.items() if numeric]


def _likely_range(values: Sequence[float]) -> tuple[float, float]:
    """Return the range seen, with each end moved out by its distance from the next value (Robson and Whitlock)."""
    lowest, highest = heapq.nsmallest(2, values), heapq.nlargest(2, values)
    return 2 * lowest[0] - lowest[-1], 2 * highest[0] - highest[-1]


def _mean(values: Collection[float]) -> float:
    return math.fsum(values) / len(values)


@dataclass
class _Scores:
    """One arm's values in one column are kept by task and then by seed. Rows that repeat both are averaged."""

    by_task: dict[str, dict[str, float]]
    missing: int

    @classmethod
    def of(cls, rows: Sequence[dict[str, Any]], column: str) -> Self:
        cells: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for row in rows:
            if row.get(column) is not None:
                cells[row[TASK]][row.get(SEED, "")].append(row[column])
        by_task = {task: {seed: _mean(values) for seed, values in cells[task].items()} for task in sorted(cells)}
        return cls(by_task, sum(row.get(column) is None for row in rows))

    def seeds(self, tasks: Iterable[str]) -> list[str] | None:
        """Return the seeds, if each of these tasks has the same ones."""
        found = {frozenset(self.by_task[task]) for task in tasks}
        return sorted(found.pop()) if len(found) == 1 else None

    def grid(self, tasks: Sequence[str], seeds: Sequence[str] | None) -> list[list[float]]:
        """Return a row of values for each seed, or else one row with each task's mean."""
        if seeds is None:
            return [[_mean(self.by_task[task].values()) for task in tasks]]
        return [[self.by_task[task][seed] for task in tasks] for seed in seeds]


class _Measure:
    """A measure is a numeric column. Its intervals assume values from 0 to 1, or else near the range seen."""

    def __init__(self, name: str, by_arm: dict[str, list[dict[str, Any]]], is_checked: bool) -> None:
        self._name = name
        self._is_checked = is_checked
        self._arms = {arm: scores for arm, rows in by_arm.items() if (scores := _Scores.of(rows, name)).by_task}
        values: list[float] = [row[name] for rows in by_arm.values() for row in rows if row.get(name) is not None]
        self._is_share = min(values) >= 0 and max(values) <= 1
        self._least, self._most = (0.0, 1.0) if self._is_share else _likely_range(values)
        self._span = self._most - self._least or 1
        assumed = f"the interval assumes values from {self._least:g} to {self._most:g}, judging by those seen"
        self._assumed = [] if self._is_share else [assumed]

    def _why_no_interval(self, units: int, *arms: _Scores) -> str | None:
        if not self._is_checked:
            return "this column may differ in a replay, so nothing vouches for it"
        if missing := sum(scores.missing for scores in arms):
            return f"rows with no value are left out, which may favour an arm: {missing:,}"
        if units == 1:
            return "one task cannot show how much tasks differ"
        if self._least == self._most:
            return "every row has the same value, so nothing shows how far another could differ"
        if not self._is_share and units < FEWEST_WITHOUT_LIMITS:
            return f"an interval needs {FEWEST_WITHOUT_LIMITS} tasks, or values that are scaled to between 0 and 1"
        return None

    def _scaled(self, grid: list[list[float]]) -> list[list[float]]:
        return [[(value - self._least) / self._span for value in row] for row in grid]

    def means(self) -> list[Mean]:
        return [self._mean(arm, scores) for arm, scores in self._arms.items()]

    def _mean(self, arm: str, scores: _Scores) -> Mean:
        tasks = list(scores.by_task)
        grid = scores.grid(tasks, scores.seeds(tasks))
        if len(tasks) == 1:  # as in a game, where only the seeds differ
            grid = [[value for (value,) in grid]]
        mean = Mean(arm=arm, measure=self._name, tasks=len(tasks), mean=stats.rounded(_mean([*map(_mean, grid)])))
        if reason := self._why_no_interval(len(grid[0]), scores):
            return mean.model_copy(update={"detail": reason})
        estimate = mean_by_task(self._scaled(grid))
        bounds = self._unscaled(estimate, ("low", "high"), self._least)
        return mean.model_copy(update=bounds | {"detail": "; ".join(self._assumed) or None})

    def _unscaled(self, scaled: Data, names: Iterable[str], origin: float = 0) -> dict[str, Any]:
        values = {name: getattr(scaled, name) for name in names}
        return {name: stats.rounded(origin + value * self._span) for name, value in values.items() if value is not None}

    def comparisons(self, against: str) -> list[Comparison]:
        if against not in self._arms or not self._is_checked:
            return []
        return [one for arm in self._arms if arm != against and (one := self._comparison(arm, against))]

    def _comparison(self, arm: str, against: str) -> Comparison | None:
        ours, theirs = self._arms[arm], self._arms[against]
        if not (tasks := [task for task in ours.by_task if task in theirs.by_task]):
            return None
        seeds = ours.seeds(tasks) if ours.seeds(tasks) == theirs.seeds(tasks) else None
        grids = [scores.grid(tasks, seeds) for scores in (ours, theirs)]
        first, second = map(self._scaled, grids)
        if len(tasks) == 1 and len(first) > 1:
            found = by_seed(arm, against, self._name, [v for (v,) in first], [v for (v,) in second], Limits(-1, 1))
        else:
            found = by_task(arm, against, self._name, first, second)
        notes = [found.detail.replace("order", "seed")] if found.detail and len(first) > 1 else []
        if unpaired := len(ours.by_task.keys() ^ theirs.by_task.keys()):
            notes.append(f"tasks that only one of the two arms has are left out: {unpaired:,}")
        our_mean, their_mean = (_mean([*map(_mean, grid)]) for grid in grids)
        update: dict[str, Any] = {"difference": stats.rounded(our_mean - their_mean)}
        if reason := self._why_no_interval(found.units, ours, theirs):
            update |= {"low": None, "high": None, "p": None, "shown": False, "detail": reason}
        else:
            update |= self._unscaled(found, ("low", "high")) | {"detail": "; ".join(notes + self._assumed) or None}
        return found.model_copy(update=update)
