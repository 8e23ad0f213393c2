"""The checks and notes that tell a reviewer what the author of a run did."""

from collections.abc import Sequence
from pathlib import Path

from xplearn.audit import own_copy, reask
from xplearn.audit.findings import Findings, NotChecked
from xplearn.audit.leaks import check_advice
from xplearn.audit.options import AuditOptions
from xplearn.audit.origins import Origins
from xplearn.audit.report_check import check_report
from xplearn.campaign.output import RunOutput
from xplearn.campaign.run_record import RunRecord
from xplearn.core import shipped
from xplearn.core.data import Data
from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.text import listed
from xplearn.providers.access import access_to
from xplearn.providers.variables import Variables
from xplearn.record.manifest import RelatedRun
from xplearn.report.notes import DATA_UNCHECKED, UNKNOWN_STORE, ReviewNote, notes_on
from xplearn.study.copied_in import games_of


def open_game_check(record: RunRecord, options: AuditOptions) -> own_copy.GameCheck | None:
    """Return the check that follows a replay on the reviewer's own game, if one was asked for."""
    if options.dataset and not own_copy.has_data(record.definition):
        raise BadInput("--dataset does not apply to this run, which has no data set, file of tasks or story file")
    return (
        own_copy.GameCheck(record.definition, options.dataset)
        if options.dataset and games_of(record.definition)
        else None
    )


def review(
    findings: Findings,
    record: RunRecord,
    output: RunOutput | None,
    options: AuditOptions,
    game_check: own_copy.GameCheck | None,
    later_runs: Sequence[RelatedRun],
    page: Path | None,
) -> None:
    """Add the checks and the notes. `output` is None if the run was not replayed, and `page` if it is in a bundle."""
    definition, dataset = record.definition, options.dataset
    notes = {note.kind: note for note in notes_on(record, output.evidence if output else None, later_runs)}

    def check_data() -> str:
        if game_check and output is None:
            raise NotChecked("the run was not replayed, so its commands are not known")
        assert dataset is not None
        return game_check.conclude() if game_check else own_copy.check_tasks(definition, dataset)

    if dataset and findings.check("data", check_data, required=True):
        notes.pop(DATA_UNCHECKED, None)

    untraced: list[Data] = []
    if UNKNOWN_STORE in notes:
        origins = Origins([shipped.ROOT, options.root, record.folder.root], own_copy.preloadable(definition, dataset))
        if untraced := origins.untraced(definition):
            named = sorted({run for entry in untraced if (run := getattr(entry, "run", None))})
            lacking = f" They name the runs {listed(named)}, which you lack, or which did not learn them." * bool(named)
            detail = (
                f"Entries of the memory with which the run began that trace to no run that you have: {len(untraced):,}."
            )
            notes[UNKNOWN_STORE] = ReviewNote(
                UNKNOWN_STORE, f"{detail}{lacking} Anyone can write such entries by hand."
            )
        else:
            del notes[UNKNOWN_STORE]
            findings.add("memory", "passed", "all that the run knew at its start traces to data or runs that you have")

    if output:
        try:
            if checked := check_advice(output, untraced):
                findings.add("advice", "passed", checked[0])
                detail = f"The advice for {listed(checked[1])} held that task's own answer, which may be chance."
                notes |= {"answer_in_advice": ReviewNote("answer_in_advice", detail)} if checked[1] else {}
        except Mismatch as error:
            findings.add("advice", "failed", str(error))
        if page:
            findings.check("report", lambda: check_report(output, page))

    if options.reask and options.base_url:
        access = access_to(options.base_url, "flag", Variables.load())
        count, model, emit = options.reask, options.model, options.emit
        findings.check("reask", lambda: reask.judge(reask.ask_again(record, count, access, model, emit)), required=True)
    findings.notes = list(notes.values())
