"""A result file is loaded whole, whatever its format."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from xplearn.core.data import brief, field_of
from xplearn.core.errors import BadInput
from xplearn.core.files import JSON_LIMIT, MB, read_bytes
from xplearn.core.tables import Row, read_rows

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # Inspect compresses with Zstandard

INSPECT_LOG = ".eval"
_SAMPLE = re.compile(r"samples/.*\.json", re.DOTALL)
_TRANSCRIPT = ("events", "events_data", "messages", "attachments")


@dataclass
class ResultFile:
    name: str
    content: Any
    """The content is a JSON document, or the list of a table's rows."""
    places: list[str] | None = None
    """Only a table has places, one for each row."""


def load(folder: Path, name: str, limit: int = JSON_LIMIT) -> ResultFile:
    path = folder / name
    if path.suffix.lower() not in (".jsonl", ".ndjson", ".csv", ".tsv", INSPECT_LOG):
        with suppress(ValueError, OSError, BadInput):  # the reader of tables takes it then, or says what is wrong
            # Python writes NaN, which matters only in a field that is read.
            return ResultFile(name, from_json(read_bytes(path, limit).decode("utf-8-sig"), allow_inf_nan=True))
    rows = list(table_rows(folder, name, limit))
    return ResultFile(name, [row.fields for row in rows], [row.place for row in rows])


def table_rows(folder: Path, name: str, limit: int = JSON_LIMIT) -> Iterator[Row]:
    """Yield a file's rows with all their fields. Places and messages call the file `name`."""
    path = folder / name
    shown = str(path)
    try:
        for row in _samples(path, limit) if path.suffix == INSPECT_LOG else read_rows(path, limit=limit):
            place = name + row.place.removeprefix(shown)
            header = row.header and replace(row.header, place=name + row.header.place.removeprefix(shown))
            yield Row(place, row.fields, header)
    except BadInput as error:
        raise BadInput(str(error).replace(shown, name)) from None


def _samples(path: Path, limit: int) -> list[Row]:
    """Return the samples in one of Inspect's logs, without their transcripts."""
    try:
        with zipfile.ZipFile(path) as log:
            names = sorted(set(log.namelist()))  # a sample that ran again is there twice, and the last one counts
            if sum(log.getinfo(name).file_size for name in names) > limit:
                raise BadInput(f"{path}: unpacked, it is larger than the limit of {limit // MB:,} MB")
            status = field_of(from_json(log.read("header.json")), "status") if "header.json" in names else "started"
            if status != "success":
                raise BadInput(f"{path}: samples may be missing, since the status of this log is {brief(status)}")
            return [Row(f"{path}, {name}", _sample(log.read(name))) for name in names if _SAMPLE.fullmatch(name)]
    except BadInput:
        raise
    except Exception:  # each decompressor has errors of its own
        raise BadInput(f"{path}: not a log of Inspect's, or damaged") from None


def _sample(text: bytes) -> dict[str, Any]:
    return {name: value for name, value in from_json(text).items() if name not in _TRANSCRIPT}
