"""A recorded Python program runs this as it starts. It notes where its packages lie, what it reads, and what it writes.

In a replay that the platform cannot isolate, it also refuses to write outside the replay's own folders.
"""

import atexit
import json
import os
import site
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NOTES = os.environ.get("XPLEARN_NOTES")
_WRITABLE = os.environ.get("XPLEARN_WRITABLE")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
_CHANGING = {"os.remove": 0, "os.rename": 1, "os.truncate": 0, "shutil.rmtree": 0}
_PYTHONS = (sys.prefix, sys.base_prefix, site.getuserbase(), os.path.dirname(__file__))
_FOLDER = os.path.join(os.environ.get("XPLEARN_FOLDER", os.getcwd()), "")
_NOT_DATA = (*(os.path.join(folder, "") for folder in _PYTHONS), _FOLDER)
_CLAIMS = os.environ.get("XPLEARN_CLAIMS")
_UNWATCHED, _WATCHED = "/unwatched", "/watched"
_MAKING = {
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rmdir": (0,),
    "os.symlink": (1,),
    "os.link": (1,),
    "os.truncate": (0,),
}
_MOVING = {"os.rename": (0, 1), "shutil.rmtree": (0,)}
_STARTING = ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.spawn", "os.system")
_TO_CLAIM = {*_MAKING, *_MOVING, *_STARTING, "sqlite3.connect"}
_HARMLESS = ("python", "node", "uname", "file", "lscpu", "lsb_release", "ldconfig", "nvidia-smi", "sysctl")
_GIT_READS = {"rev-parse", "describe", "status", "diff", "log", "show", "remote", "version", "--version"}
_CODE = (".py", ".pyc", ".j2", ".jinja")
_seen_code: "set[str]" = set()
_claimed: "set[str]" = set()
_seen = {_NOTES, _CLAIMS}
_seen_variables: "set[tuple[str, str]]" = set()


def _note(kind: str, path: str) -> None:
    _append(str(_NOTES), [kind, path])


def _append(file: str, value: object) -> None:
    try:
        with open(file, "a") as lines:
            lines.write(json.dumps(value) + "\n")
    except OSError:  # the program may outlive the run, or have changed its user
        pass


def _refuse_to_change(path: object) -> None:
    if _WRITABLE and isinstance(path, (str, bytes, os.PathLike)):
        real = os.path.realpath(os.fsdecode(path))
        if not real.startswith((os.path.join(_WRITABLE, ""), "/dev/")):
            raise PermissionError(13, "a replay may not change a file outside its own folders", real)


def _claim(name: str) -> None:
    if _CLAIMS and name not in _claimed:
        _claimed.add(name)
        _append(_CLAIMS, name)


def _claim_path(path: object, *endings: str) -> None:
    """Note that the program changes this path. With the ending `/`, it changes all that lies under it too."""
    if isinstance(path, (str, bytes, os.PathLike)):
        folder, name = os.path.split(os.path.abspath(os.fsdecode(path)))
        for real in {os.path.join(os.path.realpath(folder), name), os.path.realpath(os.path.join(folder, name))}:
            for ending in ("", *endings) if real.startswith(_FOLDER) else ():
                _claim(real[len(_FOLDER) :].replace(os.sep, "/") + ending)


def _writes_unseen(command: object) -> bool:
    """Return whether a child may write files that it does not claim."""
    words = [str(word) for word in command] if isinstance(command, (list, tuple)) else []
    program = os.path.basename(words[0]).rstrip("0123456789.") if words else ""
    return program not in _HARMLESS and not (program == "git" and _GIT_READS.intersection(words[1:2]))


def _claim_changes(event: str, arguments: "tuple[object, ...]") -> None:
    is_under_a_descriptor = event in ("os.remove", "os.rmdir") and arguments[1] not in (None, -1)
    for position in () if is_under_a_descriptor else _MAKING.get(event, ()):
        _claim_path(arguments[position])
    for position in _MOVING.get(event, ()):
        _claim_path(arguments[position], "/")
    if event == "sqlite3.connect":
        _claim_path(arguments[0], "-wal", "-shm", "-journal")
    if event in _STARTING and _writes_unseen(arguments[1] if len(arguments) > 1 else None):
        _claim(_UNWATCHED)


def _on_event(event: str, arguments: "tuple[object, ...]") -> None:
    if _CLAIMS and event in _TO_CLAIM:
        _claim_changes(event, arguments)
    if event in _CHANGING:
        _refuse_to_change(arguments[_CHANGING[event]])
    if event != "open" or not isinstance(arguments[0], (str, bytes, os.PathLike)):
        return
    path, writes = os.path.abspath(os.fsdecode(arguments[0])), int(str(arguments[2])) & _WRITING
    if writes:
        _refuse_to_change(path)
    if path not in _seen and path.startswith(_FOLDER):
        if writes and _CLAIMS:
            _seen.add(path)
            _claim_path(path)
        elif path.endswith(_CODE) and path not in _seen_code and "site-packages" not in path:
            _seen_code.add(path)
            _note("source", path[len(_FOLDER) :])
    if path not in _seen and not path.startswith(_NOT_DATA):
        _seen.add(path)
        _note("wrote" if writes else "read", path)


def _note_variables() -> None:
    """Note each variable that code in the program's folder reads, directly or through `os.getenv` or `get`."""
    kind: Any = type(os.environ)
    read = kind.__getitem__

    def read_and_note(environ: object, name: str) -> object:
        value, frame = read(environ, name), sys._getframe(1)
        while frame.f_back and frame.f_code.co_name in ("get", "getenv", "__contains__"):
            frame = frame.f_back
        file = frame.f_code.co_filename
        if (name, file) not in _seen_variables:
            _seen_variables.add((name, file))
            is_own = os.path.abspath(file).startswith(_FOLDER) and "site-packages" not in file and file[0] != "<"
            if is_own and isinstance(name, str):
                _note("variable", name)
            elif "site-packages" in file and isinstance(name, str):
                _note("library variable", name)
        return value

    kind.__getitem__ = read_and_note


def _note_packages() -> None:
    for folder in sys.path:
        _note("python", os.path.abspath(folder))
    for name in {name.partition(".")[0] for name in list(sys.modules)} - set(getattr(sys, "stdlib_module_names", ())):
        _note("module", name)


if _NOTES:
    _note("version", "Python " + sys.version.split()[0])
    _claim(_WATCHED)
    _note_variables()
    atexit.register(_note_packages)
    sys.addaudithook(_on_event)
