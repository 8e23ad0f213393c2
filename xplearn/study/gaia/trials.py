"""A trial runs one task under one condition: it retrieves, solves, scores, and perhaps learns."""

import random
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from xplearn import stats
from xplearn.agents.solver.agent import Solver
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Episode, Note, Task
from xplearn.core.data import Data, Sha256, brief, digest
from xplearn.core.errors import Mismatch
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.task import QuestionTask
from xplearn.methods.method import MethodContext
from xplearn.methods.summaries.experience import Experience, Lesson
from xplearn.methods.summaries.library import Hit
from xplearn.methods.summaries.method import Summaries, experience_of
from xplearn.providers.usage import TotalUsage
from xplearn.study.gaia.figures import SAW_ITS_QUESTION, Trial, TrialKind
from xplearn.study.gaia.settings import GaiaSettings
from xplearn.study.loop import logged, play_episode
from xplearn.tools.results import Tools


class Hits(Data):
    hits: list[Hit]
    filter: Sha256 | None = None


class TrialOutcome(NamedTuple):
    trial: Trial
    experience: Experience | None


class RunStore:
    """A run keeps its own copy of the store in memory, so no change on disk affects it."""

    def __init__(self, experiences: Iterable[Experience]) -> None:
        self.experiences: dict[str, Experience] = {}
        self.digest = digest([])
        for experience in experiences:
            self.add(experience)

    def add(self, experience: Experience) -> None:
        if experience.id not in self.experiences:
            self.experiences[experience.id] = experience
            self.digest = digest([self.digest, experience.plain()])


@dataclass(frozen=True)
class TrialPlan:
    task: Assigned
    condition: TrialKind
    repeat: int
    learns: bool

    @property
    def name(self) -> str:
        return f"{self.task.position:03}-{self.condition}" + (f"-{self.repeat}" if self.repeat > 1 else "")

    def unit(self, arm: str) -> str:
        return f"{arm}-{self.name}"

    def run(self, settings: GaiaSettings, run_store: RunStore, context: Context) -> TrialOutcome:
        task, client = self.task, context.client
        assert client is not None
        solver = Solver(settings.solver, settings.given.dialect, client)
        method = SharedSummaries(self, settings, run_store, context)
        episode = Episode(
            unit=context.unit,
            phase="training" if self.condition == "learning" else "evaluation",
            method=f"{self.condition}, repeat {self.repeat}" if self.repeat > 1 else self.condition,
            task=(asked := Task(task.id, task.question)),
        )
        calls = None
        with opened_task(task, settings, context) as (environment, tools), context.until_stopped():
            context.recorder.may_go_on()
            with logged(episode, context):
                if self.condition in ("experience", "unrelated"):
                    solver.advice = episode.advice = method.advice(asked)
                    episode.given = method.sources()
                play_episode(environment, solver, episode, context)
                calls = client.answered  # a trial's figures leave out the summariser's call
                if self.learns and episode.victory and any(not quote.withheld for quote in tools.quotes):
                    method.not_learned = SAW_ITS_QUESTION
                elif self.learns:
                    method.learn(episode)
                episode.learned = method.learned.notes() if method.learned else []
                episode.learned += [Note("Not learned", method.not_learned)] if method.not_learned else []

        calls = client.answered if calls is None else calls
        usage = TotalUsage.of(calls, client.model)
        trial = Trial(
            unit=context.unit,
            task=task.id,
            level=task.level,
            condition=self.condition,
            repeat=self.repeat,
            ending=solver.ending,
            cause=episode.cause,  # type: ignore[arg-type]
            problem=episode.problem,
            answer=episode.answer,
            correct=episode.victory,
            steps=solver.replies,
            tools=environment.tools_used,
            seconds=stats.total([*(exchange.seconds for exchange in calls), tools.seconds]),
            tokens=usage.total_tokens,
            cost_usd=usage.cost_usd,
            calls_without_usage=usage.calls_without_usage,
            calls_without_cost=usage.calls_without_cost,
            experiences=method.found.hits,
            filter=method.found.filter,
            store=method.store_seen,
            setup=solver.setup if episode.finished else None,  # whether a stopped one got that far is not on the record
            answered_as=sorted({exchange.completion.model for exchange in calls if exchange.completion}),
            quotes=tools.quotes,
            learned=method.learned.id if method.learned else None,
            not_learned=method.not_learned,
        )
        return TrialOutcome(trial, method.learned)


@contextmanager
def opened_task(task: Assigned, settings: GaiaSettings, context: Context) -> Iterator[tuple[QuestionTask, Tools]]:
    """Yield the task as an environment, with its tools. They are started only for a result that is not recorded."""
    assert context.client is not None
    with ExitStack() as stack:
        toolbox = cache(lambda: stack.enter_context(context.live.toolbox(task)))
        tools = Tools(task, settings.given.kit, settings.tools, context.client, context.recorder, toolbox)
        attachment = task.attachment.name if task.attachment else None
        yield QuestionTask(task.question, task.answer, tools=tools, attachment=attachment), tools


class SharedSummaries(Summaries):
    """The method `summaries` for one trial. Its store is the whole run's, has filters, and may be saved to disk."""

    shows_answer = False  # the store outlives the run, and must give no task's answer away

    def __init__(self, plan: TrialPlan, arm: GaiaSettings, run_store: RunStore, unit: Context) -> None:
        self.context = MethodContext(unit.client, unit.recorder, unit.seed, on_reply=self._note_problem)
        self.summary, self.prompt = arm.summary, arm.solver.prompt
        self.found = Hits(hits=[])
        self.store_seen: str | None = None
        self.learned: Experience | None = None
        self.not_learned: str | None = None
        self._plan, self._arm, self._run_store, self._unit = plan, arm, run_store, unit

    def retrieve(self, task: Task) -> list[Experience]:
        plan, unit, stored, rules = self._plan, self._unit, self._run_store.experiences, self._arm.retrieval
        is_unrelated = plan.condition == "unrelated"

        def search() -> Hits:
            chance = random.Random(f"{unit.seed}/{unit.unit}") if is_unrelated else None
            hits = unit.live.retrieve(plan.task, stored.values(), unit.started_at, chance)
            return Hits(hits=hits, filter=unit.live.filter_digest)

        found = unit.recorder.model(Hits, "retrieval", [task.question, plan.condition, self._run_store.digest], search)
        for number, hit in enumerate(found.hits, 1):
            experience = stored.get(hit.id)
            scores = [score for score in (hit.semantic, hit.keyword) if score is not None]
            is_near = bool(scores) and min(scores) >= rules.threshold
            allowed = experience and rules.allows(experience, plan.task.level, unit.started_at)
            if not allowed or number > rules.per_prompt or is_near == is_unrelated:
                problem = "is not one that the settings allow" if experience else "is not in the store"
                raise Mismatch(f"{unit.recorder.cassette.path}, the retrieval: {brief(hit.id)} {problem}")
        self.found, self.store_seen = found, self._run_store.digest
        return [stored[hit.id] for hit in found.hits]

    def sources(self) -> list[Note]:
        stored = self._run_store.experiences
        notes = [Note(f"Retrieved {hit.id}, from task {stored[hit.id].task} ({hit})") for hit in self.found.hits]
        return notes or [Note("Retrieved nothing")]

    def keep(self, lesson: Lesson, episode: Episode) -> None:
        inputs, unit, level = self._arm.given, self._unit, self._plan.task.level
        experience = experience_of(
            lesson, episode, data=inputs.data, level=level, run=unit.run, learned_at=unit.started_at
        )
        if inputs.saves_to != "nowhere":  # on the record, since a store that cannot be written stops the run
            unit.recorder.value("saved", experience.id, lambda: unit.live.save(experience))
        self.learned = experience

    def _note_problem(self, problem: str) -> None:
        self.not_learned = problem or None
