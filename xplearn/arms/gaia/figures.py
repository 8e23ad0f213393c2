"""What the evidence says of a GAIA arm."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, Self

from pydantic import Field

from xplearn import stats
from xplearn.arms.base import Result
from xplearn.arms.gaia.settings import Condition
from xplearn.data import Data, Sha256
from xplearn.gaia.dataset import Split
from xplearn.gaia.experience import DataKind
from xplearn.gaia.library import Hit
from xplearn.gaia.solver import Ending
from xplearn.gaia.tools.results import Quote
from xplearn.stats import paired

SMALL_EFFECT = 0.05

Phase = Condition | Literal["learning"]


class Trial(Data):
    """One task, solved once. Its steps and costs leave out the summariser's call."""

    unit: str
    task: str
    level: int
    condition: Phase
    repeat: int
    ending: Ending
    problem: str
    answer: str | None
    correct: bool | None
    """Null after a provider's failure or a stop, and in the test split."""
    steps: int
    tools: list[str]
    seconds: float
    tokens: int | None
    cost_usd: float | None
    experiences: list[Hit]
    store: Sha256 | None
    """Of the store that it retrieved from."""
    setup: Sha256 | None
    """Of what the model was first given, less the experiences."""
    answered_as: list[str]
    quotes: list[Quote]
    filter: Sha256 | None = Field(default=None, exclude_if=lambda sha256: sha256 is None)
    """Of the user's filter."""
    learned: str | None = None
    """The experience's id."""
    not_learned: str | None = None
    """Why a correct trajectory taught nothing."""

    @property
    def ran(self) -> bool:
        return self.ending not in ("provider_failure", "unfinished")


def matched(trials: Sequence[Trial]) -> list[Trial]:
    """Those that ran, and whose partners under the other conditions did too. Only these are counted."""

    def of_set(trial: Trial) -> tuple[str, int, bool]:
        return trial.task, trial.repeat, trial.condition == "learning"

    broken = {of_set(trial) for trial in trials if not trial.ran}
    return [trial for trial in trials if of_set(trial) not in broken]


class Score(Data):
    scored: int
    correct: int
    accuracy: float | None

    @staticmethod
    def fields(trials: Sequence[Trial]) -> dict[str, int | float | None]:
        marks = [trial.correct for trial in trials if trial.correct is not None]
        return {"scored": len(marks), "correct": sum(marks), "accuracy": stats.mean(marks)}


class Outcomes(Score):
    trials: int
    ran: int
    provider_failures: int
    unanswered: int
    """Out of steps or time. These count as wrong."""
    tasks: int
    tasks_with_experience: int
    mean_steps: float | None
    tokens: int | None
    cost_usd: float | None
    levels: dict[str, Score]

    @classmethod
    def of(cls, everyone: Sequence[Trial], condition: Phase) -> Self | None:
        trials, counted = ([t for t in of if t.condition == condition] for of in (everyone, matched(everyone)))
        if not trials:
            return None
        ran = [trial for trial in trials if trial.ran]
        tokens = [trial.tokens for trial in trials if trial.tokens is not None]
        costs = [trial.cost_usd for trial in trials if trial.cost_usd is not None]
        levels = {level: [t for t in counted if t.level == level] for level in sorted({t.level for t in trials})}
        return cls.model_validate(
            Score.fields(counted)
            | {
                "trials": len(trials),
                "ran": len(ran),
                "provider_failures": sum(trial.ending == "provider_failure" for trial in trials),
                "unanswered": sum(trial.answer is None for trial in ran),
                "tasks": len({trial.task for trial in trials}),
                "tasks_with_experience": len({trial.task for trial in trials if trial.experiences}),
                "mean_steps": stats.mean([trial.steps for trial in ran]),
                "tokens": sum(tokens) if len(tokens) == len(trials) else None,
                "cost_usd": stats.total(costs, digits=9) if len(costs) == len(trials) else None,
                "levels": {str(level): Score.fields(of_level) for level, of_level in levels.items()},
            }
        )


class Needed(Data):
    """For an 80% chance to show a true difference of this size."""

    difference: float
    tasks: int


class Comparison(Data):
    """The experience condition against another. The task is the unit; a repeat counts if every side was scored."""

    tasks: int
    accuracy: float
    accuracy_against: float
    difference: float
    low: float
    high: float
    p: float
    shows_a_difference: bool
    needed: list[Needed]
    helped: list[str]
    hurt: list[str]

    @classmethod
    def of(cls, trials: Sequence[Trial], against: Condition) -> Self | None:
        scored = {(t.task, t.repeat, t.condition): t for t in matched(trials) if t.correct is not None}
        pairs = defaultdict(list)
        for (task, repeat, condition), trial in scored.items():
            other = scored.get((task, repeat, against)) if condition == "experience" else None
            # With too few unrelated experiences in the store, that prompt was shorter, and is no control.
            if other and (against != "unrelated" or len(other.experiences) == len(trial.experiences)):
                pairs[task].append((bool(trial.correct), bool(other.correct)))
        if not pairs:
            return None
        ours, theirs = ([Fraction(sum(p[side] for p in of), len(of)) for of in pairs.values()] for side in (0, 1))
        differences = [a - b for a, b in zip(ours, theirs, strict=True)]
        difference, p = float(sum(differences) / len(pairs)), paired.sign_flip_p(differences)
        low, high = paired.paired_interval(differences)
        effects = [] if p < stats.ALPHA else sorted({stats.rounded(abs(difference)), SMALL_EFFECT} - {0}, reverse=True)
        return cls(
            tasks=len(pairs),
            accuracy=stats.rounded(float(sum(ours) / len(pairs))),
            accuracy_against=stats.rounded(float(sum(theirs) / len(pairs))),
            difference=stats.rounded(difference),
            low=low,
            high=high,
            p=p,
            shows_a_difference=p < stats.ALPHA,
            needed=[Needed(difference=effect, tasks=paired.pairs_needed(differences, effect)) for effect in effects],
            helped=[task for task, gain in zip(pairs, differences, strict=True) if gain > 0],
            hurt=[task for task, gain in zip(pairs, differences, strict=True) if gain < 0],
        )


class StoreFigures(Data):
    at_start: int
    """With what was preloaded."""
    preloaded: int
    not_preloaded: list[str]
    learned: int
    not_learned: int
    """Correct trajectories whose summary failed, or that had seen their question quoted."""
    frozen: Sha256
    """Of the store once the learning slice was done."""
    overlaps: list[str]


class GaiaResult(Result):
    kind: Literal["gaia"] = "gaia"
    data: DataKind
    label: str
    split: Split
    tools: list[str]
    sandbox: str | None
    withheld_tools: list[str]
    store: StoreFigures
    learning: Outcomes | None
    baseline: Outcomes | None
    experience: Outcomes | None
    unrelated: Outcomes | None
    gain: Comparison | None
    """Over the baseline."""
    gain_over_unrelated: Comparison | None
    trials: list[Trial]

    @property
    def conditions(self) -> dict[str, Outcomes]:
        names = ("learning", "baseline", "experience", "unrelated")
        return {name: outcomes for name in names if (outcomes := getattr(self, name))}

    @property
    def comparisons(self) -> dict[str, Comparison]:
        both = {"baseline": self.gain, "unrelated": self.gain_over_unrelated}
        return {against: comparison for against, comparison in both.items() if comparison}
