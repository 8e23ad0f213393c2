"""A run fixes these settings of its program. It holds no command, which always comes from the user."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from xplearn.campaign.arm import Pinned
from xplearn.core.data import Data, Sha256, unless_empty
from xplearn.custom.program.environment import KeyVariable, UrlVariable
from xplearn.custom.rows import KEYS

NO_CALL = (
    "no call was recorded. If the program's own output does not say why, it may have a base URL in its code, load a"
    " .env file that overrules the environment, answer from a cache of its own, or call another provider, whose"
    " variable --redirect must name"
)


def _under_the_current_folder(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not name.isprintable() or {"\\", ":"} & set(name):
        raise ValueError("should lie under the current folder")
    if path.suffix.lower() not in (".jsonl", ".csv", ".tsv"):
        raise ValueError("should be a .jsonl, .csv or .tsv file")
    return name


def _no_key(column: str) -> str:
    if column.casefold() in KEYS:
        raise ValueError(f"{column} says which row it is, so it cannot differ")
    return column


def _a_route(pattern: str) -> str:
    if not (re.fullmatch(r"[A-Z]+ /.{0,200}", pattern) and pattern.isprintable()):
        raise ValueError("should be a method and a path, such as 'GET /models'")
    return pattern


class ProgramSettings(Data):
    results: Annotated[str, AfterValidator(_under_the_current_folder)] | None = None
    """The program writes its rows to this file."""
    may_differ: list[Annotated[str, AfterValidator(_no_key)]] = Field(default=[], max_length=100)
    """A replay does not compare these columns."""
    against: str | None = None
    """The other arms in the rows are compared with this one. If it is null, they are compared with the first."""
    allow_refused: list[Annotated[str, AfterValidator(_a_route)]] = unless_empty([])
    """The program gets an error for these routes, and goes on. Any other refusal stops it. `*` matches any text."""
    variables: dict[UrlVariable, UrlVariable] = Field(max_length=100)
    """Each variable that leads to the proxy maps to its endpoint, which is named after a variable too."""
    keys: list[KeyVariable] = Field(default=[], max_length=200)
    """These variables held keys, and hold dummies in a replay."""
    public: bool | None = Field(default=None, exclude_if=lambda public: public is None)
    """If false, the run is private. Release 0.2.0 did not ask, so its runs are neither private nor declared public."""
    fingerprint: Sha256
    """The hash covers the code and the command's arguments, so that a later run can name its earlier attempts."""

    @property
    def endpoints(self) -> list[str]:
        return sorted(set(self.variables.values()))

    def allows_refusing(self, route: str) -> bool:
        return any(route == pattern or fnmatchcase(route, pattern) for pattern in self.allow_refused)


class ProgramEnd(Data):
    """The end is recorded once the program has finished, and has been replayed if the platform allows that."""

    rows: list[dict[str, JsonValue]] | None
    refused_routes: list[str]
    not_replayed: str | None


@dataclass(frozen=True)
class Launch:
    """A launch holds what one start of the program needs. It all comes from the user's command line and environment."""

    command: Sequence[str]
    pinned: Pinned
    secrets: Sequence[str] = field(repr=False)
