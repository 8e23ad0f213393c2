"""A tool's child process runs within limits of time, memory, processes and output."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from xplearn.core.errors import Stopped, Unavailable
from xplearn.core.files import MB

PROCESS_LIMIT = 64
CHECK_EVERY = 0.1
INTERRUPTS = (1, 2, 15)
"""Users and schedulers end a job with SIGHUP, SIGINT or SIGTERM. Windows has no name for the first."""

# Each thread of a numerical library reserves memory, and they start one for every core.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")} | {
    "VECLIB_MAXIMUM_THREADS": "1"
}

# Only we hold the other end of the child's stdin. However we die, the read then ends and the group is killed.
_EXIT_WITH_PARENT = '{ (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & } 3<&0; exec "$@" </dev/null'


@dataclass(frozen=True)
class ChildResult:
    output: bytes  # stdout and stderr; of a long one, its first and its last `keep` bytes
    status: int
    exceeded: str | None  # the bound for which it was killed, in words


def run_child(
    command: Sequence[str],
    *,
    env: Mapping[str, str],
    seconds: float,
    memory_mb: int,
    keep: int,
    cwd: Path = Path("/"),
    descriptors: Sequence[int] = (),
) -> ChildResult:
    if os.name != "posix":
        raise Stopped("the solver's tools need Linux or macOS; on Windows, use WSL 2")
    try:
        process = subprocess.Popen(
            ["/bin/sh", "-c", _EXIT_WITH_PARENT, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=cwd,
            env=env,
            pass_fds=descriptors,
            start_new_session=True,  # out of the reach of Ctrl-C, which would be recorded as the tool's failure
        )
    except OSError as error:
        raise Unavailable(f"cannot start a process for a tool: {error.strerror}") from None
    with process:
        try:
            output, exceeded = _collect_output(process, seconds, memory_mb, keep)
        finally:
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
                os.killpg(process.pid, signal.SIGKILL)
    return ChildResult(bytes(output), process.returncode, exceeded)


def _collect_output(
    process: subprocess.Popen[bytes], seconds: float, memory_mb: int, keep: int
) -> tuple[bytearray, str | None]:
    assert process.stdout
    output = bytearray()
    started = checked = time.monotonic()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while True:
            ended = process.poll() is not None  # checked before the read, so that its last output is not lost
            if not selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(CHECK_EVERY)
                    return output, None
            elif selector.select(0 if ended else CHECK_EVERY):
                if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                    selector.unregister(process.stdout)
                output += chunk
                del output[keep:-keep]
            elif ended:  # something that it started still holds the pipe
                return output, None
            now = time.monotonic()
            if now - started > seconds:
                return output, f"the time limit of {seconds:g} s"
            if now - checked > CHECK_EVERY:
                checked = now
                if exceeded := _exceeded_limit(process.pid, memory_mb):
                    return output, exceeded


def _exceeded_limit(pid: int, memory_mb: int) -> str | None:
    """Return the limit on processes or memory that the process and its descendants exceed, or None.

    The kernel's limits are not enough: that on memory is per process and void on macOS, and root has none on processes.
    """
    import psutil

    family, memory = [], 0
    with suppress(psutil.Error):
        first = psutil.Process(pid)
        family = [first, *first.children(recursive=True)]
    if len(family) > PROCESS_LIMIT:
        return f"the limit of {PROCESS_LIMIT} processes"
    for member in family:
        with suppress(psutil.Error):
            memory += member.memory_info().rss
    return f"the memory limit of {memory_mb} MB" if memory > memory_mb * MB else None
