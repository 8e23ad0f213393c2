import re
from typing import Literal, Self

from pydantic import Field, model_validator

from xplearn.agents.solver.agent import SolverSettings
from xplearn.core.data import Count, Data, Sha256
from xplearn.envs.gaia.dataset import Split
from xplearn.envs.gaia.task import Assigned
from xplearn.methods.summaries.experience import DataKind, Experience
from xplearn.methods.summaries.library import RetrievalSettings
from xplearn.methods.summaries.summariser import SummarySettings
from xplearn.providers.conversation import Dialect
from xplearn.tools.specs import ToolSet, ToolSettings

Condition = Literal["baseline", "experience", "unrelated"]
TASK_LIMIT = 5000
GAIA_RESOURCES = ("dataset", "download", "searxng", "allow_private_web", "mcp")


class Slice(Data):
    """A slice chooses tasks by their ids, or by their positions from `start` up to but not `end`, counted from 0."""

    start: Count = 0
    end: Count | None = None
    ids: list[str] = Field(default=[], max_length=TASK_LIMIT)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.ids and (self.start or self.end is not None):
            raise ValueError("give either ids, or start and end")
        return self

    def holds(self, tasks: list[Assigned], leave_out: list[str]) -> bool:
        """Return whether these can be the slice's tasks, with none dropped.

        Only the data set could show that tasks are missing at the end.
        """
        ids, places = {task.id for task in tasks}, [task.position for task in tasks]
        if not tasks or len(ids) < len(tasks) or ids.intersection(leave_out) or places != sorted(set(places)):
            return False
        if self.ids:
            return ids == set(self.ids).difference(leave_out)
        within = self.start <= places[0] and (self.end is None or places[-1] < self.end)
        return within and places[-1] + 1 - self.start - len(places) <= len(leave_out)


class GaiaInputs(Data):
    """The inputs are copied in when the run begins, so that a replay needs no data set, store or tool."""

    data: DataKind
    split: Split
    learn: list[Assigned] = Field(max_length=TASK_LIMIT)
    evaluate: list[Assigned] = Field(max_length=TASK_LIMIT)
    missing: list[str]
    """Only a dry run can be planned with missing attachments."""
    all_ids: list[str]
    """The leaderboard needs the ids of all the test split's tasks."""
    store: list[Experience]
    not_preloaded: list[str]
    """Preloading left these tasks out, since they are evaluated."""
    saves_to: Literal["nowhere", "default", "named"]
    """Learning adds to this store on disk. A run never holds its path."""
    filter: Sha256 | None
    """The hash of the user's filter covers its file and function."""
    dialect: Dialect
    kit: ToolSet

    @property
    def label(self) -> str:
        if self.data == "practice":
            return "the practice set, which is model-written and not GAIA"
        if all(re.fullmatch(r"\w{8}(-\w{4}){3}-\w{12}", task.id) for task in self.learn + self.evaluate):
            return "the author's own copy of a data set with GAIA's ids"
        return "a data set in GAIA's format, whose ids are not GAIA's"


class GaiaSettings(Data):
    split: Split | None = None
    """By default the split is the one whose folder was given, or else validation."""
    learn: Slice | None = None
    evaluate: Slice | None = None
    leave_out: list[str] = Field(default=[], max_length=100_000)
    """The tasks with these ids are dropped from both slices. Each must be in the data set."""
    already_done: list[str] = Field(default=[], max_length=100_000, exclude_if=lambda ids: not ids)
    """`--skip` found these ids in earlier runs. They are dropped too, and may be from another data set."""
    conditions: list[Condition] = Field(default=["baseline", "experience"], min_length=1)
    repeats: int = Field(default=1, ge=1, le=10)
    keep_learning: bool = False
    """If true, the experience condition learns as it goes, so the tasks run in order."""
    start_from_store: bool = False
    """If true, the run begins with what the default store holds. A store that a flag names is always used."""
    preload: Literal["no", "others", "all"] = "no"
    """Authors' steps become experiences for no task, for the tasks that are not evaluated, or for all."""
    solver: SolverSettings = Field(default={}, validate_default=True)
    tools: ToolSettings = Field(default_factory=ToolSettings)
    retrieval: RetrievalSettings = Field(default_factory=RetrievalSettings)
    summary: SummarySettings = Field(default={}, validate_default=True)
    inputs: GaiaInputs | None = None

    @property
    def retrieves(self) -> bool:
        return self.evaluate is not None and self.conditions != ["baseline"]

    @property
    def compares(self) -> bool:
        return self.evaluate is not None and len(self.conditions) > 1

    @property
    def learns(self) -> bool:
        return self.learn is not None or self.keep_learning

    @property
    def needs_reach(self) -> bool:
        """Return whether the run is of no use unless some task is given experience. Learning as it goes is a use."""
        return self.retrieves and (self.compares or not self.keep_learning)

    @property
    def dropped(self) -> list[str]:
        return self.leave_out + self.already_done

    @property
    def retrieving_conditions(self) -> list[Condition]:
        return [name for name in ("experience", "unrelated") if self.retrieves and name in self.conditions]

    @property
    def given(self) -> GaiaInputs:
        assert self.inputs is not None, "a definition holds only prepared arms"
        return self.inputs

    @model_validator(mode="after")
    def _all_has_an_effect(self) -> Self:
        if not (self.learn or self.evaluate):
            raise ValueError("give the slice learn, the slice evaluate, or both")
        if len(set(self.conditions)) < len(self.conditions):
            raise ValueError("conditions: one is listed twice")
        if self.retrieves and "experience" not in self.conditions:
            raise ValueError("conditions: a comparison needs experience among them")
        if self.keep_learning and not self.retrieves:
            raise ValueError("keep_learning: needs the slice evaluate, with the condition experience")
        if self.keep_learning and self.repeats > 1:
            raise ValueError("keep_learning: with repeats, a task would be given its own experience")
        if self.repeats > 1 and not self.evaluate:
            raise ValueError("repeats: only the slice evaluate is repeated")
        if self.preload != "no" and not self.retrieves:
            raise ValueError("preload: nothing would retrieve what is preloaded")
        if (self.solver.thought_limit or self.solver.tool_first) and self.solver.replies != "schema":
            raise ValueError('solver: thought_limit and tool_first hold only for replies = "schema"')
        if self.inputs:
            for name, chosen in (("learn", self.learn), ("evaluate", self.evaluate)):
                tasks = getattr(self.inputs, name)
                if not (chosen.holds(tasks, self.dropped) if chosen else tasks == []):
                    raise ValueError(f"inputs.{name}: these are not the tasks of the slice {name}")
        return self
