"""The run journal: each start and stop, and the seal at the end."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from xplearn.data import Sha256, Slug
from xplearn.record.chain import Chain, Record


class Start(Record):
    type: Literal["start"] = "start"
    at: str
    package_version: str
    source_commit: str | None
    base_url: str | None
    code: dict[str, Sha256] = Field(default={}, exclude_if=lambda code: not code)
    """Of each plugin's file."""


class NewBudget(Record):
    """`resume` changed the limits. These hold from here on."""

    type: Literal["budget"] = "budget"
    at: str
    limits: dict[str, int | float | None]


class Stop(Record):
    type: Literal["stop"] = "stop"
    at: str
    reason: str
    cassettes: dict[Slug, Sha256]
    """Each cassette's last hash so far."""


class End(Record):
    """Seals the run: nothing may follow, here or in a cassette."""

    type: Literal["end"] = "end"
    at: str
    accepted: bool
    cassettes: dict[Slug, Sha256]


JournalRecord = Start | NewBudget | Stop | End
KINDS = (Start, NewBudget, Stop, End)


class Journal(Chain[JournalRecord]):
    def __init__(self, path: Path, manifest_hash: str) -> None:
        self.records: list[JournalRecord] = []
        super().__init__(path, manifest_hash, KINDS)

    def _took(self, record: JournalRecord, source: str) -> None:
        self.records.append(record)

    @property
    def end(self) -> End | None:
        last = self.records[-1] if self.records else None
        return last if isinstance(last, End) else None

    @property
    def starts(self) -> list[Start]:
        return [record for record in self.records if isinstance(record, Start)]
