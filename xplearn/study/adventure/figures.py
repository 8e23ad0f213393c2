import sys
from typing import Literal, Self

from pydantic.dataclasses import dataclass

from xplearn import stats
from xplearn.agents.actions import FailureCause
from xplearn.agents.jitrl.agent import Choice, Purpose
from xplearn.core.data import Data, unless_empty
from xplearn.study.failures import FailureCount, Kind
from xplearn.study.seeds import SeededResult

# A run holds some hundred thousand steps and options. With slots, each takes a fifth of the memory of a Data.
# They cannot be strict as a whole, since they are read from dictionaries.
_COMPACT = Data.model_config | {"strict": False}


@dataclass(slots=True, config=_COMPACT)
class OptionFigures:
    action: str
    confidence: float | None
    """The model's confidence is null for an action that only the memory brought in."""
    prior: float
    tries: int
    q: float | None
    advantage: float
    probability: float


@dataclass(slots=True, config=_COMPACT)
class StepFigures:
    call: int | None
    """The call with this number gave the candidates and their reasoning."""
    priors_from: Literal["confidence", "logprobs"] | None
    neighbours: int
    value: float | None
    options: list[OptionFigures]
    action: str | None
    reward: float
    cause: FailureCause | None = unless_empty(None)
    """The cause of a lost move is that of its last call's failure."""

    @classmethod
    def of(cls, choice: Choice, reward: float) -> Self:
        proposal, weighed = choice.proposal, choice.weighed
        confidence = choice.confidences()
        options = [
            OptionFigures(
                action=sys.intern(option.action),
                confidence=confidence.get(option.action),
                prior=option.prior,
                tries=option.tries,
                q=_rounded(option.q),
                advantage=stats.rounded(option.advantage),
                probability=option.probability,
            )
            for option in (weighed.options if weighed else [])
        ]
        return cls(
            call=proposal.call if proposal else None,
            priors_from=proposal.source if proposal else None,
            neighbours=weighed.neighbours if weighed else 0,
            value=_rounded(weighed.value) if weighed else None,
            options=options,
            action=choice.action and sys.intern(choice.action),
            reward=stats.rounded(reward),
            cause=choice.cause,
        )


def _rounded(value: float | None) -> float | None:
    return None if value is None else stats.rounded(value)


class EpisodeFigures(Data):
    unit: str
    episode: int
    score: float
    victory: bool
    steps: list[StepFigures]
    scores: list[float] | None
    """The model gave the steps these scores, if it gave any."""


class FailedCall(Data):
    unit: str
    call: int
    purpose: Purpose
    problem: str
    cause: FailureCause | None = unless_empty(None)


class Fault(Data):
    """The game made its emulator crash or hang. The episode ended there, with the score that it had."""

    unit: str
    episode: int
    problem: str


class JitrlResult(SeededResult):
    kind: Literal["jitrl"] = "jitrl"
    game: str
    max_score: float | None
    memory: bool
    starting_steps: int
    episodes: int
    steps: int
    steps_with_neighbours: int
    steps_turned: int
    """A step is turned if the advantages made an action the likeliest that was not the model's favourite."""
    lost_moves: int
    dropped_candidates: int
    priors_from_logprobs: int
    priors_without_logprobs: int = 0
    """In these steps the server gave no log-probabilities, so the stated confidence served."""
    summaries: int
    failed_summaries: int
    """After a failed summary, the notes from the step before stay."""
    scorings: int
    failed_scorings: int
    """After a failed scoring, the episode is remembered with the game's own rewards."""
    opening_failures: dict[Kind, int] = unless_empty({})
    """For each kind of try, this holds the most failures that a seed had among its first ten."""
    seconds: float
    failures: list[FailedCall]
    faults: list[Fault]
    played: list[EpisodeFigures]
    """The episodes are kept here step by step, but only if a model proposes the actions."""

    def failure_counts(self) -> dict[Kind, FailureCount]:
        counts: dict[Kind, tuple[int, int]] = {
            "moves": (self.steps, self.lost_moves),
            "summaries": (self.summaries, self.failed_summaries),
            "scorings": (self.scorings, self.failed_scorings),
            "episodes": (self.episodes, len(self.faults)),
        }
        return {kind: FailureCount(*count, self.opening_failures.get(kind, 0)) for kind, count in counts.items()}

    def first_failure(self, kind: Kind) -> str:
        if kind == "episodes":
            return f"{self.faults[0].unit} episode {self.faults[0].episode}: {self.faults[0].problem}"
        purpose = {"moves": "proposal", "summaries": "summary", "scorings": "scoring"}[kind]
        return next(f"{one.unit} call {one.call}: {one.problem}" for one in self.failures if one.purpose == purpose)
