"""What users' code adds: experiments, gates and environments.

It comes from installed entry points, and from files named on the command line. A run holds only names and hashes.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from xplearn.errors import BadInput, NotReplayable
from xplearn.user_code import guarded, run_file, source_of

GROUP = "xplearn.plugins"


@dataclass(frozen=True)
class Plugin:
    function: Callable[..., Any]
    path: Path
    sha256: str
    """Of the file that defines it, whatever its line ends."""
    details: dict[str, Any]

    def call(self, *arguments: object, **keywords: object) -> Any:
        return self.guard(lambda: self.function(*arguments, **keywords))

    def guard(self, work: Callable[[], Any]) -> Any:
        return guarded(self.path, work)


registered: dict[str, Plugin] = {}
"""By kind and name, as in `gate enough_answers`."""


def register(key: str, function: Callable[..., Any], **details: Any) -> None:
    path = Path(inspect.getfile(inspect.unwrap(function))).absolute()
    if key in registered and registered[key].path != path:
        raise BadInput(f"the {key} is defined both in {registered[key].path} and in {path}")
    registered[key] = Plugin(function, path, hashlib.sha256(source_of(path).encode()).hexdigest(), details)


def load_file(path: Path) -> dict[str, Plugin]:
    """Runs it, and gives what it defines."""
    run_file(path.absolute())
    return {key: plugin for key, plugin in registered.items() if plugin.path == path.absolute()}


def find(key: str) -> Plugin:
    if key not in registered:
        _load_installed()
    if key not in registered:
        raise NotReplayable(
            f"this needs the {key}, which is its author's code; if you trust it, name it with --code FILE"
        )
    return registered[key]


def hashes(keys: Iterable[str]) -> dict[str, str]:
    return {key: find(key).sha256 for key in sorted(set(keys))}


@cache
def _load_installed() -> None:
    for entry in metadata.entry_points(group=GROUP):
        guarded(Path(entry.value), entry.load)
