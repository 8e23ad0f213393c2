"""Importing this module lets the kit open the arms, results and gates of earlier releases as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, NoReturn, Self

from pydantic import Field, model_validator

from xplearn.archive import gaia, jitrl, study
from xplearn.archive.new_forms import new_form
from xplearn.archive.stored import Whole
from xplearn.book.playing import as_sweep
from xplearn.campaign.arm import Arm, ArmGate, Requirements, Result
from xplearn.campaign.episodes import Episode
from xplearn.campaign.kinds import Archive, register_archive
from xplearn.campaign.outline import Outline
from xplearn.core.errors import NotChecked
from xplearn.studies.figures import StudyResult

RENAMED_GATES = {
    "experience_reaches_tasks": "advice_reaches_tasks",
    "summaries_usable": '{ name = "usable_replies", failures_in_a_row = 5 }',
}
OldArm = gaia.GaiaArm | jitrl.JitrlArm | study.StudyArm
_ARMS: dict[str, type[OldArm]] = {"gaia": gaia.GaiaArm, "jitrl": jitrl.JitrlArm, "study": study.StudyArm}


def is_archived(kind: Any, protocol: Any) -> bool:
    return kind in ("gaia", "jitrl") or (kind == "study" and protocol in (1, 2))


class ArchivedResult(Result, Whole):
    kind: Literal["gaia", "jitrl"]

    @cached_property
    def read(self) -> gaia.GaiaResult | jitrl.JitrlResult:
        return (gaia.GaiaResult if self.kind == "gaia" else jitrl.JitrlResult).model_validate(self.model_extra)

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        self.in_current_form()
        return self

    def in_current_form(self) -> StudyResult:
        return self.read.as_study()

    def shareable(self) -> dict[str, Any] | None:
        return gaia.shareable(self.plain()) if self.kind == "gaia" else None


class ArchivedArm(Arm, Whole):
    result_type = ArchivedResult
    takes_seeds = True
    is_archived: ClassVar[bool] = True

    kind: Literal["gaia", "jitrl", "study"]
    protocol: int = Field(le=2)

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> dict[str, Any]:
        """Raise ValueError with the arm's new form. Only JitRL's memory that is to be tuned is written as it was."""
        if table["kind"] == "jitrl" and "tune" in table:
            return as_sweep(table)
        raise ValueError(
            f"an arm of the kind {table['kind']} is now a study. The changelog has the new names for its gates and"
            f" claims. Write the arm as these lines, which semicolons divide: {new_form(table)}"
        )

    @property
    def _inputs(self) -> Any:
        return (self.model_extra or {}).get("inputs")

    @cached_property
    def read(self) -> OldArm:
        return _ARMS[self.kind].model_validate(self.model_extra)

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        self.requirements()
        return self

    def requirements(self) -> Requirements:
        if self._inputs is None:  # as in the campaigns that the release shipped
            return Requirements(lacks_inputs=True)
        return Requirements(
            calls_a_model=self.read.calls_a_model, units=self.read.units(), private=self.read.is_private
        )

    def other_version(self) -> str:
        return f"has the kind {self.kind} and protocol {self.protocol}, which this xplearn reads but does not run"

    def outline(self) -> Outline:
        return replace(self.read.outline(), compare_tasks=_leave_to_its_release)

    def fixed_inputs(self) -> object:
        return self._inputs if self.kind == "study" else None

    def whole_episodes(
        self, name: str, result: Result, stored: Iterable[Episode], calls: Mapping[str, list[int]]
    ) -> Iterable[Episode]:
        old = result.read if isinstance(result, ArchivedResult) else None
        if isinstance(self.read, gaia.GaiaArm) and isinstance(old, gaia.GaiaResult):
            return self.read.episodes(old, stored, calls)
        return old.whole_episodes(stored) if isinstance(old, jitrl.JitrlResult) else stored


def _leave_to_its_release(path: Path) -> NoReturn:
    raise NotChecked("the run's own release chose its tasks and played its games, so compare them with that release")


class ArchivedGate(ArmGate[Arm, Result], Whole):
    judges = ArchivedArm
    name: Literal["experience_reaches_tasks", "summaries_usable"]


register_archive(Archive(is_archived, ArchivedArm, ArchivedResult, ArchivedGate, RENAMED_GATES))
