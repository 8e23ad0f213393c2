"""A program's folder is listed before and after it runs, which shows what it wrote."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from xplearn.core.errors import BadInput

OWN = Path(".xplearn")
"""xplearn keeps its locks and a stopped run's earlier files here, since jobs in one folder may have different roots."""
ENTRY_LIMIT = 1_000_000
_OF_TOOLS = {".git", ".hg", ".svn", "node_modules", "site-packages"}
_CACHES = {OWN.name, "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache"}
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_A_RUN = re.compile(r"(.*/)?(cassettes|evidence|exports)/([\w-]+-\d{8}T\d{6}Z(-\d+)?|\.new-\w+)")
_OF_SECRETS = re.compile(
    r"\.env(\..*|rc)?|.*\.(env|pem|key|p12|pfx)|[._]netrc|\.(npmrc|pypirc|git-credentials)|id_(rsa|ecdsa|ed25519)"
    r"|\.?(credentials?|secrets?|token|stored_tokens|auth|cookies)(\.(json|ya?ml|toml|txt|ini))?",
    re.IGNORECASE,
)

Kind = Literal["file", "folder", "link", "tool"]
"""A tool's folder, such as a virtual environment, is not looked into."""


class Stamp(NamedTuple):
    """A path has changed if its stamp has."""

    kind: Kind
    size: int = 0
    modified_ns: int = 0
    mode: int = 0


Listing = dict[str, Stamp]


def is_of_a_tool(folder: Path) -> bool:
    if folder.name.startswith(".") and folder.absolute().parent == Path.home():  # as a browser's profile is
        return True
    return folder.name in _OF_TOOLS or any(os.path.lexists(folder / mark) for mark in _MARKS_OF_AN_ENVIRONMENT)


def may_hold_secrets(path: str | Path) -> bool:
    """Return whether the file's name is one under which people keep keys. No such file is ever stored."""
    parts = str(path).replace(os.sep, "/").split("/")
    return bool(_OF_SECRETS.fullmatch(parts[-1])) or not {".ssh", ".aws", ".gnupg"}.isdisjoint(parts)


def inside_the_folder(name: str) -> str:
    """Return a stored path, or raise ValueError if it could lead out of the folder or into a tool's."""
    path = PurePosixPath(name)
    is_plain = path.as_posix() == name and name != "." and "\0" not in name and "\\" not in name
    has_a_drive = os.name == "nt" and ":" in name
    if not is_plain or has_a_drive or path.is_absolute() or not {"..", *_OF_TOOLS, *_CACHES}.isdisjoint(path.parts):
        raise ValueError("should lie under the program's folder")
    return name


def listing_of(folder: Path) -> Listing:
    """Return what the folder holds, with each folder before its contents. Runs and caches are left out."""
    listing: Listing = {}
    for name, stamp in _entries(folder, ""):
        listing[name] = stamp
        if len(listing) > ENTRY_LIMIT:
            raise BadInput(
                f"{folder.resolve()} holds more than {ENTRY_LIMIT:,} files; run this from the program's own folder"
            )
    return listing


def _entries(folder: Path, prefix: str) -> Iterator[tuple[str, Stamp]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:  # it may be another user's, or have just been removed
        return
    for entry in entries:
        name = prefix + entry.name
        if entry.name in _CACHES or _A_RUN.fullmatch(name) or not _can_be_stored(name):
            continue
        if stamp := stamp_of(Path(entry.path)):
            yield name, stamp
            if stamp.kind == "folder":
                yield from _entries(Path(entry.path), f"{name}/")


def _can_be_stored(name: str) -> bool:
    return "\\" not in name and name == name.encode(errors="replace").decode()


def stamp_of(path: Path) -> Stamp | None:
    """Return the stamp, or None if the path is missing or is something else, such as a socket."""
    try:
        status = path.lstat()
    except OSError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return Stamp("tool" if is_of_a_tool(path) else "folder")
    if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
        kind: Kind = "file" if stat.S_ISREG(status.st_mode) else "link"
        return Stamp(kind, status.st_size, status.st_mtime_ns, stat.S_IMODE(status.st_mode))
    return None


def changed_between(before: Listing, after: Listing) -> list[str]:
    """Return the paths that were made, changed or removed, each folder before its contents."""
    changed = (name for name in before | after if before.get(name) != after.get(name))
    return sorted(name for name in changed if (after.get(name) or before[name]).kind != "tool")
