"""A study's settings say which methods meet which tasks, and in what order."""

import random
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from xplearn.agents.player.agent import InContextSettings
from xplearn.agents.solver.agent import SolverSettings
from xplearn.campaign.seeds import Seeds
from xplearn.core import plugins
from xplearn.core.data import Data, Slug, unless_empty
from xplearn.core.files import beside_the_campaign, validate
from xplearn.core.tables import JSON_LINES, OTHER_FORMATS
from xplearn.envs.environment import GYM
from xplearn.envs.gaia.dataset import Split
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.scoring.catalog import JUDGE, SCORERS
from xplearn.envs.task_file.task import Columns
from xplearn.methods.catalog import METHODS, shipped_name, spelling
from xplearn.methods.context import Feedback
from xplearn.methods.retrieval.search import SearchMode, SearchSettings
from xplearn.providers.model import ModelName
from xplearn.studies.inputs import EnvironmentKind, MethodName, StudyInputs
from xplearn.studies.slices import Slice
from xplearn.tools.specs import ToolSettings

ROUTING = "routing"
MOST_MODELS = 8
_TABLES = (".csv", ".tsv", ".json", *JSON_LINES, ".txt", ".xlsx", ".xlsm", ".xls", ".parquet", ".gz")
TASK_FILES = (*_TABLES, *OTHER_FORMATS)

Choice = Annotated[str, Field(min_length=1)]


def is_file(environment: str) -> bool:
    """Return whether the environment is a file of tasks, as the shipped `routing` is too."""
    return environment == ROUTING or Path(environment).suffix.lower() in TASK_FILES


def default_feedback(environment: str) -> Feedback:
    return "answer" if is_file(environment) else "score"


class StudyRetrieval(SearchSettings):
    mode: SearchMode = "semantic"


class StudySettings(Data):
    environment: str = Field(min_length=1, max_length=1000)
    """It may be a file of tasks, `routing`, `gaia`, a world, a story file, `textworld`, `gym:ID`, or a user's game."""
    methods: list[MethodName] = Field(default=["none", "examples"], min_length=1, max_length=50)
    """Each method is compared with the first."""
    methods_for_labels: list[MethodName] = unless_empty([])
    """These join `methods` if the answers turn out to be labels, and the methods are told them."""
    settings: dict[MethodName, dict[str, JsonValue]] = Field(default={})
    """Each method's own settings stand under its name."""
    models: list[ModelName] = unless_empty([])
    """Each method runs on each of these models. By default it runs on the run's model."""
    learner_model: ModelName | None = unless_empty(None)
    """The methods ask this model in order to learn. By default they ask the one that answers."""
    against: Slug | None = None
    """A study of one method in a game is compared with the arm of this name, which must have the same seeds."""

    episodes: int | None = Field(default=None, ge=1, le=1_000_000)
    """A study takes a sample of so many tasks, or all. It plays this many episodes of a game, or 10."""
    learn: Annotated[int, Field(ge=0)] | Slice | None = None
    """The methods learn on so many tasks or episodes and are scored on the rest, frozen; or on this slice."""
    evaluate: Slice | None = None
    """The methods are scored on this slice of the tasks, frozen."""
    leave_out: list[str] = Field(default=[], max_length=100_000)
    """The tasks with these ids are dropped. Each must be in the data set."""
    already_done: list[str] = Field(default=[], max_length=100_000, exclude_if=lambda ids: not ids)
    """`--skip` found these ids in earlier runs. They are dropped too, and may be from another data set."""
    keep_learning: bool = False
    """If true, the memories are not frozen for the tasks that `learn` or `evaluate` leaves to be scored."""
    stop_early: bool = unless_empty(False)
    """If true, the memories are frozen, and a method is scored only until it is beaten or the choice is firm."""
    unaided: bool = False
    """If true, the tasks that are only learned from are attempted with no advice, and so all at once."""
    batch: int = Field(default=1, ge=1, le=1_000_000)
    """The methods learn after every so many tasks, which can then be attempted at once."""
    repeats: int = Field(default=1, ge=1, le=10)
    """Each scored task is put to each method this many times."""
    seeds: Seeds | None = None
    """Each seed has its own memories, and its own order of the tasks. The default is the run's one seed."""
    shuffle: bool = True
    """If this is false, the tasks come in the order of their file."""
    same_game: bool = False
    """If true, every episode of a seed starts the game with that seed. Otherwise each episode has its own."""

    feedback: Feedback = Field(default_factory=lambda data: default_feedback(data["environment"]))
    """By default, methods are told the right answers of a file's tasks, and otherwise only the scores."""
    attempts: int = Field(default=3, ge=2, le=100)
    """A method that retries makes at most this many attempts at a task."""
    retrieval: StudyRetrieval = Field(default_factory=StudyRetrieval)
    instructions: str = Field(default="", max_length=100_000)
    small_model: bool = False
    max_steps: int | None = Field(default=None, ge=1, le=100_000)
    """An attempt has at most this many steps: by default 50 in a game, 30 in GAIA, and 2 on a task from a file."""
    agent: dict[str, JsonValue] = Field(default={})
    """The plain agent takes the settings of GAIA's solver on tasks, and those of `in_context` in a game."""
    own_agent: bool = unless_empty(False)
    """If true, the agent is the user's own, which `--agent` names. A step is then one of its calls to a model."""
    time_limit: Annotated[float, Field(gt=0, le=86_400)] | None = unless_empty(None)
    """The user's agent has so many seconds for an attempt, by default 1,200, besides its waiting for a model."""

    choices: Annotated[list[Choice], Field(max_length=500)] | Literal["none"] = Field(default=[])
    """The agent is told that each answer is one of these. By default they are the file's labels, if it has labels."""
    columns: Columns = Field(default_factory=Columns)
    scorer: str | None = Field(default=None, pattern=r"^\w{1,64}$")
    """The scorer is `exact`, `contains`, `math`, `literal`, `gaia`, `judge`, or a function with `@xplearn.scorer`."""
    rubric: Annotated[str, Field(max_length=100_000)] = unless_empty("")
    """The judge passes an answer that meets this. By default it must say what the right answer says."""
    judge_model: ModelName | None = unless_empty(None)
    """By default the judge is the run's model."""
    public: bool = False
    """If this is true, the tasks of a file may be passed on, so git does not ignore the run and `pack` takes it."""

    split: Split | None = None
    """By default GAIA's split is the one whose folder was given, or else validation."""
    tools: ToolSettings = Field(default_factory=ToolSettings)
    start_from_store: bool = False
    """If true, `summaries` begins with GAIA's default store, and adds to it. One that a flag names is always used."""
    preload: Literal["no", "others", "all"] = "no"
    """The steps of GAIA's authors become experiences for no task, for the tasks that are not scored, or for all."""

    options: dict[str, JsonValue] = Field(default={})
    """The options go to a Gymnasium environment, or to a user's game."""
    inputs: StudyInputs | None = None

    _beside = field_validator("environment")(beside_the_campaign)

    @field_validator("methods")
    @classmethod
    def _in_shipped_spelling(cls, names: list[str]) -> list[str]:
        if len(set(map(spelling, names))) < len(names):
            raise ValueError("one is listed twice")
        return [shipped_name(name) or name for name in names]

    @field_validator("settings")
    @classmethod
    def _with_the_methods_files(cls, tables: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        for name, table in tables.items():
            if known := shipped_name(name):
                tables[name] = _with_files(METHODS[known].Settings, table, f"settings.{name}", info)
        return tables

    @field_validator("agent")
    @classmethod
    def _with_the_agents_files(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        has_tasks = _kind_of(info.data.get("environment", "")) in ("tasks", "gaia")
        return _with_files(SolverSettings if has_tasks else InContextSettings, table, "agent", info)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.evaluate and isinstance(self.learn, int):
            raise ValueError("learn: beside evaluate it should be a slice too, such as { end = 10 }")
        if self.episodes and self.has_slices:
            raise ValueError("episodes: would have no effect, since the slices name the tasks")
        if self.keep_learning and not (self.evaluate or isinstance(self.learn, int)):
            raise ValueError("keep_learning: needs the slice evaluate, or a number of tasks to learn on")
        if self.stop_early and (self.has_slices or not self.shuffle):
            raise ValueError("stop_early: needs the tasks in a random order, since the first must stand for all")
        if self.stop_early and self.keep_learning:
            raise ValueError("stop_early: needs frozen memories, since a slow learner would be dropped too soon")
        if self.repeats > 1 and self.only_learns:
            raise ValueError("repeats: only the tasks that are scored are repeated")
        if self.models and not 2 <= len(set(self.models)) == len(self.models) <= MOST_MODELS:
            raise ValueError(f"models: should be 2 to {MOST_MODELS} different models; for one, give --model")
        if self.against and (len(self.methods) > 1 or self.models):
            raise ValueError("against: a study of several methods compares those with each other")
        return self

    @model_validator(mode="after")
    def _has_the_tasks_that_it_names(self) -> Self:
        if (inputs := self.inputs) is None:
            return self
        if isinstance(self.learn, int) and inputs.learn == inputs.episodes:
            raise ValueError(f"learn: leaves none of the {inputs.episodes:,} tasks or episodes to be scored")
        assigned = [task for task in inputs.tasks if isinstance(task, Assigned)]
        parts = {"learn": assigned[: inputs.learn], "evaluate": assigned[inputs.learn :]}
        for name, tasks in parts.items() if assigned and self.has_slices else ():
            chosen = getattr(self, name)
            if not (chosen.holds(tasks, self.dropped) if chosen else tasks == []):
                raise ValueError(f"inputs.tasks: these are not the tasks of the slice {name}")
        return self

    @property
    def prepared(self) -> StudyInputs:
        assert self.inputs is not None, "a definition holds only prepared arms"
        return self.inputs

    @property
    def environment_kind(self) -> EnvironmentKind:
        return self.inputs.kind if self.inputs else _kind_of(self.environment)

    @property
    def is_game(self) -> bool:
        return self.environment_kind in ("named", "adventure")

    @property
    def has_slices(self) -> bool:
        return isinstance(self.learn, Slice) or self.evaluate is not None

    @property
    def only_learns(self) -> bool:
        return isinstance(self.learn, Slice) and self.evaluate is None

    @property
    def is_stream(self) -> bool:
        """Return whether every task is first scored and then learned from."""
        return self.learn is None and self.evaluate is None and not self.stop_early

    @property
    def learns_while_scored(self) -> bool:
        return self.is_stream or self.keep_learning

    @property
    def learns(self) -> bool:
        if self.learn is None:
            return self.learns_while_scored or self.stop_early
        return self.learns_while_scored or self.learn != 0

    @property
    def gives_advice(self) -> bool:
        return not (self.only_learns and self.unaided)

    @property
    def dropped(self) -> list[str]:
        return self.leave_out + self.already_done

    @property
    def all_seeds(self) -> range:
        return self.seeds.all if self.seeds else range(self.prepared.seed, self.prepared.seed + 1)

    @property
    def own_scorer(self) -> str | None:
        """Return the name of the user's scorer. One that has a built-in scorer's name takes its place."""
        if self.inputs:
            return None if self.inputs.scorer else self.scorer
        is_built_in = self.scorer in (*SCORERS, JUDGE) and f"scorer {self.scorer}" not in plugins.registered
        return None if is_built_in else self.scorer

    @property
    def has_a_judge(self) -> bool:
        return self.scorer == JUDGE and not self.own_scorer

    @property
    def thirds(self) -> list[slice]:
        """Return the three parts of the scored tasks. The last is never empty."""
        scored = self.prepared.episodes - self.prepared.learn
        return [slice(scored * part // 3, scored * (part + 1) // 3) for part in range(3)]

    def order(self, seed: int) -> tuple[list[int], list[int]]:
        """Return the positions of the tasks that this seed only learns from, and of those on which it is scored.

        All seeds split the tasks alike, so that they are scored on the same ones. The first keeps the order in which
        the tasks were drawn, so that a larger sample repeats the calls of a smaller one.
        """
        positions = list(range(self.prepared.episodes))
        learning, scored = positions[: self.prepared.learn], positions[self.prepared.learn :]
        if self.prepared.tasks and seed != self.all_seeds[0]:
            for part in (learning, scored) if self.learns_while_scored else (learning,):
                random.Random(f"{seed}/order").shuffle(part)
        return learning, scored


def _kind_of(environment: str) -> EnvironmentKind:
    if is_file(environment):
        return "tasks"
    if environment.startswith(GYM) or f"environment {environment}" in plugins.registered:
        return "named"
    return "gaia" if environment.lower() == "gaia" else "adventure"


def _with_files(model: type[Data], table: dict[str, Any], place: str, info: ValidationInfo) -> dict[str, Any]:
    """Return a campaign's table with the content of each prompt that it names, since a run holds no path."""
    if not (folder := info.context and info.context["folder"]):
        return table
    return validate(model, table, place, folder).model_dump(mode="json", exclude_unset=True)
