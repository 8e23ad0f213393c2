"""A recording and a replay start a program alike, and keep what it prints."""

import json
import os
import platform
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from xplearn.core.files import MB
from xplearn.proxy.program.chance import repeatable
from xplearn.proxy.tolerance import Surroundings, Tolerance

IN_PROGRAM = Path(__file__).with_name("in_program")
PRINTED = STDOUT, STDERR = "standard output", "standard error"
PRINTED_LIMIT = 16 * MB
"""The last so many bytes of each stream are kept."""
NOTES = "notes.jsonl"
SHELL_SCRIPTS = (".sh", ".bash", ".zsh")
_SECONDS_TO_DRAIN = 2.0  # a process that the program left behind may keep a stream open
_SETS_A_HOOKS_VARIABLE = re.compile(r"^[^#\n]*?\b(PYTHONPATH|NODE_OPTIONS)=(.*)", re.MULTILINE)


def surroundings(folder: Path | None = None, home: Path | None = None, temporary: Path | None = None) -> Surroundings:
    return Surroundings(
        at=time.time(),
        utc_offset=time.localtime().tm_gmtoff,
        zone=time.localtime().tm_zone,
        system=[ascii(word)[1:-1][:200] for word in (platform.system(), platform.release(), platform.version())],
        folder=str(folder or Path.cwd()),
        home=str(home or Path.home()),
        temporary=str(temporary or tempfile.gettempdir()),
    )


def without_hooks(command: Sequence[str]) -> str:
    """Return a sentence if the command, or a shell script in it, replaces a variable that loads the hooks."""
    scripts = [Path(word) for word in command if word.endswith(SHELL_SCRIPTS) and os.path.isfile(word)]  # noqa: PTH113
    text = "\n".join([*command, *(script.read_text(errors="replace") for script in scripts)])
    for name, value in _SETS_A_HOOKS_VARIABLE.findall(text):
        if name not in value:
            return (
                f"The command replaces {name}, through which xplearn seeds the program's random numbers and sets its"
                f" clock. Keep ${name} in the new value."
            )
    return ""


def with_hooks(environment: Mapping[str, str], seed: int, tolerance: Tolerance, scratch: Path) -> dict[str, str]:
    """Return the variables with those that make Python and Node run the files of `in_program/` as they start."""
    preload = f"--require {json.dumps(str(IN_PROGRAM / 'preload.cjs'), ensure_ascii=False)}"
    return {
        **environment,
        **repeatable(seed, tolerance, scratch),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(IN_PROGRAM), environment.get("PYTHONPATH")])),
        "NODE_OPTIONS": f"{preload} {environment.get('NODE_OPTIONS', '')}".strip(),
        "PYTHONUNBUFFERED": "1",  # the user would otherwise see nothing for long, since the streams are pipes
        "COLUMNS": "120",  # tables must not depend on the width of a reviewer's terminal
        "XPLEARN_NOTES": str(scratch / NOTES),
        "XPLEARN_FOLDER": tolerance.now.folder,
    }


@contextmanager
def printed_by(process: "subprocess.Popen[bytes]", show_on: Mapping[str, int]) -> Iterator[dict[str, bytearray]]:
    """Collect what the program prints, and pass each stream on to its file descriptor in `show_on`, if it has one."""
    printed = {name: bytearray() for name in PRINTED}
    threads = [
        threading.Thread(target=_collect, args=(pipe, printed[name], show_on.get(name)), daemon=True)
        for name, pipe in zip(PRINTED, (process.stdout, process.stderr), strict=True)
    ]
    for thread in threads:
        thread.start()
    try:
        yield printed
    finally:
        for thread in threads:
            thread.join(_SECONDS_TO_DRAIN if process.poll() is not None else 0)


def _collect(pipe: IO[bytes], kept: bytearray, descriptor: int | None) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), 65_536):
            kept += chunk
            del kept[:-PRINTED_LIMIT]
            if descriptor is not None:
                with suppress(OSError), open(descriptor, "wb", closefd=False) as shown:
                    shown.write(chunk)
