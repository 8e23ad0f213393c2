"""A store keeps what agents learn between runs, in an append-only file of JSON lines without duplicates."""

import os
import threading
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock

from xplearn.core.data import Data, canonical, parse
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.files import JSON_LIMIT, MB, appendable, check_version, read_bytes, sync_folder, validate
from xplearn.core.private import ignore_file


class StoreEntry(Data):
    @property
    def id(self) -> str:
        """Return the entry's identity. If two lines have the same id, the first one counts."""
        raise NotImplementedError

    @property
    def private(self) -> bool:
        """Return whether the entry holds text that may not be shared, in which case git is told to ignore the file."""
        raise NotImplementedError


L = TypeVar("L", bound=StoreEntry)


class LineStore(Generic[L]):
    def __init__(self, path: Path, kind: type[L]) -> None:
        """Read the store. A file that does not exist is an empty store."""
        self.path = path
        self.lines: dict[str, L] = {}
        self._kind = kind
        self._opening = b'{"%s":' % min(kind.model_fields).encode()  # each line that we write begins with this
        self._size = 0
        self._threads = threading.Lock()
        self._read()

    def _read(self) -> None:
        content = read_bytes(self.path, JSON_LIMIT) if self.path.exists() else b""
        self._size = len(content)
        for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
            source = f"{self.path}, line {number}"
            try:
                fields = parse(line) if line.strip() else None
            except ValueError as error:
                if line.startswith(self._opening[: len(line)]) and content.endswith(line):
                    self._size -= len(line)  # a crash cut this line short; resuming its run writes it again
                    return
                raise BadInput(
                    f"{source}: not an xplearn store, which is JSON Lines in UTF-8 ({error}); it is left as it is"
                ) from None
            if fields is not None:
                check_version(fields, 1, source)
                entry = validate(self._kind, fields, source)
                self.lines.setdefault(entry.id, entry)

    def add(self, entry: L) -> None:
        """Append the entry, unless any process has already added it, and return once it is on disk."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._threads, FileLock(self.path.with_name(f".{self.path.name}.lock")):
            if entry.private:
                ignore_file(self.path)
            with self.path.open("a+b") as file:
                if file.seek(0, os.SEEK_END) != self._size:
                    self._read()
                if entry.id in self.lines:
                    return
                file.truncate(self._size)
                file.seek(max(self._size - 1, 0))
                line = appendable(canonical(entry.plain()), after=file.read(1))
                if self._size + len(line) > JSON_LIMIT:
                    raise BadInput(f"{self.path}: full, at the limit of {JSON_LIMIT // MB} MB; go on with another file")
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
            sync_folder(self.path.parent)
            self._size += len(line)
            self.lines[entry.id] = entry

    def add_or_stop(self, entry: L) -> None:
        """Add the entry during a run. On failure raise Stopped, so the run can be resumed once the file is fixed."""
        try:
            self.add(entry)
        except BadInput as error:
            raise Stopped(str(error)) from None
        except OSError as error:
            raise Stopped(f"cannot write to {self.path}: {error.strerror}") from None
