"""A method's memory is taken from a replay of its run, so that it follows from the record."""

from pathlib import Path

from xplearn.campaign import runner
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import brief
from xplearn.core.errors import BadInput, OtherRelease
from xplearn.core.events import Event, Listener, Notice, ignore, to_all
from xplearn.memories.file import (
    SCHEMA_VERSION,
    MemoryFile,
    MemorySource,
    SavedContext,
    SavedMethod,
    checked,
)
from xplearn.methods.catalog import find_method, learns, owner_of, shipped_name, spelling
from xplearn.methods.method import ActingMethod, AnsweringMethod, chooses_answers
from xplearn.methods.retrieval.search import SearchSettings
from xplearn.methods.room import UNBOUNDED
from xplearn.record.folder import RunFolder
from xplearn.studies.arm import StudyArm
from xplearn.studies.condition import MethodFinished
from xplearn.studies.inputs import MethodPlan


def memory_of(folder: RunFolder, method: str, seed: int | None = None, emit: Listener = ignore) -> MemoryFile:
    """Return what a method had learned at the end of an accepted run. `method` is written as `[ARM:]NAME[@MODEL]`."""
    record = RunRecord.open(folder)
    _check_exportable(record)
    arm, study, plan = _find(record, method)
    seeds = study.all_seeds
    seed = seeds[0] if seed is None else seed
    if seed not in seeds:
        known = f"seed is {seeds[0]}" if len(seeds) == 1 else f"seeds are {seeds[0]} to {seeds[-1]}"
        raise BadInput(f"--seed {seed}: the run's {known}")
    found: list[MemoryFile | BadInput] = []

    def capture(event: Event) -> None:
        if isinstance(event, MethodFinished) and event.unit == plan.unit(arm, seed):
            try:
                found.append(_as_file(record, study, plan, event))
            except BadInput as error:  # within the replay, it would be taken for a fault of the run
                found.append(error)

    runner.replay(folder, to_all(emit, capture))
    if not found:
        raise BadInput(f"--seed {seed}: another process plays this seed of {plan.name}; only the first can be exported")
    if isinstance(found[0], BadInput):
        raise BadInput(f"{found[0]}; once that is fixed, run the study again with --reuse {folder.id}")
    saved = study.prepared.memories.get(plan.name)
    if saved and saved.filter:
        emit(Notice("", "The run's --filter is no part of the memory, whose advice may hold what that ruled out."))
    return found[0]


def describe_use(memory: MemoryFile, path: Path) -> list[str]:
    """Return the lines of Python that put the memory to work, under a heading."""
    kind = find_method(memory.method.name)
    code = "" if shipped_name(memory.method.name) else ', code="THE_FILE_OF_YOUR_METHOD.py"'
    lines = ["import xplearn", f"memory = xplearn.load_memory({str(path)!r}{code})"]
    if issubclass(kind, AnsweringMethod):
        lines.append('answer = memory.choose(question, answer="")')
    elif issubclass(kind, ActingMethod):
        return ["This method plays games itself. A study can go on from its memory with --start-from."]
    else:
        lines.append('system_prompt += "\\n\\n" + memory.advice(question)')
    if chooses_answers(kind):
        lines.append("answer = memory.choose(question, answer)  # the study scored this, and not your agent's answer")
    return ["To use it in Python:", *(f"  {line}" for line in lines)]


def _check_exportable(record: RunRecord) -> None:
    run, end = record.folder.id, record.journal.end
    try:
        record.check_replayable()
    except OtherRelease:
        raise BadInput(
            f"{run}: a memory is rebuilt by a replay, and only release {record.release} can replay this run; run the"
            f" study again with --reuse {run}, which pays only for requests that have changed, and export that"
        ) from None
    if end is None:
        raise BadInput(f"{run} is unfinished, and so are its memories; `xplearn resume {run}` goes on with it")
    if not end.accepted:
        raise BadInput(f"{run} was rejected, so its memories are not exported; `xplearn replay {run}` says why")


def _find(record: RunRecord, wanted: str) -> tuple[str, StudyArm, MethodPlan]:
    """Return the arm's name, the arm and the plan of the one method of this name that has a memory."""
    method, at, model = wanted.partition("@")
    wanted_arm, _, name = method.rpartition(":")
    studies = {key: arm for key, arm in record.definition.arms.items() if isinstance(arm, StudyArm)}
    if not studies:
        raise BadInput(f"{record.folder.id} is no study, so it has no method whose memory could be exported")
    plans = [(key, study, plan) for key, study in studies.items() for plan in study.prepared.methods]
    named = [one for one in plans if wanted_arm in ("", one[0]) and spelling(one[2].name) == spelling(name)]
    named = [one for one in named if not at or (one[2].model and model in (one[2].model.label, one[2].model.name))]
    matches = [one for one in named if _has_a_memory(*one[1:])]
    if len(matches) > 1:
        choices = " or ".join(f"{key}:{plan.key}" if len(studies) > 1 else plan.key for key, _, plan in matches[:5])
        raise BadInput(f"{len(matches)} arms or models have the method {name}; name one, as in {choices}")
    if not matches:
        others = dict.fromkeys(plan.key for _, study, plan in plans if _has_a_memory(study, plan))
        problem = f"{name} keeps no memory in this run" if named else f"the run has no method {brief(wanted)}"
        hint = f"those with a memory are {', '.join(others)}" if others else "none of its methods has a memory"
        raise BadInput(f"{problem}; {hint}")
    return matches[0]


def _has_a_memory(study: StudyArm, plan: MethodPlan) -> bool:
    if plan.name == "reflexion":  # its plans are for one task
        return study.is_game
    if owner_of(plan.name) == "jitrl":
        return plan.keeps_entries
    return learns(plan.name)


def _as_file(record: RunRecord, study: StudyArm, plan: MethodPlan, event: MethodFinished) -> MemoryFile:
    learner, start = event.learner, study.prepared.start_from.get(plan.name)
    context, room = learner.method.context, learner.room.tokens
    source = MemorySource(
        run=record.folder.id,
        manifest_sha256=record.manifest_hash,
        started_at=record.manifest.started_at,
        release=record.release,
        tasks=study.environment,
        model=", ".join(sorted(event.models()))[:200] or None,
        condition=plan.key if plan.model else "",
        seed=event.seed,
    )
    saved_context = SavedContext(
        feedback=context.feedback,
        instructions=context.instructions,
        has_labels=context.has_labels,
        is_game=context.is_game,
        episodes=context.episodes,
        text_limit=context.text_limit,
        room_tokens=None if room == UNBOUNDED else room,
        retrieval=SearchSettings(**dict(context.search)),
        solver_prompt=context.solver_prompt,
    )
    fields = {
        "schema_version": SCHEMA_VERSION,
        "source": source,
        "private": record.definition.private,
        "method": SavedMethod(name=plan.name, version=plan.version, settings=plan.settings),
        "context": saved_context,
        "state": learner.call(learner.method.save_state),
        "seen": sorted({*learner.seen, *(start.file.seen if start else ())}),
    }
    return checked(fields)
