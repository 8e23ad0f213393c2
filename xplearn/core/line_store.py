"""What agents keep between runs: a file of JSON lines that is only ever appended to, and holds nothing twice."""

import os
import threading
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock

from xplearn.core.data import Data, canonical, parse
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.files import JSON_LIMIT, MB, check_version, read_bytes, sync_folder, validate
from xplearn.core.private import ignore_file


class StoreEntry(Data):
    @property
    def id(self) -> str:
        """Of two lines with the same, the first counts."""
        raise NotImplementedError

    @property
    def private(self) -> bool:
        """It holds text that may not be passed on, so git is told to ignore the file."""
        raise NotImplementedError


L = TypeVar("L", bound=StoreEntry)


class LineStore(Generic[L]):
    def __init__(self, path: Path, kind: type[L]) -> None:
        """A file that does not exist is an empty store."""
        self.path = path
        self.lines: dict[str, L] = {}
        self._kind = kind
        self._opening = b'{"%s":' % min(kind.model_fields).encode()  # of each line that we write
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
                    self._size -= len(line)  # cut short by a crash; resuming its run writes it again
                    return
                raise BadInput(
                    f"{source}: not UTF-8 JSON Lines, as an xplearn store is ({error}); it is left as it is"
                ) from None
            if fields is not None:
                check_version(fields, 1, source)
                entry = validate(self._kind, fields, source)
                self.lines.setdefault(entry.id, entry)

    def add(self, entry: L) -> None:
        """Returns once it is on disk. What is there already is not added again, by any process."""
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
                line = b"\n" * (file.read(1) not in b"\n") + canonical(entry.plain()) + b"\n"
                if self._size + len(line) > JSON_LIMIT:
                    raise BadInput(f"{self.path}: full, at the limit of {JSON_LIMIT // MB} MB; go on with another file")
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
            sync_folder(self.path.parent)
            self._size += len(line)
            self.lines[entry.id] = entry

    def add_or_stop(self, entry: L) -> None:
        """Within a run, which can be resumed once the file is mended."""
        try:
            self.add(entry)
        except BadInput as error:
            raise Stopped(str(error)) from None
        except OSError as error:
            raise Stopped(f"cannot write to {self.path}: {error.strerror}") from None
