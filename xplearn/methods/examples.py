"""The method `examples` shows the agent the nearest past tasks, unedited. Its control shows random ones."""

import random
from typing import Any

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.files import validate
from xplearn.methods.forecast import Forecast, Situation
from xplearn.methods.history import HistorySettings
from xplearn.methods.method import BoundedMethod, as_section
from xplearn.methods.room import within
from xplearn.methods.state import SavedExample, StoreState
from xplearn.methods.store import Store


class NearestSettings(HistorySettings):
    count: int = Field(default=4, ge=1, le=1000)


class ExamplesSettings(NearestSettings):
    limit: int | None = Field(default=None, ge=1)
    """If this is set, the memory keeps only so many of the latest episodes."""


class ExamplesState(StoreState):
    examples: list[SavedExample]


class Examples(BoundedMethod):
    Settings = ExamplesSettings
    for_small_models = {"tokens": 1000}  # noqa: RUF012 (it is only read)
    own_calls = 0
    searches = True

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        return Forecast(min(min(now.learned, settings.count) * now.episode, settings.tokens))

    def __init__(self) -> None:
        self.episodes: Store[str] = self.new_store(self.settings.limit)

    def recall(self, task: Task, tokens: int) -> str:
        nearest = self.episodes.nearest(task.question, self.settings.count)
        return similar_examples(nearest, min(self.settings.tokens, tokens))

    def learn(self, episode: Episode) -> None:
        self.episodes.add(str(episode.task), str(episode))

    def save_state(self) -> dict[str, JsonValue]:
        examples = [SavedExample.of(text, question=question) for question, text in self.episodes.entries()]
        return ExamplesState(examples=examples, forgotten=self.episodes.forgotten()).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        saved = validate(ExamplesState, state, "state")
        self.episodes.restore(((one.question, one.text) for one in saved.examples), saved.forgotten)

    def memory(self) -> list[str]:
        return list(self.episodes)


class RandomExamples(Examples):
    searches = False

    def recall(self, task: Task, tokens: int) -> str:
        # Tasks may be advised in any order, so each has its own generator.
        chance = random.Random(f"{self.context.seed}/{len(self.episodes)}/{task.question}")
        drawn = self.episodes.sample(self.settings.count, chance)
        return as_section("Earlier tasks", within(drawn, min(self.settings.tokens, tokens)))

    def prepare_searches(self) -> None:
        """Do nothing, so that no embedding model is loaded."""


def similar_examples(nearest_first: list[str], tokens: int) -> str:
    return as_section("Earlier tasks like this one, the most similar last", within(nearest_first, tokens)[::-1])
