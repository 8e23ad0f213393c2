"""A column may name a file for each task, or hold its bytes. Only files in the task file's own folder are read."""

import base64
import hashlib
import os
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path

from xplearn.core.data import brief, field_of
from xplearn.core.errors import BadInput
from xplearn.core.files import MB
from xplearn.core.tables import LFS_POINTER, Row
from xplearn.envs.task_file.columns import Table, are_most, is_named_like_context, spelled
from xplearn.tools.documents import FILE_LIMIT, kind_of
from xplearn.tools.specs import Attachment

_USUAL_NAME = re.compile(
    r"(?:image|img|picture|photo|screenshot|file|attachment|audio|pdf)s?(?: ?(?:file)? ?(?:name|path|url)?s?)(?: \d)?"
)
_NAMED_LIKE_A_SIGNAL = re.compile(r"(?:image|img|picture|photo|pixel|audio)s?(?: array| values| data)?$")
_ID_OF_A_FILE = re.compile(r"(?:image|img|picture|photo|audio|video) (?:id|index|idx)")
_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}$")
_PATH = re.compile(r"(?!https?:)[^\n?]{1,300}\.[A-Za-z][A-Za-z0-9]{0,7}")
_BASE64 = re.compile(r"data:[\w.+-]+/[\w.+-]+;base64,|(?=iVBORw0KGgo|/9j/[\w+/]{20})")  # or a bare PNG or JPEG
_PRINTED_BYTES = ("{'bytes': ", "b'")
_URL = re.compile(r"https?://")
_BY_CONTENT = {
    rb"\x89PNG": ".png",
    rb"\xff\xd8\xff": ".jpg",
    rb"GIF8": ".gif",
    rb"RIFF....WEBP": ".webp",
    rb"BM....\0\0\0\0": ".bmp",
    rb"II\*\0|MM\0\*": ".tiff",
    rb"RIFF....WAVE": ".wav",
    rb"fLaC": ".flac",
    rb"ID3": ".mp3",
    rb"%PDF": ".pdf",
}
_WITHOUT = "if the tasks need no files, give --file-column none"
FIXED_QUESTION = "--question-template 'What does this show?'"


@dataclass(frozen=True)
class AttachedFile:
    source: Path | bytes
    suffix: str

    def read(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source
        try:
            return self.source.read_bytes()
        except OSError as error:
            raise BadInput(f"{self.source}: {error.strerror}") from None

    @cached_property
    def attachment(self) -> Attachment:
        """The file's own name is not passed on, since one such as cats/1.jpg gives the answer away."""
        name, content = f"attachment{self.suffix}", self.read()
        if content.startswith(LFS_POINTER):
            raise BadInput(f"{brief(str(self.source))}: a git-lfs pointer, not the data; run `git lfs pull` there")
        return Attachment(name=name, kind=kind_of(name), bytes=len(content), sha256=hashlib.sha256(content).hexdigest())


def file_column(table: Table, chosen: str | None, taken: Collection[str]) -> str | None:
    """Return the column of the tasks' files, if there is one. Those that are `taken` serve another purpose."""
    if chosen == "none" and chosen not in table.columns:
        return None
    if chosen is not None:
        column = chosen if chosen in table.nested else table.chosen(chosen, "--file-column")
        if not any(_cell(row, column) for row in table.rows):
            raise table.bad(f"the column {brief(column)} is empty", "correct --file-column")
        return column
    candidates = [name for name in (*table.nested, *table.columns) if name.partition(".")[0] not in table.nested]
    candidates += [name for name in table.nested if {f"{name}.bytes", f"{name}.path"} & set(table.columns)]
    found = [column for column in candidates if column not in taken and _holds_files(table, column)]
    embedded = [column for column in found if any(isinstance(_cell(row, column), bytes) for row in table.rows)]
    found = embedded or found  # beside the bytes, a name only says where they came from
    if len(found) > 1:
        problem = f"each of {brief(found)} holds files, and a task can have only one"
        raise table.bad(problem, f"name the one that the tasks need with --file-column, or {_WITHOUT}")
    return next(iter(found), None)


def has_a_file_column(table: Table, chosen: str | None, answers: Collection[str]) -> bool:
    if chosen is not None:
        return chosen != "none" or chosen in table.columns
    return any(_holds_files(table, column) for column in (*table.nested, *table.columns) if column not in answers)


def refuse_unsent_files(table: Table, asked: Collection[str], ignored: Collection[str], task_file: Path) -> None:
    """Raise BadInput if a column names files that the model would not get. Their names may give the answers away."""
    folder = _Folder(task_file)
    for column in ignored:
        if _ID_OF_A_FILE.fullmatch(spelled(column)) and table.is_filled(column):
            raise BadInput(
                f"{table.place}: the column {brief(column)} points to files, which the model would not get; add a"
                f" column file with their paths, or {_WITHOUT}"
            )
    for column in (*asked, *ignored):
        values = table.first_values(column)[:20]
        names = [name for name in values if isinstance(name, str) and _PATH.fullmatch(name)]
        if not names or 2 * len(names) < len(values):
            continue
        is_needed = column in ignored and is_named_like_context(column) and all("/" in name for name in names)
        if is_needed or are_most(map(folder.knows_of, names)):
            send_them = f"--file-column {shlex.quote(column)}"
            send_them += f", and ask about them as in {FIXED_QUESTION}" if column in asked else ""
            raise BadInput(
                f"{table.place}: the column {brief(column)} names files, which the model would not get; to send them,"
                f" give {send_them}; {_WITHOUT}"
            )


def refuse_arrays(table: Table, asked: Collection[str]) -> None:
    """Raise BadInput for images or sounds that are given as numbers, unless the user put those into the question."""
    for column in (column for column in table.columns if column not in asked):
        if _NAMED_LIKE_A_SIGNAL.match(spelled(column)) and any(map(_is_an_array, table.first_values(column)[:1])):
            raise BadInput(
                f"{table.place}: the column {brief(column)} holds arrays of numbers, which the model would not get;"
                f" save each as a file, as with Pillow's Image.fromarray, or {_WITHOUT}"
            )


def _is_an_array(value: object) -> bool:
    """Return False for a few numbers, such as an image's width and height."""
    return isinstance(value, list) and (isinstance(value[0], list) or (len(value) > 8 and isinstance(value[0], Real)))


def parts_of(table: Table, column: str | None) -> list[str]:
    """Return the table's columns that make up this one, as `image.bytes` and `image.path` make up `image`."""
    if column in table.nested:
        return [name for name in table.columns if name.startswith(f"{column}.")]
    return [column] if column else []


def _cell(row: Row, column: str) -> object:
    """Return the bytes or the name. Hugging Face keeps both in one object, where the bytes come first."""
    value = row.fields.get(column)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if value is None or isinstance(value, dict):
        parts = (field_of(value, part) or row.fields.get(f"{column}.{part}") for part in ("bytes", "path"))
        return next(filter(None, parts), None)
    return value.strip() if isinstance(value, str) else value


def has_a_usual_name(column: str) -> bool:
    return _USUAL_NAME.fullmatch(spelled(column)) is not None


def _holds_files(table: Table, column: str) -> bool:
    is_named_so = has_a_usual_name(column)
    rows = table.rows if is_named_so or column in table.nested else table.rows[:1000]
    cell = next(filter(None, (_cell(row, column) for row in rows)), None)
    first = cell[0] if isinstance(cell, list) else cell
    first = field_of(first, "bytes") or first
    if isinstance(first, bytes):
        return is_named_so or bool(suffix_of(first))
    if not (is_named_so and isinstance(first, str)):
        return False
    return first.startswith(_PRINTED_BYTES) or bool(
        _BASE64.match(first) or _URL.match(first) or (_SUFFIX.search(first) and "\n" not in first)
    )


def suffix_of(content: bytes) -> str:
    return next((suffix for start, suffix in _BY_CONTENT.items() if re.match(start, content, re.DOTALL)), "")


def files_of(table: Table, column: str, task_file: Path) -> list[AttachedFile | None]:
    """Return each row's file. A row whose cell is empty has none."""
    folder = _Folder(task_file)
    return [_file(cell, row, column, folder) if (cell := _cell(row, column)) else None for row in table.rows]


def _file(cell: object, row: Row, column: str, folder: "_Folder") -> AttachedFile:
    if isinstance(cell, str) and (start := _BASE64.match(cell)):
        try:
            cell = base64.b64decode(cell[start.end() :], validate=True)
        except ValueError:
            raise row.bad(f"{brief(column)} holds broken base64") from None
    if isinstance(cell, bytes):
        named = _SUFFIX.search(str(row.fields.get(f"{column}.path")))
        file, size = AttachedFile(cell, suffix_of(cell) or (named[0].lower() if named else "")), len(cell)
    elif isinstance(cell, str):
        path, size = folder.find(cell, row, column)
        named = _SUFFIX.search(path.name)
        file = AttachedFile(path, named[0].lower() if named else suffix_of(_start_of(path)))
    else:
        raise row.bad(f"{brief(column)} should name one file, since a task can have only one; {_WITHOUT}")
    if not 0 < size <= FILE_LIMIT:
        raise row.bad(f"the file under {brief(column)} is empty, or larger than the limit of {FILE_LIMIT // MB} MB")
    return file


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


class _Folder:
    def __init__(self, task_file: Path) -> None:
        self._task_file, self._path = task_file.resolve(), task_file.parent.resolve()
        # In Hugging Face's cache every file is a link into one folder of blobs, as the task file then is too.
        self._allowed = [self._path, *([self._task_file.parent] if self._task_file.parent.name == "blobs" else [])]

    def knows_of(self, name: str) -> bool:
        """Return whether there is such a file, here or in the current folder."""
        paths = (folder / name.replace("\\", "/") for folder in (self._path, Path()))
        return any(map(os.path.isfile, paths))  # pathlib raises for a name that is too long

    def find(self, name: str, row: Row, column: str) -> tuple[Path, int]:
        """Return the file's path and size."""
        problem = f"{brief(column)} names {brief(name, 200)}, which"
        if name.startswith(_PRINTED_BYTES):
            raise row.bad(f"{brief(column)} holds bytes that were printed as text; save the tasks as parquet")
        if _URL.match(name):
            raise row.bad(f"{problem} is not downloaded; save it beside the tasks, and name it there; {_WITHOUT}")
        path = self._path / name.replace("\\", "/")
        try:
            target = path.resolve()
            if not any(is_within(target, one) for one in self._allowed):
                raise row.bad(f"{problem} is hidden, or outside the folder of the tasks; move it there; {_WITHOUT}")
            if target == self._task_file:
                raise row.bad(f"{problem} is the file of tasks itself; {_WITHOUT}")
            if target.is_file():
                return path, target.stat().st_size
        except (OSError, ValueError, RuntimeError):
            pass  # no file can have such a name
        raise row.bad(f"{problem} is missing from the folder of the tasks; put it there, or {_WITHOUT}")


def is_within(target: Path, folder: Path) -> bool:
    """Take resolved paths. Return False also for such files as .env, which may well lie beside a file of tasks."""
    return target.is_relative_to(folder) and not any(part.startswith(".") for part in target.relative_to(folder).parts)
