"""Packages that only some commands need."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

from xplearn.errors import BadInput


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around the imports of an extra's packages. A missing one gives the command that installs them."""
    try:
        yield
    except ModuleNotFoundError as error:
        # By their own names, which works however xplearn itself was installed.
        listed = [requirement.partition(";") for requirement in metadata.requires("xplearn") or []]
        packages = [name.strip() for name, _, marker in listed if marker.strip().strip("\"'").endswith(extra)]
        command = shlex.join([sys.executable, "-m", "pip", "install", *packages])
        raise BadInput(f"{error.name} is missing, a part of the extra '{extra}'; install it with: {command}") from None
