"""A program writes its rows of results to a file, which a replay must reproduce."""

import itertools
import json
import subprocess
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from xplearn.core.data import brief, canonical, differences, digest, parse
from xplearn.core.errors import BadInput, NotReplayable
from xplearn.core.files import MB, check_file
from xplearn.core.private import ignore_file, ignore_folder
from xplearn.core.tables import read_rows
from xplearn.custom.rows import KEYS, checked_rows
from xplearn.record.chain import LINE_LIMIT
from xplearn.record.redaction import scrub_answer

Rows = list[dict[str, Any]]
ROWS_LIMIT = LINE_LIMIT
"""The rows are one line of the cassette."""
LOCKS = Path(".xplearn")
"""Locks lie in the current folder, since jobs that share it may have different roots and temporary folders."""


def lock_of(name: str) -> Path:
    return LOCKS / f"{digest(name.casefold())[:16]}.lock"


@contextmanager
def claimed(name: str | None) -> Iterator[None]:
    """Keep this file of rows to one program at a time. The system frees the lock when its process dies in any way."""
    if name is None:
        yield
        return
    try:
        ignore_folder(LOCKS)
        lock = FileLock(lock_of(name)).acquire(blocking=False)
    except Timeout:
        raise NotReplayable(
            f"{name} is in use by another xplearn in this folder, and the two programs would mix their rows;"
            " wait for it to end, or work in a copy of the folder"
        ) from None
    except OSError as error:
        raise BadInput(f"cannot write to {LOCKS.absolute()}: {error.strerror}") from None
    with lock:
        yield


def set_aside(path: Path) -> Path | None:
    """Rename a file that is already there, and return its new name. The program might append to it, or skip work."""
    if not path.is_file():
        return None
    backups = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    return path.rename(next(backup for backup in backups if not backup.exists()))


@contextmanager
def kept_from_git(path: Path) -> Iterator[None]:
    """Have git ignore a private file of rows, unless it tracks the file already."""

    def ignore() -> None:
        if path.parent.is_dir() and not _is_tracked(path):
            ignore_file(path)

    ignore()
    try:
        yield
    finally:
        ignore()  # the program may make the folder itself, or make it anew


def _is_tracked(path: Path) -> bool:
    listing = ["git", "--literal-pathspecs", "ls-files", "--", path.name]
    try:
        return bool(subprocess.run(listing, cwd=path.parent, capture_output=True, check=False).stdout)
    except OSError:  # git is not installed
        return False


def read_results(path: Path, name: str, secrets: Sequence[str]) -> Rows:
    """Return the rows without any key, or raise BadInput. Messages call the file `name`."""
    if not path.exists():
        raise BadInput(f"the program did not write {name}")
    try:
        _check_size(path)
        rows = checked_rows(replace(row, fields=_scrubbed(row.fields, secrets)) for row in read_rows(path))
    except BadInput as error:
        raise BadInput(scrub_answer(str(error).replace(str(path), name), secrets)) from None
    if not rows:
        raise BadInput(f"{name} holds no rows")
    return rows


def _check_size(path: Path) -> None:
    """Raise BadInput past the limit, without keeping any row. Rows take more room in a cassette than in their file."""
    check_file(path, ROWS_LIMIT)
    size = 0
    for row in read_rows(path):
        written = canonical(row.fields)
        escapes = written.count(b'"') + written.count(b"\\")  # a cassette holds this JSON within a string
        size += len(written) + escapes + len(",")
        if size > ROWS_LIMIT:
            raise row.bad(f"as they are recorded, the rows up to here pass the limit of {ROWS_LIMIT // MB} MB")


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
