"""Tabular Q-learning makes its random draws in the book's order, so the book's figures come out bit for bit."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from xplearn.agents.agent import Agent, play
from xplearn.core.data import Data, Share, pretty
from xplearn.core.errors import BadInput
from xplearn.core.files import read_model, write_whole
from xplearn.envs.protocol import Game, Step, act

STATE_LIMIT = 300_000
DESCRIPTION = "No model is asked. A table of the value of each move is learned by trial and error."


class QSettings(Data):
    learning_rate: float = Field(default=0.2, gt=0, le=1)
    discount: Share = 0.99
    epsilon_decay: Share = 0.9995
    epsilon_min: Share = 0.1


class QTable(Data):
    """A Q-learner is saved in this form."""

    schema_version: Literal[1] = 1
    settings: QSettings
    epsilon: Share
    values: dict[str, dict[str, float]]
    """The Q-values are keyed by observation, then by action. One that is not listed is 0."""


class QLearner(Agent[Game, str]):
    def __init__(self, settings: QSettings | None = None, seed: int | None = None) -> None:
        self.settings = settings or QSettings()
        self.random = random.Random(seed)
        self.epsilon = 1.0
        self.values: dict[str, dict[str, float]] = {}
        self.is_learning = True
        """While this is false, the learner plays greedily and changes no value."""

    def begin(self, game: Game) -> None:
        self._state, self._actions = game.get_observation(), game.get_available_actions()

    def choose(self, game: Game) -> str:
        explore = self.is_learning and self.random.random() < self.epsilon
        return self.random.choice(self._actions) if explore else self.best_action(self._state, self._actions)

    def observe(self, action: str | None, step: Step, game: Game) -> None:
        state = self._state
        self.begin(game)
        if self.is_learning and action is not None:
            # The treasure hunt counts running out of moves as an end, as the book does. Gymnasium does not.
            target = step.reward
            if not step.done or getattr(game, "truncated", False):
                target += self.settings.discount * max(self._values_of(self._state, self._actions), default=0.0)
            row = self.values.setdefault(state, {})
            q = row.get(action, 0.0)
            row[action] = q + self.settings.learning_rate * (target - q)

    def decay_epsilon(self) -> None:
        self.epsilon = max(self.settings.epsilon_min, self.epsilon * self.settings.epsilon_decay)

    def check_size(self) -> None:
        if len(self.values) > STATE_LIMIT:
            raise BadInput(
                f"the Q-table grew past the limit of {STATE_LIMIT:,} states; use fewer episodes or a smaller game"
            )

    def train(self, game: Game) -> None:
        """Play one episode, exploring and learning. The game keeps its outcome."""
        self._play(game, is_learning=True)
        self.decay_epsilon()

    def evaluate(self, game: Game) -> None:
        """Play one episode greedily, learning nothing."""
        self._play(game, is_learning=False)

    def study(self, game: Game, actions: Sequence[str | None]) -> None:
        """Learn from someone else's episode, setting each move's value to its target, from the last to the first.

        It is the update of `train` at a rate of 1, which one sample justifies in a deterministic game.
        """
        game.reset()
        moves = []
        for action in actions:
            state = game.get_observation()
            _, reward, done = act(game, action)
            if action is not None:
                next_actions = [] if done else game.get_available_actions()
                moves.append((state, action, reward, game.get_observation(), next_actions))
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

    def _play(self, game: Game, is_learning: bool) -> None:
        self.is_learning = is_learning
        game.reset(seed=self.random.randint(0, 10000))  # drawn for deterministic games too
        for _ in play(game, self):
            pass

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
