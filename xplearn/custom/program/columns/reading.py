"""The fields that `--column` names become rows. Nothing is guessed, and no row is left out."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.tables import Row
from xplearn.custom.program.columns.files import INSPECT_LOG, ResultFile, load, table_rows
from xplearn.custom.program.columns.locating import Entry, entries_at, where_rows_are
from xplearn.custom.program.columns.paths import (
    EVERY,
    MISSING,
    Steps,
    dotted,
    split_at_rows,
    steps_of,
    value_at,
    what_there_is,
)
from xplearn.custom.rows import KEYS, TASK, cell_value, is_number

SOURCES = FILE, FOLDER, KEY, PARENT, POSITION = "@file", "@folder", "@key", "@parent", "@position"
_NAME = re.compile(r"\w[\w@.-]{0,63}")
_LONGEST_PATH = 20
_RIGHT = ("true", "yes", "c", "correct", "right", "pass", "passed", "success", "solved", "resolved")
_WRONG = ("false", "no", "i", "incorrect", "wrong", "fail", "failed", "failure", "unsolved", "unresolved")
_GRADES: dict[str, float] = dict.fromkeys(_RIGHT, 1) | dict.fromkeys(_WRONG, 0)
_INSPECT_GRADES = _GRADES | {"p": 0.5, "n": 0}  # partly right, and no answer; elsewhere "P" may mean a pass
_TOTALS = ("average", "avg", "mean", "overall", "summary", "total")

Getter = Callable[[Entry], Any]


def check_column(name: str, field: str) -> None:
    """Raise ValueError if `--column NAME=FIELD` could not be valid for any file."""
    if not _NAME.fullmatch(name):
        raise ValueError(f"a column's name should be a word, as in score=is_correct, not {brief(name)}")
    if name != name.casefold() and name.casefold() in KEYS:
        raise ValueError(f"write the name {brief(name)} in lower case")
    for part in _parts(name, field):
        if not all(steps_of(part)) or len(steps_of(part)) > _LONGEST_PATH:
            raise ValueError(
                f"{name} needs a field, or a path of up to {_LONGEST_PATH} with dots between, not {brief(field)}"
            )
        if part.startswith("@") and name not in KEYS:
            raise ValueError(f"only a task, an arm or a seed can come from {brief(part)}")
        if part.startswith("@") and part not in SOURCES:
            raise ValueError(f"{brief(part)} is not one of {', '.join(SOURCES)}")


def rows_in(folder: Path, names: Sequence[str], columns: Mapping[str, str]) -> Iterator[Row]:
    """Yield the rows of these files, in the order of their names, or raise BadInput."""
    names = sorted(set(names))
    if columns:
        return rows_of((load(folder, name) for name in names), columns)
    return _whole_rows(folder, names)


def rows_of(files: Iterable[ResultFile], columns: Mapping[str, str]) -> Iterator[Row]:
    """Yield rows that have only these columns. Two rows for one task, arm and seed are refused, and not averaged."""
    places: dict[tuple[str, ...], str] = {}
    for file in files:
        for entry, row in _rows_of_file(file, columns):
            key = tuple(row.fields.get(name, "") for name in KEYS)
            if key in places:
                raise row.bad(f"{_repeated(key, places[key])}; {what_there_is(entry.levels[-1])}")
            places[key] = row.place
            yield row


def _whole_rows(folder: Path, names: Sequence[str]) -> Iterator[Row]:
    """Yield rows with all their fields. A task may repeat within a file, but two files may be two arms or two runs."""
    earlier: dict[tuple[str, ...], str] = {}
    for name in names:
        places = {}
        for row in table_rows(folder, name):
            key = tuple("".join(map(row.text, row.columns_named(one))).strip() for one in KEYS)
            if key[0] and key in earlier:
                raise row.bad(_repeated(key, earlier[key]))
            places[key] = row.place
            yield row
        if not places:
            raise BadInput(f"{name} holds no rows")
        earlier |= places


def _repeated(key: tuple[str, ...], place: str) -> str:
    named = ", ".join(f"{name} {brief(value)}" for name, value in zip(KEYS, key, strict=True) if value)
    return f"{named} is repeated from {place}; tell the two apart with --column arm=FIELD or seed=FIELD, or {FILE}"


def _parts(name: str, field: str) -> list[str]:
    """Return the fields of a column. A task, an arm or a seed may join several."""
    return field.split("+") if name in KEYS else [field]


def _rows_of_file(file: ResultFile, columns: Mapping[str, str]) -> Iterator[tuple[Entry, Row]]:
    if file.content in ([], {}):
        raise BadInput(f"{file.name} holds no rows")
    entries = entries_at(file, _pattern_of_rows(file, columns))
    getters = {
        name: [_getter(part, name in KEYS, file, entries) for part in _parts(name, field)]
        for name, field in columns.items()
    }
    grades = _INSPECT_GRADES if file.name.endswith(INSPECT_LOG) else _GRADES
    for entry in entries:
        row = Row(entry.place, {})
        for name, field in columns.items():
            values = [get(entry) for get in getters[name]]
            if name in KEYS:
                row.fields[name] = "/".join(_label(value, field, row) for value in values)
            else:
                row.fields[name] = _number(values[0], field, row, grades)
        is_at_an_end = len(entries) > 1 and (entry is entries[0] or entry is entries[-1])
        if is_at_an_end and row.fields[TASK].casefold() in _TOTALS:
            problem = f"{brief(row.fields[TASK])} looks like a summary of the other rows"
            raise row.bad(f"{problem}; if it is a task, say --column task={columns[TASK]}+{FILE}")
        yield entry, row


def _pattern_of_rows(file: ResultFile, columns: Mapping[str, str]) -> Steps:
    measures = [steps_of(field) for name, field in columns.items() if name not in KEYS]
    if TASK not in columns or not measures:
        example = "score=FIELD" if TASK in columns else f"task=FIELD, or task={POSITION}"
        sample = file.content[0] if isinstance(file.content, list) else file.content
        raise BadInput(
            f"{file.name}: the columns need a task and a measure; add --column {example}; {what_there_is(sample)}"
        )
    paths = [steps_of(part) for name, field in columns.items() for part in _parts(name, field)]
    deepest = max([*measures, *paths], key=lambda steps: steps.count(EVERY))
    if EVERY in deepest:
        return split_at_rows(deepest)[0]
    task = [steps_of(part) for part in _parts(TASK, columns[TASK]) if part not in SOURCES]
    is_one_row = not task and not {(KEY,), (PARENT,), (POSITION,)} & set(paths)
    if is_one_row and all(value_at(file.content, steps) is not MISSING for steps in measures):
        return ()
    return where_rows_are(file, task, measures)


def _getter(field: str, is_a_key: bool, file: ResultFile, entries: Sequence[Entry]) -> Getter:
    """Return a function that gives this field of a row. Only a key may lie outside the row, and be shared by many."""
    depth = len(entries[0].keys)
    if field in SOURCES:
        return _source(field, file, depth)
    pattern, steps = split_at_rows(steps_of(field))
    if not pattern:
        outwards = range(depth, -1, -1) if is_a_key else []
        having = (at for at in outwards if any(value_at(one.levels[at], steps) is not MISSING for one in entries))
        level = next(having, depth)
        return lambda entry: _required(entry.levels[level], steps, entry.place)
    stars = pattern.count(EVERY)
    holders = {one.keys: one for one in entries_at(file, pattern)}
    if holders.keys() != {one.keys[:stars] for one in entries} or (stars < depth and not is_a_key):
        raise BadInput(f"{file.name}: the entries at {brief(field)} do not match those of the other columns")
    return lambda entry: _required(holders[entry.keys[:stars]].levels[-1], steps, entry.place)


def _source(field: str, file: ResultFile, depth: int) -> Getter:
    if field in (FILE, FOLDER):
        path = PurePath(file.name)
        label = path.stem if field == FILE else path.parent.name
        return lambda entry: label
    if depth < (2 if field == PARENT else 1):
        raise BadInput(f"{file.name}: its rows are not nested deeply enough to have a {field}; try {FILE} or {FOLDER}")
    if field == POSITION:
        return lambda entry: entry.position
    return lambda entry: entry.keys[-1 if field == KEY else -2]


def _required(holder: Any, steps: Steps, place: str) -> Any:
    if (value := value_at(holder, steps)) is MISSING:
        raise BadInput(f"{place}: {brief(dotted(steps))} is missing; {what_there_is(holder)}")
    return value


def _label(value: Any, field: str, row: Row) -> str:
    text = brief(value) if isinstance(value, bool) else row.as_text(value, field).strip()
    if not text:
        raise row.bad(f"{brief(field)} is empty")
    return text


def _number(value: Any, field: str, row: Row, grades: Mapping[str, float]) -> Any:
    number = value
    if isinstance(value, str):
        number = grades.get(value.strip().casefold(), cell_value(value.strip()))
    if number is None:
        raise row.bad(f"{brief(field)} is empty, and a mean without this row could mislead")
    if not is_number(number):
        inner = f"; in it {what_there_is(value)}" if isinstance(value, dict | list) else ""
        raise row.bad(f'{brief(field)} should be a number or a grade such as "pass", not {brief(value)}{inner}')
    return number
