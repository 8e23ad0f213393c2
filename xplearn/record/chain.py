"""An append-only file of JSON lines, in which each line's hash covers all that came before."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict

from xplearn.data import Data, canonical, digest, parse
from xplearn.errors import BadInput, Mismatch
from xplearn.files import MB, check_file, sync_folder
from xplearn.record.schema import check_schema, load

FILE_LIMIT = 1024 * MB
LINE_LIMIT = 64 * MB


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _with_hash(schema: dict[str, Any]) -> None:
    schema["properties"]["hash"] = {"type": "string", "pattern": "^[0-9a-f]{64}$"}
    schema["required"] = [*schema.get("required", []), "type", "hash"]


class Record(Data):
    """One line. Its `hash` is added on the way to disk, and checked and removed on the way back."""

    model_config = ConfigDict(json_schema_extra=_with_hash)


R = TypeVar("R", bound=Record)


def link(previous: str, fields: dict[str, Any]) -> str:
    return digest([previous, fields])


def first_link(manifest_hash: str, file_name: str) -> str:
    """Where a chain starts. It ties the file to its run and to its name, so files cannot be swapped."""
    return digest([manifest_hash, file_name])


class Chain(Generic[R]):
    def __init__(self, path: Path, manifest_hash: str, kinds: Sequence[type[R]]) -> None:
        """Reads and checks the file, if there is one. Nothing is written before the first `append`."""
        self.path = path
        self._place = path.absolute()  # a user's experiment may change the working folder
        self.records: list[R] = []
        self.hashes = [first_link(manifest_hash, path.name)]
        self.torn = False
        """The last line was cut short by a crash. The next `append` replaces it."""
        self._kinds = {kind.model_fields["type"].default: kind for kind in kinds}
        self._size = 0
        self._line_is_open = False
        if path.exists():
            self._read()

    @property
    def head(self) -> str:
        return self.hashes[-1]

    def _read(self) -> None:
        check_file(self.path, FILE_LIMIT)
        with self.path.open("rb") as file:
            while line := file.readline(LINE_LIMIT + 1):
                source = f"{self.path}, line {len(self.records) + 1}"
                if len(line) > LINE_LIMIT:
                    raise BadInput(f"{source}: longer than the limit of {LINE_LIMIT // MB} MB")
                whole = line.endswith(b"\n")
                try:
                    fields = parse(line)
                except ValueError as error:
                    if whole:
                        raise Mismatch(f"{source}: not valid JSON: {error}") from None
                    self.torn = True
                    return
                self._accept(fields, source)
                self._size += len(line)
                self._line_is_open = not whole  # only the line end is missing, and a paid reply is worth keeping

    def _accept(self, fields: Any, source: str) -> None:
        kind = self._kinds.get(str(fields.get("type"))) if isinstance(fields, dict) else None
        if kind is None:
            raise Mismatch(f"{source}: not a record of type {' or '.join(self._kinds)}")
        if "call" in fields:
            source += f", call {str(fields['call'])[:20]}"
        check_schema(kind, fields, source)
        stored = fields.pop("hash")
        if stored != link(self.head, fields):
            earlier = "the line before it" if self.records else "the manifest"
            raise Mismatch(f"{source}: hash: does not match; this line or {earlier} was changed or moved")
        self.records.append(load(kind, fields, source))
        self.hashes.append(stored)

    def append(self, record: R) -> None:
        """Returns once the record is on disk. After an OSError the file is as good as it was before."""
        fields = record.plain()
        head = link(self.head, fields)
        line = b"\n" * self._line_is_open + canonical(fields | {"hash": head}) + b"\n"
        with self._place.open("ab") as file:
            if file.tell() != self._size:
                file.truncate(self._size)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        if not self._size:
            sync_folder(self._place.parent)
        self._size += len(line)
        self._line_is_open = self.torn = False
        self.records.append(record)
        self.hashes.append(head)
