"""The rows are found in a result file: where a path with `*` says, or else in the one place that has the fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.text import listed
from xplearn.custom.program.columns.files import ResultFile
from xplearn.custom.program.columns.paths import (
    EVERY,
    MISSING,
    Key,
    Steps,
    dotted,
    entries,
    objects_in,
    value_at,
    what_there_is,
)


@dataclass(slots=True)
class Entry:
    """An entry is one of the values that a path with `*` leads to."""

    place: str
    keys: tuple[Key, ...]
    """There is a key or an index for each `*`."""
    levels: tuple[Any, ...]
    """The levels are the whole document, and then the value at each `*`. The last is the entry's own."""
    position: int = 0


def entries_at(file: ResultFile, pattern: Steps) -> list[Entry]:
    """Return all the entries at a path that is empty or ends in `*`. Raise BadInput if any branch has none."""
    found = [Entry(file.name, (), (file.content,))]
    while pattern:
        star = pattern.index(EVERY)
        found = [inner for outer in found for inner in _entries_within(outer, pattern[:star], file)]
        pattern = pattern[star + 1 :]
    return found


def _entries_within(outer: Entry, steps: Steps, file: ResultFile) -> list[Entry]:
    holder = value_at(outer.levels[-1], steps)
    if not (isinstance(holder, dict | list) and holder):
        raise BadInput(
            f"{outer.place}: no rows are at {brief(dotted((*steps, EVERY)))}; {what_there_is(outer.levels[-1])}"
        )
    lines = file.places if holder is file.content else None
    found = []
    for position, (key, value) in enumerate(entries(holder)):
        place = lines[position] if lines else f"{outer.place}, at {brief(dotted((*steps, key)))}"
        found.append(Entry(place, (*outer.keys, key), (*outer.levels, value), position))
    return found


def where_rows_are(file: ResultFile, task: Sequence[Steps], measures: Sequence[Steps]) -> Steps:
    """Return the path to the objects that have these fields. Raise BadInput unless there is exactly one such path."""
    wanted = [*task, *measures]
    if file.places and any(_has(row, wanted) for row in file.content):
        return (EVERY,)
    objects = list(objects_in(file.content))
    patterns = dict.fromkeys(_pattern(at) for at, fields in objects if _has(fields, wanted))
    if not patterns:
        absent = [steps for steps in wanted if not any(_has(fields, [steps]) for _, fields in objects)]
        names = " and ".join(brief(dotted(steps)) for steps in absent or wanted)
        example = file.content[0] if isinstance(file.content, list) else file.content
        raise BadInput(f"{file.name}: no row has {names}; {what_there_is(example)}")
    first = next(iter(patterns))
    if task and first:  # tasks that are kept apart with no score, such as those that crashed, must not be passed over
        others = [at for at, fields in objects if at and _has(fields, task) and not _is_within(at, first)]
        patterns |= dict.fromkeys(_pattern(at) for at in others if isinstance(at[-1], int) or len(at) == len(first))
    if len(patterns) > 1:
        places = listed([brief(dotted(pattern)) if pattern else "the top" for pattern in patterns], 6)
        example = brief(dotted((*(first or list(patterns)[1]), *measures[0])))
        raise BadInput(f"{file.name}: ambiguous, since rows could be at {places}; give a whole path, as in {example}")
    return first


def _has(fields: Any, wanted: Sequence[Steps]) -> bool:
    return all(value_at(fields, steps) is not MISSING for steps in wanted)


def _pattern(at: tuple[Key, ...]) -> Steps:
    """Return the path to an object and all its siblings."""
    return (*(EVERY if isinstance(key, int) else key for key in at[:-1]), EVERY) if at else ()


def _is_within(at: tuple[Key, ...], pattern: Steps) -> bool:
    """Return whether an object is part of one of the rows at this path."""
    return len(pattern) <= len(at) and all(step in (EVERY, key) for step, key in zip(pattern, at, strict=False))
