"""A control shows what a method that learns has to beat."""

from pydantic import JsonValue

from xplearn.agents.agent import Agent, Failure
from xplearn.campaign.episodes import Episode
from xplearn.envs.protocol import TaskEnvironment
from xplearn.methods.method import ActingMethod, Method
from xplearn.methods.store import Store


class NoAdvice(Method):
    """The plain agent gets no advice."""

    own_calls = 0


class Retry(NoAdvice):
    """The plain agent tries a failed task again, with no reflection."""

    needs_feedback = "score"
    retries = True


class CopyNearest(ActingMethod, Agent[TaskEnvironment, str]):
    """No model is asked: the answer is that of the most similar earlier task, or else of the latest."""

    needs_feedback = "answer"
    plays_games = False
    searches = True

    def __init__(self) -> None:
        self.answers: Store[str] = self.new_store()

    def agent(self, is_learning: bool) -> Agent[TaskEnvironment, str]:
        self.failure = None
        return self

    def choose(self, task: TaskEnvironment) -> str | None:
        if answers := self.answers.nearest(task.question, 1) or list(self.answers):
            return answers[-1]
        self.failure = Failure(None, "there is no earlier task to copy")
        return None

    def learn(self, episode: Episode) -> None:
        self.answers.add(str(episode.task), episode.expected or "")

    def save_state(self) -> dict[str, JsonValue]:
        return {"answers": self._codec().encode(self.answers)}

    def memory(self) -> list[str]:
        return list(self.answers)
