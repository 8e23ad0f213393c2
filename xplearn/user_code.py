"""The user's own Python. It is loaded only from a file that the command line names, never because a run asks."""

import runpy
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from xplearn.errors import BadInput, Mismatch, Stopped
from xplearn.files import MB, read_text, suggest


@dataclass(frozen=True)
class Function:
    path: Path
    source: str
    """The function's name and its file's text, whatever its line ends."""
    call: Callable[..., Any]

    def __call__(self, *arguments: object) -> Any:
        return guarded(self.path, lambda: self.call(*arguments))


def load_function(named: str, flag: str) -> Function:
    file, _, name = named.rpartition(":")
    if not file or not name.isidentifier():
        raise BadInput(f"{flag} takes FILE.py:FUNCTION")
    path = Path(file).absolute()
    text = read_text(path, 10 * MB).replace("\r\n", "\n")
    found = _run(path, text)
    if not callable(found.get(name)):
        raise BadInput(f"{file}: has no function {name}{suggest(name, list(found))}")
    return Function(path, f"{name}\n{text}", found[name])


@cache
def _run(path: Path, text: str) -> dict[str, Any]:
    names: dict[str, Any] = guarded(path, lambda: runpy.run_path(str(path)))
    return names


def guarded(path: Path, work: Callable[[], Any]) -> Any:
    """An error in the user's code becomes one line that says where."""
    try:
        return work()
    except (BadInput, Mismatch, Stopped):
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise BadInput(f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}") from None
