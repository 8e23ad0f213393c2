"""Plugins are the experiments, gates and environments in users' code.

Plugins come from installed entry points, and from files named on the command line. A run holds only names and hashes.
"""

import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from xplearn.core import user_code
from xplearn.core.errors import BadInput, NotReplayable
from xplearn.core.user_code import modules
from xplearn.core.user_code.guard import Guard, current_guard

GROUP = "xplearn.plugins"
MODULE = "module "
"""This prefix begins the key of a local module's hash, as in `module scoring`."""


@dataclass
class Plugin:
    function: Callable[..., Any]
    path: Path
    sha256: str
    """The hash is that of the file that defines the plugin. Line ends do not affect it."""
    details: dict[str, Any]
    loaded_by: Path | None
    """The plugin was defined or imported by this file on the command line."""
    was_needed: bool = False
    has_run: bool = False

    def call(self, *arguments: object, **keywords: object) -> Any:
        return user_code.guarded(self.new_guard(), lambda: self.function(*arguments, **keywords))

    def new_guard(self, *, allow_programs: bool = True) -> Guard:
        self.has_run = True
        return Guard(self.path, allow_programs=allow_programs)

    def local_modules(self) -> dict[str, Path]:
        package = getattr(sys.modules.get(self.function.__module__), "__package__", None)
        return modules.imported_from(self.path, package or "")


registered: dict[str, Plugin] = {}
"""The plugins are keyed by kind and name, as in `gate enough_answers`."""


def register(key: str, function: Callable[..., Any], **details: Any) -> None:
    try:
        path = Path(inspect.getfile(inspect.unwrap(function))).absolute()
        path.stat()
    except (TypeError, OSError):
        raise BadInput(
            f"the {key} must be in a file, so that a run can pin it; write one, and name it as code"
        ) from None
    if key in registered and registered[key].path != path:
        raise BadInput(f"the {key} is defined both in {registered[key].path} and in {path}")
    guard = current_guard()
    loaded_by = guard.path if guard and guard.path.is_absolute() else None  # an entry point's guard has only a name
    registered[key] = Plugin(function, path, modules.sha256_of(path), details, loaded_by)


def load_file(path: Path) -> dict[str, Plugin]:
    """Run the file, and return what it defines."""
    reload_if_used()
    user_code.run_file(path.absolute())
    return {key: plugin for key, plugin in registered.items() if plugin.path == path.absolute()}


def reload_if_used() -> None:
    """Load the user's files anew if their code has run or changed, so that no execution sees another's state."""
    if registered and not any(plugin.has_run for plugin in registered.values()) and not modules.changed_on_disk():
        return
    before, files = dict(registered), loaded_files()
    for key, plugin in before.items():
        if plugin.path == plugin.loaded_by or modules.is_watched(plugin.function.__module__):
            del registered[key]
    user_code.forget()
    _load_installed.cache_clear()
    for path in files:
        user_code.run_file(path)
    for key in before.keys() & registered.keys():
        registered[key].was_needed = before[key].was_needed


def find(key: str) -> Plugin:
    if key not in registered:
        _load_installed()
    if key not in registered:
        raise NotReplayable(
            f"the {key} is its author's code, and is not loaded; if you trust it, name it with --code FILE"
        )
    registered[key].was_needed = True
    return registered[key]


def hashes(keys: Iterable[str]) -> dict[str, str]:
    """Return the hashes of these plugins' files, and of the local modules that they are known to import."""
    found = {key: find(key) for key in sorted(set(keys))}
    imported = {name: path for plugin in found.values() for name, path in plugin.local_modules().items()}
    return {key: plugin.sha256 for key, plugin in found.items()} | {
        MODULE + name: modules.sha256_of(path) for name, path in sorted(imported.items())
    }


def file_of(key: str) -> Path | None:
    """Return the file at hand for a key of `hashes`, or None for a module that cannot be found."""
    return modules.file_of(key.removeprefix(MODULE)) if key.startswith(MODULE) else find(key).path


def loaded_files() -> list[Path]:
    """Return the files on the command line that gave plugins, in the order in which they were loaded."""
    return list(dict.fromkeys(plugin.loaded_by for plugin in registered.values() if plugin.loaded_by))


def provides(path: Path, keys: Iterable[str]) -> bool:
    """Return whether this file defines or imports one of these plugins."""
    own = {path.absolute(), *modules.imported_from(path.absolute()).values()}
    return any(registered[key].path in own or registered[key].loaded_by in own for key in keys)


def needed_so_far() -> list[str]:
    return [key for key, plugin in registered.items() if plugin.was_needed]


@cache
def _load_installed() -> None:
    modules.watch_imports()
    for entry in metadata.entry_points(group=GROUP):
        user_code.guarded(Guard(Path(entry.value)), entry.load)
