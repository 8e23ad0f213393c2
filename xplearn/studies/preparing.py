"""A study's inputs are gathered, and what does not fit is refused, before anything is paid for."""

import os
from pathlib import Path
from typing import Any

from xplearn.agents.player.agent import SMALL_PLAYER, InContextSettings
from xplearn.agents.solver.agent import SolverSettings, dialect_for
from xplearn.campaign.arm import Preparation
from xplearn.campaign.resources import LocalResources
from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import suggest, validate
from xplearn.envs.adventure.catalog import NoSuchGame
from xplearn.envs.environment import NamedEnvironment
from xplearn.methods.catalog import find_method, learns
from xplearn.studies.adventure.session import find_game
from xplearn.studies.choosing_tasks import from_file
from xplearn.studies.file_solver import equipment_for, usual_solver
from xplearn.studies.gaia_tasks import SMALL_SOLVER, from_gaia
from xplearn.studies.inputs import EnvironmentKind, StartingMemory, StudyInputs, hashes_seen_by
from xplearn.studies.own_agent import MOST_CALLS, agent_inputs
from xplearn.studies.planning_methods import plan_methods, with_methods_for_labels
from xplearn.studies.saved_memories import saved_memories
from xplearn.studies.settings import TASK_FILES, StudySettings
from xplearn.studies.slices import Slice

GAME_EPISODES, GAME_STEPS = 10, 50
GYM_INSTRUCTIONS = "The game is Gymnasium's {}. You see the number of its state, and choose the number of an action."
_ONLY_FOR: dict[tuple[EnvironmentKind, ...], tuple[str, ...]] = {
    ("tasks",): ("columns", "choices", "public", "scorer", "own_agent"),
    ("tasks", "gaia"): ("shuffle", "evaluate", "leave_out", "repeats", "tools", "stop_early"),
    ("gaia",): ("split", "start_from_store", "preload", "already_done"),
    ("named",): ("options",),
    ("named", "adventure"): ("same_game", "against"),
}
_NAMES = {
    "tasks": "a file of tasks",
    "gaia": "gaia",
    "named": "a Gymnasium environment or your own game",
    "adventure": "a text adventure",
}


def gather(study: StudySettings, preparation: Preparation, start_from: dict[str, StartingMemory]) -> StudyInputs:
    _refuse_idle_settings(study)
    plan_methods(study)  # a method that does not fit is refused before a large file is read
    seed = study.seeds.start if study.seeds else preparation.seed
    seen = hashes_seen_by(start_from)
    found = _game(study, preparation.resources) if study.is_game else _tasks(study, preparation, seed, seen)
    found["start_from"] = start_from
    study = with_methods_for_labels(study, found.get("choices", []), found.get("tasks", []))
    methods = plan_methods(study)
    for plan in methods:
        find_method(plan.name).check_installed()
    if isinstance(study.learn, int) and found["learn"] >= found["episodes"]:
        raise BadInput(f"--learn {study.learn} leaves none of the {found['episodes']:,} tasks or episodes to be scored")
    inputs = StudyInputs.model_validate({"instructions": study.instructions, "methods": methods, "seed": seed} | found)
    inputs = inputs.model_copy(update={"memories": saved_memories(study, inputs, preparation.resources)})
    _refuse_a_study_that_cannot_learn(study, inputs)
    if study.stop_early and not (inputs.has_answers and len([plan for plan in methods if not plan.follows]) > 1):
        raise BadInput("--stop-early would have no effect, since it needs the scores of two methods or models")
    has_idle_dataset = inputs.kind == "tasks" and not inputs.has_files
    if has_idle_dataset and preparation.resources.dataset not in (None, Path(study.environment)):
        raise BadInput("--dataset would have no effect on this run")
    return inputs


def _refuse_idle_settings(study: StudySettings) -> None:
    for kinds, keys in _ONLY_FOR.items():
        for key in keys if study.environment_kind not in kinds else ():
            if getattr(study, key) != StudySettings.model_fields[key].get_default(call_default_factory=True):
                names = " or ".join(_NAMES[kind] for kind in kinds)
                raise BadInput(f"{key} would have no effect, since it is only for {names}")
    if study.own_agent and study.agent:
        raise BadInput("agent: these settings would have no effect, since the agent is your own")
    if study.own_agent and study.tools.model_fields_set:
        raise BadInput("--tools and the settings of tools would have no effect, since your own agent brings its own")
    if (study.rubric or study.judge_model) and not study.has_a_judge:
        raise BadInput(f"{'--rubric' if study.rubric else '--judge-model'} is only for --scorer judge")
    if not study.own_agent and (study.time_limit or study.columns.given):
        raise BadInput(f"{'--time-limit' if study.time_limit else '--give-column'} is only for --agent")
    if study.is_game and isinstance(study.learn, Slice):
        raise BadInput("learn: a game has no tasks to slice; give the number of episodes to learn on")
    if study.is_game and study.feedback == "answer":
        raise BadInput("a game has no right answer to give as feedback; use --feedback score")
    if not study.shuffle and study.seeds and len(study.seeds.all) > 1:
        raise BadInput("several seeds need several orders of the tasks; leave out either --seeds or --in-order")
    if study.only_learns and (idle := [name for name in study.methods if not learns(name)]):
        raise BadInput(f"{idle[0]} learns nothing, and this study scores nothing; give the slice evaluate")


def _refuse_a_study_that_cannot_learn(study: StudySettings, inputs: StudyInputs) -> None:
    """Raise BadInput where a method would be scored before it has had anything to learn from."""
    full = {*inputs.start_from, *(name for name, memory in inputs.memories.items() if memory.start)}
    empty = [name for name in study.methods if learns(name) and name not in full]
    if empty and study.stop_early and study.learn is None and not inputs.learn:
        raise BadInput("--stop-early needs at least two tasks: one to learn from, and one to score")
    if empty and study.learn == 0 and not study.keep_learning:
        raise BadInput(f"with --learn 0, {empty[0]} would have nothing in its memory; give it one with --start-from")
    learners = [plan for plan in inputs.methods if learns(plan.name) and plan.attempts == 1]
    is_compared = study.against is not None and any(plan.keeps_entries for plan in learners)
    if not study.is_stream or full or not (is_compared or any(plan.gives_advice for plan in learners)):
        return
    if inputs.episodes == 1:
        raise BadInput(
            "a method learns only after a task or an episode, so with just one it could change nothing;"
            " give more tasks, raise --episodes, or start from a saved memory"
        )
    if inputs.episodes <= study.batch:
        raise BadInput(f"--batch {study.batch} takes all the tasks at once, so nothing would be learned before any")


def _game(study: StudySettings, resources: LocalResources) -> dict[str, Any]:
    agent = (SMALL_PLAYER if study.small_model else {}) | {"prompt": "plain"} | study.agent
    found: dict[str, Any] = {
        "episodes": study.episodes or GAME_EPISODES,
        "learn": study.learn or 0,
        "max_steps": study.max_steps or GAME_STEPS,
        "player": validate(InContextSettings, agent, "agent", Path()),
    }
    if study.environment_kind == "named":
        table = {"name": study.environment, "options": study.options, "max_steps": found["max_steps"]}
        named = validate(NamedEnvironment, table, "environment")
        named.make()  # an environment that cannot be made should leave no run behind
        if named.name.startswith("gym:") and not study.instructions:
            found["instructions"] = GYM_INSTRUCTIONS.format(named.name.removeprefix("gym:"))
        return found | {"named": named, "label": named.name, "private": False}
    try:
        inputs = find_game(study.environment, resources)
    except NoSuchGame as error:
        meant = Path(study.environment)
        if os.path.isdir(meant):  # noqa: PTH112 (pathlib raises for names that are too long)
            advice = "name a file of tasks, such as a CSV file whose column file has paths within its folder"
            raise BadInput(f"{brief(study.environment)} is a folder; {advice}") from None
        hint = suggest(meant.name, [path.name for path in meant.parent.glob("*") if path.suffix.lower() in TASK_FILES])
        raise BadInput(f"no file {brief(study.environment)}{hint or f', and {error}'}") from None
    return found | {"adventure": inputs, "label": inputs.game.name, "private": inputs.game.kind == "jericho"}


def _tasks(study: StudySettings, preparation: Preparation, seed: int, seen: set[str]) -> dict[str, Any]:
    if study.own_agent:
        own = {"own_agent": agent_inputs(study, preparation), "max_steps": study.max_steps or MOST_CALLS}
        return from_file(study, seed, seen) | own
    if study.environment_kind == "gaia":
        solver = _solver(study, SMALL_SOLVER if study.small_model else {})
        found = from_gaia(study, preparation, seed, seen)
    else:
        found = from_file(study, seed, seen)
        found["file_tools"] = equipment_for(study, found["tasks"], preparation)
        is_open_ended = found["scores_the_attempt"] or bool(study.rubric)
        solver = _solver(study, usual_solver(study, found["file_tools"], is_open_ended))
    return found | {"solver": solver, "max_steps": solver.max_steps, "dialect": dialect_for(solver, preparation.model)}


def _solver(study: StudySettings, usual: dict[str, Any]) -> SolverSettings:
    steps = {"max_steps": study.max_steps} if study.max_steps else {}
    solver = validate(SolverSettings, usual | steps | study.agent, "agent", Path())
    if (solver.thought_limit or solver.tool_first) and solver.replies != "schema":
        raise BadInput('agent: thought_limit and tool_first hold only for replies = "schema"')
    return solver
