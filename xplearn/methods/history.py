"""The method `history` shows the agent its latest episodes, whole, within a token limit."""

from typing import Any

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data
from xplearn.core.files import validate
from xplearn.methods.forecast import Forecast, Situation
from xplearn.methods.method import BoundedMethod, as_section
from xplearn.methods.room import within
from xplearn.methods.state import SavedEpisode


class HistorySettings(Data):
    tokens: int = Field(default=4000, ge=1, le=10_000_000)
    """The episodes in a prompt have at most this many tokens, counted as four bytes each."""


class HistoryState(Data):
    episodes: list[SavedEpisode]
    """The oldest comes first."""


class History(BoundedMethod):
    Settings = HistorySettings
    for_small_models = {"tokens": 1000}  # noqa: RUF012 (it is only read)
    own_calls = 0

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        return Forecast(min(now.learned * now.episode, settings.tokens))

    def __init__(self) -> None:
        self.episodes: list[str] = []

    def recall(self, task: Task, tokens: int) -> str:
        return as_section("Your latest episodes, oldest first", within(self.episodes, tokens)[::-1])

    def learn(self, episode: Episode) -> None:
        self.episodes = within([str(episode), *self.episodes], self.settings.tokens)

    def save_state(self) -> dict[str, JsonValue]:
        return HistoryState(episodes=[SavedEpisode.of(text) for text in reversed(self.episodes)]).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        self.episodes = [one.text for one in reversed(validate(HistoryState, state, "state").episodes)]

    def memory(self) -> list[str]:
        return self.episodes[::-1]
