"""A program writes its rows of results to a file, which a replay must reproduce."""

import itertools
import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from xplearn.core.data import brief, canonical, differences, digest, parse
from xplearn.core.errors import BadInput, NotReplayable
from xplearn.core.files import MB
from xplearn.core.private import ignore_file, ignore_folder
from xplearn.core.tables import Row
from xplearn.custom.program.columns import rows_in
from xplearn.custom.program.settings import ResultFiles
from xplearn.custom.program.written import Written
from xplearn.custom.rows import ARM, KEYS, checked_rows
from xplearn.proxy.program.folder import OWN, inside_the_folder
from xplearn.record.chain import LINE_LIMIT
from xplearn.record.redaction import scrub_answer

Rows = list[dict[str, Any]]
ROWS_LIMIT = LINE_LIMIT
"""The rows are one line of the cassette."""


def lock_of(name: str) -> Path:
    return OWN / f"{digest(name.casefold())[:16]}.lock"


@contextmanager
def claimed(name: str | None) -> Iterator[None]:
    """Keep this file of rows to one program at a time. The system frees the lock when its process dies in any way."""
    if name is None:
        yield
        return
    try:
        ignore_folder(OWN)
        lock = FileLock(lock_of(name)).acquire(blocking=False)
    except Timeout:
        raise NotReplayable(
            f"{name} is in use by another xplearn in this folder, and the two programs would mix their rows;"
            " wait for it to end, or work in a copy of the folder"
        ) from None
    except OSError as error:
        raise BadInput(f"cannot write to {OWN.absolute()}: {error.strerror}") from None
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


def read_results(written: Written, files: ResultFiles) -> Rows:
    """Return the rows in the files that one execution has written, without any key, or raise BadInput."""
    return rows_of(_contents(written, files), files, written.earlier, written.secrets)


def files_with_earlier_rows(written: Written, files: ResultFiles | None) -> list[str]:
    return with_earlier_rows(_contents(written, files), written.earlier) if files else []


def _contents(written: Written, files: ResultFiles) -> dict[str, bytes | None]:
    real = files.through_links(written.folder)
    return {name: written.content(name) for name in written.files if real.matches(name)}


def rows_of(
    contents: Mapping[str, bytes | None],
    files: ResultFiles,
    earlier: Callable[[str], bytes | None],
    secrets: Sequence[str] = (),
) -> Rows:
    """Return the rows in these contents. `earlier` returns what a file held before the program ran."""
    if not contents:
        raise BadInput(f"the program did not write {files.pattern}")
    with tempfile.TemporaryDirectory(prefix="xplearn-") as made:
        folder, names = Path(made), sorted(contents)
        for name, content in contents.items():
            if content is None:
                raise BadInput(
                    f"{name} is larger than the limit of {ROWS_LIMIT // MB} MB, or is no text and holds a key"
                )
            path = folder / inside_the_folder(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_without_earlier_rows(name, content, earlier(name)))
        try:
            _check_size(rows_in(folder, names, files.columns))
            found = rows_in(folder, names, files.columns)
            rows = checked_rows(replace(row, fields=_scrubbed(row.fields, secrets)) for row in found)
        except BadInput as error:
            raise BadInput(scrub_answer(str(error).replace(f"{folder}{os.sep}", ""), secrets)) from None
    if not rows:
        raise BadInput(f"{files.pattern} holds no rows")
    return rows


def _without_earlier_rows(name: str, content: bytes, earlier: bytes | None) -> bytes:
    """Return what the program has appended, since the rows before that came from another run."""
    if not earlier or content == earlier or not content.startswith(earlier):
        return content
    header = earlier.splitlines(keepends=True)[0] if name.lower().endswith((".csv", ".tsv")) else b""
    return header + content.removeprefix(earlier).removeprefix(header)


def with_earlier_rows(contents: Mapping[str, bytes | None], earlier: Callable[[str], bytes | None]) -> list[str]:
    """Return the names of the files whose first rows are left out, since they came from another run."""
    kept = {name: content for name, content in contents.items() if content}
    return sorted(name for name in kept if _without_earlier_rows(name, kept[name], earlier(name)) != kept[name])


def check_names(rows: Rows, files: ResultFiles) -> None:
    for name in files.may_differ:
        if not any(name in row for row in rows):
            raise BadInput(f"--may-differ {name}: no column of {files.pattern} has that name")
    if files.against is not None and all(row.get(ARM) != files.against for row in rows):
        raise BadInput(f"--against {files.against}: no arm of {files.pattern} has that name")


def _check_size(rows: Iterable[Row]) -> None:
    """Raise BadInput past the limit, without keeping any row. Rows take more room in a cassette than in their file."""
    size = 0
    for row in rows:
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
