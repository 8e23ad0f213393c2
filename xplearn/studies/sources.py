"""A source opens a study's tasks or its game for one attempt at a time, and gives the plain agent that suits them."""

import random
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Protocol

from xplearn.agents.agent import AdvisedAgent
from xplearn.agents.own.agent import Agents, EarlierTries, OwnAgent
from xplearn.agents.player.agent import InContextAgent
from xplearn.agents.player.memory import Memory
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Episode, Task
from xplearn.envs.adventure.catalog import open_game
from xplearn.envs.adventure.described import DescribedGame
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import Adventure
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.protocol import Environment
from xplearn.envs.task import QuestionTask
from xplearn.envs.task_file.task import FileTask
from xplearn.studies.adventure.recorded_game import RecordedGame
from xplearn.studies.file_solver import SeeingSolver
from xplearn.studies.inputs import MethodPlan
from xplearn.studies.judge import Judge
from xplearn.studies.own_agent import assignment_for
from xplearn.studies.scoring import Scoring
from xplearn.studies.settings import StudySettings
from xplearn.tools.results import Quote, Tools


class Assignment(NamedTuple):
    """An assignment is what the agent faces at one position in a seed's order. It is the same for every method."""

    environment: Environment[Any]
    seed: int | None = None
    quotes: Sequence[Quote] = ()
    """The tools add each result here that quotes the task's question."""


class Source(Protocol):
    def task(self, position: int) -> Task | None:
        """Return the task, or None for a game, whose opening is known only once it has begun.

        A question is empty if only the user's agent knows it.
        """

    def open(self, position: int, context: Context) -> AbstractContextManager[Assignment]: ...

    def plain_agent(self, position: int, episode: Episode, context: Context) -> AdvisedAgent[Any, Any]: ...

    def close(self) -> None: ...


class TaskSource:
    def __init__(self, study: StudySettings, judge: Judge | None = None) -> None:
        self._inputs, self._equipment = study.prepared, study.prepared.equipment
        self.scoring = Scoring(study, judge)

    def task(self, position: int) -> Task:
        task = self._inputs.tasks[position]
        return Task(task.id, task.question, task.level if isinstance(task, Assigned) else None)

    @contextmanager
    def open(self, position: int, context: Context) -> Iterator[Assignment]:
        task, equipment, tools = self._inputs.tasks[position], self._equipment, None
        with ExitStack() as stack:  # the tools are started only for a result that is not yet recorded
            if equipment:
                assert context.client is not None
                toolbox = cache(lambda: stack.enter_context(context.live.tools.toolbox(task)))
                parts = (equipment.kit, equipment.tools, context.client, context.recorder, toolbox)
                tools = Tools(task, *parts, trusts_servers=isinstance(task, FileTask))
            yield Assignment(self._environment(task, tools, context), quotes=tools.quotes if tools else ())

    def _environment(self, task: FileTask | Assigned, tools: Tools | None, context: Context) -> QuestionTask:
        attachment = task.attachment.name if task.attachment else None
        if isinstance(task, Assigned):
            return QuestionTask(task.question, task.answer, tools=tools, attachment=attachment)
        scoring, has_tools = self.scoring, bool(self._equipment and self._equipment.kit.tools)
        return QuestionTask(
            task.question,
            task.answer or None,
            partial(scoring.grade, task, context),
            tools if has_tools else None,
            attachment,
            scoring.reader,
            image=tools.image() if tools else None,
            reminders=scoring.reminders,
        )

    def plain_agent(self, position: int, episode: Episode, context: Context) -> AdvisedAgent[Any, Any]:
        inputs = self._inputs
        assert inputs.solver and inputs.dialect and context.client
        return SeeingSolver(inputs.solver, inputs.dialect, context.client, inputs.choices)

    def close(self) -> None:
        """Do nothing, since each task is closed after its attempt."""


class OwnAgentSource(TaskSource):
    def __init__(
        self, study: StudySettings, plan: MethodPlan, agents: Agents, judge: Judge | None, unit: Context
    ) -> None:
        super().__init__(study, judge)
        self._model = plan.model.name if plan.model else ""
        self._study, self._agents, self._earlier = study, agents, EarlierTries(unit.recorder.cassette)

    def task(self, position: int) -> Task:
        task, reading = super().task(position), self._inputs.reading
        return task if reading and reading.question else Task(task.id, "")

    def plain_agent(self, position: int, episode: Episode, context: Context) -> OwnAgent:
        task = self._inputs.tasks[position]
        assert isinstance(task, FileTask)
        return OwnAgent(self._agents, context, assignment_for(self._study, task, episode, self._model), self._earlier)


class GameSource:
    """An emulator is slow to start, so each is used again. Episodes that are played at once each have their own."""

    def __init__(self, study: StudySettings, seed: int) -> None:
        self._study, self._seed = study, seed
        self._idle: SimpleQueue[Adventure] = SimpleQueue()

    def task(self, position: int) -> None:
        return None

    @contextmanager
    def open(self, position: int, context: Context) -> Iterator[Assignment]:
        try:
            game = self._idle.get_nowait()
        except Empty:
            game = self._new_game(context)
        if isinstance(game, RecordedGame):
            game.context = context
        own_seed = random.Random(f"{self._seed}/{position}").randrange(1, 2**31)
        try:
            yield Assignment(game, self._seed if self._study.same_game else own_seed)
        finally:
            self._idle.put(game)

    def _new_game(self, context: Context) -> Adventure:
        inputs = self._study.prepared
        if inputs.named:
            return DescribedGame(inputs.named.make())
        assert inputs.adventure
        return RecordedGame(context) if inputs.adventure.is_recorded else open_game(Found(inputs.adventure.game))

    def plain_agent(self, position: int, episode: Episode, context: Context) -> InContextAgent:
        assert self._study.prepared.player and context.client
        return InContextAgent(self._study.prepared.player, context.client, Memory(experiences=[]))

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


def source_of(
    study: StudySettings, plan: MethodPlan, seed: int, unit: Context, agents: Agents | None, judge: Judge | None
) -> Source:
    if agents:
        return OwnAgentSource(study, plan, agents, judge, unit)
    return GameSource(study, seed) if study.is_game else TaskSource(study, judge)
