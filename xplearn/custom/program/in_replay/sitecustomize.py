"""Python runs this as a replayed program starts. It sets the clock ahead, and notes connections around the proxy.

The program may use another Python than xplearn does, so this needs the standard library alone.
"""

import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

_HERE = Path(__file__).parent


def _note_connection(event: str, arguments: "tuple[object, ...]") -> None:
    if event in ("socket.getaddrinfo", "socket.connect"):
        address = arguments if event == "socket.getaddrinfo" else arguments[1]
        if isinstance(address, tuple) and address[0] and address[1]:
            host = address[0].decode(errors="replace") if isinstance(address[0], bytes) else address[0]
            with suppress(KeyError, OSError), Path(os.environ["XPLEARN_CONNECTIONS"]).open("a") as file:
                file.write(f"{host}:{address[1]}\n")


def _load(name: str, folders: "list[str]") -> "ModuleType | None":
    spec = PathFinder.find_spec(name, folders)
    if spec is None or spec.loader is None:
        return None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if __name__ == "sitecustomize":
    _load("sitecustomize", [folder for folder in sys.path if Path(folder) != _HERE])  # the one that this file hides
    sys.addaudithook(_note_connection)
    if clock := _load("later_clock", [str(_HERE.parents[2] / "core")]):
        clock.set_clock_ahead()
