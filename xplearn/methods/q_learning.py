"""The method `q-learning` brings the tabular Q-learner into a study of a game."""

from typing import Any

from pydantic import JsonValue

from xplearn.agents.q_learner import QLearner, QSettings, QTable
from xplearn.campaign.episodes import Episode
from xplearn.core.data import Share
from xplearn.core.files import validate
from xplearn.methods.method import ActingMethod


class StudiedQSettings(QSettings):
    epsilon_decay: Share | None = None  # type: ignore[assignment]
    """By default epsilon falls to its floor within the first half of the episodes, however few they are."""


class QLearning(ActingMethod):
    Settings = StudiedQSettings

    def __init__(self) -> None:
        settings = self.settings.plain()
        if settings["epsilon_decay"] is None:
            floor = max(settings["epsilon_min"], 0.01)
            settings["epsilon_decay"] = round(floor ** (2 / max(self.context.episodes, 1)), 6)
        self.learner = QLearner(QSettings(**settings), self.context.seed)

    def agent(self, is_learning: bool) -> QLearner:
        self.learner.is_learning = is_learning
        return self.learner

    def learn(self, episode: Episode) -> None:
        self.learner.decay_epsilon()
        self.learner.check_size()

    def save_state(self) -> dict[str, JsonValue]:
        return self.learner.table().plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        self.learner.restore(validate(QTable, state, "state"))

    def memory(self) -> list[str]:
        best = {state: max(row, key=row.__getitem__) for state, row in self.learner.values.items()}
        return [f"{state}: {action} ({self.learner.values[state][action]:+.2f})" for state, action in best.items()]
