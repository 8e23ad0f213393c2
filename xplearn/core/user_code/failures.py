"""A failure of the user's code is described in one line, and by a traceback of the user's own frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from traceback import FrameSummary, StackSummary, TracebackException, extract_stack
from typing import Self

from xplearn.core.errors import BadInput
from xplearn.core.events import Event
from xplearn.core.user_code.locations import is_local

MOST_LINES = 200
LONGEST_LINE = 500
_GUARD_FILE = str(Path(__file__).with_name("guard.py"))


class CodeFailed(BadInput):
    """The user's code raised an exception, or did something that cannot be recorded."""

    def __init__(self, summary: str, detail: str = "", traceback: str = "") -> None:
        super().__init__(f"{summary}: {detail}" if detail else summary)
        self.summary = summary
        """The summary may be recorded. The exception's own text may not, since it can hold a path or a secret."""
        self.traceback = [line[:LONGEST_LINE] for line in traceback.splitlines()[-MOST_LINES:]]

    @classmethod
    def of(cls, error: BaseException, path: Path, during: str = "") -> Self:
        """Describe an exception that came out of the code in this file."""
        whole = TracebackException.from_exception(error)
        chain = [whole]
        for link in chain:
            link.stack = _users_frames(link.stack, path)
            chain += filter(None, [link.__cause__, link.__context__, *(link.exceptions or [])])
        summary = f"{_place(whole.stack, path)}: {during}{type(error).__name__}"
        return cls(summary, " ".join(str(error).split())[:LONGEST_LINE], "".join(whole.format()))

    @classmethod
    def here(cls, problem: str, path: Path) -> Self:
        """Describe a problem with what the user's code is doing at this moment."""
        frames = extract_stack()
        # What lies above the guard's `call` started xplearn, and is no part of the user's code.
        entries = [at for at, frame in enumerate(frames) if (frame.filename, frame.name) == (_GUARD_FILE, "call")]
        stack = _users_frames(frames[min(entries, default=0) :], path)
        traceback = "".join(["Traceback (most recent call last):\n", *stack.format()]) if stack else ""
        return cls(f"{_place(stack, path)}: {problem}", traceback=traceback)


def _users_frames(stack: Iterable[FrameSummary], path: Path) -> StackSummary:
    return StackSummary.from_list([frame for frame in stack if frame.filename == str(path) or is_local(frame.filename)])


def _place(stack: StackSummary, path: Path) -> str:
    return f"{Path(stack[-1].filename).name}, line {stack[-1].lineno}" if stack else path.name


@dataclass(frozen=True)
class Raised(Event):
    """A user's function has failed, and the run stops."""

    failure: CodeFailed
