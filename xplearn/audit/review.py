"""These checks and notes tell a reviewer what the author of a run did."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from xplearn.audit import own_copy, reask
from xplearn.audit.findings import Findings
from xplearn.audit.leaks import check_advice
from xplearn.audit.options import AuditOptions
from xplearn.audit.origins import Origins
from xplearn.audit.report_check import check_report
from xplearn.campaign.episodes import Episode, read_episodes, stored_lines
from xplearn.campaign.outline import DATA_UNCHECKED
from xplearn.campaign.output import RunOutput
from xplearn.campaign.run_record import RunRecord
from xplearn.core import shipped
from xplearn.core.data import Data
from xplearn.core.errors import BadInput, Mismatch, NotChecked
from xplearn.core.text import listed
from xplearn.report.notes import UNKNOWN_STORE, ReviewNote, notes_on
from xplearn.report.related import Relatives


def open_game_check(record: RunRecord, options: AuditOptions) -> own_copy.GameCheck | None:
    """Return the check that follows a replay on the reviewer's own game, if one was asked for."""
    if options.dataset and not own_copy.has_data(record.definition):
        raise BadInput("--dataset does not apply to this run, which has no data set, file of tasks or story file")
    if options.dataset and own_copy.games_of(record.definition):
        return own_copy.GameCheck(record.definition, options.dataset)
    return None


def review(
    findings: Findings,
    record: RunRecord,
    output: RunOutput | None,
    options: AuditOptions,
    game_check: own_copy.GameCheck | None,
    later_runs: Relatives,
    page: Path | None,
) -> None:
    """Add the checks and the notes. `output` is None if the run was not replayed, and `page` if it is in a bundle."""
    episodes = output.episodes if output else partial(_stored_episodes, record)
    found = notes_on(record, output.evidence if output else None, episodes, later_runs)
    notes = {note.kind: note.detail for note in found}
    if (dataset := options.dataset) and findings.check(
        "data", lambda: _check_data(record, output, dataset, game_check), required=True
    ):
        notes.pop(DATA_UNCHECKED, None)

    untraced: list[Data] = []
    if UNKNOWN_STORE in notes:  # the record alone leaves this doubt, and the reviewer's other runs may settle it
        trusted = own_copy.entries_made_from(record.definition, dataset)
        untraced = Origins([shipped.ROOT, options.root, record.folder.root], trusted).untraced(record.definition)
        if untraced:
            notes[UNKNOWN_STORE] = _describe_untraced(untraced)
        else:
            del notes[UNKNOWN_STORE]
            findings.add("memory", "passed", "all that the run knew at its start came from data or runs that you have")

    if output and (doubtful := check_advice(findings, output, untraced)):
        notes["answer_in_advice"] = f"The advice for {listed(doubtful)} held that task's answer, perhaps by chance."
    if output and page:
        findings.check("report", lambda: check_report(output, page))
    elif page and page.exists():
        findings.add("report", "not checked", f"{page} may say anything, since the run was not replayed")
    if options.reask:
        findings.check("reask", lambda: reask.judge(reask.ask_again(record, options)), required=True)
    findings.notes += [ReviewNote(kind, detail) for kind, detail in notes.items()]


def _stored_episodes(record: RunRecord) -> Iterator[Episode]:
    """Yield the author's episodes of a run that was not replayed, as far as they can be read. They serve only notes."""
    with suppress(BadInput, Mismatch):
        yield from read_episodes(stored_lines(record.folder.episodes), record.folder.episodes)


def _check_data(record: RunRecord, output: RunOutput | None, path: Path, game_check: own_copy.GameCheck | None) -> str:
    if game_check is None:
        return own_copy.check_tasks(record.definition, path)
    if output is None:
        raise NotChecked("the run was not replayed, so its commands are not known")
    return game_check.conclude()


def _describe_untraced(entries: Sequence[Data]) -> str:
    detail = f"The run began with a memory, and {len(entries):,} of its entries or files cannot be traced to a run."
    if named := sorted({run for entry in entries if (run := getattr(entry, "run", None))}):
        detail += f" They name the runs {listed(named)}."
        detail += " You lack those, or this release cannot replay them, or they learned something else."
    return f"{detail} Anyone can write such entries by hand."
