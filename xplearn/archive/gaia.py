"""Releases 0.1.0 and 0.2.0 had an arm of the kind `gaia`, whose evidence listed every trial."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from xplearn.archive.stored import NO_FIGURES, NO_USAGE, Reader
from xplearn.campaign.episodes import Episode, Task
from xplearn.campaign.outline import DATA_UNCHECKED, Outline, OwnScore, TakenSlice
from xplearn.core.data import Count
from xplearn.core.text import counted, listed
from xplearn.envs.gaia.task import GaiaTask
from xplearn.methods.catalog import DESCRIPTIONS
from xplearn.methods.summaries.experience import Experience
from xplearn.stats.comparison import Comparison
from xplearn.stats.estimates import Estimate
from xplearn.studies.figures import Gain, Learning, MethodResult, StudyResult, Tally
from xplearn.studies.gaia.inputs import OWN_QUESTION
from xplearn.studies.outline import NOT_KNOWN_TO_BE_GAIA, own_scores
from xplearn.studies.shorthands import CONDITIONS
from xplearn.studies.slices import Slice

Condition = Literal["baseline", "experience", "unrelated"]
LEARNING = "The model solves a first set of tasks, and summarises each success as an experience."
LEFT_OUT = (
    "Release 0.1.0 left trials with a failed call ({:,} here) out of these figures, along with their partners. That"
    " can inflate an accuracy or a gain; today such trials count as wrong."
)
_SHARED_OF_A_TRIAL = {
    *("task", "level", "condition", "repeat", "ending", "cause", "correct", "steps", "seconds", "tokens", "cost_usd"),
    *("calls_without_usage", "calls_without_cost", "experiences"),
}
_NOT_SHARED = {"aliases", "tools", "withheld_tools"}


class _Task(GaiaTask, Reader):
    position: Count


class _Inputs(Reader):
    data: Literal["gaia", "practice"]
    split: str
    learn: list[_Task]
    evaluate: list[_Task]
    all_ids: list[str]
    store: list[Experience]
    filter: str | None


class GaiaArm(Reader):
    learn: Slice | None
    evaluate: Slice | None
    leave_out: list[str]
    already_done: list[str] = []  # noqa: RUF012 (pydantic copies it)
    conditions: list[Condition]
    repeats: Literal[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
    keep_learning: bool
    inputs: _Inputs

    @property
    def is_private(self) -> bool:
        return self.inputs.data == "gaia" or any(experience.private for experience in self.inputs.store)

    @property
    def calls_a_model(self) -> bool:
        return True

    def units(self) -> list[str]:
        """Return a unit for each trial, in the order in which the conditions took turns."""
        units = [f"{task.position:03}-learning" for task in self.inputs.learn]
        for turn, (task, repeat) in enumerate(itertools.product(self.inputs.evaluate, range(1, self.repeats + 1))):
            first, suffix = turn % len(self.conditions), f"-{repeat}" if repeat > 1 else ""
            units += [
                f"{task.position:03}-{name}{suffix}" for name in self.conditions[first:] + self.conditions[:first]
            ]
        return units

    def outline(self) -> Outline:
        inputs, dropped = self.inputs, self.leave_out + self.already_done
        methods = {name: DESCRIPTIONS[CONDITIONS[name]] for name in self.conditions if self.evaluate}
        left_out = (
            [f"The author left out {counted(len(dropped), 'task')} by name: {listed(dropped)}."] if dropped else []
        )
        if self.evaluate and self.evaluate.ids:
            left_out.append(f"The author picked the evaluated tasks by name: {listed(self.evaluate.ids)}.")
        split, slices = "practice" if inputs.data == "practice" else inputs.split, {}
        for name, chosen, tasks in (("learn", self.learn, inputs.learn), ("evaluate", self.evaluate, inputs.evaluate)):
            if chosen:
                plain = [task.model_dump(exclude={"position"}) for task in tasks]
                slices[name] = TakenSlice(split, slice(chosen.start, chosen.end), plain)
        additions = {"the number of experiences at its start": len(inputs.store), "the author's filter": inputs.filter}
        return Outline(
            methods=({"learning": LEARNING} if self.learn else {}) | methods,
            subjects=[("gaia", inputs.data)] if self.evaluate else [],
            tasks=inputs.evaluate,
            own_scores=_own_scores,
            left_out=dropped,
            ids_to_submit=inputs.all_ids if self.repeats == 1 else (),
            start={"experiences": inputs.store} if inputs.store else {},
            additions={what: value for what, value in additions.items() if value},
            slices=slices,
            notes={"tasks_left_out": left_out, DATA_UNCHECKED: [NOT_KNOWN_TO_BE_GAIA] if inputs.data == "gaia" else []},
        )

    def episodes(
        self, result: "GaiaResult", stored: Iterable[Episode], calls: Mapping[str, list[int]]
    ) -> Iterator[Episode]:
        """Yield an episode for each trial. Release 0.1.0 stored none, and 0.2.0 kept some fields in the evidence."""
        by_unit = {episode.unit: episode for episode in stored}
        tasks = {task.id: task for task in self.inputs.learn + self.inputs.evaluate}
        for trial in result.trials:
            if task := tasks.get(trial.task):
                episode = by_unit.get(trial.unit) or trial.as_episode(task, calls.get(trial.unit, []))
                episode.task = Task(task.id, task.question, task.level)
                yield trial.complete(episode)


def _own_scores(result: StudyResult) -> dict[str, OwnScore]:
    return {name: score._replace(name=CONDITIONS[name]) for name, score in own_scores(result).items()}


class _Hit(Reader):
    id: str


class _Trial(Reader):
    unit: str
    task: str
    condition: str
    repeat: int
    ending: str
    cause: str | None = None
    problem: str
    answer: str | None
    correct: bool | None
    steps: int
    tools: list[str]
    seconds: float
    tokens: int | None
    cost_usd: float | None
    experiences: list[_Hit]
    learned: str | None = None
    not_learned: str | None = None

    def as_episode(self, task: _Task, calls: list[int]) -> Episode:
        return Episode(
            unit=self.unit,
            phase="training" if self.condition == "learning" else "evaluation",
            method=self.condition,
            moves=self.steps,
            finished=self.ending not in ("unfinished", "provider_failure"),
            score=None if self.correct is None else float(self.correct),
            victory=self.correct,
            answer=self.answer,
            expected=task.answer,
            tools=self.tools,
            cause=self.cause,
            problem=self.problem,
            calls=calls,
        )

    def complete(self, episode: Episode) -> Episode:
        episode.method, episode.repeat, episode.ending = self.condition, self.repeat, self.ending
        episode.seconds, episode.tokens, episode.cost_usd = self.seconds, self.tokens, self.cost_usd
        episode.retrieved = [hit.id for hit in self.experiences]
        episode.taught, episode.not_learned = self.learned or "", self.not_learned or ""
        return episode


class _Score(Reader):
    scored: int
    correct: int


class _Outcomes(_Score):
    accuracy: float | None
    trials: int
    unfinished: int = 0
    unanswered: int
    mean_steps: float | None
    tokens: int | None
    cost_usd: float | None
    levels: dict[str, _Score]


class _Gain(Reader):
    tasks: int
    difference: float
    low: float
    high: float
    p: float
    shows_a_difference: bool
    detectable_difference: float | None = None
    helped: list[str]
    hurt: list[str]

    def comparison(self, against: str) -> Comparison:
        is_shown = self.shows_a_difference and not self.low <= 0 <= self.high
        figures = self.model_dump(include={"difference", "low", "high", "p"})
        names = {"method": "experience", "against": against, "measure": "accuracy"}
        return Comparison(**names, **figures, unit="task", units=self.tasks, shown=is_shown, detail=None)  # type: ignore[arg-type]


class _Store(Reader):
    at_start: int
    preloaded: int
    learned: int
    not_learned: int


class GaiaResult(Reader):
    protocol: int = 1
    label: str
    split: str
    tools: list[str]
    sandbox: str | None
    withheld_tools: list[str]
    store: _Store
    learning: _Outcomes | None
    baseline: _Outcomes | None
    experience: _Outcomes | None
    unrelated: _Outcomes | None
    gain: _Gain | None
    gain_over_unrelated: _Gain | None
    trials: list[_Trial]

    def as_study(self) -> StudyResult:
        scored = {name: outcomes for name in CONDITIONS if (outcomes := getattr(self, name))}
        methods = {name: self._method(name, outcomes) for name, outcomes in scored.items()}
        if self.learning and "experience" not in methods:
            methods["experience"] = self._method("experience", None)
        learn = self.learning.trials if self.learning else 0
        tasks = len({trial.task for trial in self.trials if trial.condition != "learning"})
        is_own_question = [trial.task for trial in self.trials] == [OWN_QUESTION]
        return StudyResult(
            label=self.label,
            is_game=False,
            measure="accuracy",
            feedback="score",
            episodes=learn + tasks,
            learn=learn,
            keeps_learning=any(trial.learned for trial in self.trials if trial.condition == "experience"),
            is_unaided=True,
            seeds=1,
            repeats=max((trial.repeat for trial in self.trials), default=1),
            unscored=None if self.split != "test" else "own_question" if is_own_question else "test_split",
            duplicates={},
            tools=self.tools,
            sandbox=self.sandbox,
            withheld_tools=self.withheld_tools,
            is_uncorrected=bool(self.gain and self.gain_over_unrelated),
            remarks=list(self._remarks()),
            methods=methods,
        )

    def _method(self, name: str, outcomes: _Outcomes | None) -> MethodResult:
        trials = [trial for trial in self.trials if trial.condition == name]
        found: dict[str, Any] = {
            "scored": sum(trial.correct is not None for trial in trials),
            "advised": None if name == "baseline" else sum(bool(trial.experiences) for trial in trials),
            "causes": dict(Counter(trial.cause for trial in trials if trial.cause)),
        }
        if outcomes:
            found |= outcomes.model_dump(include={"scored", "correct", "unfinished", "unanswered", "mean_steps"})
            if outcomes.accuracy is not None:
                found["score"] = Estimate(mean=outcomes.accuracy, low=None, high=None)
                found["levels"] = {
                    level: Tally(ended=of.scored, correct=of.correct) for level, of in outcomes.levels.items()
                }
        if name == "experience":
            found |= self._of_experience()
        if not outcomes:  # the run only learned
            outcomes, trials = self.learning, [trial for trial in self.trials if trial.condition == "learning"]
        assert outcomes is not None
        calls = sum(trial.steps for trial in trials)
        spent = {"calls": calls, "total_tokens": outcomes.tokens, "cost_usd": outcomes.cost_usd}
        return MethodResult.model_validate(NO_FIGURES | found | {"usage": NO_USAGE.model_copy(update=spent)})

    def _of_experience(self) -> dict[str, Any]:
        found: dict[str, Any] = {"figures": self.store.plain()}
        if learning := self.learning:
            ended = learning.trials - learning.unfinished
            found["learning"] = Learning(ended=ended, correct=learning.correct, planned=learning.trials, failed_calls=0)
        if gain := self.gain or self.gain_over_unrelated:
            found["gain"] = Gain(**gain.model_dump(include=set(Gain.model_fields)))
        if self.gain:
            found["comparison"] = self.gain.comparison("baseline")
        if self.gain_over_unrelated:
            found["over_placebo"] = self.gain_over_unrelated.comparison("unrelated")
        return found

    def _remarks(self) -> Iterator[str]:
        if left_out := sum(trial.ending == "provider_failure" for trial in self.trials):
            yield LEFT_OUT.format(left_out)
        if self.protocol == 1 and any(trial.ending == "unfinished" for trial in self.trials):
            yield "The run did not finish, and these figures cover only the trials that ended."
        if self.gain and self.gain_over_unrelated:
            yield "This run's release did not correct its two comparisons for their number, as xplearn does today."
        if self.store.learned:
            yield "This run's release counted what learning cost only in the totals, and not under a condition."


def shareable(result: dict[str, Any]) -> dict[str, Any]:
    """Return the stored result without any field that can quote a question."""
    trials = [{key: value for key, value in trial.items() if key in _SHARED_OF_A_TRIAL} for trial in result["trials"]]
    return {key: value for key, value in result.items() if key not in _NOT_SHARED} | {"trials": trials}
