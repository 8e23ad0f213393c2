"""A replay gets a folder and a home of its own, so that it starts where the run started and destroys nothing."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from xplearn.core.errors import Mismatch
from xplearn.core.files import MB
from xplearn.custom.program.folder import listing_of, stamp_of

LEVELS_UP = 4
"""A file that the program reaches through so many `..` at most can be put beside the copy."""
COPY_LIMIT = 256 * MB
"""The smallest files are copied, up to this size in all. The others are shared, and cannot be written."""
MOST_SHARED = 500


class Workspace:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.original = scratch, Path.cwd()
        self.folder = scratch.joinpath("work", *self.original.parts[1:][-LEVELS_UP - 1 :] or ["root"])
        self.home, self.temporary = scratch / "home", scratch / "tmp"
        self.shared: list[str] = []
        """The copy has only an empty file or folder at these paths, where the user's own must be made to appear."""
        for folder in (self.folder, self.home, self.temporary):
            folder.mkdir(parents=True)

    def copy_the_folder(self, without: Collection[str], writable: Collection[str]) -> None:
        """Copy the current folder. A folder in `without` is left out unless it holds something else."""
        listing = {name: stamp for name, stamp in listing_of(self.original).items() if name not in without}
        sizes = sorted((stamp.size, name) for name, stamp in listing.items() if stamp.kind == "file")
        large, total = set(), 0
        for position, (size, name) in enumerate(sizes):
            total += size
            if total > COPY_LIMIT and position >= len(sizes) - MOST_SHARED and name not in writable:
                large.add(name)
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
