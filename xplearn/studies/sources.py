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
from xplearn.agents.solver.agent import Solver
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
    def __init__(self, study: StudySettings) -> None:
        self._inputs = study.prepared
        self.scoring = Scoring(study)

    def task(self, position: int) -> Task:
        task = self._inputs.tasks[position]
        return Task(task.id, task.question, task.level if isinstance(task, Assigned) else None)

    @contextmanager
    def open(self, position: int, context: Context) -> Iterator[Assignment]:
        task, gaia = self._inputs.tasks[position], self._inputs.gaia
        if not isinstance(task, Assigned):
            scorer = partial(self.scoring.score, task, context.recorder)
            yield Assignment(QuestionTask(task.question, task.answer or None, scorer, reader=self.scoring.reader))
            return
        assert gaia and context.client
        with ExitStack() as stack:  # the tools are started only for a result that is not yet recorded
            toolbox = cache(lambda: stack.enter_context(context.live.gaia.toolbox(task)))
            tools = Tools(task, gaia.kit, gaia.tools, context.client, context.recorder, toolbox)
            attachment = task.attachment.name if task.attachment else None
            environment = QuestionTask(task.question, task.answer, tools=tools, attachment=attachment)
            yield Assignment(environment, quotes=tools.quotes)

    def plain_agent(self, position: int, episode: Episode, context: Context) -> AdvisedAgent[Any, Any]:
        inputs = self._inputs
        assert inputs.solver and inputs.dialect and context.client
        return Solver(inputs.solver, inputs.dialect, context.client, inputs.choices)

    def close(self) -> None:
        """Do nothing, since each task is closed after its attempt."""


class OwnAgentSource(TaskSource):
    def __init__(self, study: StudySettings, agents: Agents, unit: Context) -> None:
        super().__init__(study)
        self._study, self._agents, self._earlier = study, agents, EarlierTries(unit.recorder.cassette)

    def task(self, position: int) -> Task:
        task, reading = super().task(position), self._inputs.reading
        return task if reading and reading.question else Task(task.id, "")

    def plain_agent(self, position: int, episode: Episode, context: Context) -> OwnAgent:
        task = self._inputs.tasks[position]
        assert isinstance(task, FileTask)
        return OwnAgent(self._agents, context, assignment_for(self._study, task, episode), self._earlier)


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


def source_of(study: StudySettings, seed: int, unit: Context, agents: Agents | None) -> Source:
    if agents:
        return OwnAgentSource(study, agents, unit)
    return GameSource(study, seed) if study.is_game else TaskSource(study)
