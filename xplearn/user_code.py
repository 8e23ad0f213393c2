"""Running the user's own Python, from a file that the command line names, and never because a run asks."""

import sys
import traceback
from asyncio import CancelledError
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from xplearn.data import digest
from xplearn.errors import BadInput, Mismatch, Stopped
from xplearn.files import MB, read_text, suggest


@dataclass(frozen=True)
class Function:
    path: Path
    source: str
    """The function's name and its file's text."""
    call: Callable[..., Any]

    def __call__(self, *arguments: object) -> Any:
        return guarded(self.path, lambda: self.call(*arguments))


def load_function(named: str, flag: str) -> Function:
    file, _, name = named.rpartition(":")
    if not file or not name.isidentifier():
        raise BadInput(f"{flag} takes FILE.py:FUNCTION")
    path = Path(file).absolute()
    found = run_file(path)
    if not callable(found.get(name)):
        raise BadInput(f"{file}: has no function {name}{suggest(name, list(found))}")
    return Function(path, f"{name}\n{source_of(path)}", found[name])


def source_of(path: Path) -> str:
    return read_text(path, 10 * MB).replace("\r\n", "\n")


def run_file(path: Path) -> dict[str, Any]:
    return _run(path, source_of(path))


@cache
def _run(path: Path, text: str) -> dict[str, Any]:
    """From the very text that is hashed, and not from bytecode. Like a script, it can import its neighbours."""
    module = ModuleType(f"xplearn_user_{digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their classes up there
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    guarded(path, lambda: exec(compile(text, str(path), "exec"), vars(module)))
    return vars(module)


def guarded(path: Path, work: Callable[[], Any]) -> Any:
    """An error in the user's code becomes one line that says where."""
    try:
        with chdir(Path.cwd()):
            return work()
    except (BadInput, Mismatch, Stopped):
        raise
    except (Exception, SystemExit, CancelledError) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        said = " ".join(str(error).split())[:500]
        raise BadInput(f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {said}") from None
