"""An attachment is turned into text, or into an image for a model that accepts images."""

import os
import signal
import stat
import sys
from pathlib import Path, PurePath
from typing import Literal

from xplearn.core.errors import Stopped, Unavailable
from xplearn.core.extras import needs
from xplearn.core.files import MB
from xplearn.core.shipped import PACKAGE
from xplearn.tools import convert
from xplearn.tools.child import INTERRUPTS, ONE_THREAD, run_child
from xplearn.tools.failure import MaybeTransient, ToolError
from xplearn.tools.images import image_url

FILE_LIMIT = 100 * MB
MEMORY_MB = 2048

_STARTS_PYTHON = {"HOME", "PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE"}
_IMAGES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"}
_AUDIO = {".mp3", ".m4a", ".wav", ".flac", ".ogg", ".oga", ".opus", ".aac", ".mpga"}


def kind_of(name: str) -> Literal["image", "audio", "document"]:
    suffix = PurePath(name).suffix.lower()
    if suffix in _IMAGES:
        return "image"
    return "audio" if suffix in _AUDIO else "document"


def to_text(path: Path, *, seconds: float, suffix: str | None = None) -> str:
    """Return the file as text. `suffix`, such as ".pdf", overrules the path's own. An unknown one means plain text."""
    _check(path)
    # This takes the link's suffix, not its target's, since a Hugging Face cache names its files by their hashes.
    suffix = "." + (suffix or path.suffix).lower().removeprefix(".")
    env = ONE_THREAD | {name: os.environ[name] for name in os.environ.keys() & _STARTS_PYTHON}
    # The child must find this copy of xplearn, even one that is not installed.
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(PACKAGE.parent)]))
    ended = run_child(
        [sys.executable, "-P", "-m", convert.__name__, str(path.absolute()), suffix],
        env=env,
        seconds=seconds,
        memory_mb=MEMORY_MB,
        keep=4 * convert.TEXT_LIMIT,
    )
    text = ended.output.decode(errors="replace")
    if ended.exceeded:
        raise ToolError(f"reading the file was stopped at {ended.exceeded}")
    if ended.status == convert.REFUSED:
        raise ToolError(f"the file {text}")
    if ended.status == convert.NOT_INSTALLED:
        with needs("gaia"):
            raise ModuleNotFoundError(name=text)
    if ended.status == convert.MACHINE_FAILED:
        raise Unavailable(f"this machine could not read a document: {text}")
    if -ended.status in INTERRUPTS:
        raise Unavailable(f"the reader of documents was ended from outside, by signal {-ended.status}")
    if ended.status == -signal.SIGKILL:  # the kernel does this to a process that takes too much memory
        raise MaybeTransient("the file's reader was killed, perhaps because the file needs too much memory")
    if ended.status in (-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT):
        raise ToolError("the file crashed its reader, and is probably corrupt")
    if ended.status:
        raise Stopped(
            f"the reader of documents failed with status {ended.status}: {text.strip()[-200:] or 'no message'}"
        )
    return text


def to_image_url(path: Path) -> str:
    _check(path)
    try:
        return image_url(path.read_bytes())
    except OSError as error:
        raise Unavailable(f"this machine could not read an image: {error.strerror}") from None


def _check(path: Path) -> None:
    try:
        status = path.stat()
    except OSError as error:
        raise Unavailable(f"this machine could not read a file: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise ToolError("that is not a file")
    if not status.st_size:
        raise ToolError("the file is empty")
    if status.st_size > FILE_LIMIT:
        raise ToolError(f"the file is larger than the limit of {FILE_LIMIT // MB} MB")
