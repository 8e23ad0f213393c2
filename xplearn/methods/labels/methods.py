"""The method `classifier` asks no model. `blend` weighs the answer of `examples` against that classifier's."""

from dataclasses import replace
from typing import Any

from pydantic import Field, JsonValue

from xplearn.campaign.episodes import Episode, Task
from xplearn.core.data import Data
from xplearn.core.files import validate
from xplearn.methods.examples import Examples, NearestSettings, similar_examples
from xplearn.methods.forecast import Forecast, Situation
from xplearn.methods.labels.classifier import Classifier, Labelled
from xplearn.methods.labels.weights import SavedWeights
from xplearn.methods.method import AnsweringMethod, BoundedMethod
from xplearn.methods.state import SavedEpisode


class LabelsState(Data):
    labels: list[str] = Field(max_length=10_000)
    weights: SavedWeights | None = None


class ClassifierState(LabelsState):
    examples: list[Labelled]


class ClassifierAlone(AnsweringMethod):
    needs_labels = True

    def __init__(self) -> None:
        self.classifier = Classifier[Labelled](self.context.labels, self.new_store)

    def choose_answer(self, task: Task, answer: str) -> str:
        return self.classifier.classify(task.question) or answer

    def learn(self, episode: Episode) -> None:
        question = str(episode.task)
        if episode.expected:
            label = self.classifier.right_label(episode.expected, question)
            self.classifier.learn(Labelled(question=question, label=label))

    def prepare_searches(self) -> None:
        self.classifier.prepare()

    def save_state(self) -> dict[str, JsonValue]:
        return ClassifierState(**_state_of(self.classifier)).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        saved = validate(ClassifierState, state, "state")
        self.classifier.restore(saved.labels, saved.examples, saved.weights)

    def memory(self) -> list[str]:
        return [f"{entry.label}: {entry.question}" for entry in self.classifier.entries]


class LabelledExample(SavedEpisode, Labelled):
    """An example is shown to the model, and its label is counted by the classifier."""


class BlendState(LabelsState):
    examples: list[LabelledExample]


class Blend(BoundedMethod):
    """The model is sent just what `examples` sends it. So an example shows the model's own answer, not the blend's."""

    Settings = NearestSettings
    for_small_models = Examples.for_small_models
    needs_feedback = "answer"
    needs_labels = True
    own_calls = 0
    searches = True

    @classmethod
    def forecast(cls, settings: Any, now: Situation) -> Forecast:
        return Examples.forecast(settings, now)

    def __init__(self) -> None:
        self.classifier = Classifier[LabelledExample](self.context.labels, self.new_store)

    def recall(self, task: Task, tokens: int) -> str:
        nearest = self.classifier.entries.nearest(task.question, self.settings.count)
        return similar_examples([example.text for example in nearest], min(self.settings.tokens, tokens))

    def choose_answer(self, task: Task, answer: str) -> str:
        answered = self.classifier.label_in(answer, task.question)
        return self.classifier.classify(task.question, answered) or answer

    def learn(self, episode: Episode) -> None:
        if not episode.expected:
            return
        question, own_answer = str(episode.task), episode.replaced_answer or episode.answer
        label = self.classifier.right_label(episode.expected, question)
        answered = self.classifier.label_in(own_answer, question) if own_answer else None
        if episode.replaced_answer:
            was_right = answered == label
            episode = replace(episode, answer=own_answer, score=float(was_right), victory=was_right, feedback="")
        self.classifier.learn(LabelledExample.of(str(episode), question=question, label=label, answered=answered))

    def prepare_searches(self) -> None:
        self.classifier.prepare()

    def save_state(self) -> dict[str, JsonValue]:
        return BlendState(**_state_of(self.classifier)).plain()

    def restore_state(self, state: dict[str, Any]) -> None:
        saved = validate(BlendState, state, "state")
        self.classifier.restore(saved.labels, saved.examples, saved.weights)

    def memory(self) -> list[str]:
        return [example.text for example in self.classifier.entries]


def _state_of(classifier: Classifier[Any]) -> dict[str, Any]:
    return {"labels": classifier.labels, "weights": classifier.weights.saved(), "examples": list(classifier.entries)}
