"""These rules say what sandboxed code may see of this machine, under bubblewrap and under macOS's sandbox-exec."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from xplearn.core.files import MB
from xplearn.core.shipped import PACKAGE

DISK_LIMIT = 256 * MB

# This is not all of /usr, since containers keep projects and data in /usr/src and /usr/local/share.
_LINUX = (
    *(f"{top}/{name}" for top in ("", "/usr") for name in ("bin", "lib", "lib64")),
    *(f"/usr/share/{name}" for name in ("fonts", "zoneinfo")),
    *(f"/etc/{name}" for name in ("alternatives", "fonts", "ld.so.cache")),
)
_MACOS = (
    *("/bin", "/usr/bin", "/usr/lib", "/usr/share", "/System/Library", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Fonts", "/private/var/db/dyld", "/private/var/db/timezone", "/opt/local/lib"),
    *(f"{brew}/{name}" for brew in ("/opt/homebrew", "/usr/local") for name in ("Cellar", "lib", "opt")),
)


@dataclass(frozen=True)
class SandboxLayout:
    """A command is started inside the sandbox with this prefix, these folders and these file descriptors."""

    prefix: list[str]
    scratch: str  # the working folder, as the code sees it
    temporary: str
    cwd: Path = Path("/")
    descriptors: tuple[int, ...] = ()


def interpreter() -> Path:
    """Return the real path of Python. A virtual environment's link, and its folder, stay outside the sandbox."""
    return Path(sys.executable).resolve()


def python_home() -> Path:
    return Path(sys.base_prefix).resolve()


def packages() -> list[Path]:
    folders = [*([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages()]
    return list(dict.fromkeys(Path(folder).resolve() for folder in folders if Path(folder).is_dir()))


def view(system: Iterable[str], files: Iterable[Path]) -> list[tuple[Path, bool]]:
    """Return real paths, and whether the sandbox shows each. Outer ones come first, and later entries overrule them."""
    python = [interpreter(), Path(sysconfig.get_path("stdlib")), python_home() / "lib", *packages()]
    if sysconfig.get_config_var("PYTHONFRAMEWORK"):
        python.append(python_home())
    shown = {path.resolve() for path in (*map(Path, system), *python) if path.exists()}
    private = [
        PACKAGE,
        Path.cwd(),
        Path(os.path.expanduser("~")),  # noqa: PTH111 (Path.home raises for a user without one)
        *(folder for file in files for folder in (file.parent, file.resolve().parent)),
        # Any installed copy holds the practice set's answers, not only the one that is running.
        *(folder / "xplearn" for folder in packages()),
        *(copy for folder in shown if folder.name in ("lib", "lib64") for copy in folder.glob("python*/*/xplearn")),
    ]
    real = {path.resolve() for path in private if path.is_dir()}
    hidden = {path for path in real - shown if shown.intersection(path.parents)}
    return sorted([(path, True) for path in shown] + [(path, False) for path in hidden])


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, program: str) -> None:
        self._program = program
        # Ubuntu 22.04 has a version without --size and --disable-userns.
        self._help = subprocess.run(
            [program, "--help"], capture_output=True, text=True, env={}, start_new_session=True, check=False
        ).stdout

    @contextmanager
    def layout(self, files: Mapping[str, Path]) -> Iterator[SandboxLayout]:
        words = [self._program, "--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"]
        words += ["--cap-drop", "ALL", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox"]
        if "--disable-userns" in self._help:
            words.append("--disable-userns")
        words += ["--proc", "/proc", "--dev", "/dev"]
        attached = sum(path.stat().st_size for path in files.values())
        for folder, size in (("/scratch", DISK_LIMIT + attached), ("/tmp", DISK_LIMIT), ("/dev/shm", DISK_LIMIT)):
            if "--size" in self._help:
                words += ["--size", str(size)]
            words += ["--tmpfs", folder]
        seen = view(_LINUX, files.values())
        for path, shown in seen:
            words += ["--ro-bind", str(path), str(path)] if shown else ["--tmpfs", str(path)]
        for link in filter(Path.is_symlink, map(Path, _LINUX)):
            words += ["--symlink", str(link.resolve()), str(link)]
        with ExitStack() as stack:
            # The files are copied from descriptors, since the code can read this command line and the table of mounts.
            opened = {name: stack.enter_context(path.open("rb")).fileno() for name, path in files.items()}
            for name, descriptor in opened.items():
                words += ["--file", str(descriptor), f"/scratch/{name}"]
            # Each of these would otherwise be writable, and without a bound.
            for folder in (*(str(path) for path, shown in seen if not shown), "/proc", "/dev", "/"):
                words += ["--remount-ro", folder]
            yield SandboxLayout(
                [*words, "--chdir", "/scratch", "--"], "/scratch", "/tmp", descriptors=tuple(opened.values())
            )


class Seatbelt:
    name = "sandbox-exec"

    def __init__(self, program: str) -> None:
        self._program = program

    @contextmanager
    def layout(self, files: Mapping[str, Path]) -> Iterator[SandboxLayout]:
        with tempfile.TemporaryDirectory(prefix="xplearn-", ignore_cleanup_errors=True) as made:
            top = Path(made).resolve()  # rules match real paths, and /var is a link
            scratch, temporary = top / "scratch", top / "tmp"
            scratch.mkdir()
            temporary.mkdir()
            for name, path in files.items():
                shutil.copyfile(path, scratch / name)
            rules = profile(view(_MACOS, files.values()), top)
            yield SandboxLayout([self._program, "-p", rules], str(scratch), str(temporary), cwd=scratch)


def profile(seen: Iterable[tuple[Path, bool]], writable: Path) -> str:
    """Return a profile for sandbox-exec, in which the last rule that matches wins.

    Whatever no rule allows is denied, such as the network and the keychain.
    """

    def under(path: Path) -> str:
        return f"(subpath {json.dumps(str(path), ensure_ascii=False)})"

    rules = [
        "(version 1)",
        "(deny default)",
        "(allow process-fork process-exec)",
        "(allow signal (target same-sandbox))",
        "(deny process-info*)",
        "(allow process-info* (target same-sandbox))",
        # Only some names are allowed, since kern.procargs2 gives the environment of the user's other processes.
        '(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")'
        ' (sysctl-name-prefix "kern.os") (sysctl-name "kern.hostname" "kern.version" "kern.argmax"'
        ' "kern.maxfilesperproc" "kern.usrstack64" "kern.secure_kernel" "sysctl.proc_translated"))',
        "(allow ipc-posix-sem)",
        "(allow file-read-metadata)",  # resolving a path looks at each folder above it; this lists and reads nothing
        '(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))',
        '(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))',
        *(f"({'allow' if shown else 'deny'} file-read* file-map-executable {under(path)})" for path, shown in seen),
        f"(allow file-read* file-write* {under(writable)})",
    ]
    return "\n".join(rules)
