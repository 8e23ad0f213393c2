"""A program that is started here ends, together with its children, when the run stops or xplearn itself dies."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput

SECONDS_TO_END = 2.0
# This waits for the end of its input, which comes when xplearn dies in any way. A program that lived on would get only
# errors, and might write them into the results of the next start.
_WATCHER = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"


def check_command(command: Sequence[str]) -> None:
    if shutil.which(command[0]) is None:
        raise BadInput(f"the command {brief(command[0])} was not found, or is not executable")


@contextmanager
def started(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start the program in a session of its own. If it still runs at the end of the block, stop it."""
    with ExitStack() as stack:
        try:
            resolved = [shutil.which(command[0]) or command[0], *command[1:]] if os.name == "nt" else command
            process = subprocess.Popen(resolved, start_new_session=True, **options)
        except OSError as error:
            raise BadInput(f"the command {brief(command[0])} cannot be started: {error.strerror}") from None
        if os.name == "posix":
            watch = [sys.executable, "-I", "-S", "-c", _WATCHER, str(process.pid)]
            nowhere = subprocess.DEVNULL
            watcher = subprocess.Popen(
                watch, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True
            )
            stack.enter_context(watcher)
            stack.callback(watcher.kill)
        stack.callback(_stop, process)
        yield process


def wait(process: "subprocess.Popen[bytes]", check: Callable[[], None]) -> int:
    """Return the program's exit status. `check` is called meanwhile and at the end, and raises to stop waiting."""
    while process.poll() is None:
        check()
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
    check()
    return process.returncode


def _stop(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is not None:
        return
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(SECONDS_TO_END)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    else:
        subprocess.run(["taskkill", "/f", "/t", "/pid", str(process.pid)], capture_output=True, check=False)
    process.wait()


def end_its_children(process: "subprocess.Popen[bytes]") -> None:
    """End what a program that has ended has left running in its process group."""
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)


def ending(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
