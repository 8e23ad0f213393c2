"""`--reuse` names an earlier run, the source, whose answers a new run takes in place of paying for them again."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from xplearn.campaign.resources import LocalResources
from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import BadInput, Mismatch
from xplearn.providers.exchange import Exchange
from xplearn.providers.reuse import ReusableAnswers, is_reusable
from xplearn.record.cassette import ResponseRecord
from xplearn.record.folder import find_run
from xplearn.record.journal import SourceRun


def open_source(name: str, root: Path) -> RunRecord:
    try:
        source = RunRecord.open(find_run(name, root, or_shipped=True))
    except Mismatch as error:
        raise BadInput(f"--reuse: the run is damaged, so nothing is taken from it: {error}") from None
    if not any(isinstance(one.outcome, ResponseRecord) for each in source.cassettes.values() for one in each.tries()):
        raise BadInput(f"--reuse would have no effect, since {source.folder.id} holds no answer")
    return source


def with_source(resources: LocalResources, source: RunRecord) -> LocalResources:
    """Return the resources with a name for the source that stays clear once a second run has its campaign's name."""
    folder = source.folder
    return replace(resources, reuse=folder.id if folder.root == resources.root else str(folder.record))


def source_of(record: RunRecord, named: str | None) -> RunRecord | None:
    """Return the run that this start reuses: the one that is named, or else the one that the last start reused."""
    before = record.journal.reuses
    if not (name := named or (before.run if before else None)):
        return None
    try:
        source = open_source(name, record.folder.root)
    except BadInput as error:
        raise BadInput(str(error) if named else f"{error}; this run reuses it, so give --reuse with its path") from None
    if source.manifest_hash == record.manifest_hash:
        raise BadInput("--reuse: a run cannot reuse itself; `resume` already pays for no answered call")
    if before and before.manifest != source.manifest_hash:
        raise BadInput(f"--reuse: this run reuses {before.run}, and {source.folder.record} is another run")
    return source


def reference_to(source: RunRecord) -> SourceRun:
    return SourceRun(run=source.manifest.run, manifest=source.manifest_hash, journal=source.journal.head)


def reusable_tries(source: RunRecord | None) -> Iterator[Exchange]:
    return (exchange for _, exchange in (source.tries() if source else ()) if is_reusable(exchange))


def answers_of(source: RunRecord, record: RunRecord) -> ReusableAnswers:
    """Return the answers of the source that this run has not yet taken."""
    tries = (attempt for cassette in record.cassettes.values() for attempt in cassette.tries())
    taken = {attempt.intent.reused for attempt in tries if attempt.outcome}
    return ReusableAnswers(source.cassettes, source.tries(), record.cassettes.keys(), taken)
