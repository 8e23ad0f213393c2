import random
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from xplearn.agents.player.agent import InContextSettings
from xplearn.agents.solver.agent import SolverSettings
from xplearn.campaign.seeds import Seeds
from xplearn.core import plugins
from xplearn.core.data import Data, unless_empty
from xplearn.core.files import beside_the_campaign
from xplearn.core.tables import OTHER_FORMATS
from xplearn.envs.environment import GYM, NamedEnvironment
from xplearn.envs.scoring.catalog import SCORERS, ScorerName
from xplearn.envs.task_file.labels import is_code
from xplearn.envs.task_file.task import TASK_LIMIT, Columns, FileReading, FileTask
from xplearn.methods.catalog import SEARCHING, shipped_name, spelling
from xplearn.methods.method import Feedback
from xplearn.methods.retrieval.search import SearchMode, SearchSettings
from xplearn.providers.conversation import Dialect
from xplearn.study.adventure.settings import AdventureInputs
from xplearn.study.gaia.settings import GaiaSettings
from xplearn.tools.specs import ToolSettings

ROUTING = "routing"
TEXT_LIMIT = 160
"""A small model's lessons are held to this many characters a line."""
TASK_FILES = (
    ".csv",
    ".tsv",
    ".jsonl",
    ".ndjson",
    ".json",
    ".txt",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".parquet",
    ".gz",
    *OTHER_FORMATS,
)

MethodName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")]
Choice = Annotated[str, Field(min_length=1)]
EnvironmentKind = Literal["tasks", "gaia", "named", "adventure"]


def is_file(environment: str) -> bool:
    """Return whether the environment is a file of tasks, as the shipped `routing` is too."""
    return environment == ROUTING or Path(environment).suffix.lower() in TASK_FILES


def default_feedback(environment: str) -> Feedback:
    return "answer" if is_file(environment) else "score"


class StudyRetrieval(SearchSettings):
    mode: SearchMode = "semantic"


class MethodPlan(Data):
    """A plan holds all that the study must know of a method without its code."""

    name: MethodName
    settings: dict[str, JsonValue]
    attempts: int = Field(ge=1, le=100)
    scores_last_attempt: bool
    gives_advice: bool
    calls_a_step: int
    own_calls: int | None


class StudyInputs(Data):
    """The inputs are copied in when the run begins, so that a replay needs no file, data set or emulator."""

    label: str
    private: bool
    methods: list[MethodPlan]
    episodes: int = Field(ge=1, le=1_000_000)
    max_steps: int = Field(ge=1, le=100_000)
    instructions: str = ""
    choices: list[str] = Field(default=[])
    tasks: list[FileTask] = Field(default=[], max_length=TASK_LIMIT)
    """The first seed takes the tasks in this order."""
    reading: FileReading | None = unless_empty(None)
    scorer: ScorerName | None = unless_empty(None)
    """This built-in scorer judges the answers to a file's tasks, unless the user's own does."""
    learn: int | None = unless_empty(None)
    """Where the file's order is kept, so many tasks are left of the rows that `learn` counts."""
    duplicates: dict[str, str] = Field(default={})
    """Each of these tasks was left out, since it repeats the question of the earlier one that it maps to."""
    solver: SolverSettings | None = None
    dialect: Dialect | None = None
    gaia: GaiaSettings | None = None
    player: InContextSettings | None = None
    adventure: AdventureInputs | None = None
    named: NamedEnvironment | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        has_tasks = len(self.tasks) == self.episodes and self.solver and self.dialect
        has_game = self.player and (self.adventure or self.named)
        if not (has_tasks if self.tasks else has_game):
            raise ValueError("should hold either the tasks and a solver, or a game and a player")
        return self

    @property
    def has_unexplained_codes(self) -> bool:
        if self.instructions or not (self.choices and all(map(is_code, self.choices))):
            return False
        return not all(f"({code}) " in self.tasks[0].question for code in self.choices)

    @property
    def kind(self) -> EnvironmentKind:
        if self.tasks:
            return "gaia" if self.gaia else "tasks"
        return "named" if self.named else "adventure"


class StudySettings(Data):
    environment: str = Field(min_length=1, max_length=1000)
    """It may be a file of tasks, `routing`, `gaia`, a world, a story file, `textworld`, `gym:ID`, or a user's game."""
    methods: list[MethodName] = Field(default=["none", "examples"], min_length=1, max_length=50)
    """Each method is compared with the first."""
    settings: dict[MethodName, dict[str, JsonValue]] = Field(default={})
    """Each method's own settings stand under its name."""
    episodes: int | None = Field(default=None, ge=1, le=1_000_000)
    """A study takes a sample of so many tasks, or all. It plays this many episodes of a game, or 10."""
    learn: int | None = Field(default=None, ge=1)
    """If this is set, the methods learn on so many tasks or episodes, and are scored on the rest, frozen."""
    seeds: Seeds = Field(default=Seeds(end=1))
    """Each seed has its own memories, and its own order of the tasks."""
    shuffle: bool = True
    """If this is false, the tasks come in the order of their file."""
    feedback: Feedback = Field(default_factory=lambda data: default_feedback(data["environment"]))
    """By default, methods are told the right answers of a file's tasks, and otherwise only the scores."""
    attempts: int = Field(default=3, ge=2, le=100)
    """A method that retries makes at most this many attempts at a task."""
    retrieval: StudyRetrieval = Field(default_factory=StudyRetrieval)
    instructions: str = Field(default="", max_length=100_000)
    choices: Annotated[list[Choice], Field(max_length=500)] | Literal["none"] = Field(default=[])
    """The agent is told that each answer is one of these. By default they are the file's labels, if it has labels."""
    columns: Columns = Field(default_factory=Columns)
    scorer: str | None = Field(default=None, pattern=r"^\w{1,64}$")
    """The scorer is `exact`, `contains`, `math`, `literal`, `gaia`, or a function marked with `@xplearn.scorer`."""
    public: bool = False
    """If this is true, the tasks of a file may be passed on, so git does not ignore the run and `pack` takes it."""
    small_model: bool = False
    max_steps: int | None = Field(default=None, ge=1, le=100_000)
    """An attempt has at most this many steps: by default 50 in a game, 30 in GAIA, and 2 on a task from a file."""
    agent: dict[str, JsonValue] = Field(default={})
    """The plain agent takes the settings of GAIA's `solver` on tasks, and those of `in_context` in a game."""
    options: dict[str, JsonValue] = Field(default={})
    """The options go to a Gymnasium environment, or to a user's game."""
    tools: ToolSettings = Field(default_factory=ToolSettings)
    inputs: StudyInputs | None = None

    _beside = field_validator("environment")(beside_the_campaign)

    @field_validator("methods")
    @classmethod
    def _in_shipped_spelling(cls, names: list[str]) -> list[str]:
        if len(set(map(spelling, names))) < len(names):
            raise ValueError("one is listed twice")
        return [shipped_name(name) or name for name in names]

    @model_validator(mode="after")
    def _leaves_some_to_score(self) -> Self:
        if self.inputs and (self.learned_from or 0) >= self.inputs.episodes:
            raise ValueError(f"learn: leaves none of the {self.inputs.episodes:,} tasks or episodes to be scored")
        return self

    @property
    def given(self) -> StudyInputs:
        assert self.inputs is not None, "a definition holds only prepared arms"
        return self.inputs

    @property
    def environment_kind(self) -> EnvironmentKind:
        name = self.environment
        if self.inputs:
            return self.inputs.kind
        if is_file(name):
            return "tasks"
        if name.startswith(GYM) or f"environment {name}" in plugins.registered:
            return "named"
        return "gaia" if name.lower() == "gaia" else "adventure"

    @property
    def learned_from(self) -> int | None:
        """Return the number of tasks or episodes after which the memories are frozen, if they are."""
        return self.given.learn or self.learn

    @property
    def own_scorer(self) -> str | None:
        """Return the name of the user's scorer. One that has a built-in scorer's name takes its place."""
        if self.inputs:
            return None if self.inputs.scorer else self.scorer
        return None if self.scorer in SCORERS and f"scorer {self.scorer}" not in plugins.registered else self.scorer

    @property
    def searches(self) -> bool:
        """Return whether a shipped method searches among the tasks."""
        return bool(self.given.tasks) and any(name in SEARCHING for name in self.methods)

    def order(self, seed: int) -> tuple[list[int], list[int]]:
        """Return the positions of the tasks that this seed learns from, and of those on which it is then frozen.

        All seeds split the tasks alike, so that they are scored on the same ones. The first keeps the order in which
        the tasks were drawn, so that a larger sample repeats the calls of a smaller one.
        """
        positions = list(range(self.given.episodes))
        learning = positions[: self.learned_from]
        frozen = positions[len(learning) :]
        if self.given.tasks and seed != self.seeds.start:
            random.Random(f"{seed}/order").shuffle(learning)
        return learning, frozen
