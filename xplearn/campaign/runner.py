"""The one runner. A run is a pure function of its definition and its cassettes, so every verb starts at step
zero; they differ only in what happens past the end of a cassette, and in what becomes of the evidence."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from xplearn import plugins
from xplearn.arms.base import Context
from xplearn.arms.supplies import Supplies
from xplearn.campaign.attempts import earlier_attempts
from xplearn.campaign.crew import Crew
from xplearn.campaign.definition import Definition
from xplearn.campaign.derived import Derived, check_replaceable, read_evidence_of
from xplearn.campaign.evidence import (
    Evidence,
    Hashes,
    ModelUsed,
    Status,
    failed_tries,
    judge_gates,
    paired_differences,
)
from xplearn.campaign.run_record import RunManifest, RunRecord
from xplearn.data import digest
from xplearn.errors import Mismatch, NotReplayable, Stopped
from xplearn.events import Listener, Waiting, ignore
from xplearn.gates.watch import Watch
from xplearn.providers.access import Access
from xplearn.providers.budget import Budget, Meter
from xplearn.providers.client import Client, Line
from xplearn.providers.throttle import Throttle
from xplearn.providers.usage import TotalUsage
from xplearn.record.brake import Brake
from xplearn.record.chain import now
from xplearn.record.folder import RunFolder
from xplearn.record.journal import End, NewBudget, Start, Stop
from xplearn.record.manifest import this_software
from xplearn.record.recorder import Recorder


@dataclass(frozen=True)
class Live:
    """What a command needs in order to go past the end of the cassettes."""

    access: Access | None = None
    jobs: int = 1
    budget: Budget | None = None
    """New limits."""
    supplies: Supplies = field(default_factory=Supplies)
    brake: Brake = field(default_factory=Brake)


def create(definition: Definition, root: Path) -> RunFolder:
    """Writes the manifest of a new run, which `advance` then carries out."""
    earlier = earlier_attempts(root, definition)

    def manifest(run: str) -> RunManifest:
        return RunManifest(
            run=run,
            started_at=now(),
            software=this_software(),
            earlier_attempts=earlier,
            definition=definition,
        )

    return RunFolder.create(root, definition.name, lambda run: manifest(run).plain(), definition.private)


def advance(folder: RunFolder, go_live: Callable[[RunRecord], Live], emit: Listener = ignore) -> Derived:
    """`run` and `resume`. A run that has ended needs no key, so `go_live` is then not asked."""
    with folder.locked():
        record = RunRecord.open(folder)
        check_replaceable(folder)
        try:
            derived = execute(record, None if record.journal.end else go_live(record), emit)
            derived.write(folder)
        except OSError as error:
            raise Stopped(f"cannot write to {folder.root.resolve()}: {error.strerror}") from None
        return derived


def finalize(folder: RunFolder, emit: Listener = ignore) -> Derived:
    with folder.locked():
        check_replaceable(folder)
        derived = execute(RunRecord.open(folder), None, emit)
        derived.write(folder)
        return derived


def replay(folder: RunFolder, emit: Listener = ignore) -> Evidence:
    """Raises Mismatch unless the stored evidence follows from the record. Writes nothing."""
    record, stored = RunRecord.open(folder), read_evidence_of(folder)
    derived = execute(record, None, emit)
    derived.compare(stored, folder.evidence, folder.derived)
    return derived.evidence


def execute(record: RunRecord, live: Live | None, emit: Listener = ignore, *, on_trial: bool = False) -> Derived:
    record.check_protocols()
    if (changed := record.changed_code()) and live:
        execute(record, None, on_trial=True)  # mended code must fit the record before the journal names it
    elif changed and not on_trial:
        raise NotReplayable(changed)
    definition, journal = record.definition, record.journal
    brake = live.brake if live else Brake()
    watch = Watch([gate.name for gate in definition.gates], definition.call_gates, definition.model, brake.pull)
    exchanges = record.exchanges()
    record.check_declared(exchanges)
    for exchange in exchanges:
        watch.observe(exchange)

    with ExitStack() as stack:
        line, opened = None, {}
        if live:
            opened = {name: stack.enter_context(arm.connect(live.supplies)) for name, arm in definition.arms.items()}
            _note_start(record, live)
            if (model := definition.model) and live.access:
                from xplearn.providers.wire import Wire  # offline verbs never load an HTTP client

                wire = stack.enter_context(closing(Wire(live.access, model.timeout)))
                meter = Meter(record.budget, model, exchanges)
                line = Line(wire, meter, Throttle(brake, model.requests_per_minute), watch.observe)
        crew = Crew(live.jobs if live else 1, brake)
        by_name: dict[str, Any] = {gate.name: gate for gate in definition.gates}
        for unit, name in definition.units.items():
            seed = definition.seed if (own := definition.arms[name].seed) is None else own
            recorder = Recorder(record.cassettes[unit], brake if live else None, partial(_announce_wait, emit, unit))
            client = Client(unit, definition.model, seed, recorder, line, emit) if definition.model else None
            crew.contexts[unit] = Context(
                unit=unit,
                seed=seed,
                recorder=recorder,
                client=client,
                emit=emit,
                broken=watch.broken,
                stop=brake.pull,
                crew=crew,
                run=record.manifest.run,
                started_at=record.manifest.started_at,
                gates=by_name,
                live=opened.get(name),
            )
        outcomes = crew.run({name: definition.arms[name].run for name in definition.order})
    for context in crew.contexts.values():
        context.recorder.check_used_up()

    if live:
        exchanges = record.exchanges()
    results = {unit: outcome.result for unit, outcome in outcomes.items()}
    gates = judge_gates(definition, results, exchanges)
    complete = not any(context.stopped for context in crew.contexts.values())
    accepted = complete and all(gate.passed for gate in gates)
    if live and (complete or watch.doomed):
        journal.append(End(at=now(), accepted=accepted, cassettes=record.heads()))
    elif live:
        journal.append(Stop(at=now(), reason=str(brake.reason), cassettes=record.heads()))

    status: Status = "unfinished" if journal.end is None else "complete" if complete else "halted"
    if status == "halted" and not watch.doomed:
        raise Mismatch(f"{brake.reason}, though the journal says that it did")
    if journal.end and journal.end.accepted != accepted:
        failed = next((f"; {gate.name}: {gate.detail}" for gate in gates if not gate.passed), "")
        raise Mismatch(f"{journal.path}, line {len(journal.records)}: accepted: does not follow{failed}")

    files = {f"{unit}.{name}.json": saved.plain() for unit, o in outcomes.items() for name, saved in o.files.items()}
    figures = {unit: result.plain() for unit, result in results.items()}
    model, manifest = definition.model, record.manifest
    evidence = Evidence(
        run=manifest.run,
        campaign=definition.name,
        title=definition.title,
        accepted=accepted and status == "complete",
        status=status,
        started_at=manifest.started_at,
        software=manifest.software,
        seed=definition.seed,
        overrides=definition.overrides,
        earlier_attempts=manifest.earlier_attempts,
        model=ModelUsed.of(model, exchanges) if model else None,
        gates=gates,
        claims=[claim.judge(figures) for claim in definition.claims],
        usage=TotalUsage.of(exchanges, model),
        budget=record.budget,
        failed_tries=failed_tries(exchanges),
        arms=results,  # type: ignore[arg-type]
        differences=paired_differences(definition, results),
        labels=dict(sorted(definition.labels.items())),
        code=[code for code, _ in groupby(start.code for start in journal.starts) if code],
        hashes=Hashes(
            manifest=record.manifest_hash,
            journal=journal.head,
            cassettes=record.heads(),
            files={name: digest(content) for name, content in files.items()},
        ),
    )
    return Derived(evidence, files, brake.reason if live and not complete else None, definition.private)


def _announce_wait(emit: Listener, unit: str, seconds: float, reason: str) -> None:
    emit(Waiting(unit, seconds, reason))


def _note_start(record: RunRecord, live: Live) -> None:
    record.folder.evidence.unlink(missing_ok=True)  # it is about to be out of date, and we may be killed
    software = this_software()
    record.journal.append(
        Start(
            at=now(),
            package_version=software.package_version,
            source_commit=software.source_commit,
            base_url=live.access.base_url if live.access else None,
            code=plugins.hashes(record.definition.code()),
        )
    )
    if live.budget not in (None, record.budget):
        assert live.budget is not None
        record.journal.append(NewBudget(at=now(), limits=live.budget.plain()))
