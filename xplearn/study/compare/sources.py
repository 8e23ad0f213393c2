"""A source gives a study its environments, and the plain agent that suits them."""

import random
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

from xplearn.agents.player.agent import InContextAgent
from xplearn.agents.player.memory import Memory
from xplearn.agents.solver.agent import Solver
from xplearn.campaign.arm import Context
from xplearn.envs.adventure.described import DescribedGame
from xplearn.envs.adventure.protocol import Adventure
from xplearn.envs.protocol import Environment
from xplearn.envs.task import QuestionTask
from xplearn.study.adventure.recorded_game import game_to_play
from xplearn.study.compare.scoring import Scoring
from xplearn.study.compare.settings import StudySettings
from xplearn.study.gaia.trials import opened_task


class Assignment(NamedTuple):
    """An assignment is what the agent faces at one position in a seed's order. It is the same for every method."""

    environment: Environment[Any]
    task_id: str = ""
    seed: int | None = None


class TaskSource:
    def __init__(self, study: StudySettings, context: Context) -> None:
        self._inputs = inputs = study.given
        self._context = context
        self._assigned = {task.id: task for task in inputs.gaia.given.evaluate} if inputs.gaia else {}
        self.scoring = Scoring(study, context.recorder)

    @contextmanager
    def open(self, position: int) -> Iterator[Assignment]:
        task = self._inputs.tasks[position]
        if gaia := self._inputs.gaia:
            with opened_task(self._assigned[task.id], gaia, self._context) as (environment, _):
                yield Assignment(environment, task.id)
        else:
            scorer = partial(self.scoring.score, task)
            yield Assignment(QuestionTask(task.question, task.answer, scorer, reader=self.scoring.reader), task.id)

    def plain_agent(self) -> Solver:
        inputs, client = self._inputs, self._context.client
        assert inputs.solver and inputs.dialect and client
        return Solver(inputs.solver, inputs.dialect, client, inputs.choices)


class GameSource:
    def __init__(self, game: Adventure, study: StudySettings, seed: int, context: Context) -> None:
        self._game, self._player, self._seed, self._client = game, study.given.player, seed, context.client

    @contextmanager
    def open(self, position: int) -> Iterator[Assignment]:
        yield Assignment(self._game, seed=random.Random(f"{self._seed}/{position}").randrange(1, 2**31))

    def plain_agent(self) -> InContextAgent:
        assert self._player and self._client
        return InContextAgent(self._player, self._client, Memory(experiences=[]))


Source = TaskSource | GameSource


@contextmanager
def open_source(study: StudySettings, seed: int, context: Context) -> Iterator[Source]:
    inputs = study.given
    if inputs.tasks:
        yield TaskSource(study, context)
        return
    if inputs.named:
        game: Adventure = DescribedGame(inputs.named.make())
    else:
        assert inputs.adventure
        game = game_to_play(inputs.adventure, context)
    with closing(game):
        yield GameSource(game, study, seed, context)
