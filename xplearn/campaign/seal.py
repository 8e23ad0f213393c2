"""The end of a run's journal holds a hash of its results, so that an edited figure shows even without a replay."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from xplearn.core.data import digest

SEALED = ("gates", "claims", "arms", "comparisons", "differences", "labels", "code")
"""Only executing a run gives these fields of its evidence. The others follow from its record."""


def hash_of_results(evidence: Mapping[str, Any], files: Mapping[str, str]) -> str:
    """Return the hash of the sealed fields of this JSON, and of the hashes of what the agents learned."""
    return digest({key: evidence.get(key) for key in SEALED} | {"files": dict(files)})


def hash_of_episodes(lines: Iterable[bytes]) -> str:
    """Return the hash of these lines, which git may have given other line ends."""
    hashed = hashlib.sha256()
    for line in lines:
        hashed.update(line.rstrip(b"\r\n") + b"\n")
    return hashed.hexdigest()
