"""The experience store on disk: one experience a line, only ever appended to."""

import os
import threading
from pathlib import Path

from filelock import FileLock

from xplearn.data import canonical, parse
from xplearn.errors import BadInput
from xplearn.files import JSON_LIMIT, check_version, read_bytes, sync_folder, validate
from xplearn.gaia.experience import DataKind, Experience
from xplearn.private import ignore_file

FILE_NAME = "experiences.jsonl"
_OPENING = b'{"approach":'  # of each line that we write


def default_folder(root: Path, data: DataKind) -> Path:
    """Two, so that what the practice set taught never turns up in a measurement on GAIA."""
    return root / "knowledge" / data


class Store:
    def __init__(self, path: Path) -> None:
        """A file that does not exist is an empty store."""
        self.path = path
        self.experiences: dict[str, Experience] = {}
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
                if line.startswith(_OPENING[: len(line)]) and content.endswith(line):
                    self._size -= len(line)  # cut short by a crash; resuming its run writes it again
                    return
                raise BadInput(
                    f"{source}: not UTF-8 JSON Lines, as an xplearn store is ({error}); it is left as it is"
                ) from None
            if fields is not None:
                check_version(fields, 1, source)
                experience = validate(Experience, fields, source)
                self.experiences.setdefault(experience.id, experience)

    def add(self, experience: Experience) -> None:
        """Returns once it is on disk. What a task has taught already is not added again, by any process."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._threads, FileLock(self.path.with_name(f".{self.path.name}.lock")):
            if experience.data == "gaia":
                ignore_file(self.path)
            with self.path.open("a+b") as file:
                if file.seek(0, os.SEEK_END) != self._size:
                    self._read()
                if experience.id in self.experiences:
                    return
                file.truncate(self._size)
                file.seek(max(self._size - 1, 0))
                line = b"\n" * (file.read(1) not in b"\n") + canonical(experience.plain()) + b"\n"
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
            sync_folder(self.path.parent)
            self._size += len(line)
            self.experiences[experience.id] = experience
