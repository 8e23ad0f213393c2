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
from typing import IO, Any, NamedTuple

from xplearn.core.errors import NotReplayable
from xplearn.core.files import MB
from xplearn.core.processes import started
from xplearn.custom.program.sources import is_installed_or_hidden

IN_REPLAY = Path(__file__).with_name("in_replay")
COPY_LIMIT = 2048 * MB
_PORT = 20_417  # any will do, since the program has a network of its own
_NAMESPACES = ("--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--ro-bind", "/", "/")
_SYSTEM = ("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run")  # /run holds the sockets of Docker and of DNS


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    environment: Callable[[int], dict[str, str]]
    """The function returns the program's variables, given the port of the proxy."""
    hidden: Sequence[Path]
    """The program must not find these files, which lie under the current folder."""
    results: Path | None
    scratch: Path
    log: IO[bytes]


class Running(NamedTuple):
    process: "subprocess.Popen[bytes]"
    listener: socket.socket
    """The program's calls arrive here."""
    results: Path | None
    """What the program wrote to its file of results is here once it has ended."""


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
    here, temporary = Path.cwd(), job.scratch / "tmp"
    temporary.mkdir()
    options: list[str] = []
    overlaid: list[Path] = []
    for folder in sorted({here, Path(os.path.expanduser("~")).resolve(), Path(tempfile.gettempdir()).resolve()}):  # noqa: PTH111
        if not any(map(folder.is_relative_to, overlaid)) and (overlay := _overlay(folder)):
            options += overlay
            overlaid.append(folder)
    if not any(map(here.is_relative_to, overlaid)):  # before its version 0.10, bubblewrap has no overlays
        copy, shared = _copy_of_this_folder(job.scratch)
        options += ["--bind", str(copy), str(here)]
        options += [word for path in shared for word in ("--ro-bind", str(here / path), str(here / path))]
    for device in (*Path("/dev").glob("nvidia*"), "/dev/dri", "/dev/kfd"):
        options += ["--dev-bind-try", str(device), str(device)]
    options += ["--ro-bind-try", "/run/current-system", "/run/current-system"]  # where NixOS keeps its programs
    options += ["--bind", str(job.scratch), str(job.scratch), "--chdir", str(here)]

    environment = job.environment(_PORT)
    if not any(map(job.scratch.is_relative_to, overlaid)):
        environment["TMPDIR"] = str(temporary)
    results = job.results and job.scratch / f"results{job.results.suffix}"
    ours, theirs = socket.socketpair()
    plan = {"port": _PORT, "channel": theirs.fileno(), "command": job.command, "hidden": job.hidden}
    plan |= {"results": job.results, "copy": results}
    (plan_file := job.scratch / "plan.json").write_text(json.dumps(plan, default=str))
    launcher = [sys.executable, "-I", "-S", str(IN_REPLAY / "launcher.py"), str(plan_file)]
    command = ["bwrap", *_NAMESPACES, *_SYSTEM, *options, *launcher]
    with ours, theirs, started(command, env=environment, pass_fds=[theirs.fileno()], **_streams(job)) as process:
        theirs.close()
        if not (descriptors := socket.recv_fds(ours, 1, 1)[1]):
            process.wait()
            job.log.seek(0)
            raise NotReplayable(f"bubblewrap could not start it: {job.log.read(1000).decode(errors='replace').strip()}")
        with socket.socket(fileno=descriptors[0]) as listener:
            yield Running(process, listener, results)


@contextmanager
def in_a_copy(job: Job) -> Iterator[Running]:
    """Run the program in a copy of the current folder. That is all that a platform without bubblewrap allows."""
    here = Path.cwd()
    copy, shared = _copy_of_this_folder(job.scratch)
    for path in shared:
        (copy / path).rmdir()
        with suppress(OSError):  # Windows lets few users make links
            (copy / path).symlink_to(here / path, target_is_directory=True)
    for path in job.hidden:
        if not (copy / path).parent.resolve().is_relative_to(copy):
            raise NotReplayable(f"{path} lies in a folder that is not copied, so the program would change your own")
        (copy / path).unlink(missing_ok=True)
    command = [word.replace(f"{here}{os.sep}", f"{copy}{os.sep}") for word in job.command]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        # Most HTTP libraries heed these, and the proxy turns away whatever does not have its path.
        names = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
        environment = job.environment(port) | dict.fromkeys(names, f"http://127.0.0.1:{port}") | {"PWD": str(copy)}
        with started(command, env=environment, cwd=copy, **_streams(job)) as process:
            yield Running(process, listener, job.results and copy / job.results)


def _streams(job: Job) -> dict[str, Any]:
    return {"stdin": subprocess.DEVNULL, "stdout": job.log, "stderr": job.log}


def _copy_of_this_folder(scratch: Path) -> tuple[Path, list[Path]]:
    """Return a copy in the scratch folder, and the folders of tools and of runs, which are left empty in it."""
    copy, shared, size = scratch / "copy" / (Path.cwd().name or "root"), [], 0
    for parent, folders, files in os.walk(os.curdir):
        (copy / parent).mkdir(parents=True, exist_ok=True)
        for path in [Path(parent, name) for name in (*folders, *files)]:
            if path.is_symlink():
                target = path.resolve()
                inside = target.is_relative_to(Path.cwd())
                (copy / path).symlink_to(os.path.relpath(target, path.parent.resolve()) if inside else target)
            elif path.is_dir() and (
                is_installed_or_hidden(path) or path == Path("cassettes") or path.samefile(scratch)
            ):
                (copy / path).mkdir()
                folders.remove(path.name)
                shared.append(path)
            elif path.is_file():
                with suppress(FileNotFoundError):  # a run beside this one may just have renamed it
                    size += path.stat().st_size
                    if size > COPY_LIMIT:
                        raise NotReplayable(
                            f"the current folder is larger than the {COPY_LIMIT // MB:,} MB that are copied"
                        )
                    shutil.copy2(path, copy / path)
    return copy, shared
