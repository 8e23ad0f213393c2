"""A run's record is read here as the starts, the files and the end of its program."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import brief
from xplearn.core.errors import Mismatch
from xplearn.custom.program.ending import ENDED, STARTED, ProgramEnd, ProgramStart
from xplearn.custom.program.settings import ProgramSettings, ResultFiles
from xplearn.custom.program.tapes import Tapes, tapes_of
from xplearn.record.cassette import ValueRecord
from xplearn.record.schema import load


def starts_in(values: Iterable[ValueRecord], source: object) -> list[ProgramStart]:
    stated = [one.value for one in values if one.name == STARTED and one.value is not None]
    return [load(ProgramStart, value, f"{source}, the value {brief(STARTED)}") for value in stated]


def ending_in(values: list[ValueRecord], source: object) -> ProgramEnd | None:
    if not (values and values[-1].name == ENDED):
        return None
    return load(ProgramEnd, values[-1].value, f"{source}, the value {brief(ENDED)}")


class StoredProgram(NamedTuple):
    name: str
    settings: ProgramSettings
    tapes: Tapes
    code: dict[str, str]
    starts: list[ProgramStart]
    ending: ProgramEnd | None

    @classmethod
    def of(cls, record: RunRecord) -> Self:
        (name, arm), *others = record.definition.arms.items()
        if others or not isinstance(settings := getattr(arm, "program", None), ProgramSettings):
            raise Mismatch(f"{record.folder.manifest}: arms: a run of a program has that one arm, and no other")
        tapes = tapes_of(name, record.cassettes)
        values = [entry for entry in tapes.calls.entries() if isinstance(entry, ValueRecord)]
        code = record.journal.starts[-1].code if record.journal.starts else {}
        ending = ending_in(values, tapes.calls.path)
        code = ending.pinned_code(code) if ending else code
        return cls(name, settings, tapes, code, starts_in(values, tapes.calls.path), ending)

    @property
    def result_files(self) -> ResultFiles | None:
        named_later = self.ending and self.ending.named_later
        return named_later or (self.settings.result_files if self.settings.results else None)
