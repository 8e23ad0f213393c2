"""`--reuse` names an earlier run, the source, whose answers a new run takes in place of paying for them again."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from xplearn.campaign.attempts import stored_definitions
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Mismatch
from xplearn.providers.exchange import Exchange
from xplearn.providers.reuse import ReusableAnswers, is_reusable
from xplearn.record.cassette import ResponseRecord
from xplearn.record.folder import find_run
from xplearn.record.journal import SourceRun

UNNAMED = "a-private-run"
"""A public run calls a private source this, and knows it only by its hashes."""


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
    if not (name := named or (_id_of(before, record.folder.root) if before else None)):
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


def _id_of(source: SourceRun, root: Path) -> str:
    folders = (folder for folder, _ in stored_definitions(root)) if source.run == UNNAMED else ()
    return next((folder.id for folder in folders if digest(folder.read_manifest()) == source.manifest), source.run)


def _stays_unnamed(source: RunRecord, record: RunRecord) -> bool:
    if before := record.journal.reuses:  # a run keeps to the labels with which it began
        return before.run == UNNAMED
    return source.definition.private and not record.definition.private


def reference_to(source: RunRecord, record: RunRecord) -> SourceRun:
    run = UNNAMED if _stays_unnamed(source, record) else source.manifest.run
    return SourceRun(run=run, manifest=source.manifest_hash, journal=source.journal.head)


def reusable_tries(source: RunRecord | None) -> Iterator[Exchange]:
    return (exchange for _, exchange in (source.tries() if source else ()) if is_reusable(exchange))


def answers_of(source: RunRecord, record: RunRecord) -> ReusableAnswers:
    """Return the answers of the source that this run has not yet taken."""
    tries = (attempt for cassette in record.cassettes.values() for attempt in cassette.tries())
    taken = {attempt.intent.reused for attempt in tries if attempt.outcome}
    unnamed = _stays_unnamed(source, record)
    divided = {name for name, needs in record.definition.requirements.items() if needs.units}
    return ReusableAnswers(source.cassettes, source.tries(), record.cassettes.keys() - divided, taken, unnamed=unnamed)
