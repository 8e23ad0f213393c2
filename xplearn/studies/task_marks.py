"""A memory knows a task that it has seen by its marks. These come from the task's row, and not from a template."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from xplearn.envs.task_file.columns import QUESTIONS, holds_options, spelled
from xplearn.envs.task_file.reading import TaskFile
from xplearn.memories.file import hashes_of
from xplearn.tools.images import hash_of_pixels
from xplearn.tools.specs import Attachment

_OF_A_SPLIT = re.compile(r"(?i)\w*(?:split|subset|partition|domain|dataset|suite|benchmark)\w*: ")


def with_its_file(text: str, attachment: Attachment | None) -> str:
    """Return the text by which a memory knows a task. With another file it is another task."""
    return f"{text}\n{attachment.sha256}" if attachment else text


class TaskMarks:
    def __init__(self, file: TaskFile, has_a_template: bool) -> None:
        self._file = file
        self._texts_of: Callable[[int], list[str]] = lambda position: []
        if not file.reading.question:
            self._texts_of = _by_cells_of_its_own(file)
        elif has_a_template:
            self._texts_of = _by_cells_of_the_question(file)

    def besides_the_question(self, position: int) -> list[str]:
        return self._marks(position, with_the_question=False)

    def ids_seen(self, seen: Collection[str]) -> set[str]:
        """Return the ids of the tasks that have one of these marks."""
        has_questions = bool(self._file.reading.question)
        return {
            task.id
            for position, task in enumerate(self._file.tasks if seen else ())
            if any(mark in seen for mark in self._marks(position, with_the_question=has_questions))
        }

    def _marks(self, position: int, *, with_the_question: bool) -> list[str]:
        """An image is known by its pixels too, since one that was saved again without loss has other bytes."""
        attached = self._file.files[position] if self._file.files else None
        attachment, texts = attached.attachment if attached else None, self._texts_of(position)
        all_texts = [self._file.tasks[position].question, *texts]
        marks = hashes_of(with_its_file(text, attachment) for text in (all_texts if with_the_question else texts))
        if attached and attached.attachment.kind == "image" and (pixels := hash_of_pixels(attached.read())):
            marks += hashes_of(f"{text}\n{pixels}" for text in all_texts)
        return marks


def _by_cells_of_its_own(file: TaskFile) -> Callable[[int], list[str]]:
    """A task with no question is known by each cell that no other has, such as `game: 7`. Splits may number alike."""
    cells = []
    for task in file.tasks:
        lines = {*task.question.splitlines(), *([f"id: {task.id}"] if file.reading.id else [])}
        split = sorted(filter(_OF_A_SPLIT.match, lines))
        cells.append({"\n".join([*split, line]) for line in lines})
    counts = Counter(cell for of_a_task in cells for cell in of_a_task)
    return lambda position: [cell for cell in cells[position] if counts[cell] == 1]


def _by_cells_of_the_question(file: TaskFile) -> Callable[[int], list[str]]:
    """A task is known by all cells of its question together, and by the main one if no other task has that."""
    table = file.table
    assert table is not None
    columns = sorted(set(file.reading.question) - set(table.beside))

    def counts_in(column: str) -> Counter[str]:
        return Counter(str(row.fields.get(column)) for row in table.rows)

    named = [column for column in columns if spelled(column) in QUESTIONS]
    candidates = named or [column for column in columns if not holds_options(column)] or columns
    counts = {column: counts_in(column) for column in candidates}
    main = max(candidates, key=lambda column: len(counts[column]))

    def texts_of(position: int) -> list[str]:
        cells = {column: str(table.rows[position].fields.get(column)) for column in columns}
        whole = "\n".join(sorted(cells.values()))
        return [whole, cells[main]] if counts[main][cells[main]] == 1 else [whole]

    return texts_of
