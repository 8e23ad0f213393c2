"""A replayed program is kept from the network and from the user's files, as far as the platform allows.

This guards against a program's ordinary behaviour. It is no sandbox for a hostile one, which can still read files.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from xplearn.core.errors import NotReplayable
from xplearn.core.processes import started
from xplearn.custom.program.workspace import Workspace
from xplearn.proxy.program.folder import is_of_a_tool
from xplearn.proxy.program.launching import IN_PROGRAM

_PORT = 20_417  # any will do, since the program has a network of its own
_NAMESPACES = ("--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--ro-bind", "/", "/")
_STREAMS: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
_SYSTEM = ("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run")  # /run holds the sockets of Docker and of DNS


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    environment: Callable[[int], dict[str, str]]
    """The function returns the program's variables, given the port of the proxy."""
    workspace: Workspace
    as_a_reviewer: bool
    """If false, the program runs at the current folder's own path where it can, as release 0.2.0 ran it."""


class Running(NamedTuple):
    process: "subprocess.Popen[bytes]"
    listener: socket.socket
    """The program's calls arrive here."""


def _works(*options: str) -> bool:
    command = ["bwrap", *_NAMESPACES, *_SYSTEM, *options, sys.executable, "-I", "-S", "-c", ""]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0


@cache
def why_not_isolated() -> str | None:
    """Return why this platform cannot cut the network and protect the user's files, or None if it can."""
    if sys.platform != "linux":
        return "that needs Linux with bubblewrap"
    if shutil.which("bwrap") is None:
        return "that needs bubblewrap, which is not installed"
    return None if _works() else "that needs bubblewrap, which this system does not allow to make namespaces"


def _overlay(folder: Path) -> list[str]:
    """Return the options that let the program change the folder in memory, or none if that does not work here."""
    options = ["--overlay-src", str(folder), "--tmp-overlay", str(folder)]
    mounts = [Path(line.split()[4]) for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()]
    return options if not any(folder in mount.parents for mount in mounts) and _works(*options) else []


@contextmanager
def in_namespaces(job: Job) -> Iterator[Running]:
    """Run the program with a network of its own, in which the proxy is all there is. What it writes is discarded."""
    workspace, here = job.workspace, Path.cwd()
    start_in = workspace.folder if job.as_a_reviewer else here
    options: list[str] = []
    overlaid: list[Path] = []
    for folder in sorted({Path.home().resolve(), Path(tempfile.gettempdir()).resolve()}):
        if not any(map(folder.is_relative_to, overlaid)) and (overlay := _overlay(folder)):
            options += overlay
            overlaid.append(folder)
    # A package that is installed from this folder knows it by its full path, so the copy stands there too.
    options += ["--bind", str(workspace.folder), str(here)] if here != here.parent else []
    options += ["--bind", str(workspace.scratch), str(workspace.scratch), "--chdir", str(start_in)]
    for name in workspace.shared:
        own = here / name
        for place in (own, workspace.folder / name):
            is_writable = overlaid and own.is_dir() and place.is_relative_to(start_in)  # an agent may use git
            options += ["--overlay-src", str(own), "--tmp-overlay"] if is_writable else ["--ro-bind", str(own)]
            options.append(str(place))
    for device in (*Path("/dev").glob("nvidia*"), "/dev/dri", "/dev/kfd"):
        options += ["--dev-bind-try", str(device), str(device)]
    options += ["--ro-bind-try", "/run/current-system", "/run/current-system"]  # where NixOS keeps its programs

    ours, theirs = socket.socketpair()
    plan = {
        "port": _PORT,
        "channel": theirs.fileno(),
        "command": _in_the_copy(job) if job.as_a_reviewer else job.command,
    }
    (plan_file := workspace.scratch / "plan.json").write_text(json.dumps(plan))
    launcher = [sys.executable, "-I", "-S", str(IN_PROGRAM / "launcher.py"), str(plan_file)]
    command = ["bwrap", *_NAMESPACES, *_SYSTEM, *options, *launcher]
    environment = job.environment(_PORT)
    if not any(map(workspace.scratch.is_relative_to, overlaid)):
        environment["TMPDIR"] = str(workspace.temporary)
    with ours, theirs, started(command, env=environment, pass_fds=[theirs.fileno()], **_STREAMS) as process:
        theirs.close()
        if not (descriptors := socket.recv_fds(ours, 1, 1)[1]):
            reason = process.communicate()[1][:1000].decode(errors="replace").strip()
            raise NotReplayable(f"bubblewrap could not start it: {reason}")
        with socket.socket(fileno=descriptors[0]) as listener:
            yield Running(process, listener)


@contextmanager
def in_a_copy(job: Job) -> Iterator[Running]:
    """Run the program in a copy of the current folder. That is all that a platform without bubblewrap allows."""
    workspace = job.workspace
    for name in workspace.shared:
        path = workspace.folder / name
        path.rmdir() if path.is_dir() else path.unlink()
        with suppress(OSError):  # Windows lets few users make links
            path.symlink_to(workspace.original / name, target_is_directory=(workspace.original / name).is_dir())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        environment = job.environment(listener.getsockname()[1]) | {"PWD": str(workspace.folder)}
        if job.as_a_reviewer:
            environment["XPLEARN_WRITABLE"] = str(workspace.scratch)
        with started(_in_the_copy(job), env=environment, cwd=workspace.folder, **_STREAMS) as process:
            yield Running(process, listener)


def _in_the_copy(job: Job) -> list[str]:
    """Return the command with its paths under the current folder moved to the copy. Its program stays where it is."""
    here, copy = (f"{folder}{os.sep}" for folder in (job.workspace.original, job.workspace.folder))
    program, *arguments = job.command
    is_own = Path(program).absolute().is_relative_to(here) and not any(map(is_of_a_tool, Path(program).parents))
    if os.sep in program and not is_own:
        program = os.path.abspath(program)  # noqa: PTH100 (an environment's Python is a link, and must stay one)
    return [program.replace(here, copy) if is_own else program, *(word.replace(here, copy) for word in arguments)]
