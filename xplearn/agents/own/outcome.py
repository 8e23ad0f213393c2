"""What a user's agent did in an attempt is recorded in these forms, so that a replay does not need the agent."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from xplearn.core.data import Count, Data, unless_empty
from xplearn.providers.exchange import Exchange, read_try
from xplearn.providers.table import COMPATIBLE
from xplearn.proxy.tolerance import Surroundings
from xplearn.record.cassette import RequestAttempt

CRASH = "crash"


@dataclass(frozen=True)
class Assignment:
    task: dict[str, Any]
    """The agent gets this, which never holds the answer."""
    tag: str
    instructions: str
    has_question: bool
    seconds: float
    most_calls: int
    model: str = ""
    """If this is set, the agent's calls ask for this model in place of the one that they name."""
    takes_many_lines: bool = False
    """If true, a command's answer may be more than the last line that it prints."""


class Result(Data):
    """An attempt ended in this way. An audit that executes the agent again must get the same."""

    ending: Literal["answered", "out_of_steps", "out_of_time", "failed_call", "crashed"]
    answer: str | None = unless_empty(None)
    score: Annotated[float, Field(ge=0, le=1)] | None = Field(default=None, exclude_if=lambda score: score is None)
    feedback: str = unless_empty("")
    cause: str | None = unless_empty(None)
    """The attempt failed for this cause. Nothing shows that a `crash` is the agent's failure."""
    problem: str = unless_empty("")
    """For a crash, this is its kind. An exception's own text may hold a secret, and is not recorded."""


class WorkerStart(Data):
    seed: Count
    surroundings: Surroundings

    @property
    def tag(self) -> str:
        """Return the tag of what the worker asks for outside any attempt."""
        return f"start {self.seed}"


class Outcome(Data):
    result: Result
    calls: list[int]
    """The attempt made the calls with these numbers, in this order."""
    others: list[int] = unless_empty([])
    """These of its calls were not the agent's, but those of a simulated user or a judge."""
    agent_prompts: list[str] = unless_empty([])
    """The user said with these texts which conversations are the agent's."""
    takes_advice: bool = unless_empty(False)
    """If true, the agent's function was given the advice, and the proxy added none."""
    pauses: Count = unless_empty(0)
    failed_requests: list[str] = unless_empty([])
    """These routes gave the agent's tools no answer, and the agent went on."""
    was_kept_waiting: bool = unless_empty(False)
    """If true, the proxy waited out a provider's failure, which an agent that watches the clock may have noticed."""
    seconds: float
    worker: WorkerStart
    turn: Count
    """The worker had made so many attempts before this one."""


class Report(Data):
    """An attempt reports its outcome. Before that it may pause, and wait for advice."""

    outcome: Outcome | None = unless_empty(None)
    opening: str | None = Field(default=None, exclude_if=lambda text: text is None)
    """A task with no question needs advice for this text. A pause without one needs less advice, to fit the context."""


class MadeCall(NamedTuple):
    body: str
    exchange: Exchange

    @classmethod
    def of(cls, unit: str, attempt: RequestAttempt) -> "MadeCall":
        return cls(attempt.intent.request.body, read_try(unit, attempt, COMPATIBLE))
