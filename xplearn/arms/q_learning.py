"""The Q-learning arm: train, then play greedily."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from xplearn import stats
from xplearn.agents.q_learning import QLearner, QSettings, QTable
from xplearn.arms.base import Context, Outcome
from xplearn.arms.episodes import Episode, EpisodeArm, EpisodeCount, EpisodeResult, Size, episode_figures
from xplearn.data import Data
from xplearn.envs.protocol import Game
from xplearn.errors import BadInput
from xplearn.events import Event, Progress
from xplearn.files import from_file

STATE_LIMIT = 300_000
CHECKPOINT_LIMIT = 10_000


class Checkpoint(Data):
    episodes: int
    victory_rate: float
    """Since the checkpoint before."""
    states: int
    epsilon: float


@dataclass(frozen=True)
class Reached(Event):
    checkpoint: Checkpoint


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
    """A saved table to go on from, with its epsilon."""

    @model_validator(mode="after")
    def _keeps_its_curve_short(self) -> Self:
        if self.episodes > CHECKPOINT_LIMIT * self.checkpoint_interval:
            raise ValueError(f"checkpoint_interval: gives more than the limit of {CHECKPOINT_LIMIT:,} checkpoints")
        return self

    def run(self, context: Context) -> Outcome:
        game = self.new_game()
        learner = self._new_learner(context.seed)
        training: list[Episode] = []
        evaluation: list[Episode] = []
        curve: list[Checkpoint] = []

        def work() -> object:
            for number in range(1, self.episodes + 1):
                learner.train(game)
                if len(learner.values) > STATE_LIMIT:
                    raise BadInput(f"{context.unit}: the table grew past the limit of {STATE_LIMIT:,} states")
                training.append(self._ended(context, game, "training", number, self.episodes))
                if number % self.checkpoint_interval == 0 or number == self.episodes:
                    curve.append(_checkpoint(learner, training, since=curve[-1].episodes if curve else 0))
                    context.emit(Reached(context.unit, curve[-1]))
            for number in range(1, self.eval_episodes + 1):
                learner.evaluate(game)
                evaluation.append(self._ended(context, game, "evaluation", number, self.eval_episodes))
            return [training, evaluation, learner.values]

        seconds = 0.0
        with context.until_stopped():
            seconds = context.recorder.timed("learning", work)
        if context.stopped:  # where it stopped is not on the record, so none of it counts
            learner, training, evaluation, curve = self._new_learner(context.seed), [], [], []

        table = learner.table()
        figures = episode_figures(game, training, evaluation)
        memory = Size.of(table, len(table.values))
        result = QLearningResult(**figures, seconds=seconds, memory=memory, calls=0, curve=curve)
        return Outcome(result, {"table": table})

    def _new_learner(self, seed: int) -> QLearner:
        learner = QLearner(QSettings(**{key: getattr(self, key) for key in QSettings.model_fields}), seed)
        if self.start_table:
            learner.restore(self.start_table)
        return learner

    def _ended(self, context: Context, game: Game, phase: str, number: int, total: int) -> Episode:
        if number % 100 == 0 or number == total:
            context.recorder.may_go_on()
            context.emit(Progress(context.unit, phase, number, total))
        return Episode.of(game)


def _checkpoint(learner: QLearner, training: list[Episode], since: int) -> Checkpoint:
    victories = [episode.victory for episode in training[since:]]
    return Checkpoint(
        episodes=len(training),
        victory_rate=stats.rounded(sum(victories) / len(victories)),
        states=len(learner.values),
        epsilon=stats.rounded(learner.epsilon),
    )
