"""The environments of a study, each with the plain agent that suits it."""

import random
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from numbers import Real
from typing import Any

from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Task
from xplearn.core import plugins
from xplearn.core.data import brief
from xplearn.core.user_code.failures import CodeFailed
from xplearn.envs.adventure.catalog import open_game
from xplearn.envs.adventure.described import DescribedGame
from xplearn.envs.adventure.identity import Found
from xplearn.envs.adventure.protocol import Adventure
from xplearn.envs.protocol import Environment
from xplearn.envs.task import QuestionTask, Scorer, default_scorer
from xplearn.methods.agent import AdvisedAgent
from xplearn.methods.in_context.agent import InContextAgent
from xplearn.methods.in_context.memory import Memory
from xplearn.methods.solver.agent import Solver
from xplearn.study.adventure.recorded_game import RecordedGame
from xplearn.study.compare.settings import StudySettings
from xplearn.study.gaia.trials import opened_task


class Source:
    """A source gives one seed of a study the environment for each position in its order."""

    def __init__(self, study: StudySettings, seed: int, context: Context) -> None:
        self._study, self._inputs, self._seed, self._context = study, study.given, seed, context

    @contextmanager
    def open(self, position: int) -> Iterator[Environment[Any]]:
        raise NotImplementedError
        yield

    def seed_of(self, position: int) -> int | None:
        """Return the seed with which the environment is reset. It is the same for every method."""
        return None

    def task_at(self, position: int, opening: str) -> Task:
        raise NotImplementedError

    def plain_agent(self) -> AdvisedAgent[Any, Any]:
        raise NotImplementedError

    def close(self) -> None:
        """Free what the source holds."""


class TaskSource(Source):
    def __init__(self, study: StudySettings, seed: int, context: Context) -> None:
        super().__init__(study, seed, context)
        gaia = self._inputs.gaia
        self._assigned = {task.id: task for task in gaia.given.evaluate} if gaia else {}
        answers = [*self._inputs.choices, *(task.answer for task in self._inputs.tasks)]
        self._scorer: Scorer = partial(_users_score, study.scorer) if study.scorer else default_scorer(answers)

    @contextmanager
    def open(self, position: int) -> Iterator[Environment[Any]]:
        task = self._inputs.tasks[position]
        if gaia := self._inputs.gaia:
            with opened_task(self._assigned[task.id], gaia, self._context) as (environment, _):
                yield environment
        else:
            yield QuestionTask(task.question, task.answer, self._scorer)

    def task_at(self, position: int, opening: str) -> Task:
        return Task(self._inputs.tasks[position].id, opening)

    def plain_agent(self) -> Solver:
        inputs, client = self._inputs, self._context.client
        assert inputs.solver and inputs.dialect and client
        return Solver(inputs.solver, inputs.dialect, client, inputs.choices)


class GameSource(Source):
    def __init__(self, study: StudySettings, seed: int, context: Context) -> None:
        super().__init__(study, seed, context)
        named, adventure = self._inputs.named, self._inputs.adventure
        self._game: Adventure
        if named:
            self._game = DescribedGame(named.make())
        elif adventure and adventure.game.world:
            self._game = open_game(Found(adventure.game))
        else:
            self._game = RecordedGame(context)

    @contextmanager
    def open(self, position: int) -> Iterator[Environment[Any]]:
        yield self._game

    def seed_of(self, position: int) -> int:
        return random.Random(f"{self._seed}/{position}").randrange(1, 2**31)

    def task_at(self, position: int, opening: str) -> Task:
        return Task("", opening)

    def plain_agent(self) -> InContextAgent:
        assert self._inputs.player and self._context.client
        return InContextAgent(self._inputs.player, self._context.client, Memory(experiences=[]))

    def close(self) -> None:
        self._game.close()


def open_source(study: StudySettings, seed: int, context: Context) -> closing[Source]:
    return closing((TaskSource if study.given.tasks else GameSource)(study, seed, context))


def _users_score(name: str, answer: str, expected: str) -> float:
    plugin = plugins.find(f"scorer {name}")
    score = plugin.new_guard(allow_programs=False).call(plugin.function, answer, expected)
    if not ((isinstance(score, Real) or type(score).__name__ == "bool") and 0 <= float(score) <= 1):  # NumPy's too
        problem = f"the scorer {name} should return True, False or a number from 0 to 1"
        raise CodeFailed(f"{plugin.path.name}: {problem}", f"it returned {brief(score)}")
    return float(score)
