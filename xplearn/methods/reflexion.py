"""Reflexion (Shinn et al., 2023) writes a plan after a failure, and tries the same task again with it."""

from typing import Any

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data
from xplearn.core.files import validate
from xplearn.methods.forecast import LINE, SUCCESS_RATE, WORDING, Forecast, Situation
from xplearn.methods.method import BoundedMethod, Prompt, as_section
from xplearn.methods.room import within

REFLECT = """\
This attempt failed:
{episode}

{plans}

Say briefly what went wrong, and give a plan for the next attempt that avoids the mistake."""


class ReflexionSettings(Data):
    plans: int = Field(default=3, ge=1, le=100)
    """A new attempt is given this many of the task's latest plans."""


class ReflexionState(Data):
    plans: list[str]


class Reflexion(BoundedMethod):
    Settings = ReflexionSettings
    needs_feedback = "score"
    retries = True
    own_calls = 1

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        return Forecast(LINE, 1 - SUCCESS_RATE, WORDING + now.episode, 2 * LINE)

    def __init__(self) -> None:
        self.plans: list[str] = []

    def recall(self, task: Task, tokens: int) -> str:
        return self._listed_plans(tokens)

    def reflect(self, episode: Episode) -> None:
        def prompt(tokens: int) -> Prompt:
            return Prompt(REFLECT.format(episode=episode, plans=self._listed_plans(tokens)))

        if plan := self.ask_with_memory(prompt, lines=2):
            self.plans = [*self.plans, plan][-self.settings.plans :]

    def learn(self, episode: Episode) -> None:
        if not self.context.is_game:
            self.plans = []  # nothing passes between tasks
        elif not episode.victory:
            self.reflect(episode)  # the next episode is the same task

    def save_state(self) -> dict[str, JsonValue]:
        return ReflexionState(plans=self.plans).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        self.plans = validate(ReflexionState, state, "state").plans

    def memory(self) -> list[str]:
        return self.plans

    def _listed_plans(self, tokens: int) -> str:
        latest = within(reversed(self.plans), tokens)
        return as_section("Your earlier attempts at this task failed, and you planned", latest[::-1])
