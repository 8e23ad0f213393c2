"""The audit of one of our runs trusts no stored verdict, and executes the run again from its record."""

from collections.abc import Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from xplearn.audit.findings import Findings
from xplearn.audit.modified import check_as_shipped
from xplearn.audit.options import AuditOptions
from xplearn.audit.review import open_game_check, review
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.output import RunOutput
from xplearn.campaign.programs import AS_RECORDED, Program, agent_check_of, program_of
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.runner import execute
from xplearn.campaign.stored import stored_output
from xplearn.core.errors import Mismatch, NotChecked, NotReplayable
from xplearn.core.events import Listener, ignore, to_all
from xplearn.core.text import counted, listed
from xplearn.record.folder import RunFolder
from xplearn.report.notes import ReviewNote
from xplearn.report.related import Relatives, later_runs

INVENTED_RECORD = "That a provider sent these replies. A wholly invented record would pass, if it agreed with itself."
CANNOT_PROVE = [
    INVENTED_RECORD,
    "That the author made no other attempt in another folder, and deleted none.",
    "That the recorded times, hosts and prices are true.",
]
_AFTER_THE_REPLAY = ("evidence", "accepted")
OF_A_PROGRAM = (
    "That the program scores the replies fairly, or uses them at all; read its code. Its data files and installed"
    " packages are not pinned."
)


def audit_run(
    findings: Findings,
    folder: RunFolder,
    options: AuditOptions,
    *,
    evidence: Path | None = None,
    page: Path | None = None,
    later: Relatives | None = None,
) -> RunRecord | None:
    """Add the checks of a run to `findings`. Return the run's record if it is intact, or else None.

    `evidence` may be a copy from elsewhere. A bundle has no `page`, and states its `later` runs itself.
    """
    if not folder.record.is_dir():
        findings.skip(
            ["record", "campaign", "replay", *_AFTER_THE_REPLAY],
            f"the run's record is not at {folder.record}, and nothing can be checked without it",
        )
        return None
    try:
        record = RunRecord.open(folder)
    except Mismatch as error:
        findings.add("record", "failed", str(error))
        findings.skip(["campaign", "replay", *_AFTER_THE_REPLAY], "the record is not intact")
        return None
    program_of(record, options.command)  # this refuses a command that would have no effect
    lines = record.journal.count + sum(cassette.count for cassette in record.cassettes.values())
    seal = "and the run was sealed at its end" if record.journal.end else "but the run has not ended"
    findings.add("record", "passed", f"the manifest and all {lines:,} recorded lines match their hashes, {seal}")
    findings.check("campaign", lambda: check_as_shipped(record.definition, record.release))
    game_check = open_game_check(record, options)
    agent_check = None if options.agent is None else agent_check_of(record, options.agent)
    with closing(game_check) if game_check else nullcontext():
        emit = to_all(options.emit, game_check or ignore, agent_check or ignore)
        output = _replay(findings, record, evidence or folder.evidence, emit, options.command)
    if agent_check and output:
        findings.check("agent", lambda: agent_check.conclude(options.emit), required=True)
    elif record.definition.runs_an_agent:
        findings.add("agent", "not checked", f"{AS_RECORDED}; --agent executes it again")
    review(findings, record, output, options, game_check, later_runs(record) if later is None else later, page)
    return record


def _replay(
    findings: Findings, record: RunRecord, evidence: Path, emit: Listener, command: Sequence[str]
) -> RunOutput | None:
    try:
        output = execute(record, None, emit)
    except (Mismatch, NotReplayable) as error:
        findings.add_error("replay", error, required=True)
        if isinstance(error, NotReplayable):
            findings.check("integrity", lambda: _check_integrity(findings, record, evidence))
        findings.skip(_AFTER_THE_REPLAY, "the run was not replayed")
        return None
    findings.figures = rebuilt = output.evidence
    if program := program_of(record):
        _audit_program(findings, program, output, command, emit)
    else:
        findings.add("replay", "passed", f"executed again, the run makes {_calls(rebuilt)}")
    findings.check("evidence", lambda: _check_evidence(output, record.folder, evidence))
    findings.add_gates(rebuilt.gates)
    findings.check("accepted", lambda: _check_accepted(rebuilt))
    return output


def _audit_program(
    findings: Findings, program: Program, output: RunOutput, command: Sequence[str], emit: Listener
) -> None:
    """The evidence follows from the recorded rows. Only the program itself shows that they follow from the calls."""
    findings.cannot_prove = [*findings.cannot_prove, OF_A_PROGRAM]
    try:
        if not findings.check("code", lambda: program.check_code(output.record, command)):
            raise NotReplayable("the program was not run, since its code is not the code that was recorded")
        rerun = program.rerun(output.record, output.evidence, command, emit, alter_replies=True)
    except (Mismatch, NotReplayable) as error:
        findings.add_error("replay", error, required=True)
        return
    rows = sum(len(result.table()) for result in output.evidence.arms.values())
    written = f", and writes the same {counted(rows, 'row')} of results" if rows else ""
    findings.add("replay", "passed", f"executed again, the program makes {_calls(output.evidence)}{written}")
    for check in rerun.checks:
        findings.add(check.name, "passed" if check.was_made else "not checked", check.detail)
    findings.notes += [ReviewNote(kind, detail) for kind, detail in rerun.notes.items()]


def _calls(evidence: Evidence) -> str:
    return f"exactly the recorded calls ({evidence.usage.calls:,} answered)" if evidence.model else "no call to a model"


def _check_evidence(output: RunOutput, folder: RunFolder, path: Path) -> str:
    if not path.exists():
        raise NotChecked(f"there is no {path} to compare; the figures here come from the record")
    if passed_over := output.compare(path, folder.derived):
        return (
            f"every figure and verdict of {path} follows from the record; the file only lacks, or words differently,"
            f" {counted(len(passed_over), 'field')} that this version writes ({listed(passed_over, 3)})"
        )
    return f"every field of {path} follows from the record"


def _check_integrity(findings: Findings, record: RunRecord, path: Path) -> str:
    if not path.exists():
        raise NotChecked(f"there is no {path} to compare")
    if stored_output(record, path, "").is_sealed:
        return f"{path} fits the record, and has the figures that the run sealed at its end"
    findings.add("figures", "not checked", f"the figures in {path} were not checked, since no seal covers them")
    return f"the hashes, the verdict, the calls and the usage in {path} are those of the record"


def _check_accepted(evidence: Evidence) -> str:
    if not evidence.accepted:
        raise Mismatch(f"the run is {evidence.verdict}")
    return "the run came to its end, and every gate passed"
