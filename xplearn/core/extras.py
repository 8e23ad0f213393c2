"""Packages that only some commands need."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

from xplearn.core.errors import BadInput


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around the imports of an extra's packages. A missing one gives the command that installs them."""
    try:
        yield
    except ModuleNotFoundError as error:
        # By their own names, which works however xplearn itself was installed.
        command = shlex.join([sys.executable, "-m", "pip", "install", *requirements(extra)])
        raise BadInput(f"{error.name} is missing, a part of the extra '{extra}'; install it with: {command}") from None


def requirements(extra: str | None) -> list[str]:
    """Of an extra, or of the core."""
    listed = [line.partition(";") for found in metadata.distributions(name="xplearn") for line in found.requires or []]
    wanted = f"extra == '{extra}'" if extra else ""
    return list(dict.fromkeys(name.strip() for name, _, marker in listed if marker.strip().replace('"', "'") == wanted))
