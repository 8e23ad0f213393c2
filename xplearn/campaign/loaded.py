"""`xplearn.load` gives a run's evidence and tables to Python code."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from xplearn.campaign.output import RunOutput
from xplearn.campaign.stored import replayed_or_stored
from xplearn.core.data import canonical
from xplearn.core.errors import NotReplayable
from xplearn.providers.budget import cost_of
from xplearn.record.folder import find_run

Table = list[dict[str, Any]]
_ROWS_THAT_POLARS_SAMPLES = 100
_NESTED_IN_AN_EPISODE = ("schema_version", "task", "steps", "advice_notes", "learned")


class LoadedRun:
    """A loaded run has evidence and tables. Each table is a list of flat rows, for a pandas or polars DataFrame."""

    def __init__(self, output: RunOutput) -> None:
        self._output = output
        self.id = output.evidence.run
        self.not_replayed = output.not_replayed
        """If the figures could not be worked out again by running the experiment, this says why."""

    def __repr__(self) -> str:
        return f"<run {self.id}, {self._output.evidence.verdict}>"

    @cached_property
    def evidence(self) -> dict[str, Any]:
        """Return the content of `evidence.json`."""
        return self._output.evidence.plain()

    @cached_property
    def rows(self) -> Table:
        """Return the rows of a program's results, or of `run.add_row`. If several arms have rows, `unit` says whose."""
        tables = {name: rows for name, result in self._output.evidence.arms.items() if (rows := result.table())}
        return _table(({"unit": name} if len(tables) > 1 else {}) | row for name in tables for row in tables[name])

    @cached_property
    def comparisons(self) -> Table:
        return _table(comparison.plain() for comparison in self._output.evidence.comparisons)

    @cached_property
    def recommendation(self) -> dict[str, Any] | None:
        """Return which method a study recommends, and how sure that is."""
        found = self._output.evidence.recommendation
        return found.plain() if found else None

    @cached_property
    def episodes(self) -> Table:
        """Return a row for each episode. Its steps are in `steps`, under the same unit and `episode`."""
        return _table(
            {
                "episode": index,
                "task": episode.task and episode.task.id,
                "question": episode.task and episode.task.question,
            }
            | {name: value for name, value in asdict(episode).items() if name not in _NESTED_IN_AN_EPISODE}
            for index, episode in enumerate(self._output.episodes(), 1)
        )

    @cached_property
    def steps(self) -> Table:
        return _table(
            {"unit": episode.unit, "episode": index, "step": number} | asdict(step)
            for index, episode in enumerate(self._output.episodes(), 1)
            for number, step in enumerate(episode.steps, 1)
        )

    @cached_property
    def calls(self) -> Table:
        """Return a row for each try of each call. Those that gave an answer have the outcome `answered`."""
        record = self._output.record
        return _table(
            {
                "unit": one.unit,
                "call": one.call,
                "tag": attempt.intent.tag,
                "at": attempt.intent.at,
                "url": one.url,
                "model": one.asked,
                "outcome": one.outcome,
                "status": one.status,
                "problem": one.problem,
                "reused": one.reused,
                "seconds": one.seconds,
                "prompt_tokens": one.usage.prompt if one.usage else None,
                "completion_tokens": one.usage.completion if one.usage else None,
                "cost_usd": cost_of(one, record.definition.model),
                "request": attempt.intent.request.body,
                "reply": one.reply.content if one.reply else None,
                "response": one.body,
            }
            for attempt, one in record.tries()
        )


def load(run: str | PathLike[str], root: str | PathLike[str] = ".") -> LoadedRun:
    """Return a run, which is named by its id, by any of its paths, or by its name if it is the only one of that name.

    Its record is checked, and its evidence is worked out again as far as that needs none of its author's code. This
    raises BadInput if there is no such run, and Mismatch if it was changed.
    """
    return LoadedRun(replayed_or_stored(find_run(str(run), Path(root), or_shipped=True), falls_back_on=NotReplayable))


def _table(given: Iterable[dict[str, Any]]) -> Table:
    """Return rows that all have every column, with one type in each."""
    rows = list(given)
    columns = {name: _of_one_type([row.get(name) for row in rows]) for name in {key: 0 for row in rows for key in row}}
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _of_one_type(values: list[Any]) -> list[Any]:
    """Return the values as numbers or else as text, where they are mixed. Lists and objects become JSON."""
    types = {type(value) for value in values if value is not None}
    is_number = types <= {bool, int, float}
    if types and all(value is None for value in values[:_ROWS_THAT_POLARS_SAMPLES]):  # they would show it no type
        blank = math.nan if is_number else ""
        values = [blank if value is None else value for value in values]
        types.add(type(blank))
    if len(types) <= 1 and types <= {bool, int, float, str}:
        return values
    if is_number:
        return [value if value is None else float(value) for value in values]
    return [value if value is None or isinstance(value, str) else canonical(value).decode() for value in values]
