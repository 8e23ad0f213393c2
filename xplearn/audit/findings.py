"""An audit's findings list its checks. A check that could not be made is reported, and never counts as passed."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import Mismatch, NotChecked, NotReplayable
from xplearn.gates.verdict import Verdict
from xplearn.report.notes import ReviewNote

Status = Literal["passed", "failed", "not checked"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str
    required: bool
    """The audit does not pass unless this check is made."""


@dataclass
class Findings:
    subject: str
    cannot_prove: list[str]
    checks: list[Check] = field(default_factory=list)
    notes: list[ReviewNote] = field(default_factory=list)
    figures: Any = None
    """These figures are recomputed, and never taken from a stored summary."""
    record: RunRecord | None = None
    """The audited run is kept if it is intact and lies in a folder, and not in a bundle."""

    @property
    def passed(self) -> bool:
        return all(
            check.status == "passed" or (check.status == "not checked" and not check.required) for check in self.checks
        )

    def plain(self) -> dict[str, Any]:
        return {
            "subject": self.subject,
            "cannot_prove": self.cannot_prove,
            "checks": list(map(asdict, self.checks)),
            "notes": list(map(asdict, self.notes)),
            "figures": self.figures and self.figures.plain(),
            "passed": self.passed,
        }

    def add(self, name: str, status: Status, detail: str, *, required: bool = False) -> None:
        self.checks.append(Check(name, status, detail, required))

    def add_error(self, name: str, error: Mismatch | NotChecked | NotReplayable, *, required: bool) -> None:
        self.add(name, "failed" if isinstance(error, Mismatch) else "not checked", str(error), required=required)

    def check(self, name: str, work: Callable[[], str], *, required: bool = False) -> bool:
        """Run a check; return True if it passes. `work` returns what it verified, or raises Mismatch or NotChecked."""
        try:
            self.add(name, "passed", work(), required=required)
        except (Mismatch, NotChecked) as error:
            self.add_error(name, error, required=required)
        return self.checks[-1].status == "passed"

    def add_gates(self, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            self.add(f"gate {verdict.name}", "passed" if verdict.passed else "failed", verdict.detail)

    def skip(self, names: Iterable[str], reason: str) -> None:
        for name in names:
            self.add(name, "not checked", reason, required=True)
