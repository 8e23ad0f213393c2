"""One type of result serves every study, be it of a user's file, of GAIA or of a game."""

from typing import Any, Literal

from pydantic import Field

from xplearn.campaign.arm import PlayedGame, Result, Seeded
from xplearn.campaign.blocks import nonzero_counts
from xplearn.campaign.failures import FailureCount, Kind
from xplearn.core.data import Data, unless_empty
from xplearn.envs.adventure.catalog import TREASURE_HUNT
from xplearn.methods.context import Feedback
from xplearn.providers.usage import TotalUsage
from xplearn.stats.choosing import Recommendation
from xplearn.stats.comparison import Comparison
from xplearn.stats.estimates import Estimate
from xplearn.stats.seeds import Across
from xplearn.studies.agent_figures import AgentFigures
from xplearn.studies.judge import JudgeFigures
from xplearn.studies.log import QuotedQuestion, WrongAnswer

_FAILED: dict[Kind, str] = {"notes": "notes that failed, so that the earlier ones stayed"}
# Only these fields are shared, since a provider's error, a wrong answer or a memory can quote a question.
_SHARED = {
    *("kind", "label", "measure", "feedback", "episodes", "learn", "seeds", "repeats", "sandbox", "judge"),
    "recommendation",
}
_SHARED_OF_A_METHOD = {
    *("score", "first_attempts", "each_seed", "comparison", "over_placebo", "gain", "scored", "correct", "attempts"),
    *("advised", "causes", "failed_calls", "unanswered", "mean_steps", "levels", "learning", "figures", "usage"),
    "skipped",
}


def unless_none() -> Any:
    return Field(default=None, exclude_if=lambda value: value is None)


_LABELS = {"at_start": "experiences at the start", "learned": "experiences learned"}


def method_of(key: str) -> str:
    """Return the method in a key such as `examples@MODEL`."""
    return key.partition("@")[0]


class Tally(Data):
    """So many trials of some kind ended, and so many of them were right."""

    ended: int
    correct: int


class Learning(Tally):
    """These trials were only learned from."""

    planned: int
    failed_calls: int


class Gain(Data):
    """A method did better than the one that it is compared with on some tasks, and worse on others."""

    helped: list[str]
    hurt: list[str]
    detectable_difference: float | None
    """The study had an 80% chance to show a true difference of this size. It is null with too few tasks."""


class MethodResult(Data):
    score: Estimate | None
    """The mean score is null until every seed has ended, since the first tasks are no fair sample."""
    first_attempts: Estimate | None
    """A method that is scored on its last attempts also has the mean score of its first ones."""
    each_seed: list[float]
    across: Across | None = unless_empty(None)
    """A game also has these figures across the seeds that were played to their end."""
    comparison: Comparison | None = None
    gain: Gain | None = unless_empty(None)
    over_placebo: Comparison | None = unless_empty(None)
    scored: int
    """The count covers the trials of all seeds and repeats that have ended, on the tasks that are to be scored."""
    unfinished: int = unless_empty(0)
    skipped: int = unless_empty(0)
    """So many trials were not needed, since the study stopped early."""
    correct: int | None = unless_none()
    """So many of the scored trials were right, or won."""
    levels: dict[str, Tally] = unless_empty({})
    learning: Learning | None = unless_empty(None)
    attempts: int
    advised: int | None
    """The count of scored trials that were given advice is null for a method that gives none by design."""
    mean_steps: float | None = unless_none()
    causes: dict[str, int]
    """Each kind of failure ended this many scored trials. They count with the score that they had."""
    failed_calls: int = unless_empty(0)
    unanswered: int = unless_empty(0)
    """So many scored trials ended in a failed call, and so many ran out of steps or time."""
    wrong_answers: int = unless_empty(0)
    near_misses: int = unless_empty(0)
    """So many of the wrong answers may be wrong only in their form, as one that contains the right answer is."""
    first_near_misses: list[WrongAnswer] = unless_empty([])
    first_gains: list[WrongAnswer] = unless_empty([])
    """The baseline gave these wrong answers, which are no labels, to tasks that this method got right."""
    unlisted_answers: int = unless_empty(0)
    """So many of the wrong answers are none of the labels that the agent was told."""
    shortened: int = unless_empty(0)
    """So many prompts were too long for the context, and were sent again with less of the memory."""
    quotes: list[QuotedQuestion] = unless_empty([])
    usage: TotalUsage
    own_usage: TotalUsage | None
    """The method spent this part of `usage` on learning, outside the agent's steps. An old run may not say."""
    searches: int
    """Searches and embeddings run on the user's machine, and cost nothing."""
    tries: dict[Kind, FailureCount] = unless_empty({})
    lost_steps: int
    unusable_own_replies: int
    problem: str
    """If the agent or the method got no usable reply at all, this says why the first was of no use."""
    figures: dict[str, int] = unless_empty({})
    """The method counted these things itself."""
    changed_when_frozen: bool = unless_empty(False)
    curve_episodes: list[int]
    curve: list[float]
    """The curve holds the mean score over the seeds in each part of the learning, up to `curve_episodes`."""
    memory_entries: int
    memory: list[str]
    """The first seed's memory ended with these entries. Long ones are cut, and only the last are kept."""

    def events(self) -> dict[str, int]:
        """Return the counts that a reader should know, by what they count. They cover all the seeds."""
        counts = {f"ended by {cause}": times for cause, times in self.causes.items()}
        counts |= {
            "no answer within the limits": self.unanswered,
            "steps with no usable reply": self.lost_steps,
            "unusable replies to the method": self.unusable_own_replies,
            "prompts sent again with less memory, to fit the context": self.shortened,
        }
        counts |= {label: self.tries[kind].failures for kind, label in _FAILED.items() if kind in self.tries}
        return counts | {_LABELS.get(name, name.replace("_", " ")): count for name, count in self.figures.items()}


class Fairness(Data):
    """Under each method, a task should have had the same prompt and tools, and the same version of the model."""

    matched: int
    problem: str


class StudyResult(Result):
    kind: Literal["study"] = "study"
    label: str
    is_game: bool
    measure: str
    feedback: Feedback
    episodes: int
    """Each seed has this many tasks or episodes."""
    learn: int | None
    """So many of them are only learned from. It is null if each is first scored and then learned from."""
    keeps_learning: bool = unless_empty(False)
    stops_early: bool = unless_empty(False)
    """If true, the scoring could end early, and the intervals and p-values allow for that."""
    is_unaided: bool = unless_empty(False)
    """If true, no task that was learned from in this run was given advice."""
    seeds: int
    repeats: int = Field(default=1, exclude_if=lambda count: count == 1)
    batch: int = Field(default=1, exclude_if=lambda count: count == 1)
    unscored: Literal["test_split", "own_question"] | None = unless_empty(None)
    duplicates: dict[str, str]
    seen_before: int = unless_empty(0)
    """So many tasks were left out, since a memory had seen them before the run."""
    has_unexplained_codes: bool = unless_empty(False)
    """The labels are bare numbers, and no instructions say what they stand for."""
    max_score: float | None = unless_none()
    seconds: float | None = unless_none()
    """A game took this long: the time that the model took to answer or, with no model, the time to play."""
    tools: list[str] = unless_empty([])
    sandbox: str | None = unless_empty(None)
    withheld_tools: list[str] = unless_empty([])
    unreached: str = unless_empty("")
    """If the run ended before its scoring, since a memory would reach no task, this says why."""
    fairness: Fairness | None = unless_empty(None)
    is_uncorrected: bool = unless_empty(False)
    """If true, an earlier release made several comparisons without Holm's correction."""
    remarks: list[str] = unless_empty([])
    """Only the result of an earlier release has remarks, which say how its figures differ from today's."""
    agent: AgentFigures | None = unless_empty(None)
    judge: JudgeFigures | None = unless_empty(None)
    models: dict[str, list[str]] = unless_empty({})
    """With several models, each has these keys in `methods`, the baseline first."""
    across_models: list[Comparison] = unless_empty([])
    """Each method on one model is compared with the baseline on each other."""
    recommendation: Recommendation | None = unless_empty(None)
    """A study of several methods on tasks has this once all have been scored."""
    problem: str = unless_empty("")
    """If the agent's answers say nothing about any memory, this says why, and there is no recommendation."""
    methods: dict[str, MethodResult]

    @property
    def has_scores(self) -> bool:
        """Return whether the study, once it has ended, has a score for each method."""
        return self.unscored is None and self.learn != self.episodes

    def comparisons(self) -> list[Comparison]:
        found = (one for method in self.methods.values() for one in (method.comparison, method.over_placebo))
        return [comparison for comparison in found if comparison] + self.across_models

    def recommended(self) -> Recommendation | None:
        return self.recommendation

    def counted_over(self, name: str) -> str:
        """Return the heading of a method's counts."""
        return f"{name}, summed over {self.seeds:,} seeds" if self.seeds > 1 else name

    def game(self) -> PlayedGame | None:
        return PlayedGame("book" if self.label == TREASURE_HUNT else self.label) if self.is_game else None

    def seeded(self) -> Seeded | None:
        if not (self.is_game and len(self.methods) == 1 and self.learn is None):
            return None
        (method,) = self.methods.values()
        if method.score and not method.across:  # release 0.2.0 kept no figures across a study's seeds
            return None
        rows = {"Game": self.label, "Steps": f"{method.tries.get('moves', FailureCount()).tries:,}"}
        return Seeded(method.across, method.usage, nonzero_counts(self.counted_over("{arm}"), method.events()), rows)

    def failure_counts(self) -> list[tuple[Kind, FailureCount]]:
        return [(kind, count) for method in self.methods.values() for kind, count in method.tries.items()]

    def shareable(self) -> dict[str, Any] | None:
        if self.is_game:
            return None
        methods = {name: of.model_dump(mode="json", include=_SHARED_OF_A_METHOD) for name, of in self.methods.items()}
        return self.model_dump(mode="json", include=_SHARED) | {"methods": methods}
