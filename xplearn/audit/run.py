"""The audit of one of our runs. No stored verdict is trusted: the run is executed again from its record."""

from pathlib import Path

from xplearn.audit.findings import Findings, NotChecked
from xplearn.audit.modified import check_as_shipped
from xplearn.campaign.derived import Derived, read_evidence
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.runner import execute
from xplearn.errors import Mismatch, NotReplayable
from xplearn.events import Listener
from xplearn.record.folder import RunFolder

CANNOT_PROVE = [
    "That a provider sent these replies. Whoever invents a whole record that agrees with itself passes.",
    "That the author deleted no attempt, and never cut a cassette to draw again.",
    "That the recorded times, hosts and prices are true.",
    "That the pictures and the report beside the evidence show its figures; `xplearn finalize` makes them again.",
]


def audit_run(findings: Findings, folder: RunFolder, evidence: Path, emit: Listener) -> RunRecord | None:
    """Adds its checks, and gives the record if that is intact."""
    later = ["campaign", "replay", "evidence", "accepted"]
    if not folder.record.is_dir():
        findings.skip(["record", *later], f"the cassettes are not at {folder.record}; without them nothing is proved")
        return None
    try:
        record = RunRecord.open(folder)
    except Mismatch as error:
        findings.add("record", "failed", str(error))
        findings.skip(later, "the record is not intact")
        return None
    lines = len(record.journal.records) + sum(len(cassette.records) for cassette in record.cassettes.values())
    seal = "and the journal seals them" if record.journal.end else "but the run is not sealed"
    findings.add("record", "passed", f"the manifest and {lines:,} records pass their schemas and hash chains, {seal}")
    findings.check("campaign", lambda: check_as_shipped(record.definition))

    try:
        derived = execute(record, None, emit)
    except (Mismatch, NotReplayable) as error:
        findings.add("replay", "failed" if isinstance(error, Mismatch) else "not checked", str(error), required=True)
        findings.skip(later[2:], "the run was not replayed")
        return record
    findings.figures = rebuilt = derived.evidence
    findings.add("replay", "passed", f"the run makes just the recorded calls: {rebuilt.usage.calls:,} answered")
    findings.check("evidence", lambda: _check_evidence(derived, folder, evidence))
    findings.add_gates(rebuilt.gates)
    findings.check("accepted", lambda: _check_accepted(rebuilt))
    return record


def _check_evidence(derived: Derived, folder: RunFolder, path: Path) -> str:
    if not path.exists():
        raise NotChecked(f"there is no {path} to compare; the figures here come from the record")
    derived.compare(read_evidence(path), path, folder.derived)
    return f"every field of {path} follows from the record"


def _check_accepted(evidence: Evidence) -> str:
    if not evidence.accepted:
        raise Mismatch(f"the run is {evidence.verdict}")
    return "the run came to its end, and every gate passed"
