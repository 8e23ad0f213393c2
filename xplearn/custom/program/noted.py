"""A Python or Node program notes where its packages lie and what it reads from outside its folder."""

import hashlib
import importlib.metadata
import importlib.util
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from xplearn.core.data import field_of, parse
from xplearn.custom.program.workspace import LEVELS_UP
from xplearn.proxy.program.folder import may_hold_secrets
from xplearn.proxy.program.launching import NOTES

MOST_PACKAGES = 2000
_OF_THE_SYSTEM = re.compile(r"/(bin|dev|etc|lib|lib64|nix|proc|run|sys|usr|System|Library)/")
_INSTALLED = {"site-packages", "dist-packages", "node_modules"}
_RESULTS = re.compile(
    r"(?i)(?!tmp\w{8}\b).+\.(jsonl?|ndjson|[ct]sv|txt|log|md|html|ya?ml|xlsx|parquet|pkl|np[yz]|eval)"
)
_KEPT_BY_A_TOOL = re.compile(r"(?i)\..*|.*cache.*|Library|AppData|(datasets|models)--.*")


class Noted:
    def __init__(self, scratch: Path) -> None:
        self._notes: defaultdict[str, set[str]] = defaultdict(set)
        with suppress(FileNotFoundError):
            for line in (scratch / NOTES).read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a process may have been killed in the middle of a line
                    kind, name = parse(line)
                    self._notes[kind].add(name)

    def data_files(self) -> list[Path]:
        """Return the files that the program only read, and that belong to neither the system nor a package."""
        paths = {_source_of(Path(name)) for name in self._notes["read"] - self._notes["wrote"]}
        return sorted(path for path in paths if _is_data(path) and path.is_file() and not may_hold_secrets(path))

    def changed_files(self) -> list[str]:
        """Return the files outside its folder that the program wrote, and that are still there."""
        return sorted(name for name in self._notes["wrote"] if _is_data(Path(name)) and Path(name).is_file())

    def results_outside(self) -> list[Path]:
        """Return those of the changed files that may hold results. The others are caches and the like."""
        paths = (path for path in map(Path, self.changed_files()) if _RESULTS.fullmatch(path.name))
        own_folders = set(Path.cwd().parts)
        return [path for path in paths if not any(map(_KEPT_BY_A_TOOL.fullmatch, set(path.parts) - own_folders))]

    def variables(self) -> list[str]:
        """Return the names of the variables that the program's own code read."""
        return sorted(name for name in self._notes["variable"] if name.isidentifier())

    def variables_of_libraries(self) -> set[str]:
        return self._notes["library variable"]

    def sources(self) -> set[str]:
        """Return the files of code under its folder that the program has read."""
        return {_source_of(Path(name)).as_posix() for name in self._notes["source"]}

    def packages(self) -> dict[str, str]:
        """Return the version of each interpreter, of each Python package that was imported, and of Node's packages."""
        versions = dict(note.split(" ", 1) for note in sorted(self._notes["version"]))
        for distribution in importlib.metadata.distributions(path=sorted(self._notes["python"])):
            if not self._notes["module"].isdisjoint(_modules_of(distribution)):
                versions.setdefault(str(distribution.name), str(distribution.version))
        for script in sorted(self._notes["node"]):
            versions |= _node_packages(Path(script))
        return dict(sorted(versions.items())[:MOST_PACKAGES])


def _source_of(path: Path) -> Path:
    return Path(importlib.util.source_from_cache(str(path))) if path.match("__pycache__/*.*.pyc") else path


def _is_data(path: Path) -> bool:
    return not _OF_THE_SYSTEM.match(str(path)) and _INSTALLED.isdisjoint(path.parts)


def _modules_of(distribution: importlib.metadata.Distribution) -> set[str]:
    files = (distribution.read_text("RECORD") or "").splitlines()
    return {line.partition("/")[0].partition(".py,")[0] for line in files}


def _node_packages(script: Path) -> Iterator[tuple[str, str]]:
    """Yield the package that holds the script, and those that it depends on directly."""
    root = next((folder for folder in script.parents if (folder / "package.json").is_file()), script.parent)
    manifests = [root / "package.json"]
    with suppress(OSError, ValueError, TypeError):
        for name in field_of(parse(manifests[0].read_bytes()), "dependencies"):
            places = (folder / "node_modules" / name / "package.json" for folder in (root, *root.parents))
            manifests += [place for place in places if place.is_file()][:1]
    for manifest in manifests:
        with suppress(OSError, ValueError, LookupError, TypeError):
            fields = parse(manifest.read_bytes())
            yield f"npm {fields['name']}", str(fields["version"])


def names_of(path: Path, folder: Path, home: Path) -> list[str]:
    """Return the names by which a program in this folder, with this home, may reach a file outside the folder."""
    names = [f"~/{path.relative_to(home).as_posix()}"] if path.is_relative_to(home) else []
    if path.is_relative_to(folder):
        return []
    for parent in folder.parents[:LEVELS_UP]:
        if path.is_relative_to(parent) and parent != parent.parent:
            return [*names, Path(os.path.relpath(path, folder)).as_posix()]
    return names


def with_their_neighbours(paths: Sequence[Path], home: Path) -> list[Path]:
    """Add the other files in the same folders of a cache. Compiled code, which notes nothing, reads the large ones."""
    folders = {path.parent for path in paths if path.parent.is_relative_to(home / ".cache")} - {home / ".cache"}
    others = [path for folder in folders for path in folder.iterdir() if path.is_file() and path.suffix != ".lock"]
    return sorted({*paths, *(path for path in others if not may_hold_secrets(path))})


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
