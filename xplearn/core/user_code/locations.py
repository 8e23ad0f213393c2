import sysconfig
from functools import cache
from pathlib import Path

from xplearn.core.shipped import PACKAGE


@cache
def is_local(filename: str) -> bool:
    """Return whether this is a file of the user's. A package that is installed as editable counts as theirs."""
    if not filename.endswith(".py"):  # code that was compiled from a string, or a frame of compiled code
        return False
    path = Path(filename).resolve()
    libraries = [PACKAGE, *(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib"))]
    return {"site-packages", "dist-packages"}.isdisjoint(path.parts) and not any(map(path.is_relative_to, libraries))
