"""A recorded Python program runs this as it starts. It notes where its packages lie, and what it reads from outside.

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


def _on_event(event: str, arguments: "tuple[object, ...]") -> None:
    if event in _CHANGING:
        _refuse_to_change(arguments[_CHANGING[event]])
    if event != "open" or not isinstance(arguments[0], (str, bytes, os.PathLike)):
        return
    path, writes = os.path.abspath(os.fsdecode(arguments[0])), int(str(arguments[2])) & _WRITING
    if writes:
        _refuse_to_change(path)
    if writes and _CLAIMS and path not in _seen and path.startswith(_FOLDER):
        _seen.add(path)
        _append(_CLAIMS, path[len(_FOLDER) :].replace(os.sep, "/"))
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
        return value

    kind.__getitem__ = read_and_note


def _note_packages() -> None:
    for folder in sys.path:
        _note("python", os.path.abspath(folder))
    for name in {name.partition(".")[0] for name in list(sys.modules)} - set(getattr(sys, "stdlib_module_names", ())):
        _note("module", name)


if _NOTES:
    _note("version", "Python " + sys.version.split()[0])
    _note_variables()
    atexit.register(_note_packages)
    sys.addaudithook(_on_event)
