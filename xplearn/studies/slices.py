"""A study may name the tasks to learn from and those to score, in place of drawing a sample."""

from collections.abc import Collection, Sequence
from typing import Self

from pydantic import Field, model_validator

from xplearn.core.data import Count, Data, brief
from xplearn.core.errors import BadInput
from xplearn.core.files import suggest
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.task_file.task import TASK_LIMIT


class Slice(Data):
    """A slice chooses tasks by their ids, or by their positions from `start` up to but not `end`, counted from 0."""

    start: Count = 0
    end: Count | None = None
    ids: list[str] = Field(default=[], max_length=TASK_LIMIT)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.ids and (self.start or self.end is not None):
            raise ValueError("give either ids, or start and end")
        return self

    def positions_among(self, ids: Sequence[str], leave_out: Collection[str], source: object) -> list[int]:
        """Return the positions of the slice's tasks, given the ids of all tasks in their order."""
        position_of = {task: position for position, task in enumerate(ids)} if self.ids else {}
        if unknown := [task for task in self.ids if task not in position_of]:
            raise BadInput(f"no task {brief(unknown[0])} in {source}{suggest(unknown[0], ids[:TASK_LIMIT])}")
        positions = sorted({position_of[task] for task in self.ids}) or range(len(ids))[self.start : self.end]
        if not positions:
            end = "the end" if self.end is None else self.end
            raise BadInput(f"no task lies from {self.start} up to {end}: the data set has {len(ids)}, counted from 0")
        kept = [position for position in positions if ids[position] not in leave_out]
        if not kept:
            raise BadInput("every task of the slice is left out, by leave_out, --blacklist_file_path or --skip")
        return kept

    def holds(self, tasks: Sequence[Assigned], leave_out: Collection[str]) -> bool:
        """Return whether these can be the slice's tasks, with none dropped.

        Only the data set could show that tasks are missing at the end.
        """
        ids, places = {task.id for task in tasks}, [task.position for task in tasks]
        has_repeats = len(ids) < len(tasks)
        if not tasks or has_repeats or ids.intersection(leave_out) or places != sorted(set(places)):
            return False
        if self.ids:
            return ids == set(self.ids).difference(leave_out)
        is_within = self.start <= places[0] and (self.end is None or places[-1] < self.end)
        skipped = places[-1] + 1 - self.start - len(places)
        return is_within and skipped <= len(leave_out)
