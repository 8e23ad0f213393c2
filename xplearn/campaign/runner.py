"""The runner executes a run as a pure function of its definition and cassettes.

Every command therefore starts at step zero. They differ only in what happens past the end of a cassette, and in what
becomes of the evidence.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from xplearn.campaign.arm import Context, Pinned
from xplearn.campaign.attempts import is_same_attempt, outcome_of, stored_definitions
from xplearn.campaign.code_versions import distinct_versions, note_imports, replaying_code
from xplearn.campaign.connecting import open_connection
from xplearn.campaign.definition import Definition
from xplearn.campaign.evidence import (
    Evidence,
    Status,
    all_comparisons,
    from_the_record,
    judge_claims,
    judge_gates,
    only_recommendation,
    paired_differences,
)
from xplearn.campaign.output import RunOutput, check_replaceable, require_evidence
from xplearn.campaign.replay_check import check_record_fits, check_replay, comparable, refuse_known_failure
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.reusing import answers_of, reference_to, reusable_tries, source_of
from xplearn.campaign.run_record import RunManifest, RunRecord
from xplearn.campaign.same_model import servers_declared
from xplearn.campaign.seal import SEALED, hash_of_episodes, hash_of_results
from xplearn.campaign.stuck import prepare_to_count
from xplearn.campaign.worker_pool import WorkerPool
from xplearn.core import plugins
from xplearn.core.data import digest
from xplearn.core.errors import Mismatch, Stopped
from xplearn.core.events import Listener, Waiting, ignore
from xplearn.core.version import __version__
from xplearn.gates.monitor import GateMonitor
from xplearn.gates.verdict import Verdict
from xplearn.providers.access import Access
from xplearn.providers.budget import Budget
from xplearn.providers.client import Client
from xplearn.providers.exchange import Exchange
from xplearn.record.chain import now
from xplearn.record.folder import RunFolder
from xplearn.record.journal import End, Journal, NewBudget, Reopened, Start, Stop
from xplearn.record.manifest import EarlierAttempt, RelatedRun, Relation, this_software
from xplearn.record.recorder import Recorder
from xplearn.record.stop_signal import StopSignal

PROGRAM_NOT_RUN = "its program was not run, so the rows are the recorded ones"


@dataclass(frozen=True)
class Live:
    """A live command needs these things in order to go past the end of the cassettes."""

    access: Access | None = None
    jobs: int = 1
    budget: Budget | None = None
    """If this is set, it replaces the run's limits."""
    resources: LocalResources = field(default_factory=LocalResources)
    stop_signal: StopSignal = field(default_factory=StopSignal)
    sessions: Mapping[str, Any] | None = None
    """A caller that has already connected the arms passes on what `connect` gave."""
    count_as_failed: bool = False
    """If true, the call that stopped the run is first counted as its trial's failure."""


@contextmanager
def connect(definition: Definition, resources: LocalResources, *, is_new: bool) -> Iterator[dict[str, Any]]:
    """Open what each arm's live steps need. A new run does this before `create`, so that a failure leaves nothing."""
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(arm.connect(resources, is_new=is_new)) for name, arm in definition.arms.items()
        }


def create(
    definition: Definition, root: Path, relate: Callable[[RunFolder, Definition], Relation] | None = None
) -> RunFolder:
    """Write the manifest of a new run, which `advance` then carries out.

    `relate` is shown each other run under the root, and describes those that the manifest should list as related.
    """
    earlier, related, private_runs = [], [], 0
    for folder, theirs in stored_definitions(root):
        relation = relate(folder, theirs) if relate else None
        if relation == "private":
            private_runs += 1
            continue
        if is_same_attempt(theirs, definition):
            earlier.append(EarlierAttempt(run=folder.id, outcome=outcome_of(folder)))
        if isinstance(relation, RelatedRun):
            related.append(relation)

    def manifest(run: str) -> RunManifest:
        return RunManifest(
            run=run,
            started_at=now(),
            software=this_software(),
            earlier_attempts=earlier,
            related_runs=related,
            private_runs=private_runs,
            definition=definition,
        )

    return RunFolder.create(root, definition.name, lambda run: manifest(run).plain(), definition.private)


def advance(folder: RunFolder, go_live: Callable[[RunRecord], Live], emit: Listener = ignore) -> RunOutput:
    """Carry a run forward, for `run` and `resume`. A run that has ended needs no key, so `go_live` is not called."""
    with folder.locked():
        record = RunRecord.open(folder)
        check_replaceable(folder)
        try:
            output = execute(record, None if record.journal.end else go_live(record), emit)
            output.write(folder)
        except OSError as error:
            raise Stopped(f"cannot write to {folder.root.resolve()}: {error.strerror}") from None
        return output


def finalize(folder: RunFolder, emit: Listener = ignore) -> RunOutput:
    with folder.locked():
        check_replaceable(folder)
        output = execute(RunRecord.open(folder), None, emit)
        output.write(folder)
        return output


def amend(folder: RunFolder, prepare: Callable[[RunRecord], Callable[[], None]], emit: Listener = ignore) -> RunOutput:
    """Add to a run that has ended, and seal it again. `prepare` checks the addition, and returns what writes it."""
    with folder.locked():
        check_replaceable(folder)
        record = RunRecord.open(folder)
        execute(record, None, emit)  # what is sealed again must have been intact
        add = prepare(record)
        record.journal.append(Reopened(at=now()))
        add()
        output = carry_out(RunRecord.open(folder), None, emit, seals=True)
        output.write(folder)
        return output


def replay(folder: RunFolder, emit: Listener = ignore) -> RunOutput:
    """Return the replayed output, or raise Mismatch if what is stored differs from it. Write nothing."""
    record = RunRecord.open(folder)
    if not folder.evidence.exists():
        record.check_replayable()  # `finalize` could not help a run of another release
        require_evidence(folder)
    output = execute(record, None, emit)
    output.compare(folder.evidence, folder.derived)
    return output


def execute(record: RunRecord, live: Live | None, emit: Listener = ignore) -> RunOutput:
    record.check_replayable()
    if has_code := bool(record.definition.code()):
        plugins.reload_if_used()
    if live is None:
        with replaying_code(record):
            return carry_out(record, None, emit)
    refuse_known_failure(record)
    # The whole record, and any mended code, must fit before anything more is paid for.
    if record.journal.starts and has_code:
        check_record_fits(record, live.stop_signal)
    elif record.journal.starts and record.definition.model and not record.is_of_a_program:
        carry_out(record, None, ignore)
    return carry_out(record, live, emit)


def carry_out(record: RunRecord, live: Live | None, emit: Listener, seals: bool = False) -> RunOutput:
    """Run every arm from its first step, with whatever version of the user's code is at hand."""
    definition, journal = record.definition, record.journal
    stop_signal = live.stop_signal if live else StopSignal()
    monitor = GateMonitor(definition.gates, definition.model, stop_signal.request)
    earlier = record.exchanges()
    record.check_declared(earlier)
    for exchange in earlier:
        monitor.observe(exchange)

    with ExitStack() as stack:
        connection = None
        sessions: Mapping[str, Any] = {}
        if live:
            sessions = live.sessions or stack.enter_context(connect(definition, live.resources, is_new=False))
            source = source_of(record, live.resources.reuse)
            count = prepare_to_count(record) if live.count_as_failed else None
            _note_start(record, live, sessions, source, earlier)
            if count:
                count()
            if live.access:
                reusable = answers_of(source, record, live.access.base_url) if source else None
                opened = open_connection(record, live.access, earlier, monitor, stop_signal, reusable)
                connection = stack.enter_context(opened)
                if source:
                    connection.meter.token_counts.learn_from(exchange for _, exchange in source.tries())
        if live or not record.overlaps:
            earlier = []  # the tries are gathered again, and a long run has many
        worker_pool = WorkerPool[Context](live.jobs if live else 1, stop_signal)
        by_name: dict[str, Any] = {gate.name: gate for gate in definition.gates}
        for unit, name in definition.units.items():
            seed = definition.seed if (own := definition.arms[name].seed) is None else own
            on_wait = partial(_announce_wait, emit, unit)
            recorder = Recorder(record.cassettes[unit], stop_signal if live else None, on_wait)
            worker_pool.contexts[unit] = Context(
                unit=unit,
                seed=seed,
                recorder=recorder,
                client=Client(unit, definition.model, seed, recorder, connection) if definition.model else None,
                emit=emit,
                broken=monitor.broken,
                stop=stop_signal.request,
                worker_pool=worker_pool,
                run=record.manifest.run,
                started_at=record.manifest.started_at,
                gates=by_name,
                live=sessions.get(name),
            )
        outcomes = worker_pool.run({name: definition.arms[name].run for name in definition.order})
    contexts = worker_pool.contexts.values()
    for context in contexts:
        context.recorder.check_used_up()
        context.recorder.cassette.sync()

    exchanges = [one for context in contexts if context.client for one in context.client.tries]
    if record.overlaps:
        exchanges = record.exchanges() if live else earlier
    results = {unit: outcome.result for unit, outcome in outcomes.items()}
    gates = judge_gates(definition, results, exchanges)
    complete = not any(context.stopped for context in contexts)
    accepted = complete and all(gate.passed for gate in gates)
    files = {f"{unit}.{name}.json": saved.plain() for unit, o in outcomes.items() for name, saved in o.files.items()}
    file_hashes = {name: digest(content) for name, content in files.items()}
    failure = None
    if live and definition.code():
        note_imports(record)
        # A gate that failed on the last call has requested a stop, but the rejected run must still be sealed.
        signal = StopSignal() if monitor.has_failed else stop_signal
        failure = check_replay(record, comparable(results, gates, file_hashes), signal) if complete else None
    stop_reason = None if complete else stop_signal.reason
    if failure:
        stop_reason = failure.reason
    found: dict[str, Any] = {
        "gates": gates,
        "claims": judge_claims(definition, results),
        "arms": results,
        "comparisons": all_comparisons(definition, results),
        "recommendation": only_recommendation(results),
        "differences": paired_differences(definition, results),
        "labels": dict(sorted(definition.labels.items())),
        "code": distinct_versions(journal),
    }
    episodes = [context.episodes for context in contexts]
    if (live or seals) and not failure and (complete or monitor.has_failed):
        figures = Evidence.model_construct(**found).model_dump(mode="json", include=set(SEALED))
        hashes: dict[str, Any] = {
            "results": hash_of_results(figures, file_hashes),
            "episodes": hash_of_episodes(chain(*episodes)),
        }
        journal.append(End(at=now(), accepted=accepted, cassettes=record.heads(), **hashes))
    elif live:
        differs = bool(failure and failure.does_not_replay)
        reason = str(stop_reason)
        stuck = connection.stuck.get(reason) if connection else None
        journal.append(Stop(at=now(), reason=reason, cassettes=record.heads(), does_not_replay=differs, stuck=stuck))

    status = _checked_status(journal, gates, complete, monitor.has_failed, stop_signal.reason)
    evidence = Evidence(
        **from_the_record(record, exchanges, file_hashes),
        release=__version__,
        accepted=accepted and status == "complete",
        status=status,
        **found,
    )
    not_replayed = PROGRAM_NOT_RUN if record.is_of_a_program and not live else None
    return RunOutput(evidence, files, stop_reason, record, episodes, not_replayed)


def _checked_status(
    journal: Journal, gates: Sequence[Verdict], complete: bool, was_halted: bool, stop_reason: str | None
) -> Status:
    """Return the run's status. Raise Mismatch if the journal's seal does not agree with this execution."""
    if journal.end is None:
        return "unfinished"
    if not (complete or was_halted):
        raise Mismatch(f"the journal says that the run came to its end, but its replay stops: {stop_reason}")
    if journal.end.accepted != (complete and all(gate.passed for gate in gates)):
        failed = next((f"; {gate.name}: {gate.detail}" for gate in gates if not gate.passed), "")
        raise Mismatch(f"{journal.path}, line {len(journal.records)}: accepted: does not follow from the gates{failed}")
    return "complete" if complete else "halted"


def _announce_wait(emit: Listener, unit: str, seconds: float, reason: str) -> None:
    emit(Waiting(unit, seconds, reason))


def _note_start(
    record: RunRecord, live: Live, sessions: Mapping[str, Any], source: RunRecord | None, earlier: Sequence[Exchange]
) -> None:
    programs = (arm.pinned(sessions.get(name)) for name, arm in record.definition.arms.items())
    program = next(filter(None, programs), Pinned({}, {}))
    same_model = []
    if live.access and (model := record.definition.model):
        url, is_declared = live.access.base_url, live.resources.same_model
        answers = chain((exchange for exchange in earlier if exchange.reply), reusable_tries(source, model, url))
        same_model = servers_declared(answers, model, url, program.endpoints, record.journal, same_model=is_declared)
    for path in (record.folder.evidence, record.folder.episodes):
        path.unlink(missing_ok=True)  # it is about to be out of date, and we may be killed
    software = this_software()
    record.journal.append(
        Start(
            at=now(),
            package_version=software.package_version,
            source_commit=software.source_commit,
            base_url=live.access.base_url if live.access else None,
            code=plugins.hashes(record.definition.code()) | program.code,
            endpoints=program.endpoints,
            reuses=reference_to(source, record) if source else None,
            same_model=same_model,
            hashes_modules=bool(record.definition.code()),
        )
    )
    if live.budget and live.budget != record.budget:
        record.journal.append(NewBudget(at=now(), limits=live.budget.plain()))
