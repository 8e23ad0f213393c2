"""`--reuse` names an earlier run, the source, whose answers a new run takes in place of paying for them again."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from xplearn.campaign.attempts import stored_definitions
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.same_model import Placed, base_url_of, counterparts, placed
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Mismatch
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model
from xplearn.providers.reuse import ReusableAnswers, is_reusable
from xplearn.record.cassette import RequestAttempt, ResponseRecord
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


def _pairs(source: RunRecord, model: Model, base_url: str) -> dict[Placed, Placed]:
    assert source.definition.model is not None
    return counterparts(source.definition.model, source.base_urls[-1], model, base_url)


def with_copies(model: Model, source: RunRecord) -> Model:
    """Return the model with a note of the URLs from which the source has answers for each model at another server.

    A copy keeps its URL, so only this note can show later which model it answered for.
    """
    theirs, pairs = source.definition.model, _pairs(source, model, model.base_url)
    assert theirs is not None
    urls: defaultdict[Placed | None, set[str]] = defaultdict(set)
    for _, exchange in source.tries() if model.servers else ():
        if is_reusable(exchange) and not exchange.route:
            urls[pairs.get(placed(theirs, exchange))].add(base_url_of(exchange))
    others = dict(model.others)
    for listed, other in model.others.items():
        if other.server:
            copied_from = sorted(urls[other.name, other.server] - {other.server.base_url})
            others[listed] = other.model_copy(update={"copied_from": copied_from})
    return model.model_copy(update={"others": others})


def _offered(source: RunRecord, model: Model, base_url: str) -> Iterator[tuple[RequestAttempt, Exchange]]:
    """Yield the source's answers, but for those of a model that the run, now at `base_url`, does not have."""
    theirs, pairs = source.definition.model, _pairs(source, model, base_url)
    assert theirs is not None
    for attempt, exchange in source.tries():
        if is_reusable(exchange) and (exchange.route or pairs.get(placed(theirs, exchange)) == placed(model, exchange)):
            yield attempt, exchange


def reusable_tries(source: RunRecord | None, model: Model, base_url: str) -> Iterator[Exchange]:
    return (exchange for _, exchange in (_offered(source, model, base_url) if source else ()))


def answers_of(source: RunRecord, record: RunRecord, base_url: str) -> ReusableAnswers:
    """Return the answers of the source that this run has not yet taken."""
    model = record.definition.model
    assert model is not None
    tries = (attempt for cassette in record.cassettes.values() for attempt in cassette.tries())
    taken = {attempt.intent.reused for attempt in tries if attempt.outcome}
    divided = {name for name, needs in record.definition.requirements.items() if needs.units}
    return ReusableAnswers(
        source.cassettes,
        _offered(source, model, base_url),
        record.cassettes.keys() - divided,
        taken,
        unnamed=_stays_unnamed(source, record),
        server_for=lambda exchange: model.server_for(exchange.url, exchange.asked),
    )
