"""The model's Python code runs where it can reach neither the network, nor keys, nor answers."""

import errno
import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from xplearn.core.errors import Stopped, Unavailable
from xplearn.core.files import MB
from xplearn.tools import isolation
from xplearn.tools.child import INTERRUPTS, ONE_THREAD, ChildResult, run_child
from xplearn.tools.failure import MaybeTransient, ToolError

_STARTED = "\0started\0"  # written just before the code runs: whatever fails without it is not the code's fault
_INSTALL = "install the package bubblewrap with apt, dnf or pacman"
_PERMIT = (
    "it needs unprivileged user namespaces, which a container's default profile forbids,"
    " and which Ubuntu 24.04 grants only to programs with an AppArmor profile"
)


@dataclass(frozen=True)
class CodeResult:
    output: str
    ok: bool


class Sandbox:
    def __init__(self, kind: isolation.Bubblewrap | isolation.Seatbelt) -> None:
        self.name: str = kind.name
        self._kind = kind

    def run(
        self, code: str, files: Mapping[str, Path], *, seconds: float, memory_mb: int, output_chars: int
    ) -> CodeResult:
        """Run the code in the sandbox, with copies of the files beside it.

        Raises Stopped or Unavailable if the sandbox or the machine fails, and ToolError for a bad file name.
        """
        for name, path in files.items():
            if name in ("", ".", "..") or "/" in name or "\0" in name:
                raise ToolError("an attachment's name must be a plain file name")
            if not path.is_file():
                raise Unavailable(f"the file {name} is missing")
        try:
            with self._kind.layout(files) as layout:
                # A character may take four bytes, and the rest is room for the paths that will be shortened.
                ended = _start(layout, code, seconds, memory_mb, keep=4 * output_chars + 65536)
        except OSError as error:
            raise Unavailable(f"the sandbox ({self.name}) could not be set up: {error.strerror}") from None
        before, started, output = _without_paths(ended.output.decode(errors="replace"), layout).partition(_STARTED)
        killed = not ended.exceeded and _signal(ended) in (*INTERRUPTS, signal.SIGKILL)
        # bubblewrap reports the code's death by a signal as 128 and more, so a negative status is its own.
        if killed and (not started or (ended.status < 0 and isinstance(self._kind, isolation.Bubblewrap))):
            raise Unavailable(f"the sandbox ({self.name}) was killed from outside, by signal {_signal(ended)}")
        if not started:
            said = before.strip().splitlines() or [_ending(ended, "") or "it gave no reason"]
            raise Stopped(f"the sandbox ({self.name}) did not start: {said[-1][:300]}")
        if ended.status < 0 and not ended.exceeded and isinstance(self._kind, isolation.Bubblewrap):
            raise Stopped(f"the sandbox ({self.name}) crashed, with signal {-ended.status}")
        if isinstance(self._kind, isolation.Seatbelt) and _met_full_disk(output):  # bubblewrap's folders are in memory
            raise Unavailable("the disk that holds temporary files is full")
        output = _cut(output, output_chars)
        if note := _ending(ended, output):
            output = f"{output.rstrip()}\n[{note}]".lstrip("\n")
        if killed:  # only another try can tell a signal from outside from one that the code sent to itself
            raise MaybeTransient(f"the model's code was killed by signal {_signal(ended)}", output)
        return CodeResult(output, ok=ended.status == 0 and not ended.exceeded)


def find_sandbox(*, is_tried: bool = False) -> Sandbox:
    """Return a sandbox, after testing it on some code unless `is_tried`. A ToolError names the remedy if none works."""
    if sys.platform == "linux":
        program, remedy = shutil.which("bwrap"), _PERMIT
        kind: type[isolation.Bubblewrap | isolation.Seatbelt] = isolation.Bubblewrap
        if not program:
            raise ToolError(f"no sandbox: bwrap is not on the PATH; {_INSTALL}")
    elif sys.platform == "darwin":
        program, remedy = "/usr/bin/sandbox-exec", "it cannot run inside another sandbox; else use a Linux machine"
        kind = isolation.Seatbelt
    else:
        raise ToolError("no sandbox: there is one only for Linux and macOS; on Windows, use WSL 2 with bubblewrap")
    try:
        sandbox = Sandbox(kind(program))
        if is_tried:
            return sandbox
        ran = sandbox.run("6 * 7", {}, seconds=30, memory_mb=512, output_chars=300)
    except OSError as error:
        raise ToolError(f"no sandbox: {kind.name} cannot be run: {error.strerror}") from None
    except Unavailable:  # a passing failure must not cost the whole run its Python tool
        raise
    except Stopped as error:
        raise ToolError(f"{error}; {remedy}") from None
    if ran != CodeResult("42\n", ok=True):
        raise ToolError(f"no sandbox: Python does not work inside {kind.name}: {' '.join(ran.output.split())}")
    return sandbox


def _start(layout: isolation.SandboxLayout, code: str, seconds: float, memory_mb: int, keep: int) -> ChildResult:
    limits = {"RLIMIT_DATA": memory_mb * MB, "RLIMIT_FSIZE": isolation.DISK_LIMIT, "RLIMIT_CORE": 0}
    if sys.platform == "linux":  # macOS would count all of the user's processes
        limits["RLIMIT_NPROC"] = 512  # threads count too
    job = {"code": code, "limits": limits, "packages": list(map(str, isolation.packages())), "started": _STARTED}
    env = ONE_THREAD | {
        "PATH": f"{isolation.interpreter().parent}:/usr/bin:/bin",
        "LD_LIBRARY_PATH": str(isolation.python_home() / "lib"),  # the usual link to libpython may lie outside
        "HOME": layout.temporary,
        "TMPDIR": layout.temporary,
        "TZ": "UTC",
        "MPLBACKEND": "Agg",
        "PYTHONHASHSEED": "0",  # so that a set prints alike in both arms
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
    }
    program = Path(__file__).with_name("sandboxed.py").read_text(encoding="utf-8")
    with tempfile.TemporaryFile() as file:
        file.write(json.dumps(job).encode())
        file.seek(0)
        # -S leaves out the .pth files, through which an editable install points at its checkout.
        command = [*layout.prefix, str(isolation.interpreter()), "-S", "-P", "-B", "-c", program, str(file.fileno())]
        descriptors = (*layout.descriptors, file.fileno())
        return run_child(
            command, env=env, seconds=seconds, memory_mb=memory_mb, keep=keep, cwd=layout.cwd, descriptors=descriptors
        )


def _without_paths(text: str, layout: isolation.SandboxLayout) -> str:
    names = {str(folder): "<site-packages>" for folder in isolation.packages()}
    names |= {layout.scratch: "/scratch", layout.temporary: "/tmp"}
    if len(isolation.python_home().parts) > 2:  # `/usr` says nothing of this machine, and may well be in the data
        names[str(isolation.python_home())] = "<python>"
    for path in sorted(names, key=len, reverse=True):
        text = text.replace(path, names[path])
    return text


def _cut(text: str, limit: int) -> str:
    """Cut out the middle of a long text. The end is kept, since the result or the traceback is there."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit - limit // 3], text[len(text) - limit // 3 :]
    return f"{head}\n[output cut here: it is longer than the limit of {limit:,} characters]\n{tail}"


def _met_full_disk(output: str) -> bool:
    """Return whether the code ran out of space on a disk that is still full now that its own files are gone."""
    return os.strerror(errno.ENOSPC) in output and shutil.disk_usage(tempfile.gettempdir()).free < isolation.DISK_LIMIT


def _signal(ended: ChildResult) -> int | None:
    return abs(ended.status) % 128 if ended.status < 0 or ended.status > 128 else None


def _ending(ended: ChildResult, output: str) -> str | None:
    if ended.exceeded:
        return f"stopped at {ended.exceeded}"
    if _signal(ended):
        return f"killed by signal {_signal(ended)}"
    explained = ended.status == 1 and output.strip()
    return f"exit status {ended.status}" if ended.status and not explained else None
