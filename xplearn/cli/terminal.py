"""These functions do all the printing. They escape untrusted text, so that no control code reaches the terminal."""

import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

from xplearn.core.text import visible

_lock = threading.RLock()
_status_width = 0
_results: TextIO | None = None


def prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")


def say(*lines: str) -> None:
    """Print results on standard output. A line break within a line is escaped too, so text cannot fake a line."""
    _write_lines(sys.stdout, lines)


def note(*lines: str) -> None:
    """Print lines that are not results on standard error."""
    _write_lines(sys.stderr, lines)


def note_next(purpose: str, *arguments: str) -> None:
    """Name the command that most likely comes next. It is no result, so it goes to standard error."""
    note(f"{purpose}: {command_line('xplearn', *arguments)}")


def note_traceback(error: BaseException) -> None:
    """Show the traceback of a failure in the user's code. It is set off, since its message may be a model's text."""
    note(*(f"  | {line}".rstrip() for line in getattr(error, "traceback", ())))


def say_json(value: object) -> None:
    _write_lines(_results or sys.stdout, json.dumps(value, indent=1).split("\n"))


@contextmanager
def json_alone() -> Iterator[None]:
    """Keep standard output for `say_json`. Whatever else is printed, as by a user's code, goes to standard error."""
    global _results
    _results = sys.stdout
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _results = None


def status(text: str) -> None:
    """Show a line that the next output replaces. Use this only on a terminal."""
    global _status_width
    with _lock:
        text = visible(text)[: shutil.get_terminal_size().columns - 1]
        if text or _status_width:
            _write(sys.stderr, f"\r{' ' * _status_width}\r{text}")
        _status_width = len(text)


def quoted(text: str, indent: str = "    | ") -> list[str]:
    """Return someone else's text as wrapped lines, each set off by the indent."""
    width = max(min(shutil.get_terminal_size().columns, 110), 40) - len(indent)
    wrapped = [line for paragraph in text.strip().splitlines() for line in textwrap.wrap(paragraph, width) or [""]]
    return [(indent + line).rstrip() for line in wrapped]


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [...]"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table, with the first column aligned left and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]


def command_line(*words: str) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _write_lines(stream: TextIO, lines: Sequence[str]) -> None:
    with _lock:
        status("")
        _write(stream, "".join(f"{visible(line)}\n" for line in lines))


def _write(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError:  # a closed pipe or a full log is no reason to abandon a paid run
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
