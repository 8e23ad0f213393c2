"""A log holds what one method did under one seed, as far as the figures and the gates need it."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xplearn.agents.own.opening import Opening
from xplearn.campaign.episodes import Episode, EpisodeTotals
from xplearn.campaign.failures import FailureCount, Kind
from xplearn.core.data import Data
from xplearn.envs.task_file.task import FileTask
from xplearn.providers.usage import TotalUsage
from xplearn.stats.choosing import CostUnit
from xplearn.studies.scoring import Scoring
from xplearn.studies.trial import Trial

LONGEST_QUOTE = 200

Trials = Mapping[int, Sequence[EpisodeTotals]]
"""One seed's trials are kept by the position of their task, with one entry for each repeat."""


def task_means(trials: Trials) -> list[float]:
    """Return the score on each task, which is the mean of its repeats."""
    return [math.fsum(one.reward for one in trials[task]) / len(trials[task]) for task in sorted(trials)]


class WrongAnswer(Data):
    task: str
    answer: str
    expected: str


class QuotedQuestion(Data):
    """A result of a tool quoted the task's question."""

    where: str
    withheld: bool


class Setup(NamedTuple):
    trial: str
    prompt: str | None
    answered_as: set[str]


@dataclass
class CostInUse:
    """These first attempts cost so much, with the calls that prepared their advice but with none that learned."""

    tasks: int = 0
    spent: defaultdict[CostUnit, float] = field(default_factory=lambda: defaultdict(float))
    unknown: set[CostUnit] = field(default_factory=set)

    def add(self, usage: TotalUsage) -> None:
        self.tasks += 1
        amounts: dict[CostUnit, float | None] = {
            "dollars": None if usage.calls_without_cost else usage.cost_usd,
            "tokens": None if usage.calls_without_usage else usage.total_tokens,
            "calls": usage.calls,
        }
        for unit, amount in amounts.items():
            if amount is None:
                self.unknown.add(unit)
            else:
                self.spent[unit] += amount


@dataclass
class Log:
    """Scored trials are keyed by the position of their task, and each has one entry for each repeat."""

    seed: int
    has_ended: bool = False
    scored: defaultdict[int, list[EpisodeTotals]] = field(default_factory=lambda: defaultdict(list))
    first_attempts: defaultdict[int, list[EpisodeTotals]] = field(default_factory=lambda: defaultdict(list))
    """First attempts are kept only for a method that is scored on its last."""
    learning: list[EpisodeTotals] = field(default_factory=list)
    """These trials were only learned from."""
    in_use: CostInUse = field(default_factory=CostInUse)
    attempts: int = 0
    advised: int = 0
    unanswered: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    failed_calls: Counter[bool] = field(default_factory=Counter)
    """Trials that a failed call ended are counted by whether they were to be scored."""
    tries: defaultdict[Kind, FailureCount] = field(default_factory=lambda: defaultdict(FailureCount))
    step_calls: set[int] = field(default_factory=set)
    some_answers: set[str | None] = field(default_factory=set)
    """Two different answers are enough to show that the agent does not always give the same."""
    wrong_answers: int = 0
    first_wrong_answer: WrongAnswer | None = None
    near_misses: list[WrongAnswer] = field(default_factory=list)
    """These wrong answers may differ from the right ones only in form."""
    free_answers: dict[int, tuple[str, str, str]] = field(default_factory=dict)
    """These wrong answers are none of the listed labels. Each has its task's id, itself and the right answer."""
    unlisted_answers: int = 0
    quotes: list[QuotedQuestion] = field(default_factory=list)
    setups: dict[tuple[int, int], Setup] = field(default_factory=dict)
    """Setups are kept by position and repeat, and only for the gate that compares them."""
    of_the_agent: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The attempts of a user's agent are counted by what a reader must know of them."""
    openings: dict[int, Opening] = field(default_factory=dict)
    """A user's agent began the task at each position in this way."""
    changed_when_frozen: bool = False
    unreached: str = ""
    """If the run ended before its scoring, since the memory would reach no task, this says why."""
    shortened: int = 0
    searches: int = 0
    seconds: float = 0.0
    max_score: float | None = None
    figures: dict[str, int] = field(default_factory=dict)
    memory: list[str] = field(default_factory=list)
    experiences: list[Any] = field(default_factory=list)

    def add(self, trial: Trial, scores_last_attempt: bool) -> Episode:
        """Count a trial that has ended, and return the attempt that is scored."""
        counted = trial.attempts if scores_last_attempt else trial.attempts[:1]
        episode, plan = counted[-1], trial.plan
        self.attempts += len(trial.attempts)
        if trial.opening:
            self.openings.setdefault(plan.position, trial.opening)
        self.failed_calls[plan.is_scored] += episode.ending == "failed_call"
        if not plan.is_scored:
            self.learning.append(EpisodeTotals.of_episode(episode))
            return episode
        self.scored[plan.position].append(EpisodeTotals.of_episode(episode))
        if scores_last_attempt:
            self.first_attempts[plan.position].append(EpisodeTotals.of_episode(counted[0]))
        if len(self.some_answers) < 2:
            self.some_answers.add(episode.answer)
        self.advised += any(attempt.advice or attempt.replaced_answer for attempt in counted)
        self.unanswered += episode.ending in ("out_of_steps", "out_of_time")
        if episode.cause:
            self.causes[episode.cause] += 1
        return episode

    def add_wrong_answer(self, position: int, task: FileTask, answer: str, scoring: Scoring) -> None:
        quoted = task.id, answer[:LONGEST_QUOTE], task.answer[:LONGEST_QUOTE]
        self.wrong_answers += 1
        self.first_wrong_answer = self.first_wrong_answer or as_wrong_answer(quoted)
        is_unlisted = scoring.is_no_label(task, answer)
        self.unlisted_answers += is_unlisted
        if is_unlisted or not scoring.has_labels:
            self.free_answers.setdefault(position, quoted)
        if scoring.is_near_miss(task, answer):
            self.near_misses.append(as_wrong_answer(quoted))


def as_wrong_answer(quoted: tuple[str, str, str]) -> WrongAnswer:
    task, answer, expected = quoted
    return WrongAnswer(task=task, answer=answer, expected=expected)
