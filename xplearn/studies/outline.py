"""A study tells reports and audits what it ran on, what it began with, and what its author chose."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from xplearn.agents.jitrl.agent import JitrlSettings, describe_agent
from xplearn.campaign.outline import DATA_UNCHECKED, Outline, OwnScore, TakenSlice, game_subject
from xplearn.core.data import Data, brief, differences, digest
from xplearn.core.errors import Mismatch
from xplearn.core.text import counted, listed
from xplearn.envs.gaia.dataset import load_dataset
from xplearn.envs.gaia.task import GaiaTask
from xplearn.methods.catalog import DESCRIPTIONS, shipped_name
from xplearn.studies.choosing_tasks import from_file
from xplearn.studies.figures import StudyResult
from xplearn.studies.gaia.preload import preloaded
from xplearn.studies.gaia_tasks import tasks_from
from xplearn.studies.inputs import MethodPlan
from xplearn.studies.leaks import search_advice
from xplearn.studies.notes.finding import find_notes
from xplearn.studies.reach import summaries_settings
from xplearn.studies.settings import StudySettings
from xplearn.studies.slices import Slice
from xplearn.studies.starting import describe_start

_ENTRIES = {"summaries": "experiences", "jitrl": "remembered episodes"}
NOT_KNOWN_TO_BE_GAIA = (
    "The tasks and their answers came from the author's own copy of the data, which nothing here shows to be"
    " GAIA. `xplearn audit RUN --dataset PATH` compares them with your copy."
)
GAME_AS_RECORDED = (
    "What the game {} replied is as the author recorded it."
    " `xplearn audit RUN --dataset PATH` plays the same commands on your own story file."
)


def outline_of(study: StudySettings) -> Outline:
    inputs, gaia, adventure = study.prepared, study.prepared.gaia, study.prepared.adventure
    methods = {plan.key: _describe(plan) for plan in inputs.methods}
    is_one_agent = study.is_game and len(methods) == 1
    is_one_pass = len(methods) == study.repeats == len(study.all_seeds) == 1
    has_doubtful_advice = not all(map(shipped_name, study.methods)) or gaia or _start(study)
    may_score_itself = study.own_agent and not study.scorer
    common_text = _common_text(study)
    return Outline(
        agent=next(iter(methods.values())) if is_one_agent else "",
        methods={} if is_one_agent else methods,
        has_decisions=True,
        subjects=list(_subjects(study)),
        tasks=inputs.scored_tasks,
        file_hashes={task.id: task.attachment.sha256 for task in inputs.scored_tasks if task.attachment},
        ids_are_row_numbers=inputs.reading is not None and inputs.reading.id is None,
        scorer=_scorer(study),
        scorers_code=f"scorer {study.own_scorer}" if study.own_scorer else "",
        scores_answers_alone=bool(inputs.tasks) and not (inputs.judge or inputs.scores_the_attempt or may_score_itself),
        game_hash=digest(adventure.game.plain()) if adventure else "",
        own_scores=own_scores,
        left_out=study.dropped,
        ids_to_submit=gaia.all_ids if gaia and is_one_pass else (),
        labels=inputs.choices,
        common_text=common_text,
        start=_start(study),
        additions=_additions(study),
        slices=_slices(study),
        notes={
            "tasks_left_out": list(_left_out(study)),
            DATA_UNCHECKED: list(_unchecked(study)),
            "started_from": [describe_start(name, memory) for name, memory in inputs.start_from.items()],
            "authors_choice": list(_choices(study)),
        },
        find_notes=partial(find_notes, study, common_text),
        recorded_game=adventure.game if adventure and adventure.is_recorded else None,
        compare_tasks=partial(_compare_tasks, study) if inputs.tasks else None,
        entries_from=_preloadable if study.preload != "no" else None,
        search_advice=partial(search_advice, study) if inputs.tasks and has_doubtful_advice else None,
    )


def _scorer(study: StudySettings) -> str:
    inputs = study.prepared
    if inputs.judge:
        rubric = f"the rubric {digest(study.rubric)[:8]}" if study.rubric else "the default rubric"
        return f"a judge with {rubric}"
    if not (inputs.has_expected_answers or study.scorer):
        return "the agent itself"
    return study.own_scorer or inputs.scorer or ""


def own_scores(result: StudyResult) -> dict[str, OwnScore]:
    if not result.has_scores:
        return {}
    return {
        name: OwnScore(
            name=name,
            mean=method.score.mean if method.score else None,
            phase="training" if result.learn is None else "evaluation",
            counts_last_attempt=method.first_attempts is not None,
            seeds=result.seeds,
            has_memory=bool(method.memory_entries or method.advised),
            across=method.across,
            scored_itself=bool(result.agent and result.agent.scored_itself) and method.usage.calls > 0,
        )
        for name, method in result.methods.items()
    }


def _start(study: StudySettings) -> dict[str, Sequence[Data]]:
    inputs = study.prepared
    entries: dict[str, Sequence[Data]] = {
        _ENTRIES[name]: one.start for name, one in inputs.memories.items() if one.start
    }
    return entries | ({"exported memories": list(inputs.start_from.values())} if inputs.start_from else {})


def _describe(plan: MethodPlan) -> str:
    if plan.name == "jitrl":
        return describe_agent(
            JitrlSettings.model_construct(priors=plan.settings["priors"], memory=plan.settings["memory"])
        )
    return DESCRIPTIONS.get(plan.name, "This is the author's own code.")


def _subjects(study: StudySettings) -> Iterator[tuple[str, str]]:
    inputs = study.prepared
    if study.only_learns:  # it has no figure to choose by
        return
    if inputs.gaia:
        yield "gaia", inputs.gaia.data
    elif inputs.adventure:
        game = inputs.adventure.game
        yield game_subject(game.world.name if game.world else game.name)
    else:
        yield game_subject(study.environment)


def _common_text(study: StudySettings) -> str:
    solver, summaries = study.prepared.solver, summaries_settings(study)
    prompts = [*([solver.prompt] if solver else []), *([summaries.summary.prompt] if summaries else [])]
    return "\n".join([study.prepared.instructions, *(text for prompt in prompts for text in prompt.plain().values())])


def _additions(study: StudySettings) -> dict[str, object]:
    inputs, found = study.prepared, dict[str, object]()
    for name, saved in inputs.memories.items():
        found |= {f"the number of {_ENTRIES[name]} at its start": len(saved.start), "the author's filter": saved.filter}
    found["the memories of --start-from"] = list(inputs.start_from)
    if inputs.equipment:
        of_servers = [tool.name for tool in inputs.equipment.kit.tools if tool.server is not None]
        found["the tools from the author's MCP servers"] = of_servers
    return {what: value for what, value in found.items() if value}


def _slices(study: StudySettings) -> dict[str, TakenSlice]:
    inputs, found = study.prepared, {}
    parts = {"learn": (study.learn, inputs.tasks[: inputs.learn]), "evaluate": (study.evaluate, inputs.scored_tasks)}
    for name, (chosen, tasks) in parts.items():
        if inputs.gaia and isinstance(chosen, Slice):
            split = "practice" if inputs.gaia.data == "practice" else inputs.gaia.split
            plain = [task.model_dump(include=set(GaiaTask.model_fields)) for task in tasks]
            found[name] = TakenSlice(split, slice(chosen.start, chosen.end), plain)
    return found


def _left_out(study: StudySettings) -> Iterator[str]:
    if study.dropped:
        yield f"The author left out {counted(len(study.dropped), 'task')} by name: {listed(study.dropped)}."
    if study.evaluate and study.evaluate.ids:
        yield f"The author picked the evaluated tasks by name: {listed(study.evaluate.ids)}."


def _unchecked(study: StudySettings) -> Iterator[str]:
    gaia, adventure = study.prepared.gaia, study.prepared.adventure
    if gaia and gaia.data != "practice":
        yield NOT_KNOWN_TO_BE_GAIA
    if adventure and (adventure.game.sha256 or adventure.through_mcp):
        yield GAME_AS_RECORDED.format(adventure.game.name)


def _choices(study: StudySettings) -> Iterator[str]:
    if study.has_a_judge:
        rubric = f", by the author's rubric: {brief(study.rubric, 300)}" if study.rubric else ""
        yield f"The scores are the verdicts of a model{rubric}."
    if len(study.methods) > 1 and not study.shuffle:
        yield "The tasks ran in the order of the author's file, and an order can favour a method."
    if len(study.methods) > 1 and not shipped_name(study.methods[0]):
        yield f"The control, {study.methods[0]}, is the author's own code, and not the plain agent with no advice."


def _compare_tasks(study: StudySettings, path: Path) -> int:
    """Raise Mismatch unless the study's settings, applied to this data, choose just the recorded tasks."""
    given = study.prepared
    if given.gaia:
        dataset = load_dataset(path, given.gaia.split)
        if absent := [task.id for task in given.tasks if task.id not in dataset.all_ids]:
            raise Mismatch(f"{path} has no task {brief(absent[0])}; it lacks {len(absent):,} of the run's tasks")
        own = tasks_from(dataset, study, given.seed, given.seen_hashes)
    else:
        own = from_file(study, given.seed, given.seen_hashes, path)
        assert given.reading is not None
        if study.shuffle and study.episodes and given.reading.rows != (rows := own["reading"].rows):
            raise Mismatch(f"the run drew its tasks from {given.reading.rows:,} rows, but {path} has {rows:,}")
    _require_same(given.tasks, own["tasks"], path)
    if (given.tasks, given.learn, given.choices) != (own["tasks"], own["learn"], own.get("choices", [])):
        raise Mismatch(f"the run has another order of tasks, or other labels, than its settings give from {path}")
    return len(given.tasks)


def _require_same(recorded: Sequence[Data], own: Sequence[Data], path: Path) -> None:
    ours, theirs = ({task["id"]: task for task in map(Data.plain, side)} for side in (recorded, own))
    if lacking := [task for task in theirs if task not in ours]:
        raise Mismatch(f"the run lacks tasks that its settings choose from {path}: {listed(lacking)}")
    if first := next(differences(ours, theirs), None):
        place, in_the_run, in_the_copy = first
        raise Mismatch(f"task {place}: the run has {in_the_run}, but {path} has {in_the_copy}")


def _preloadable(path: Path | None) -> list[Data]:
    """Return the experiences that preloading makes of this data, or of the practice set."""
    data = load_dataset(path, None)
    return [preloaded(task, data.annotations[task.id], data.kind) for task in data.tasks if task.id in data.annotations]
