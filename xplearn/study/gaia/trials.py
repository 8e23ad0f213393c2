"""Running one task under one condition: retrieving, solving, scoring, and perhaps learning."""

import random
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

from xplearn import stats
from xplearn.campaign.arm import Context
from xplearn.core.data import Data, Sha256, brief, digest
from xplearn.core.errors import Mismatch
from xplearn.core.events import Event
from xplearn.envs.gaia.scorer import is_correct
from xplearn.envs.gaia.tools.results import Tools
from xplearn.envs.gaia.tools.specs import Assigned
from xplearn.methods.summaries.experience import Experience
from xplearn.methods.summaries.library import Hit
from xplearn.providers.usage import TotalUsage
from xplearn.study.gaia.figures import SAW_ITS_QUESTION, Phase, Trial
from xplearn.study.gaia.settings import GaiaSettings
from xplearn.study.gaia.solver import Solver, SolverStep
from xplearn.study.gaia.summariser import summarise


@dataclass(frozen=True)
class TrialBegan(Event):
    task: Assigned
    condition: Phase
    given: list[tuple[Hit, Experience]]


@dataclass(frozen=True)
class StepTaken(Event):
    step: SolverStep


@dataclass(frozen=True)
class TrialEnded(Event):
    trial: Trial
    experience: Experience | None


class Hits(Data):
    hits: list[Hit]
    filter: Sha256 | None = None


class RunStore:
    """The run's copy of the store, in memory. No change on disk affects it."""

    def __init__(self) -> None:
        self.experiences: dict[str, Experience] = {}
        self.digest = digest([])

    def add(self, experience: Experience) -> None:
        if experience.id not in self.experiences:
            self.experiences[experience.id] = experience
            self.digest = digest([self.digest, experience.plain()])


@dataclass(frozen=True)
class TrialPlan:
    task: Assigned
    condition: Phase
    repeat: int
    learns: bool

    @property
    def name(self) -> str:
        return f"{self.task.position:03}-{self.condition}" + (f"-{self.repeat}" if self.repeat > 1 else "")

    def unit(self, arm: str) -> str:
        return f"{arm}-{self.name}"

    def run(self, settings: GaiaSettings, run_store: RunStore, context: Context) -> TrialEnded:
        task, inputs, client = self.task, settings.given, context.client
        assert client is not None
        found, seen = Hits(hits=[]), None

        def on_step(step: SolverStep) -> None:
            context.emit(StepTaken(context.unit, step))

        with ExitStack() as stack:
            toolbox = cache(lambda: stack.enter_context(context.live.toolbox(task)))
            tools = Tools(task, inputs.kit, settings.tools, client, context.recorder, toolbox)
            solver = Solver(settings.solver, inputs.dialect, client, tools, on_step)
            with context.until_stopped():
                context.recorder.may_go_on()
                if self.condition in ("experience", "unrelated"):
                    found, seen = self._retrieve(settings, run_store, context), run_store.digest
                given = [(hit, run_store.experiences[hit.id]) for hit in found.hits]
                context.emit(TrialBegan(context.unit, task, self.condition, given))
                solver.solve(task, [experience for _, experience in given])

        trajectory, usage = solver.trajectory, TotalUsage.of(client.answered, client.model)
        trial = Trial(
            unit=context.unit,
            task=task.id,
            level=task.level,
            condition=self.condition,
            repeat=self.repeat,
            ending=trajectory.ending,
            cause=trajectory.cause,
            problem=trajectory.problem,
            answer=trajectory.answer,
            correct=None,
            steps=len(trajectory.steps),
            tools=trajectory.tools,
            seconds=stats.rounded(client.seconds + tools.seconds),
            tokens=usage.total_tokens,
            cost_usd=usage.cost_usd,
            calls_without_usage=usage.calls_without_usage,
            calls_without_cost=usage.calls_without_cost,
            experiences=found.hits,
            filter=found.filter,
            store=seen,
            setup=None if context.stopped else trajectory.setup,  # whether it got that far is not on the record
            answered_as=sorted({exchange.completion.model for exchange in client.answered if exchange.completion}),
            quotes=tools.quotes,
        )
        if trial.ended and task.answer is not None:
            # The scorer reads a missing answer as the word None, which can be a task's answer.
            correct = trial.answer is not None and is_correct(trial.answer, task.answer)
            trial = trial.model_copy(update={"correct": correct})
        ended = TrialEnded(context.unit, trial, None)
        if self.learns and trial.correct:
            with context.until_stopped():
                ended = self._learn(settings, trial, trajectory.steps, context)
        if not context.stopped:
            context.emit(ended)
        return ended

    def _retrieve(self, settings: GaiaSettings, run_store: RunStore, context: Context) -> Hits:
        def search() -> Hits:
            chance = random.Random(f"{context.seed}/{context.unit}") if self.condition == "unrelated" else None
            hits = context.live.retrieve(self.task, run_store.experiences.values(), context.started_at, chance)
            return Hits(hits=hits, filter=context.live.filter_digest)

        inputs = [self.task.question, self.condition, run_store.digest]
        found, rules = context.recorder.model(Hits, "retrieval", inputs, search), settings.retrieval
        for number, hit in enumerate(found.hits, 1):
            experience = run_store.experiences.get(hit.id)
            scores = [score for score in (hit.semantic, hit.keyword) if score is not None]
            is_near = bool(scores) and min(scores) >= rules.threshold
            allowed = experience and rules.allows(experience, self.task.level, context.started_at)
            if not allowed or number > rules.per_prompt or (is_near if self.condition == "unrelated" else not is_near):
                problem = "is not one that the settings allow" if experience else "is not in the store"
                raise Mismatch(f"{context.recorder.cassette.path}, the retrieval: {brief(hit.id)} {problem}")
        return found

    def _learn(self, settings: GaiaSettings, trial: Trial, steps: list[SolverStep], context: Context) -> TrialEnded:
        assert context.client is not None
        if any(not quote.withheld for quote in trial.quotes):
            return TrialEnded(context.unit, trial.model_copy(update={"not_learned": SAW_ITS_QUESTION}), None)
        lesson = summarise(self.task.question, steps, settings.summary, context.client)
        if isinstance(lesson, str):
            return TrialEnded(context.unit, trial.model_copy(update={"not_learned": lesson}), None)
        experience = Experience(
            **dict(lesson),
            data=settings.given.data,
            task=trial.task,
            question=self.task.question,
            level=trial.level,
            tools=trial.tools,
            steps=trial.steps,
            run=context.run,
            learned_at=context.started_at,
        )
        if settings.given.saves_to != "nowhere":  # on the record, since a store that cannot be written stops the run
            context.recorder.value("saved", experience.id, lambda: context.live.save(experience))
        return TrialEnded(context.unit, trial.model_copy(update={"learned": experience.id}), experience)
