"""The method `history` shows the agent its latest episodes, whole, within a token limit."""

from collections.abc import Iterable

from pydantic import Field

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data
from xplearn.methods.method import Method, as_section

BYTES_A_TOKEN = 4


class HistorySettings(Data):
    tokens: int = Field(default=4000, ge=1, le=10_000_000)
    """The episodes in a prompt have at most this many tokens, counted as four bytes each."""


class History(Method):
    Settings = HistorySettings
    for_small_models = {"tokens": 1000}  # noqa: RUF012 (it is only read)
    own_calls = 0

    def __init__(self) -> None:
        self.episodes: list[str] = []

    def advice(self, task: Task) -> str:
        return as_section("Your latest episodes, oldest first", self.episodes[::-1])

    def learn(self, episode: Episode) -> None:
        self.episodes = within([str(episode), *self.episodes], self.settings.tokens)

    def memory(self) -> list[str]:
        return self.episodes[::-1]


def within(texts: Iterable[str], tokens: int) -> list[str]:
    """Return the first texts that fit the limit together. A text that would not fit even alone is passed over."""
    kept, room = [], tokens * BYTES_A_TOKEN
    for text in texts:
        size = len(text.encode(errors="replace"))
        if size <= room:
            kept.append(text)
            room -= size
        elif size <= tokens * BYTES_A_TOKEN:
            break
    return kept
