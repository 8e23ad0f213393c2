"""A run fixes these settings of its program. It holds no command, which always comes from the user."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field

from xplearn.campaign.arm import Pinned
from xplearn.core.data import Data, Sha256, unless_empty
from xplearn.core.files import validate
from xplearn.custom.program.columns import check_column
from xplearn.custom.rows import KEYS
from xplearn.proxy.program.environment import KeyVariable, UrlVariable

NO_CALL = (
    "no call was recorded. If the program's own output does not say why, it may answer from a cache of its own, or call"
    " a model in a format that xplearn does not know"
)
FILES, WEB = "files", "web"
"""These units hold the contents of files, and the requests that are no calls to a model."""
_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _under_the_current_folder(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not name.isprintable() or "\\" in name or name[1:2] == ":":
        raise ValueError("should lie under the current folder")
    if name.count("*") > 8:
        raise ValueError("should have at most eight wildcards")
    return name


def _valid_columns(columns: dict[str, str]) -> dict[str, str]:
    for name, source in columns.items():
        check_column(name, source)
    return columns


def _no_key(column: str) -> str:
    if column.casefold() in KEYS:
        raise ValueError(f"{column} says which row it is, so it cannot differ")
    return column


def _a_route(pattern: str) -> str:
    if not (re.fullmatch(r"[A-Z]+ /.{0,200}", pattern) and pattern.isprintable()):
        raise ValueError("should be a method and a path, such as 'GET //example.com/*'")
    return pattern


Pattern = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_under_the_current_folder)]
Columns = Annotated[dict[str, str], AfterValidator(_valid_columns)]
MayDiffer = Annotated[list[Annotated[str, AfterValidator(_no_key)]], Field(max_length=100)]


class ResultFiles(Data):
    pattern: Pattern
    """The rows are in the files that the program writes and whose paths match this."""
    columns: Columns = Field(default={})
    """Each column of the rows is taken from this field. With none, the files' own columns are taken."""
    may_differ: MayDiffer = Field(default=[])
    """A replay does not compare these columns."""
    against: str | None = None
    """The other arms in the rows are compared with this one. If it is null, they are compared with the first."""

    @property
    def is_a_pattern(self) -> bool:
        return "*" in self.pattern or "?" in self.pattern

    def through_links(self, folder: Path) -> Self:
        """Return these settings with the real path in place of a link such as `latest`, if that lies in the folder."""
        parts = self.pattern.split("/")
        fixed = list(takewhile(lambda part: "*" not in part and "?" not in part, parts))
        real, top = Path(os.path.realpath(folder.joinpath(*fixed))), folder.resolve()
        if not real.is_relative_to(top):
            return self
        return self.model_copy(update={"pattern": real.relative_to(top).joinpath(*parts[len(fixed) :]).as_posix()})

    def matches(self, name: str) -> bool:
        parts = re.split(r"(\*\*/?|\*|\?)", self.pattern)
        return bool(re.fullmatch("".join(_WILDCARDS.get(part) or re.escape(part) for part in parts), name))


def result_files_of(flags: dict[str, Any]) -> ResultFiles:
    """Return the settings that the flags give. A pattern may be written as any path under the current folder."""
    pattern = Path(os.path.relpath(flags["pattern"])).as_posix()
    return validate(ResultFiles, flags | {"pattern": pattern}, "--results")


class ProgramSettings(Data):
    results: Pattern | None = None
    """This and the next three are the fields of `ResultFiles`."""
    columns: Columns = unless_empty({})
    may_differ: MayDiffer = Field(default=[])
    against: str | None = None
    exit_codes: list[Annotated[int, Field(ge=0, le=255)]] = Field(
        default=[0], min_length=1, exclude_if=lambda codes: codes == [0]
    )
    """The program has finished its work if it ends with one of these."""
    keeps_outputs: bool = unless_empty(False)
    """If true, the run has units for files and for the web. A run of release 0.2.0 has neither."""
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
    def result_files(self) -> ResultFiles:
        assert self.results is not None
        return ResultFiles(pattern=self.results, columns=self.columns, may_differ=self.may_differ, against=self.against)

    @property
    def endpoints(self) -> list[str]:
        return sorted(set(self.variables.values()))

    def allows_refusing(self, route: str) -> bool:
        return any(route == pattern or fnmatchcase(route, pattern) for pattern in self.allow_refused)


@dataclass(frozen=True)
class Launch:
    """A launch holds what one start of the program needs. It all comes from the user's command line and environment."""

    command: Sequence[str]
    pinned: Pinned
    secrets: Sequence[str] = field(repr=False)
    included: Sequence[str]
    seed: int
    """A new run takes this seed, which is that of any run that it reuses."""
    reused: str | None = None
    """This is the id of that run."""
