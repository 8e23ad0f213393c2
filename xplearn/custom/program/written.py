"""One execution of a program leaves what it printed, and the files that it wrote."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from xplearn.core.files import MB
from xplearn.custom.program.redacting import without_keys
from xplearn.proxy.program.folder import Stamp, may_hold_secrets
from xplearn.proxy.program.launching import PRINTED

OUTPUT_LIMIT = 64 * MB
_VARYING = re.compile(r"[A-Za-z0-9]*\d[A-Za-z0-9]*|[A-Za-z]{16,}")
_SCORE = re.compile(r"(?i)(?<![a-z])(?:acc|accuracy|score|reward|em|f1)[_=-]?\d{1,3}(?:\.\d+)?(?!\d|[-:]\d)")


@dataclass(frozen=True)
class Written:
    folder: Path
    changes: Mapping[str, Stamp | None]
    printed: Mapping[str, bytes]
    secrets: Sequence[str]
    earlier: Callable[[str], bytes | None]
    """This returns what a file held before the program started, if it was there."""

    @property
    def files(self) -> list[str]:
        stamps = self.changes.items()
        return [name for name, stamp in stamps if stamp and stamp.kind == "file" and not may_hold_secrets(name)]

    @property
    def names(self) -> list[str]:
        return [*PRINTED, *(name for name in self.files if name not in PRINTED)]

    def content(self, name: str) -> bytes | None:
        """Return an output without keys, or None if it is too large, or is no text and holds a key."""
        if name in self.printed:
            return without_keys(self.printed[name].decode(errors="replace").replace("\0", "").encode(), self.secrets)
        try:
            if (self.folder / name).stat().st_size <= OUTPUT_LIMIT:
                return without_keys((self.folder / name).read_bytes(), self.secrets)
        except OSError:
            pass
        return None


def shape_of(name: str) -> str:
    """Return the path with a star for each number, time or random id."""
    return _VARYING.sub("*", name)


def counterparts(recorded: Collection[str], replayed: Collection[str]) -> dict[str, str]:
    """Return the replay's name for each recorded path that has one.

    A name may hold another time or random id, but not another score.
    """
    pairs = {name: name for name in set(recorded).intersection(replayed)}
    by_shape: defaultdict[tuple[str, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((recorded, replayed)):
        for name in sorted(set(names) - pairs.keys()):
            by_shape[shape_of(name), *_SCORE.findall(name)][side].append(name)
    for ours, theirs in by_shape.values():
        if len(ours) == len(theirs):
            pairs.update(zip(ours, theirs, strict=True))
    return pairs
