"""The process that holds an emulator, as its parent sees it. A fault in the emulator's C code ends only that."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from xplearn.core.data import canonical, parse
from xplearn.core.errors import BadInput, Unavailable
from xplearn.envs.adventure.processes import failure_of
from xplearn.envs.adventure.protocol import GameFault

# How many times its processor time a request may take by the clock, before the machine counts as overloaded.
PATIENCE = 10
_ERRORS = {"refusal": BadInput, "fault": GameFault, "unavailable": Unavailable}


class Child:
    def __init__(self) -> None:
        folder = tempfile.mkdtemp(prefix="xplearn-game-")
        self._line, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "xplearn.envs.adventure.worker", str(theirs.fileno()), folder],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,  # never written to: its end tells the child of ours
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=_environment(folder),
                start_new_session=True,  # Ctrl-C is for the run, which still has a step to finish
            )
        self.close = weakref.finalize(self, _end, self._process, self._line, folder)

    def ask(self, seconds: float, method: str, *arguments: object) -> Any:
        """Return the engine's answer, for which it may use so many seconds of processor time.

        After any error the child is gone, since a late answer would be taken for the next one.
        """
        try:
            return self._exchange(seconds, [seconds, method, *arguments])
        except BaseException:
            self.close()
            raise

    def _exchange(self, seconds: float, request: list[object]) -> Any:
        try:
            self._line.send_bytes(canonical(request))
            if not self._line.poll(seconds * PATIENCE):
                raise Unavailable(
                    f"the emulator gave no answer in {seconds * PATIENCE:g} s; is the machine overloaded?"
                )
            outcome, value = parse(self._line.recv_bytes())
        except (EOFError, OSError):
            self.close()
            raise failure_of(self._process.returncode) from None
        if outcome != "answer":
            raise _ERRORS[outcome](value)
        return value


def _environment(folder: str) -> dict[str, str]:
    """Built from nothing, so that it holds no key."""
    return {
        "PATH": os.defpath,
        "HOME": folder,
        "TMPDIR": folder,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "PYTHONHASHSEED": "0",  # TextWorld's generator walks through sets
        "PYTHONUTF8": "1",
        "OPENBLAS_NUM_THREADS": "1",  # the child forks, and does no algebra
    } | {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}


def _end(process: "subprocess.Popen[bytes]", line: Connection, folder: str) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    line.close()
    shutil.rmtree(folder, ignore_errors=True)
