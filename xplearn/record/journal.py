"""A run's journal records each start and stop, and the seal at the end."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from xplearn.core.data import Data, Sha256, Slug, unless_empty
from xplearn.record.chain import Chain, Record
from xplearn.record.manifest import RunId

FILE = "file "
"""The key of the hash of a program's source file begins with this prefix, as in `file src/main.py`."""


class SourceRun(Data):
    """`--reuse` takes answers from this run. The hashes are those that its own evidence gives it."""

    run: RunId
    manifest: Sha256
    journal: Sha256


class Start(Record):
    type: Literal["start"] = "start"
    at: str
    package_version: str
    source_commit: str | None
    base_url: str | None
    code: dict[str, Sha256] = unless_empty({})
    """The code is given as the hash of each plugin's file, and of each local module that those files import.

    For a program, it holds the hash of each source file.
    """
    hashes_modules: bool = unless_empty(False)
    """If true, `code` covers the local modules. Release 0.1.0 hashed only the plugins' own files."""
    endpoints: dict[str, str] = unless_empty({})
    """For a program, this holds the base URL that each redirected variable stood for."""
    reuses: SourceRun | None = unless_empty(None)
    same_model: list[str] = unless_empty([])
    """With `--same-model`, the user declared that these servers serve the same model."""


class Imported(Record):
    """The user's code has imported local modules that its import statements did not show at the start."""

    type: Literal["imported"] = "imported"
    at: str
    code: dict[str, Sha256]


class NewBudget(Record):
    """`resume` changed the limits. The new ones hold from here on."""

    type: Literal["budget"] = "budget"
    at: str
    limits: dict[str, int | float | None]


class StuckCall(Data):
    """A stuck call kept failing for no known reason. `resume --count-as-failed` can end it."""

    unit: Slug
    call: int = unless_empty(0)
    crash: str | None = Field(default=None, exclude_if=lambda tag: tag is None)
    """Where a crash of the user's agent stopped the run in place of a call, its trial has this tag."""


class Stop(Record):
    type: Literal["stop"] = "stop"
    at: str
    reason: str
    cassettes: dict[Slug, Sha256]
    """Each cassette is listed with its last hash so far."""
    does_not_replay: bool = unless_empty(False)
    """The work was done, but a replay of the user's code gave something else, so the run was not sealed."""
    stuck: StuckCall | None = unless_empty(None)
    """This call stopped the run."""


class End(Record):
    """The end seals the run: nothing may follow it, in the journal or in a cassette, unless it is reopened."""

    type: Literal["end"] = "end"
    at: str
    accepted: bool
    cassettes: dict[Slug, Sha256]
    results: Sha256 | None = unless_empty(None)
    episodes: Sha256 | None = unless_empty(None)
    """These are the hashes of the run's figures and of its episodes. Releases before 0.3.0 wrote neither."""


class Reopened(Record):
    """`finalize` adds to a run that has ended, from what its record already holds. Another end follows."""

    type: Literal["reopened"] = "reopened"
    at: str


JournalRecord = Start | Imported | NewBudget | Stop | End | Reopened
KINDS = (Start, Imported, NewBudget, Stop, End, Reopened)


@dataclass
class CodeVersion:
    """A version is what the journal says about the user's code between one start and the next."""

    hashes: dict[str, str]
    has_modules: bool
    replay_failure: str | None = None


class Journal(Chain[JournalRecord]):
    def __init__(self, path: Path, manifest_hash: str) -> None:
        self.records: list[JournalRecord] = []
        super().__init__(path, manifest_hash, KINDS)

    def _on_record(self, record: JournalRecord, source: str) -> None:
        self.records.append(record)

    @property
    def end(self) -> End | None:
        last = self.records[-1] if self.records else None
        return last if isinstance(last, End) else None

    @property
    def ended_at(self) -> str:
        """Return when the run first came to its end."""
        return next(record.at for record in self.records if isinstance(record, End))

    @property
    def starts(self) -> list[Start]:
        return [record for record in self.records if isinstance(record, Start)]

    @property
    def reuses(self) -> SourceRun | None:
        return next((start.reuses for start in reversed(self.starts) if start.reuses), None)

    @property
    def stuck(self) -> StuckCall | None:
        """Return the call that stopped the run's last start, if one did."""
        last = self.records[-1] if self.records else None
        return last.stuck if isinstance(last, Stop) else None

    @property
    def code_versions(self) -> list[CodeVersion]:
        versions: list[CodeVersion] = []
        for record in self.records:
            if isinstance(record, Start):
                versions.append(CodeVersion(dict(record.code), record.hashes_modules))
            elif versions and isinstance(record, Imported):
                versions[-1].hashes |= record.code
            elif versions and isinstance(record, Stop) and record.does_not_replay:
                versions[-1].replay_failure = record.reason
        return versions
