"""The user's own Python is run from a file that the command line names, and never because a run asks for it."""

import sys
from asyncio import CancelledError
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from xplearn.core.data import digest
from xplearn.core.errors import BadInput
from xplearn.core.files import read_text, suggest
from xplearn.core.user_code import modules
from xplearn.core.user_code.guard import Guard, explained


@dataclass(frozen=True)
class Function:
    """A user's function such as a filter has its results recorded, and may therefore open connections."""

    path: Path
    source: str
    """The source holds the function's name and the text of its file."""
    call: Callable[..., Any]

    def __call__(self, *arguments: object) -> Any:
        return _unguarded(self.path, lambda: self.call(*arguments))


def load_function(named: str, flag: str) -> Function:
    file, _, name = named.rpartition(":")
    if not file or not name.isidentifier():
        raise BadInput(f"{flag} takes FILE.py:FUNCTION")
    path = Path(file).absolute()
    source = _source_of(path)
    found = _run(path, source, is_guarded=False)
    if not callable(found.get(name)):
        raise BadInput(f"{file}: has no function {name}{suggest(name, list(found))}")
    return Function(path, f"{name}\n{source}", found[name])


def _source_of(path: Path) -> str:
    return read_text(path, modules.SOURCE_LIMIT).replace("\r\n", "\n")


def run_file(path: Path) -> None:
    _run(path, _source_of(path), is_guarded=True)


def guarded(guard: Guard, work: Callable[[], Any]) -> Any:
    """Run the user's code with no connections of its own, and return to the working folder afterwards."""
    with chdir(Path.cwd()):
        return guard.call(work)


def forget() -> None:
    """Drop the files and local modules that have been run, with whatever state they hold."""
    _run.cache_clear()
    modules.forget()


@cache
def _run(path: Path, text: str, is_guarded: bool) -> dict[str, Any]:
    """Run the exact text that is hashed, and return its globals. Like a script, it can import the files beside it."""
    module = ModuleType(f"xplearn_user_{digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their classes up there
    modules.watch_imports(path.parent)
    run = partial(guarded, Guard(path)) if is_guarded else partial(_unguarded, path)
    run(lambda: exec(compile(text, str(path), "exec"), vars(module)))
    return vars(module)


def _unguarded(path: Path, work: Callable[[], Any]) -> Any:
    with chdir(Path.cwd()):
        try:
            return work()
        except (Exception, SystemExit, CancelledError) as error:
            raise explained(error, path) from None
