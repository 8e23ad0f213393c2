"""The files of a program's folder are kept as they were when it started, so that a resume or a replay can begin there.

They stay on this machine, in `.xplearn/`. A resume takes no path from the run's record, which may be a stranger's.
"""

import itertools
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pydantic import Field

from xplearn.core.data import Data
from xplearn.core.errors import BadInput
from xplearn.core.files import MB, read_json, validate, write_json
from xplearn.core.private import ignore_folder
from xplearn.core.text import listed
from xplearn.custom.program.ending import FolderPath
from xplearn.providers.formats.base import parsed
from xplearn.proxy.program.folder import OWN, Listing, Stamp, changed_between, listing_of, may_hold_secrets, stamp_of
from xplearn.proxy.program.sources import is_source

KEPT_LIMIT = 1024 * MB
"""The smallest files are kept, up to this size in all."""
_NOTICED_WITHIN_NS = 500_000_000
_WATCHED, _UNWATCHED = "/watched", "/unwatched"
"""Among the claims, these say that some process of the program's lists what it writes, and that some does not."""
_SHELL = re.compile(r"(ba|z|da)?sh|make|just|.*\.(sh|bash|zsh)")
_DATA = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".log")
"""Compiled libraries write such text, and any binary file, without a claim."""


class _Index(Data):
    before: Listing
    offsets: dict[str, int]
    """Each file that was kept stands at this offset in the pack."""
    after: dict[str, Stamp | None] | None = None
    """Once the program has stopped, this has each path that it changed."""


class _Doubtful(Data):
    """A rewind has undone these changes, which may have been the user's."""

    backups: dict[FolderPath, int] = Field(default={})
    """What was at each path is in the folder of backups with this number."""
    left: dict[FolderPath, Stamp | None] = Field(default={})
    """The rewind left this at each path."""


class EarlierFiles:
    def __init__(self, run: str) -> None:
        self._folder = OWN / run
        self._pack, self._index_file = self._folder / "earlier.pack", self._folder / "earlier.json"
        self._alive = self._folder / "alive"
        self._doubtful_file = self._folder / "doubtful.json"
        self.claims = OWN / f"{run}.wrote"
        """A Python or Node program lists here what it writes, which tells that from the files of others."""
        self._index = _Index(before={}, offsets={})

    @property
    def are_kept(self) -> bool:
        """Return whether the run has started here, and has not yet come to its end."""
        return self._index_file.exists()

    @property
    def before(self) -> Listing:
        return self._index.before

    @property
    def changes(self) -> dict[str, Stamp | None]:
        """Return each path that the program changed, with what it left there."""
        return self._index.after or {}

    def keep(self, command: Sequence[str] = ()) -> None:
        """Keep the current folder's files. One pack is far quicker to write than many small copies."""
        ignore_folder(OWN)
        self._folder.mkdir(exist_ok=True)
        self._index_file.unlink(missing_ok=True)
        is_a_shell = any(_SHELL.fullmatch(Path(word).name) for word in command)
        self.claims.write_text(f'"{_UNWATCHED}"\n' if is_a_shell else "")
        before, offsets = listing_of(Path()), {}
        files = [name for name, stamp in before.items() if stamp.kind == "file" and not may_hold_secrets(name)]
        with self._pack.open("wb") as pack:
            for name in sorted(files, key=lambda name: before[name].size):
                if pack.tell() + before[name].size > KEPT_LIMIT:
                    break
                if (content := _content_of(name, before[name])) is not None:
                    offsets[name] = pack.tell()
                    pack.write(content)
        self.note_alive()
        self._save(_Index(before=before, offsets=offsets))

    def note_alive(self) -> None:
        """Note that the program still runs. After a kill, any later change to a file is then known to be the user's."""
        with suppress(OSError):
            self._alive.touch()

    def settle(self, alive_until_ns: int | None = None) -> None:
        """Find what the program has changed, and drop the earlier contents of all other files."""
        now = listing_of(Path())
        of_others = self._claimed_by_others()
        after = {name: now.get(name) for name in changed_between(self.before, now) if name not in of_others}
        if alive_until_ns:
            after = {name: stamp for name, stamp in after.items() if not stamp or stamp.modified_ns <= alive_until_ns}
        smaller, offsets = self._folder / "changed.pack", {}
        with smaller.open("wb") as pack:
            for name in after:
                if (content := self.content(name)) is not None:
                    offsets[name] = pack.tell()
                    pack.write(content)
        before = {name: self.before[name] for name in after if name in self.before}
        self._save(_Index(before=before, offsets=offsets, after=after))
        self._pack.unlink(missing_ok=True)

    def _claimed_by_others(self) -> set[str]:
        """Return the files that only other runs have written, since this one began."""
        began = self._index_file.stat().st_mtime
        others = [path for path in OWN.glob("*.wrote") if path != self.claims and _last_alive(path) >= began]
        return {name for path in others for name in _claims_in(path)} - _claims_in(self.claims)

    @property
    def is_watched(self) -> bool:
        """Return whether each of the program's processes has listed what it writes."""
        claims = _claims_in(self.claims)
        return _WATCHED in claims and _UNWATCHED not in claims

    def claimed(self) -> set[str]:
        """Return those of the changes that the program has said it makes."""
        claims = _claims_in(self.claims)
        with_folders = claims | {folder.as_posix() for name in claims for folder in PurePosixPath(name).parents}
        return {
            name
            for name in self.changes
            if name in with_folders or any(f"{folder}/" in claims for folder in PurePosixPath(name).parents)
        }

    def of_the_user(self, command: Sequence[str]) -> set[str]:
        """Return the changes that the program cannot have made."""
        unclaimed = self.changes.keys() - self.claimed()
        if self.is_watched:
            return {name for name in unclaimed if not self._is_data(name)}
        return {name for name in unclaimed if name in map(os.path.normpath, command) and is_source(name)}

    def _is_data(self, name: str) -> bool:
        start = self.content(name) or b""
        with suppress(OSError), Path(name).open("rb") as file:
            start = file.read(8192)
        return name.lower().endswith(_DATA) or b"\0" in start

    def disown(self, names: Collection[str]) -> None:
        """Note that the program did not make these changes, so that a resume leaves them."""
        after = {name: stamp for name, stamp in self.changes.items() if name not in names}
        self._save(self._index.model_copy(update={"after": after}))

    def content(self, name: str) -> bytes | None:
        """Return the file as it was, or None if it was not there or could not be kept."""
        if name not in self._index.offsets:
            return None
        with (self._pack if self._index.after is None else self._folder / "changed.pack").open("rb") as pack:
            pack.seek(self._index.offsets[name])
            return pack.read(self.before[name].size)

    def rewind(self, command: Sequence[str] = ()) -> Iterator[str]:
        """Undo what the program did at its last start, and keep all that it left. Yield sentences on what was done."""
        if not self.are_kept:
            return
        self._index = validate(_Index, read_json(self._index_file), self._index_file)
        if self._index.after is None:  # xplearn was killed
            self.settle(self._alive.stat().st_mtime_ns + _NOTICED_WITHIN_NS)
        edited = [name for name, stamp in self.changes.items() if stamp_of(Path(name)) not in (stamp, None)]
        unclaimed = self.changes.keys() - self.claimed()
        left_alone = {*edited, *self.of_the_user(command)}
        undone = [name for name in self.changes if name not in left_alone and not may_hold_secrets(name)]
        for name in undone:
            if self.before.get(name, Stamp("folder")).kind == "file" and name not in self._index.offsets:
                raise BadInput(
                    f"the program changed {name}, which was too large to be kept. Put it back as it was, and resume"
                )
        number = next(number for number in itertools.count(1) if not self._backup(number).exists())
        backup, doubtful = self._backup(number), self._doubtful()
        files = [name for name in undone if not Path(name).is_dir() or Path(name).is_symlink()]
        for name in reversed(undone):
            _move_away(Path(name), backup / name)
        for name in undone:
            self._put_back(name)
        for name in unclaimed.intersection(files):
            doubtful.backups[name], doubtful.left[name] = number, stamp_of(Path(name))
        write_json(self._doubtful_file, doubtful.plain())
        self._index_file.unlink()
        if own := [name for name in files if name not in unclaimed]:
            kept = f" What it had left is now in {backup}." if backup.exists() else ""
            yield f"The program starts again, so what it did to these is undone: {listed(own, 5)}.{kept}"
        if others := [name for name in files if name in unclaimed]:
            yield (
                f"These changed while the program ran, so they wait in {backup}, and come back when it stops unless"
                f" it writes them itself: {listed(others, 5)}."
            )
        if edited := [name for name in edited if name not in unclaimed]:
            yield f"You have changed these since the program wrote them, so they stay as they are: {listed(edited, 5)}."

    def _backup(self, number: int) -> Path:
        return self._folder / f"replaced-{number}"

    def _doubtful(self) -> _Doubtful:
        if not self._doubtful_file.exists():
            return _Doubtful()
        return validate(_Doubtful, read_json(self._doubtful_file), self._doubtful_file)

    def give_back(self) -> list[str]:
        """Redo each undone change that may have been the user's, if nothing has written there since. Return those."""
        doubtful = self._doubtful()
        untouched = [name for name, stamp in doubtful.left.items() if stamp_of(Path(name)) == stamp]
        for name in untouched:
            if os.path.lexists(kept := self._backup(doubtful.backups[name]) / name):
                with suppress(OSError):  # a file may stand in the place of its folder, and then it stays in the backup
                    Path(name).parent.mkdir(parents=True, exist_ok=True)
                    kept.replace(name)
            else:  # it had been removed
                _move_away(Path(name), kept)
        self._doubtful_file.unlink(missing_ok=True)
        return sorted(untouched)

    def _put_back(self, name: str) -> None:
        path, was, content = Path(name), self.before.get(name), self.content(name)
        if was and was.kind == "folder":
            path.mkdir(parents=True, exist_ok=True)
        elif was and content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(was.mode)
            os.utime(path, ns=(was.modified_ns, was.modified_ns))

    def forget(self) -> None:
        """Remove the earlier files, but not what a resume has replaced."""
        for path in (self._index_file, self._alive, self._pack, self._folder / "changed.pack"):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self.claims.touch()
            self._folder.rmdir()

    def _save(self, index: _Index) -> None:
        write_json(self._index_file, index.plain())
        self._index = index


def _last_alive(claims: Path) -> float:
    marks = (claims, claims.with_suffix("") / "alive")
    return max((stamp.modified_ns / 1e9 for mark in marks if (stamp := stamp_of(mark))), default=0)


def _claims_in(path: Path) -> set[str]:
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    return {str(parsed(line)) for line in lines}


def _content_of(name: str, stamp: Stamp) -> bytes | None:
    try:
        content = Path(name).read_bytes()
    except OSError:
        return None
    return content if len(content) == stamp.size else None


def _move_away(path: Path, backup: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        with suppress(OSError):  # the user may have put something there
            path.rmdir()
    elif os.path.lexists(path):
        backup.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, backup)
