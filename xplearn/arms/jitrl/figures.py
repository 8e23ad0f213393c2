"""What the evidence says of a JitRL arm."""

from typing import Literal, Self

from xplearn import stats
from xplearn.agents.jitrl.agent import Choice, Purpose
from xplearn.arms.seeds import SeededResult
from xplearn.data import Data


class OptionFigures(Data):
    action: str
    confidence: float | None
    """Null for an action that only the memory brought in."""
    prior: float
    tries: int
    q: float | None
    advantage: float
    probability: float


class StepFigures(Data):
    call: int | None
    """The one that gave the candidates, with their reasoning."""
    priors_from: Literal["confidence", "logprobs"] | None
    neighbours: int
    value: float | None
    options: list[OptionFigures]
    action: str | None
    reward: float

    @classmethod
    def of(cls, choice: Choice, reward: float) -> Self:
        proposal, weighed = choice.proposal, choice.weighed
        confidence = choice.confidences()
        options = [
            OptionFigures(
                action=option.action,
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
            action=choice.action,
            reward=stats.rounded(reward),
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
    """The model's, for each step."""


class FailedCall(Data):
    unit: str
    call: int
    purpose: Purpose
    problem: str


class Fault(Data):
    """The emulator crashed or hung. The episode ended there, with the score that it had."""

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
    """Where the advantages made another action the likeliest than the model did."""
    lost_moves: int
    dropped_candidates: int
    priors_from_logprobs: int
    summaries: int
    failed_summaries: int
    """The notes from the step before then stay."""
    scorings: int
    failed_scorings: int
    """The game's own rewards then serve for that episode."""
    seconds: float
    failures: list[FailedCall]
    faults: list[Fault]
    played: list[EpisodeFigures]
    """Only where a model proposes."""
