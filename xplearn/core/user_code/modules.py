"""The local modules that the user's code imports are found and hashed, and each is run from the hashed text.

Import statements are read from the source, so that a module is known before the function that imports it has run.
A module whose name is computed is known from the moment that it is imported.
"""

import ast
import hashlib
import importlib
import sys
import warnings
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, resolve_name
from itertools import accumulate
from pathlib import Path
from traceback import walk_stack
from types import CodeType, ModuleType

from xplearn.core.errors import BadInput
from xplearn.core.files import JSON_LIMIT, MB, read_bytes
from xplearn.core.user_code.guard import current_guard
from xplearn.core.user_code.locations import is_local

SOURCE_LIMIT = 10 * MB

_sources: dict[Path, bytes] = {}
"""Each file is read once, so that an edit during a run cannot come between its hash and its execution."""
_imported_by: defaultdict[Path, set[str]] = defaultdict(set)
_added_folders: list[str] = []


def sha256_of(path: Path) -> str:
    return hashlib.sha256(_source(path)).hexdigest()


def sha256_on_disk(path: Path) -> str:
    """Return the hash of a source file of another process, as it is now."""
    return hashlib.sha256(_read(path, JSON_LIMIT)).hexdigest()


def imported_from(path: Path, package: str = "") -> dict[str, Path]:
    """Return the local modules that this file imports, directly or through others, by name."""
    found: dict[str, Path] = {}
    files = [(path, package)]
    for file, inside in files:
        for name in sorted(_import_statements(_source(file), inside) | _imported_by[file]):
            if name not in found and (module := file_of(name)) and module != path and is_local(str(module)):
                found[name] = module
                files.append((module, name if module.stem == "__init__" else name.rpartition(".")[0]))
    return found


def file_of(name: str) -> Path | None:
    """Return the source file that importing this name would run, without running it or its packages."""
    spec = _spec_of(name)
    return Path(spec.origin).absolute() if spec and spec.origin and spec.origin.endswith(".py") else None


def watch_imports(folder: Path | None = None) -> None:
    """Track and load the local modules that the user's code imports, and let it find those in this folder."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    if folder and str(folder) not in sys.path:
        sys.path.append(str(folder))
        _added_folders.append(str(folder))


def is_watched(name: str) -> bool:
    """Return whether this is a local module that the user's code has imported."""
    return any(name in names for names in _imported_by.values())


def changed_on_disk() -> bool:
    try:
        return any(_read(path) != source for path, source in _sources.items())
    except BadInput:
        return True


def forget() -> None:
    """Drop every local module, so that the next import runs it anew."""
    watched = {name for names in _imported_by.values() for name in names}
    for name in [name for name in list(sys.modules) if not watched.isdisjoint(_with_packages(name))]:
        del sys.modules[name]
        package, _, last = name.rpartition(".")
        if package in sys.modules:  # a folder with no __init__.py stays imported, and would still hold the module
            vars(sys.modules[package]).pop(last, None)
    sys.path[:] = [folder for folder in sys.path if folder not in _added_folders]
    for known in (_sources, _imported_by, _added_folders):
        known.clear()
    importlib.invalidate_caches()


def _source(path: Path) -> bytes:
    if path not in _sources:
        _sources[path] = _read(path)
    return _sources[path]


def _read(path: Path, limit: int = SOURCE_LIMIT) -> bytes:
    """Return a file's source without a byte order mark or CRLF line ends, which depend on the editor and on git."""
    return read_bytes(path, limit).removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


@cache
def _import_statements(source: bytes, package: str) -> frozenset[str]:
    """Return every name that an import statement in this source may load as a module, with its packages."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return frozenset()  # importing it will say what is wrong
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside any package
                base = resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{base}.{alias.name}" for alias in node.names]
    return frozenset(part for name in names for part in _with_packages(name))


def _with_packages(name: str) -> Iterator[str]:
    return accumulate(name.split("."), "{}.{}".format)


def _spec_of(name: str) -> ModuleSpec | None:
    package, _, last = name.rpartition(".")
    if name in sys.modules or not package:
        try:
            return None if name == "__main__" else find_spec(name)
        except (ImportError, ValueError):
            return None
    parent = _spec_of(package)
    folders = list(parent.submodule_search_locations or []) if parent else []
    return PathFinder.find_spec(last, folders)


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Compile the hashed text. Cached bytecode could be stale, since Python judges it by time and size alone."""
        return self.source_to_code(_source(Path(self.path).absolute()), self.path)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if (guard := current_guard()) is None:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and isinstance(spec.loader, SourceFileLoader) and is_local(str(spec.origin)):
            spec.loader = _Loader(name, str(spec.origin))
            _imported_by[next(_local_callers(), guard.path)].add(name)
        return spec


def _local_callers() -> Iterator[Path]:
    filenames = (frame.f_code.co_filename for frame, _ in walk_stack(sys._getframe()))
    return (Path(filename).absolute() for filename in filenames if is_local(filename))


_FINDER = _Finder()
