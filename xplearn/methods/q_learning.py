"""Tabular Q-learning. The order of the random draws is the book's, so its figures come out bit for bit."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from xplearn.core.data import Data, Share, pretty
from xplearn.core.files import read_model, write_whole
from xplearn.envs.protocol import Game


class QSettings(Data):
    learning_rate: float = Field(default=0.2, gt=0, le=1)
    discount: Share = 0.99
    epsilon_decay: Share = 0.9995
    epsilon_min: Share = 0.1


class QTable(Data):
    """The saved form of a Q-learner."""

    schema_version: Literal[1] = 1
    settings: QSettings
    epsilon: Share
    values: dict[str, dict[str, float]]
    """These are the Q-values by observation, then by action. One that is not listed is 0."""


class QLearner:
    def __init__(self, settings: QSettings | None = None, seed: int | None = None) -> None:
        self.settings = settings or QSettings()
        self.random = random.Random(seed)
        self.epsilon = 1.0
        self.values: dict[str, dict[str, float]] = {}

    def train(self, game: Game) -> None:
        """Play one episode, exploring and learning. The game keeps its outcome."""
        rate, discount = self.settings.learning_rate, self.settings.discount
        self._begin(game)
        state, actions = game.get_observation(), game.get_available_actions()
        done = False
        while not done:
            explore = self.random.random() < self.epsilon
            action = self.random.choice(actions) if explore else self.best_action(state, actions)
            _, reward, done = game.execute_action(action)
            next_state, actions = game.get_observation(), game.get_available_actions()
            # The treasure hunt counts running out of moves as an end, as the book does. Gymnasium does not.
            ended = done and not getattr(game, "truncated", False)
            target = reward if ended else reward + discount * max(self._values_of(next_state, actions))
            row = self.values.setdefault(state, {})
            q = row.get(action, 0.0)
            row[action] = q + rate * (target - q)
            state = next_state
        self.epsilon = max(self.settings.epsilon_min, self.epsilon * self.settings.epsilon_decay)

    def evaluate(self, game: Game) -> None:
        """Play one episode greedily, learning nothing."""
        self._begin(game)
        done = False
        while not done:
            action = self.best_action(game.get_observation(), game.get_available_actions())
            done = game.execute_action(action).done

    def study(self, game: Game, actions: Sequence[str | None]) -> None:
        """Learn from someone else's episode, setting each move's value to its target, from the last to the first.

        It is the update of `train` at a rate of 1, which one sample justifies in a deterministic game.
        """
        game.reset()
        moves = []
        for action in actions:
            state = game.get_observation()
            _, reward, done = game.forfeit_move() if action is None else game.execute_action(action)
            if action is not None:
                moves.append(
                    (state, action, reward, game.get_observation(), [] if done else game.get_available_actions())
                )
        for state, action, reward, next_state, next_actions in reversed(moves):
            ahead = max(self._values_of(next_state, next_actions), default=0.0)
            self.values.setdefault(state, {})[action] = reward + self.settings.discount * ahead

    def best_action(self, state: str, actions: list[str]) -> str:
        """Return the first action with the highest value, or a random one if all the values are 0."""
        values = self._values_of(state, actions)
        return actions[values.index(max(values))] if any(values) else self.random.choice(actions)

    def _values_of(self, state: str, actions: list[str]) -> list[float]:
        row = self.values.get(state, {})
        return [row.get(action, 0.0) for action in actions]

    def _begin(self, game: Game) -> None:
        game.reset(seed=self.random.randint(0, 10000))  # drawn for deterministic games too

    def table(self) -> QTable:
        values = {state: dict(sorted(row.items())) for state, row in sorted(self.values.items())}
        return QTable(settings=self.settings, epsilon=self.epsilon, values=values)

    def restore(self, table: QTable) -> None:
        """Replace the learner's values and epsilon with the table's."""
        self.epsilon = table.epsilon
        self.values = {state: dict(row) for state, row in table.values.items()}

    def save(self, path: str | Path) -> None:
        write_whole(Path(path), pretty(self.table().plain()))

    @classmethod
    def load(cls, path: str | Path, seed: int | None = None) -> Self:
        table = read_model(QTable, Path(path))
        learner = cls(table.settings, seed)
        learner.restore(table)
        return learner
