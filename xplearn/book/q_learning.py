"""The Q-learning arm trains, and then plays greedily."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Field, field_validator, model_validator

from xplearn import stats
from xplearn.agents.q_learner import DESCRIPTION, QLearner, QSettings, QTable
from xplearn.book.compiled.tables import Tables, TrainingLog, tables_for
from xplearn.book.figures import EpisodeResult, Size, WorldId
from xplearn.book.in_context import InContextResult
from xplearn.book.playing import EpisodeArm, EpisodeCount
from xplearn.campaign import runner
from xplearn.campaign.arm import Context, Outcome, Preparation, Requirements
from xplearn.campaign.episodes import EpisodeTotals, Phase
from xplearn.campaign.outline import Outline
from xplearn.core.data import Data, Sha256, Share
from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.events import Event, Progress
from xplearn.core.files import beside_the_campaign, from_file
from xplearn.envs.treasure_hunt.game import TreasureHuntGame
from xplearn.record.folder import find_run

CHECKPOINT_LIMIT = 10_000


class Checkpoint(Data):
    episodes: int
    victory_rate: float
    """The rate covers the episodes since the previous checkpoint."""
    states: int
    epsilon: float


@dataclass(frozen=True)
class CheckpointReached(Event):
    checkpoint: Checkpoint


class Demonstrations(Data):
    """Demonstrations are a model's episodes, copied from another run."""

    run: str
    journal: Sha256
    """The last hash in that run's journal identifies it."""
    world: WorldId
    episodes: list[Annotated[list[str | None], Field(max_length=1000)]] = Field(max_length=1000)

    @classmethod
    def of_run(cls, name: str, root: Path, world: WorldId) -> Self:
        """Return the whole episodes that models played in that world, once a replay shows that they are the run's."""
        folder = find_run(name, root, or_shipped=True)
        try:
            evidence = runner.replay(folder).evidence
        except Mismatch as error:
            raise BadInput(f"{folder.id} does not replay, so nothing is taken from it: {error}") from None
        results = [member for result in evidence.arms.values() for member in (result, *result.members().values())]
        played = [result for result in results if isinstance(result, InContextResult) and result.world == world]
        episodes = [[move.action for move in one.moves] for result in played for one in result.attempts if one.finished]
        if not episodes:
            raise BadInput(f"in {folder.id} no model played a whole episode in the world {world}")
        return cls(run=folder.id, journal=evidence.hashes.journal, world=world, episodes=episodes[:1000])


class QLearningResult(EpisodeResult):
    kind: Literal["q_learning"] = "q_learning"
    curve: list[Checkpoint]


class QLearningArm(EpisodeArm, QSettings):
    result_type = QLearningResult

    kind: Literal["q_learning"] = "q_learning"
    protocol: int = 1
    episodes: EpisodeCount = 10_000
    eval_episodes: EpisodeCount = 100
    checkpoint_interval: int = Field(default=1000, ge=1)
    start_table: Annotated[QTable | None, from_file(QTable)] = None
    """The learner goes on from this saved table, with its epsilon."""
    start_epsilon: Share | None = None
    """Training starts with this epsilon, in place of 1 or of the saved table's."""
    from_run: str | None = Field(default=None, max_length=1000)
    """The learner first studies the episodes that a model played in this run."""
    inputs: Demonstrations | None = None

    _beside = field_validator("from_run")(beside_the_campaign)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.episodes > CHECKPOINT_LIMIT * self.checkpoint_interval:
            raise ValueError(f"checkpoint_interval: gives more than the limit of {CHECKPOINT_LIMIT:,} checkpoints")
        if self.from_run and (self.stochastic or self.environment or self.more_worlds):
            raise ValueError("from_run: recorded actions can be played again only in one deterministic world")
        return self

    def requirements(self) -> Requirements:
        lacks_inputs = (self.from_run is None) != (self.inputs is None)
        resources = ["from_run"] if self.from_run else []
        return replace(super().requirements(), resources=resources, lacks_inputs=lacks_inputs)

    def prepare(self, preparation: Preparation) -> Self:
        arm, resources = super().prepare(preparation), preparation.resources
        if self.from_run is None:
            return arm
        shown = Demonstrations.of_run(resources.from_run or self.from_run, resources.root, self.world_id())
        return arm.model_copy(update={"inputs": shown, "from_run": shown.run})

    def outline(self) -> Outline:
        known = {"saved Q-tables": self.start_table, "sets of demonstrations": self.inputs}
        start = {what: [entry] for what, entry in known.items() if entry}
        return Outline(agent=DESCRIPTION, subjects=[self.subject()], start=start)

    def tables(self, moves: int) -> Tables | None:
        plain = self.stochastic or self.environment or self.more_worlds or self.eval_worlds
        return None if plain else tables_for(self.world, moves)

    def new_learner(self, seed: int) -> QLearner:
        learner = QLearner(QSettings(**{key: getattr(self, key) for key in QSettings.model_fields}), seed)
        if self.start_table:
            learner.restore(self.start_table)
        if self.start_epsilon is not None:
            learner.epsilon = self.start_epsilon
        if self.inputs:
            for actions in self.inputs.episodes:
                learner.study(TreasureHuntGame(self.world), actions)
        return learner

    def learn_uncompiled(self, learner: QLearner, on_hundred: Callable[[str, int, int], None]) -> TrainingLog:
        ended, states, epsilons = [], [], []
        for phase, total, play in (
            ("training", self.episodes, learner.train),
            ("evaluation", self.eval_episodes, learner.evaluate),
        ):
            for number, game in zip(range(1, total + 1), self.games(phase), strict=False):
                play(game)
                ended.append(EpisodeTotals.of_game(game))
                if phase == "training":
                    states.append(len(learner.values))
                    epsilons.append(learner.epsilon)
                learner.check_size()
                if number % 100 == 0 or number == total:
                    on_hundred(phase, number, total)
        victories, scores, lengths = (np.array([episode[field] for episode in ended]) for field in range(3))
        return TrainingLog(victories, scores, lengths, np.array(states), np.array(epsilons))

    def run(self, context: Context) -> Outcome:
        learner = self.new_learner(context.seed)
        ended: list[EpisodeTotals] = []
        curve: list[Checkpoint] = []

        def on_hundred(phase: str, number: int, total: int) -> None:
            context.recorder.may_go_on()
            context.emit(Progress(context.unit, phase, number, total))

        def work(tables: Tables | None) -> object:
            counts = (self.episodes, self.eval_episodes)
            log = tables.run(learner, *counts) if tables else self.learn_uncompiled(learner, on_hundred)
            ended.extend(log.totals())
            for since in range(0, self.episodes, self.checkpoint_interval):
                curve.append(_checkpoint(log, since, min(since + self.checkpoint_interval, self.episodes)))
                context.emit(CheckpointReached(context.unit, curve[-1]))
            return [ended[: self.episodes], ended[self.episodes :], learner.values]

        seconds = 0.0
        with context.until_stopped():
            context.recorder.may_go_on()
            if tables := self.tables(self.most_steps()):
                tables.run(QLearner(seed=0), 0, 0)  # loading the compiled code is no part of the learner's time
            seconds = context.recorder.timed("learning", lambda: work(tables))
        if context.stopped:  # where it stopped is not on the record, so none of it counts
            learner, ended, curve = self.new_learner(context.seed), [], []

        table = learner.table()
        training, evaluation = ended[: self.episodes], ended[self.episodes :]
        for phase, of_phase in zip(get_args(Phase), (training, evaluation), strict=True):
            for number, totals in enumerate(of_phase, 1):
                context.episodes.add(totals.episode(context.unit, phase, number))
        figures = self.figures(training, evaluation)
        memory = Size.of(table, len(table.values))
        result = QLearningResult(**figures, seconds=seconds, memory=memory, calls=0, curve=curve)
        return Outcome(result, {"table": table})


def _checkpoint(log: TrainingLog, since: int, until: int) -> Checkpoint:
    return Checkpoint(
        episodes=until,
        victory_rate=stats.rounded(int(log.victories[since:until].sum()) / (until - since)),
        states=int(log.states[until - 1]),
        epsilon=stats.rounded(float(log.epsilons[until - 1])),
    )
