"""A control shows what a method that learns has to beat."""

from typing import Any

from pydantic import JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data
from xplearn.core.files import validate
from xplearn.methods.forecast import Forecast, Situation
from xplearn.methods.method import AnsweringMethod, Method
from xplearn.methods.state import Searched
from xplearn.methods.store import Store


class NoAdvice(Method):
    """The plain agent gets no advice."""

    own_calls = 0

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        return Forecast()


class Retry(NoAdvice):
    """The plain agent tries a failed task again, with no reflection."""

    needs_feedback = "score"
    retries = True


class SavedAnswer(Searched):
    answer: str


class CopyNearestState(Data):
    answers: list[SavedAnswer]


class CopyNearest(AnsweringMethod):
    """No model is asked: the answer is that of the most similar earlier task, or else of the latest."""

    def __init__(self) -> None:
        self.answers: Store[str] = self.new_store()

    def choose_answer(self, task: Task, answer: str) -> str:
        answers = self.answers.nearest(task.question, 1) or list(self.answers)
        return answers[-1] if answers else answer

    def learn(self, episode: Episode) -> None:
        self.answers.add(str(episode.task), episode.expected or "")

    def save_state(self) -> dict[str, JsonValue]:
        answers = [SavedAnswer(question=question, answer=answer) for question, answer in self.answers.entries()]
        return CopyNearestState(answers=answers).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        for one in validate(CopyNearestState, state, "state").answers:
            self.answers.add(one.question, one.answer)

    def memory(self) -> list[str]:
        return [f"{answer}: {question}" for question, answer in self.answers.entries()]
