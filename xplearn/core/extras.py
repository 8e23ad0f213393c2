"""An extra is a group of packages that only some commands need. A missing one is reported with how to install it."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

from xplearn.core.errors import BadInput


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Wrap the imports of an extra's packages. If one is missing, raise BadInput with the command to install them."""
    try:
        yield
    except ModuleNotFoundError as error:
        # The command names the packages themselves, which works however xplearn was installed.
        command = shlex.join([sys.executable, "-m", "pip", "install", *requirements(extra)])
        raise BadInput(f"{error.name} is missing, a part of the extra '{extra}'; install it with: {command}") from None


def requirements(extra: str | None) -> list[str]:
    """Return the requirements of an extra, or those of the core package if `extra` is None."""
    listed = [line.partition(";") for found in metadata.distributions(name="xplearn") for line in found.requires or []]
    wanted = f"extra == '{extra}'" if extra else ""
    return list(dict.fromkeys(name.strip() for name, _, marker in listed if marker.strip().replace('"', "'") == wanted))
