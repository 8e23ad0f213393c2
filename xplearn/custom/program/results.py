"""A program writes its rows of results to a file, which a replay must reproduce."""

import itertools
import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xplearn.core.data import brief, canonical, differences, parse
from xplearn.core.errors import BadInput
from xplearn.core.tables import read_rows
from xplearn.custom.rows import KEYS, checked_rows
from xplearn.record.redaction import scrub_answer

Rows = list[dict[str, Any]]


def set_aside(path: Path) -> Path | None:
    """Rename a file that is already there, and return its new name. The program might append to it, or skip work."""
    if not path.is_file():
        return None
    backups = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    return path.rename(next(backup for backup in backups if not backup.exists()))


def read_results(path: Path, name: str, secrets: Sequence[str]) -> Rows:
    """Return the rows without any key, or raise BadInput. Messages call the file `name`."""
    if not path.exists():
        raise BadInput(f"the program did not write {name}")
    try:
        rows = checked_rows(replace(row, fields=_scrubbed(row.fields, secrets)) for row in read_rows(path))
    except BadInput as error:
        raise BadInput(scrub_answer(str(error).replace(str(path), name), secrets)) from None
    if not rows:
        raise BadInput(f"{name} holds no rows")
    return rows


def _scrubbed(fields: dict[str, Any], secrets: Sequence[str]) -> Any:
    text = json.dumps(fields, default=str)
    return fields if (scrubbed := scrub_answer(text, secrets)) == text else parse(scrubbed)


def first_difference(recorded: Rows, replayed: Rows, may_differ: Collection[str]) -> tuple[str, str | None] | None:
    """Return how the rows differ, whatever their order, and the column if that is where. Return None if they do not."""
    before, now = (
        Counter(canonical({name: value for name, value in row.items() if name not in may_differ}) for row in rows)
        for rows in (recorded, replayed)
    )
    gone, new = (list(map(parse, rows)) for rows in (before - now, now - before))
    if not gone:
        return (f"the replay gives one more row for {_name(new[0])}", None) if new else None
    twin = next((row for row in new if _name(row) == _name(gone[0])), None)
    if twin is None:
        return f"the replay lacks a row for {_name(gone[0])}", None
    place, was, is_now = next(differences(gone[0], twin), ("", brief(gone[0]), brief(twin)))
    column = next(
        (name for name in gone[0] | twin if place == name or place.startswith((f"{name}.", f"{name}["))), None
    )
    return f"in the row for {_name(twin)}, {place or 'the row'} is {was}, but the replay gives {is_now}", column


def _name(row: dict[str, Any]) -> str:
    return ", ".join(f"{key} {brief(row[key])}" for key in KEYS if key in row)
