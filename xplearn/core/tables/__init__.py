"""A user's table is read as rows, from CSV, TSV, JSON, JSONL, Parquet or Excel. The content decides which it is."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from xplearn.core.encodings import encoding_of
from xplearn.core.errors import BadInput
from xplearn.core.files import JSON_LIMIT, MB, check_file
from xplearn.core.tables.grids import csv_rows, workbook_rows
from xplearn.core.tables.objects import json_rows, jsonl_rows, parquet_rows, refuse_sheet
from xplearn.core.tables.row import Header, IsHeader, Row

__all__ = ["Header", "Row", "jsonl_rows", "parquet_rows", "read_rows"]

LFS_POINTER = b"version https://git-lfs"
JSON_LINES = (".jsonl", ".ndjson", ".jsonlines", ".jl")
OTHER_FORMATS = (".xml", ".yaml", ".yml", ".ods", ".arrow")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")
_ARRAY = re.compile(r'\s*\[\s*[]["{]')
_OBJECT = re.compile(r'\s*\{\s*["}]')
# The first line is a whole object, and another begins below it.
_OBJECT_A_LINE = re.compile(r"\s*\{.*\}[ \t]*\n\s*\S")


def read_rows(
    path: Path, *, limit: int = JSON_LIMIT, is_header: IsHeader | None = None, sheet: str | None = None
) -> Iterator[Row]:
    """Yield the rows that are not empty. `sheet` names a workbook's sheet, or one of the lists in a JSON object."""
    try:
        check_file(path, limit)
        with path.open("rb") as stream:
            start = stream.read(100)
        if path.suffix.lower() in OTHER_FORMATS:
            raise BadInput(f"{path}: this format is not read; save the rows as CSV, JSON, JSONL, Parquet or Excel")
        if start.startswith(LFS_POINTER):
            raise BadInput(f"{path}: a git-lfs pointer, not the data; run `git lfs pull` there")
        if start.startswith(_COMPRESSED):
            raise BadInput(f"{path}: this file is compressed; unpack it first")
        if start.startswith(_WORKBOOKS):
            yield from workbook_rows(path, is_header, sheet)
        elif start.startswith(b"PAR1"):
            refuse_sheet(path, sheet)
            yield from parquet_rows(path)
        else:
            with path.open(encoding=encoding_of(path.read_bytes())) as file:
                yield from _text_rows(file, path, is_header, sheet)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise BadInput(f"{path}: not text, or text in several encodings; save it as UTF-8") from None


def _text_rows(file: TextIO, path: Path, is_header: IsHeader | None, sheet: str | None) -> Iterator[Row]:
    start = file.read(MB) + file.readline() + file.readline()
    file.seek(0)
    is_named_jsonl = path.suffix.lower() in JSON_LINES
    if _ARRAY.match(start) or (_OBJECT.match(start) and not is_named_jsonl and not _OBJECT_A_LINE.match(start)):
        return json_rows(file.read(), path, is_header, sheet)
    refuse_sheet(path, sheet)
    if is_named_jsonl or path.suffix.lower() == ".json" or _OBJECT.match(start):
        return jsonl_rows(file, path)
    return csv_rows(file, path, is_header)
