"""A program's cassette notes each of its starts, and what it had done when it came to its end."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from xplearn.core.data import Count, Data, Sha256, unless_empty
from xplearn.custom.program.outputs import Form, Mask, Parts, parts_of
from xplearn.custom.program.settings import ResultFiles
from xplearn.custom.program.traffic import Traffic
from xplearn.proxy.program.environment import MOST_SECRET_VARIABLES, SecretVariable
from xplearn.proxy.program.folder import inside_the_folder
from xplearn.proxy.tolerance import Surroundings

STARTED, DID_NOT_REPLAY, ENDED = "started", "did not replay", "ended"
FolderPath = Annotated[str, AfterValidator(inside_the_folder)]


class ProgramStart(Data):
    seed: Count
    """A run has the seed of its first start."""
    surroundings: Surroundings


class Version(Data):
    """One execution left this under this name."""

    name: FolderPath
    sha256: Sha256 | None
    """The content is among the run's files, unless it is too large or may hold a key."""


class Output(Data):
    """An output is a stream that the program printed, or a file that it wrote."""

    recorded: Version
    replayed: Version | None
    """The replay that ended the recording left this in its place."""
    form: Form
    verified: Count
    unverified: list[str]
    """A replay need not repeat these: lines by number, figures of a line such as `4:2`, or fields by path."""
    masked: Count = unless_empty(0)
    """So many of the verified parts have a duration, which is not verified."""
    timed_results: list[str] = unless_empty([])
    """The figures with these labels have a unit of time, but are results."""
    unordered: list[str] = unless_empty([])
    """The lines like those with these numbers, or the rows at these paths, may come in any order."""
    lists_in_any_order: bool = unless_empty(False)
    """If true, the program's calls overlapped, so the items of a list may come in any order."""

    @property
    def varying_figures(self) -> list[str]:
        """These stand in lines that are otherwise verified."""
        return [place for place in self.unverified if ":" in place] if self.form == "lines" else []

    def parts(self, content: bytes, mask: Mask) -> Parts:
        """Split a version of this output."""
        return parts_of(self.recorded.name, content, mask, self.timed_results, any_order=self.lists_in_any_order)


class EarlierFile(Data):
    """The program changed or removed this file."""

    name: FolderPath
    sha256: Sha256
    """What the file held before is among the run's files."""


def _outside(name: str) -> str:
    parts = PurePosixPath(name).parts
    rest = [part for part in parts if part != ".."]
    if not name.isprintable() or parts[len(parts) - len(rest) :] != tuple(rest) or parts[0] not in ("/", "~", ".."):
        raise ValueError("should be a full path, or begin with ~ or ..")
    return name


class NeededFile(Data):
    """The program reads this file from outside its folder."""

    name: Annotated[str, Field(min_length=2), AfterValidator(_outside)]
    sha256: Sha256
    size: Count
    is_included: bool = False
    """If true, the content is among the run's files."""


class Execution(Data):
    """The evidence shows this of the program's last start."""

    command: list[str]
    """The command is only ever shown."""
    exit_code: int
    packages: dict[str, str]
    traffic: Traffic
    needs: list[NeededFile] = Field(default=[])
    private_files: list[str] = Field(default=[])
    """The replay failed without files such as `.env`, which are never stored. The author had these."""
    last_lines: list[str] = Field(default=[])
    """These are the last of the printed lines that are verified and hold a number, as they are masked."""
    unverified_figure: str = ""
    """Of the lines and fields that may hold a result and are not wholly verified, this is the most like one."""
    unverified_files: list[str] = unless_empty([])
    """Nothing of these files is verified, and they may hold the result."""
    has_a_verified_number: bool = False
    written_outside: list[str] = unless_empty([])
    """The program wrote these files outside its folder. They may hold results, and are neither kept nor verified."""
    variables: list[str] = Field(default=[])
    """The program reads these variables, which the author had set. Their values are not stored."""
    inexact: list[str] = Field(default=[])
    """The first of the differences that were allowed in requests, by the resume and by the closing replay."""


class ProgramEnd(Data):
    """The end is recorded once the program has finished and been replayed. Release 0.2.0 wrote only three fields."""

    rows: list[dict[str, JsonValue]] | None
    refused_routes: list[str]
    not_replayed: str | None
    execution: Execution | None = unless_empty(None)
    outputs: list[Output] = unless_empty([])
    made: list[FolderPath] = unless_empty([])
    """The program made these paths, so a replay begins without them."""
    earlier: list[EarlierFile] = unless_empty([])
    secret_variables: Annotated[list[SecretVariable], Field(max_length=MOST_SECRET_VARIABLES)] = unless_empty([])
    """These held a dummy in the replay that ended the recording, and so they do in any other."""
    had_a_dotenv: bool = unless_empty(False)
    """If so, a replay that gets no `.env` gets an empty one."""
    edited_code: dict[str, Sha256 | None] = unless_empty({})
    """The author changed or removed these source files, which the program did not read, while it ran."""
    earlier_rows: list[FolderPath] = unless_empty([])
    """These files held rows before the run, which are left out."""
    named_later: ResultFiles | None = unless_empty(None)
    """`finalize` named these files of rows after the run had ended."""

    def pinned_code(self, at_the_start: Mapping[str, str]) -> dict[str, str]:
        return {key: sha256 for key, sha256 in {**at_the_start, **self.edited_code}.items() if sha256}
