"""A study's inputs are copied in when its run begins, so that a replay needs no file, data set or emulator."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from xplearn.agents.jitrl.episodes import RememberedEpisode
from xplearn.agents.player.agent import InContextSettings
from xplearn.agents.solver.agent import SolverSettings
from xplearn.core.data import Count, Data, Sha256, Slug, unless_empty
from xplearn.envs.environment import NamedEnvironment
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.scoring.catalog import ScorerName
from xplearn.envs.task_file.labels import is_code
from xplearn.envs.task_file.task import TASK_LIMIT, FileReading, FileTask
from xplearn.memories.file import MemoryFile
from xplearn.methods.summaries.experience import Experience
from xplearn.providers.conversation import Dialect
from xplearn.providers.model import ModelName
from xplearn.proxy.program.environment import KeyVariable, UrlVariable
from xplearn.studies.adventure.inputs import AdventureInputs
from xplearn.studies.gaia.inputs import GaiaInputs
from xplearn.studies.judge_prompt import JudgePrompt
from xplearn.tools.specs import ToolSet, ToolSettings

MethodName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")]
EnvironmentKind = Literal["tasks", "gaia", "named", "adventure"]
StudyTask = Annotated[FileTask | Assigned, Field(union_mode="left_to_right")]


class OneModel(Data):
    """A study with several models knows each by these names."""

    name: ModelName
    label: str = Field(pattern=r"^[\w.:/@+-]{1,40}$")
    slug: Slug


class MethodPlan(Data):
    """A plan holds all that the study must know of a method without its code."""

    name: MethodName
    version: int
    settings: dict[str, JsonValue]
    attempts: int = Field(ge=1, le=100)
    scores_last_attempt: bool
    gives_advice: bool
    has_own_agent: bool
    calls_a_step: int
    own_calls: int | None
    searches: bool
    keeps_entries: bool
    """If true, the method can start from a file of what it learned, and add to it."""
    other_models: list[str] = unless_empty([])
    follows: MethodName | None = unless_empty(None)
    """The method advises from the memory of this other one."""
    model: OneModel | None = unless_empty(None)

    @property
    def key(self) -> str:
        """Return the name under which the results have this method on this model."""
        return self.beside(self.name)

    def beside(self, method: str) -> str:
        """Return the key of another method on the same model."""
        return f"{method}@{self.model.label}" if self.model else method

    def unit(self, arm: str, seed: int) -> str:
        return "-".join([arm, self.name.lower(), *([self.model.slug] if self.model else []), str(seed)])

    @property
    def calls_a_model(self) -> bool:
        return self.calls_a_step > 0 or self.own_calls != 0


class SavedMemory(Data):
    """A method that keeps entries starts from these, and may add to a file. A run never holds that file's path."""

    start: list[Experience] | list[RememberedEpisode]
    saves_to: Literal["nowhere", "default", "named"]
    not_preloaded: list[str] = unless_empty([])
    """Preloading left these tasks out, since they are scored."""
    filter: Sha256 | None = unless_empty(None)
    """The hash of the user's filter covers its file and function."""


class StartingMemory(Data):
    file: MemoryFile
    """The file lacks its state."""
    state: str
    """The state is JSON in a text, since the order of its keys counts."""


def hashes_seen_by(memories: dict[str, StartingMemory]) -> set[str]:
    return {one for memory in memories.values() for one in memory.file.seen}


class OwnAgentInputs(Data):
    label: str = Field(max_length=600)
    variables: dict[UrlVariable, UrlVariable]
    """Each variable that leads the agent's calls to the proxy maps to the name of its endpoint."""
    hosts: dict[UrlVariable, str]
    """Each endpoint was at this host when the run began."""
    of_the_run: str = unless_empty("")
    """The endpoint of this name is the run's own server."""
    keys: list[KeyVariable]
    seconds: float = Field(gt=0, le=86_400)


class Equipment(Data):
    """The solver has these tools, within these limits."""

    tools: ToolSettings
    kit: ToolSet


class StudyInputs(Data):
    label: str
    private: bool
    seed: Count
    """The run's seed serves if the study names no seeds."""
    methods: list[MethodPlan]
    memories: dict[MethodName, SavedMemory] = unless_empty({})
    start_from: dict[MethodName, StartingMemory] = unless_empty({})
    seen_before: Count = unless_empty(0)
    """So many tasks were left out, since a memory in `start_from` has seen them."""
    episodes: int = Field(ge=1, le=1_000_000)
    learn: Count = unless_empty(0)
    """The first so many of the tasks or episodes are only learned from. The others are scored."""
    max_steps: int = Field(ge=1, le=100_000)
    instructions: str = ""
    choices: list[str] = Field(default=[])
    tasks: list[StudyTask] = Field(default=[], max_length=TASK_LIMIT)
    """The first seed takes the tasks in this order."""
    reading: FileReading | None = unless_empty(None)
    scorer: ScorerName | None = unless_empty(None)
    """This built-in scorer judges the answers to a file's tasks, unless the user's own does."""
    scores_the_attempt: bool = unless_empty(False)
    """If true, the user's scorer takes the whole attempt."""
    judge: JudgePrompt | None = unless_empty(None)
    duplicates: dict[str, str] = Field(default={})
    """Each of these tasks was left out, since it repeats the question of the earlier one that it maps to."""
    solver: SolverSettings | None = None
    dialect: Dialect | None = None
    file_tools: Equipment | None = unless_empty(None)
    """The solver has these on a file of tasks."""
    own_agent: OwnAgentInputs | None = unless_empty(None)
    gaia: GaiaInputs | None = None
    player: InContextSettings | None = None
    adventure: AdventureInputs | None = None
    named: NamedEnvironment | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        has_tasks = len(self.tasks) == self.episodes and (
            (self.solver and self.dialect) or (self.own_agent and self.reading)
        )
        has_game = self.player and (self.adventure or self.named)
        if not (has_tasks if self.tasks else has_game) or self.learn > self.episodes:
            raise ValueError("should hold either the tasks and a solver, or a game and a player")
        if any(isinstance(task, Assigned) != bool(self.gaia) for task in self.tasks):
            raise ValueError("tasks: should be all of GAIA's kind, or all from a file")
        if (self.scorer == "judge") != bool(self.judge):
            raise ValueError("judge: should hold a prompt if the scorer is the judge, and only then")
        return self

    @property
    def equipment(self) -> Equipment | None:
        return Equipment(tools=self.gaia.tools, kit=self.gaia.kit) if self.gaia else self.file_tools

    @property
    def has_files(self) -> bool:
        """Return whether any task from a file has a file of its own."""
        return bool(self.reading and self.reading.file) and any(task.attachment for task in self.tasks)

    @property
    def scored_tasks(self) -> list[FileTask | Assigned]:
        return self.tasks[self.learn :]

    @property
    def has_answers(self) -> bool:
        """Return False for a test split, which is never scored."""
        return not (self.gaia and self.gaia.split == "test")

    @property
    def has_expected_answers(self) -> bool:
        """Return False if the user's agent, a scorer or a judge must do without."""
        return not (self.reading and not self.reading.answer)

    @property
    def has_unexplained_codes(self) -> bool:
        if self.own_agent or self.instructions or not (self.choices and all(map(is_code, self.choices))):
            return False
        question = self.tasks[0].question
        return not all(re.search(rf"(^|[\s(]){re.escape(code)}[.):] ", question) for code in self.choices)

    @property
    def kind(self) -> EnvironmentKind:
        if self.tasks:
            return "gaia" if self.gaia else "tasks"
        return "named" if self.named else "adventure"

    @property
    def by_model(self) -> list[list[MethodPlan]]:
        """Return the plans of each model. A method that asks none runs once, beside the first model's."""
        first = next((plan.model for plan in self.methods if plan.model), None)
        groups: dict[OneModel | None, list[MethodPlan]] = {}
        for plan in self.methods:
            groups.setdefault(plan.model or first, []).append(plan)
        return list(groups.values())

    @property
    def seen_hashes(self) -> set[str]:
        return hashes_seen_by(self.start_from)

    def saves(self, method: str) -> bool:
        return method in self.memories and self.memories[method].saves_to != "nowhere"

    def leaves_no_record(self, plan: MethodPlan) -> bool:
        """Return whether all that a method does follows from the manifest alone."""
        is_recorded = self.adventure is not None and self.adventure.is_recorded
        return not (plan.calls_a_model or plan.searches or is_recorded or self.saves(plan.name))

    def can_play_elsewhere(self, plan: MethodPlan) -> bool:
        """Return whether another process can play the method's seeds. It would lack a user's own game."""
        return self.adventure is not None and self.leaves_no_record(plan)
