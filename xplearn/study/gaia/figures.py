from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, Self

from pydantic import Field

from xplearn import stats
from xplearn.agents.solver.agent import Ending, TrialCause
from xplearn.campaign.arm import Result
from xplearn.core.data import Data, Sha256, unless_empty
from xplearn.envs.gaia.dataset import Split
from xplearn.methods.summaries.experience import DataKind
from xplearn.methods.summaries.library import Hit
from xplearn.stats import paired
from xplearn.stats.comparison import Comparison, by_task
from xplearn.study.gaia.settings import Condition
from xplearn.tools.results import Quote

OWN_QUESTION = "question"
"""A question that the user types in has this task id."""
SAW_ITS_QUESTION = "it saw its question quoted"

TrialKind = Condition | Literal["learning"]


class Trial(Data):
    """A trial is one task, solved once. Its steps and costs leave out the summariser's call."""

    unit: str
    task: str
    level: int
    condition: TrialKind
    repeat: int
    ending: Ending
    cause: TrialCause | None = None
    """The cause is that of a failed call, or `unusable_replies` if no reply held a tool call or an answer.

    Such a trial counts as wrong.
    """
    problem: str
    answer: str | None
    correct: bool | None
    """An answer is not marked until the trial has ended, and never in the test split."""
    steps: int
    tools: list[str]
    seconds: float
    tokens: int | None
    cost_usd: float | None
    calls_without_usage: int = 0
    """`tokens` leaves out this many answered calls."""
    calls_without_cost: int = 0
    """`cost_usd` leaves out this many answered calls."""
    experiences: list[Hit]
    store: Sha256 | None
    """The trial retrieved from the store with this hash."""
    setup: Sha256 | None
    """The hash covers what the model was first given, without the experiences."""
    answered_as: list[str]
    quotes: list[Quote]
    filter: Sha256 | None = unless_empty(None)
    learned: str | None = None
    """The trial taught the experience with this id."""
    not_learned: str | None = None
    """A correct trajectory taught nothing for this reason."""

    @property
    def ended(self) -> bool:
        """Return whether the trial came to an end that is scored, as one with a failed call does."""
        return self.ending not in ("unfinished", "provider_failure")

    @property
    def summary_failed(self) -> bool:
        return self.not_learned not in (None, SAW_ITS_QUESTION)

    @property
    def awaits_summary(self) -> bool:
        """Return whether the run stopped between the right answer and its summary. Ask only of a trial that learns."""
        return bool(self.correct) and not (self.learned or self.not_learned)


class Score(Data):
    scored: int
    correct: int
    accuracy: float | None
    """The accuracy is null until all the condition's trials have ended, since the first to end are no fair sample."""

    @staticmethod
    def of_trials(trials: Sequence[Trial], complete: bool) -> "Score":
        marks = [trial.correct for trial in trials if trial.correct is not None]
        return Score(scored=len(marks), correct=sum(marks), accuracy=stats.mean(marks) if complete else None)


class Outcomes(Score):
    trials: int
    ran: int
    """A trial ran if it ended without a failed call."""
    unfinished: int = 0
    causes: dict[TrialCause, int] = Field(default={})
    """Each cause made this many trials wrong."""
    provider_failures: int = unless_empty(0)
    """Only protocol 1 wrote this: the trials that it left out of the score after a failed call."""
    unanswered: int
    """An unanswered trial ran out of steps or time, and counts as wrong."""
    tasks: int
    tasks_with_experience: int
    mean_steps: float | None
    tokens: int | None
    cost_usd: float | None
    calls_without_usage: int = 0
    """`tokens` leaves out this many answered calls."""
    calls_without_cost: int = 0
    """`cost_usd` leaves out this many answered calls."""
    levels: dict[str, Score]

    @classmethod
    def of(cls, everyone: Sequence[Trial], condition: TrialKind, planned: int) -> Self | None:
        """Return the figures of a condition that is to have `planned` trials, or None if it has not begun."""
        trials = [trial for trial in everyone if trial.condition == condition]
        if not trials:
            return None
        ended = [trial for trial in trials if trial.ended]
        ran, complete = [trial for trial in ended if trial.ending != "failed_call"], len(ended) == planned
        tokens, without_usage = sum(t.tokens or 0 for t in trials), sum(t.calls_without_usage for t in trials)
        cost = stats.total((trial.cost_usd or 0 for trial in trials), digits=9)
        without_cost = sum(trial.calls_without_cost for trial in trials)
        levels = {level: [t for t in ended if t.level == level] for level in sorted({t.level for t in trials})}
        return cls(
            **dict(Score.of_trials(ended, complete)),
            trials=planned,
            ran=len(ran),
            unfinished=planned - len(ended),
            causes=dict(sorted(Counter(trial.cause for trial in ended if trial.cause).items())),
            unanswered=sum(trial.answer is None for trial in ran),
            tasks=len({trial.task for trial in trials}),
            tasks_with_experience=len({trial.task for trial in trials if trial.experiences}),
            mean_steps=stats.mean([trial.steps for trial in ended]) if complete else None,
            tokens=tokens if tokens or not without_usage else None,
            cost_usd=cost if cost or not without_cost else None,
            calls_without_usage=without_usage,
            calls_without_cost=without_cost,
            levels={str(level): Score.of_trials(of_level, complete) for level, of_level in levels.items()},
        )


class Needed(Data):
    """Protocol 1's rough estimate of the tasks needed for an 80% chance to show a difference of this size."""

    difference: float
    tasks: int


class Gain(Data):
    """A gain compares the experience condition with another, on every evaluated task. The task is the unit."""

    tasks: int
    accuracy: float
    accuracy_against: float
    difference: float
    low: float
    high: float
    p: float
    shows_a_difference: bool
    detectable_difference: float | None = None
    """The run had an 80% chance to show a true difference of this size. It is null with too few tasks."""
    needed: list[Needed] = unless_empty([])
    """Only protocol 1 wrote these estimates."""
    helped: list[str]
    hurt: list[str]

    @classmethod
    def of(cls, trials: Sequence[Trial], against: Condition) -> Self | None:
        """Return the gain, or None if a side was not run. Every trial must have ended."""
        ours, theirs = _shares_correct(trials, "experience"), _shares_correct(trials, against)
        if not (ours and theirs):
            return None
        found, differences = _compare(trials, against), {task: ours[task] - theirs[task] for task in ours}
        return cls(
            **found.model_dump(include={"difference", "low", "high", "p"}),
            tasks=len(ours),
            accuracy=stats.rounded(float(sum(ours.values()) / len(ours))),
            accuracy_against=stats.rounded(float(sum(theirs.values()) / len(ours))),
            shows_a_difference=found.p is not None and found.p < stats.ALPHA,
            detectable_difference=paired.detectable_difference(list(differences.values())),
            helped=[task for task, gain in differences.items() if gain > 0],
            hurt=[task for task, gain in differences.items() if gain < 0],
        )


def _shares_correct(trials: Sequence[Trial], condition: Condition) -> dict[str, Fraction]:
    marks = defaultdict(list)
    for trial in trials:
        if trial.condition == condition:
            marks[trial.task].append(bool(trial.correct))
    return {task: Fraction(sum(of_task), len(of_task)) for task, of_task in marks.items()}


def _compare(trials: Sequence[Trial], against: Condition) -> Comparison:
    ours, theirs = _shares_correct(trials, "experience"), _shares_correct(trials, against)
    scores = ([[float(side[task]) for task in ours]] for side in (ours, theirs))
    return by_task("experience", against, "accuracy", *scores)


class StoreFigures(Data):
    at_start: int
    """The count includes the experiences that were preloaded."""
    preloaded: int
    not_preloaded: list[str]
    learned: int
    not_learned: int
    """A correct trajectory is not learned if its summary failed, or if it saw its question quoted."""
    frozen: Sha256
    """The store had this hash once the learning slice was done."""
    overlaps: list[str]


class GaiaResult(Result):
    kind: Literal["gaia"] = "gaia"
    protocol: int = 1
    """Protocol 1 left a trial with a failed call, and its partners, out of every score."""
    aliases: list[str] = Field(default=[])
    """The campaign allows the model to answer under these other names."""
    data: DataKind
    label: str
    split: Split
    tools: list[str]
    sandbox: str | None
    withheld_tools: list[str]
    store: StoreFigures
    unreached: Condition | None = None
    """The run ended early if this condition would have given no task any experience."""
    learning: Outcomes | None
    baseline: Outcomes | None
    experience: Outcomes | None
    unrelated: Outcomes | None
    gain: Gain | None
    """The gain is over the baseline. Both comparisons are null until every trial has ended."""
    gain_over_unrelated: Gain | None
    trials: list[Trial]

    @property
    def conditions(self) -> dict[str, Outcomes]:
        names = ("learning", "baseline", "experience", "unrelated")
        return {name: outcomes for name in names if (outcomes := getattr(self, name))}

    @property
    def gains(self) -> dict[Condition, Gain]:
        both: dict[Condition, Gain | None] = {"baseline": self.gain, "unrelated": self.gain_over_unrelated}
        return {against: gain for against, gain in both.items() if gain}

    def comparisons(self) -> list[Comparison]:
        return [_compare(self.trials, against) for against in self.gains]
