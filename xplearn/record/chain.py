"""A chain is an append-only file of JSON lines, in which each line's hash covers all that came before."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from pydantic import ConfigDict

from xplearn.core.data import Data, canonical, digest, field_of, parse
from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.files import MB, appendable, check_file, sync_folder
from xplearn.record.schema import check_schema, load

FILE_LIMIT = 1024 * MB
LINE_LIMIT = 64 * MB


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _with_hash(schema: dict[str, Any]) -> None:
    schema["properties"]["hash"] = {"type": "string", "pattern": "^[0-9a-f]{64}$"}
    schema["required"] = [*schema.get("required", []), "type", "hash"]


class Record(Data):
    """A record is one line of a chain. Its `hash` is added on writing, and is checked and removed on reading."""

    model_config = ConfigDict(json_schema_extra=_with_hash)


R = TypeVar("R", bound=Record)


def link(previous: str, fields: dict[str, Any]) -> str:
    return digest([previous, fields])


def first_link(manifest_hash: str, file_name: str) -> str:
    """Return the hash with which a chain starts. It ties the file to its run and name, so files cannot be swapped."""
    return digest([manifest_hash, file_name])


class Chain(Generic[R]):
    """A chain is a file of hash-linked records. They stay on disk, so that a long run needs little memory."""

    def __init__(self, path: Path, manifest_hash: str, kinds: Sequence[type[R]], locate: Collection[str] = ()) -> None:
        """Check the file, if there is one. Nothing is written before the first `append`."""
        self.path = path
        self.head = first_link(manifest_hash, path.name)
        self.count = 0
        self.lines_up_to = {self.head: 0}
        """Each hash in `locate` that the chain has is listed with the number of its line."""
        self.torn = False
        """A chain is torn if a crash cut the last line short. The next `append` replaces that line."""
        self._place = path.absolute()  # a user's experiment may change the working folder
        self._kinds = {kind.model_fields["type"].default: kind for kind in kinds}
        self._size = 0
        self._last_byte = b""
        self._is_unsynced = self._stays_open = False
        self._file: BinaryIO | None = None
        if path.exists():
            self._check(locate)

    @property
    def size(self) -> int:
        """Return the offset at which the next record will stand."""
        return self._size + (self._last_byte not in (b"", b"\n"))

    def __iter__(self) -> Iterator[R]:
        """Return the records that the file has now. They are read one by one, as they are needed."""
        return (record for _, record in self.located())

    def located(self) -> Iterator[tuple[int, R]]:
        """Return the records that the file has now, each after its offset, at which `record_at` finds it again."""
        return self._read_again(self.count)

    def record_at(self, offset: int) -> R:
        with self._place.open("rb") as file:
            file.seek(offset)
            return self._record_in(file.readline())

    def _read_again(self, count: int) -> Iterator[tuple[int, R]]:
        if count:
            offset = 0
            with self._place.open("rb") as file:
                for line in islice(file, count):
                    yield offset, self._record_in(line)
                    offset += len(line)

    def _record_in(self, line: bytes) -> R:
        fields = parse(line)
        del fields["hash"]
        return load(self._kinds[fields["type"]], fields, self.path)

    def _check(self, locate: Collection[str]) -> None:
        check_file(self.path, FILE_LIMIT)
        with self.path.open("rb") as file:
            while line := file.readline(LINE_LIMIT + 1):
                source = f"{self.path}, line {self.count + 1}"
                if len(line) > LINE_LIMIT:
                    raise BadInput(f"{source}: longer than the limit of {LINE_LIMIT // MB} MB")
                try:
                    fields = parse(line)
                except ValueError as error:
                    if line.endswith(b"\n"):
                        raise Mismatch(f"{source}: not valid JSON: {error}") from None
                    self.torn = True
                    return
                self._accept(fields, source)
                if self.head in locate:
                    self.lines_up_to[self.head] = self.count
                self._size += len(line)
                self._last_byte = line[-1:]  # a line that lacks only its end is kept, since it may hold a paid reply

    def _accept(self, fields: Any, source: str) -> None:
        kind = self._kinds.get(str(field_of(fields, "type")))
        if kind is None:
            raise Mismatch(f"{source}: not a record of type {' or '.join(self._kinds)}")
        if "call" in fields:
            source += f", call {str(fields['call'])[:20]}"
        check_schema(kind, fields, source)
        stored = fields.pop("hash")
        if stored != link(self.head, fields):
            earlier = "the line before it" if self.count else "the manifest"
            raise Mismatch(f"{source}: hash: does not match; this line or {earlier} was changed or moved")
        self._on_record(load(kind, fields, source), source)
        self.head, self.count = stored, self.count + 1

    def _on_record(self, record: R, source: str) -> None:
        """Let a subclass see each record once, whether it was read or appended."""

    def sync(self) -> None:
        """Make the records that were appended without `sync` survive a power cut too."""
        if self._is_unsynced:
            self._is_unsynced = False
            with self._place.open("ab") as file:
                os.fsync(file.fileno())

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Keep the file open between the records of this block, which saves most of an append's system calls."""
        self._stays_open = True
        try:
            yield
        finally:
            self._stays_open = False
            if self._file:
                self._file.close()
            self._file = None

    def _write(self, line: bytes, sync: bool) -> None:
        kept, self._file = self._file, None  # after an error the file is opened anew, and cut back
        with ExitStack() as closing:
            file = closing.enter_context(kept or self._place.open("ab"))
            if not kept and file.tell() != self._size:
                file.truncate(self._size)
            file.write(line)
            file.flush()
            if sync:
                os.fsync(file.fileno())
            if self._stays_open:
                self._file = file
                closing.pop_all()

    def append(self, record: R, *, room_for_next: bool = False, sync: bool = True) -> None:
        """Return once the record is on disk. After an error the file is as good as it was before.

        Without `sync`, the record survives the death of this process at once, and a power cut after the next sync.
        Raise Stopped for a record that could not be read back, or that leaves no room for a next one if asked to.
        """
        try:
            fields = record.plain()
            head = link(self.head, fields)
            line = appendable(canonical(fields | {"hash": head}), after=self._last_byte)
            parse(line)
        except ValueError as error:
            raise Stopped(f"{self.path}: this record could not be read back, so it is not written: {error}") from None
        if len(line) > LINE_LIMIT:
            raise Stopped(f"{self.path}: a record of {len(line) // MB:,} MB is past the limit of {LINE_LIMIT // MB} MB")
        if self._size + len(line) + (LINE_LIMIT if room_for_next else 0) > FILE_LIMIT:
            raise Stopped(f"{self.path}: full, at the limit of {FILE_LIMIT // MB:,} MB; divide the work among arms")
        self._write(line, sync)
        if not self._size:
            sync_folder(self._place.parent)
        self._size += len(line)
        self._is_unsynced = not sync
        self._last_byte, self.torn = b"\n", False
        self._on_record(record, str(self.path))
        self.head, self.count = head, self.count + 1
