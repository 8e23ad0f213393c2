"""A replay gets a folder and a home of its own, so that it starts where the run started and destroys nothing."""

import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from xplearn.core.errors import Mismatch
from xplearn.core.files import MB
from xplearn.proxy.program.folder import Listing, stamp_of
from xplearn.proxy.program.sources import is_source

LEVELS_UP = 4
"""A file that the program reaches through so many `..` at most can be put beside the copy."""
COPY_LIMIT = 64 * MB
"""The smallest files are copied, up to this size in all. The others are shared, and cannot be written."""
MOST_SHARED = 200
MANY_FILES = 200
"""A folder with more files than this is shared too, if it holds no code and the program writes nothing there."""


class Workspace:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.original = scratch, Path.cwd()
        self.folder = scratch.joinpath("work", *self.original.parts[1:][-LEVELS_UP - 1 :] or ["root"])
        self.home, self.temporary = scratch / "home", scratch / "tmp"
        self.shared: list[str] = []
        """The copy has only an empty file or folder at these paths, where the user's own must be made to appear."""
        for folder in (self.folder, self.home, self.temporary):
            folder.mkdir(parents=True)

    def copy_the_folder(self, listing: Listing, without: Collection[str], writable: Collection[str]) -> None:
        """Copy the current folder. A folder in `without` is left out unless it holds something else."""
        data = _folders_of_data(listing, touched=[*without, *writable])
        listing = {name: stamp for name, stamp in listing.items() if name not in without and not _is_in(name, data)}
        large = data | _large_files(listing, writable)
        for name, stamp in listing.items():
            source, target = self.original / name, self.folder / name
            if source.is_relative_to(self.scratch):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if stamp.kind == "link":
                target.symlink_to(self._aim_of(source))
            elif stamp.kind != "file":
                target.mkdir(exist_ok=True)
            elif name in large:
                target.touch()
            else:
                with suppress(FileNotFoundError, PermissionError):  # a run beside this one may just have renamed it
                    shutil.copy2(source, target)
            if stamp.kind == "tool" or name in large:
                self.shared.append(name)

    def _aim_of(self, link: Path) -> str | Path:
        aim = link.resolve()
        return os.path.relpath(aim, link.parent) if aim.is_relative_to(self.original) else aim

    def place_of(self, name: str) -> Path:
        """Return where a path under the folder, under `~` or under `..` lies here, or raise Mismatch."""
        path = self.home / name[2:] if name.startswith("~/") else Path(os.path.normpath(self.folder / name))
        is_shared = any(path.parent.is_relative_to(self.folder / shared) for shared in self.shared)
        if is_shared or not path.parent.resolve().is_relative_to(self.scratch):
            raise Mismatch(f"the record names {name}, which lies outside the folders of a replay")
        return path

    def write(self, name: str, content: bytes) -> None:
        path = self.place_of(name)
        mode = stamp.mode if (stamp := stamp_of(path)) and stamp.kind == "file" else 0o644
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.write_bytes(content)
            path.chmod(mode)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise Mismatch(f"the run began with a file {name}, and this folder has something else there") from None

    def link(self, name: str, source: Path) -> None:
        """Make a file from outside the folder appear under this name."""
        path = self.place_of(name)
        with suppress(OSError):  # Windows lets few users make links
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(source)


def _folders_above(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def _is_in(name: str, folders: set[str]) -> bool:
    return not folders.isdisjoint(_folders_above(name))


def _folders_of_data(listing: Listing, touched: Iterable[str]) -> set[str]:
    own = [*touched, *(name for name, stamp in listing.items() if stamp.kind == "tool" or is_source(name))]
    in_use = {folder for name in own for folder in (name, *_folders_above(name))}
    counts = Counter(folder for name in listing for folder in _folders_above(name) if folder not in in_use)
    full = {folder for folder, count in counts.items() if count > MANY_FILES}
    outermost = sorted((folder for folder in full if not _is_in(folder, full)), key=lambda folder: -counts[folder])
    return set(outermost[:MOST_SHARED])


def _large_files(listing: Listing, writable: Collection[str]) -> set[str]:
    sizes = sorted((stamp.size, name) for name, stamp in listing.items() if stamp.kind == "file")
    large, total = [], 0
    for size, name in sizes:
        total += size
        if total > COPY_LIMIT and name not in writable:
            large.append(name)
    return set(large[-MOST_SHARED:])
