"""An emulator runs in a child process, so that a fault in its C code ends only that process."""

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

# If a request takes this many times its limit of processor time by the clock, the machine counts as overloaded.
WALL_TIME_FACTOR = 10
_ERRORS = {kind.__name__: kind for kind in (BadInput, GameFault, Unavailable)}


class Child:
    def __init__(self) -> None:
        folder = tempfile.mkdtemp(prefix="xplearn-game-")
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "xplearn.envs.adventure.worker", str(theirs.fileno()), folder],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,  # never written to: when it closes, the child knows that we have ended
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=_environment(folder),
                start_new_session=True,  # Ctrl-C is for the run, which still has a step to finish
            )
        self.close = weakref.finalize(self, _end, self._process, self._pipe, folder)

    def ask(self, seconds: float, method: str, *arguments: object) -> Any:
        """Return the engine's answer, for which it may use `seconds` of processor time.

        After any error the child is gone, since a late answer would be taken for the next one.
        """
        try:
            return self._exchange(seconds, [seconds, method, *arguments])
        except BaseException:
            self.close()
            raise

    def _exchange(self, seconds: float, request: list[object]) -> Any:
        try:
            self._pipe.send_bytes(canonical(request))
            if not self._pipe.poll(seconds * WALL_TIME_FACTOR):
                raise Unavailable(
                    f"the emulator gave no answer in {seconds * WALL_TIME_FACTOR:g} s; is the machine overloaded?"
                )
            outcome, value = parse(self._pipe.recv_bytes())
        except (EOFError, OSError):
            self.close()
            raise failure_of(self._process.returncode) from None
        if outcome != "answer":
            raise _ERRORS[outcome](value)
        return value


def _environment(folder: str) -> dict[str, str]:
    """Return the child's environment variables. They are built from scratch, so that they hold no API key."""
    variables = {
        "PATH": os.defpath,
        "HOME": folder,
        "TMPDIR": folder,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "PYTHONHASHSEED": "0",  # TextWorld's generator walks through sets
        "PYTHONUTF8": "1",
        "OPENBLAS_NUM_THREADS": "1",  # the child forks, and does no algebra
    }
    if "LD_LIBRARY_PATH" in os.environ:
        variables["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
    return variables


def _end(process: "subprocess.Popen[bytes]", pipe: Connection, folder: str) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    pipe.close()
    shutil.rmtree(folder, ignore_errors=True)
