"""A study's inputs are gathered, and what does not fit is refused, before anything is paid for."""

from pathlib import Path
from typing import Any

from xplearn.agents.player.agent import ASKS_PER_MOVE, InContextSettings
from xplearn.agents.solver.agent import SolverSettings, dialect_for
from xplearn.campaign.resources import LocalResources
from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import suggest, validate
from xplearn.envs.adventure.catalog import NoSuchGame
from xplearn.envs.environment import NamedEnvironment
from xplearn.envs.task_file.task import Entry
from xplearn.methods.catalog import advises, find_method, spelling
from xplearn.methods.method import FEEDBACK, ActingMethod
from xplearn.providers.model import Model
from xplearn.study.adventure import session as adventure
from xplearn.study.compare.choosing_tasks import chosen_tasks, from_file
from xplearn.study.compare.settings import TASK_FILES, EnvironmentKind, MethodPlan, StudyInputs, StudySettings
from xplearn.study.exploring import SMALL_GAIA, SMALL_PLAYER
from xplearn.study.gaia import preparing as gaia
from xplearn.study.gaia.settings import GaiaSettings

GAME_EPISODES, GAME_STEPS, FILE_TASK_STEPS = 10, 50, 2
GYM_INSTRUCTIONS = "The game is Gymnasium's {}. You see the number of its state, and choose the number of an action."
_ONLY_FOR: dict[str, tuple[EnvironmentKind, ...]] = {
    "columns": ("tasks",),
    "choices": ("tasks",),
    "public": ("tasks",),
    "scorer": ("tasks",),
    "shuffle": ("tasks", "gaia"),
    "tools": ("gaia",),
    "options": ("named",),
}
_NAMES = {"tasks": "a file of tasks", "gaia": "gaia", "named": "a Gymnasium environment or your own game"}


def gather(study: StudySettings, resources: LocalResources, model: Model | None) -> StudyInputs:
    kind = study.environment_kind
    for key, kinds in _ONLY_FOR.items():
        default = StudySettings.model_fields[key].get_default(call_default_factory=True)
        if kind not in kinds and getattr(study, key) != default:
            raise BadInput(f"{key} would have no effect, since it is only for {' or '.join(_NAMES[k] for k in kinds)}")
    is_game = kind in ("named", "adventure")
    if is_game and study.feedback == "answer":
        raise BadInput("a game has no right answer to give as feedback; use --feedback score")
    methods = _plan_methods(study, is_game)
    found = _game(study, resources) if is_game else _tasks(study, resources, model)
    if found["episodes"] == 1 and any(method.gives_advice and method.attempts == 1 for method in methods):
        raise BadInput(
            "a method learns only after a task or an episode, so with just one it could change nothing;"
            " give more tasks, or raise --episodes"
        )
    if study.learn and (found.get("learn") or study.learn) >= found["episodes"]:
        raise BadInput(f"--learn {study.learn} leaves none of the {found['episodes']:,} tasks or episodes to be scored")
    if not (study.shuffle or len(study.seeds.all) == 1):
        raise BadInput("several seeds need several orders of the tasks; leave out either --seeds or --in-order")
    return StudyInputs.model_validate({"instructions": study.instructions, "methods": methods} | found)


def _plan_methods(study: StudySettings, is_game: bool) -> list[MethodPlan]:
    settings = {spelling(name): table for name, table in study.settings.items()}
    if unused := [name for name in study.settings if spelling(name) not in map(spelling, study.methods)]:
        raise BadInput(f"settings.{unused[0]} would have no effect, since that is none of the study's methods")
    plans = [_plan_method(name, settings.get(spelling(name), {}), study, is_game) for name in study.methods]
    if plans[0].scores_last_attempt and (once := [plan.name for plan in plans if not plan.scores_last_attempt]):
        raise BadInput(
            f"{once[0]} has one attempt at a task and {plans[0].name} has several, so {plans[0].name} is no fair"
            " control; start --methods with none"
        )
    if any(plan.scores_last_attempt for plan in plans) and "retry" not in study.methods:
        plans.append(_plan_method("retry", {}, study, is_game))
    return plans


def _plan_method(name: str, settings: dict[str, Any], study: StudySettings, is_game: bool) -> MethodPlan:
    kind = find_method(name)
    needed = max(kind.needs_feedback, "score" if kind.retries else "none", key=FEEDBACK.index)
    acting = kind if issubclass(kind, ActingMethod) else None
    if acting and acting.plays_games != is_game:
        needs = "a game, which lists its actions" if acting.plays_games else "tasks with answers"
        raise BadInput(f"{name} needs {needs}, so it does not fit {brief(study.environment)}")
    if FEEDBACK.index(study.feedback) < FEEDBACK.index(needed):
        what = "the right answers" if needed == "answer" else "whether an attempt succeeded"
        raise BadInput(f"{name} must be told {what}; give --feedback {needed}")
    if kind.retries and study.learn:
        raise BadInput(
            f"{name} tries a task again after feedback, but the tasks that --learn scores give none; leave out --learn"
        )
    small = dict(kind.for_small_models) if study.small_model else {}
    checked = validate(kind.Settings, small | settings, f"settings.{name}", Path())
    plain_calls = ASKS_PER_MOVE if is_game else 1
    return MethodPlan(
        name=name,
        settings=checked.model_dump(mode="json"),
        attempts=study.attempts if kind.retries or study.feedback in kind.retries_to_learn else 1,
        scores_last_attempt=kind.retries,
        gives_advice=advises(name),
        calls_a_step=acting.calls_a_step if acting else plain_calls,
        own_calls=kind.own_calls,
    )


def _game(study: StudySettings, resources: LocalResources) -> dict[str, Any]:
    agent = (SMALL_PLAYER if study.small_model else {}) | {"prompt": "plain"} | study.agent
    steps = study.max_steps or GAME_STEPS
    player = validate(InContextSettings, agent, "agent", Path())
    found: dict[str, Any] = {"episodes": study.episodes or GAME_EPISODES, "max_steps": steps, "player": player}
    if study.environment_kind == "named":
        table = {"name": study.environment, "options": study.options, "max_steps": steps}
        named = validate(NamedEnvironment, table, "environment")
        named.make()  # an environment that cannot be made should leave no run behind
        if named.name.startswith("gym:") and not study.instructions:
            found["instructions"] = GYM_INSTRUCTIONS.format(named.name.removeprefix("gym:"))
        return found | {"named": named, "label": named.name, "private": False}
    try:
        inputs = adventure.gather(study.environment, resources, remembers=False)
    except NoSuchGame as error:
        meant = Path(study.environment)
        hint = suggest(meant.name, [path.name for path in meant.parent.glob("*") if path.suffix.lower() in TASK_FILES])
        raise BadInput(f"no file {brief(study.environment)}{hint or f', and {error}'}") from None
    return found | {"adventure": inputs, "label": inputs.game.name, "private": inputs.game.kind == "jericho"}


def _tasks(study: StudySettings, resources: LocalResources, model: Model | None) -> dict[str, Any]:
    found = _from_gaia(study, resources, model) if study.environment_kind == "gaia" else _from_file(study)
    solver: SolverSettings = found["solver"]
    return found | {"max_steps": solver.max_steps, "dialect": dialect_for(solver, model)}


def _from_file(study: StudySettings) -> dict[str, Any]:
    found = from_file(study)
    replies = "schema" if study.small_model else "chat"
    agent = {"prompt": "question", "replies": replies, "max_steps": study.max_steps or FILE_TASK_STEPS}
    return found | {"solver": validate(SolverSettings, agent | study.agent, "agent", Path())}


def _from_gaia(study: StudySettings, resources: LocalResources, model: Model | None) -> dict[str, Any]:
    if model is None:
        raise BadInput("a study of gaia needs a method that asks a model")
    if not study.tools.withhold_quotes:
        raise BadInput("tools.withhold_quotes cannot be false in a study, since a page could give away an answer")
    small = SMALL_GAIA if study.small_model else {"solver": {}, "tools": {}}
    table = {
        "evaluate": {"end": study.episodes},
        "conditions": ["baseline"],
        "solver": small["solver"] | ({"max_steps": study.max_steps} if study.max_steps else {}) | study.agent,
        "tools": small["tools"] | study.tools.model_dump(exclude_defaults=True),
    }
    arm = validate(GaiaSettings, table, "agent", Path())
    inputs = gaia.gather(arm, resources, model)
    if inputs.split == "test":
        raise BadInput("the test split has no answers, so nothing can be learned or compared on it")
    tasks = [Entry(task.id, task.question, task.answer or "") for task in inputs.evaluate]
    found = chosen_tasks(study, tasks, inputs.label, {task.id: task.attachment for task in inputs.evaluate})
    found |= {"label": inputs.label, "private": inputs.data == "gaia", "solver": arm.solver}
    return found | {"gaia": arm.model_copy(update={"inputs": inputs})}
