"""Python runs this as a recorded or replayed program starts, and it runs the files beside it.

The program may use another Python than xplearn does, from 3.8 on, so those files need the standard library alone.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

_HERE = os.path.dirname(__file__)


def _run(name: str, folders: "list[str]") -> None:
    spec = PathFinder.find_spec(name, folders)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.path[:] = [folder for folder in sys.path if folder != _HERE]  # the program may have modules of these names
    _run("sitecustomize", sys.path)  # the one that this file hides
    for part in ("chance", "routing", "noting"):
        _run(part, [_HERE])
