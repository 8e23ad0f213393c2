"""The classifier scores each label by the nearest labelled tasks, by the label's name, and by a model's answer."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from xplearn.envs.scoring.exact import contains, exact
from xplearn.envs.scoring.spelling import label_key
from xplearn.methods.labels.weights import DIGITS, Features, Prior, SavedWeights, Weights
from xplearn.methods.state import Searched
from xplearn.methods.store import Hit, Store

NEIGHBOURS = 16
FEW = 3
PRIORS = {
    "nearest": Prior(12, 4.5),  # the similarity of the label's nearest task, or of its name
    "nearest_few": Prior(6, 4.5),  # the mean similarity of its nearest few
    "name": Prior(4, 4.5),
    "votes": Prior(1, 3),  # its share of the nearest tasks, which decides where many are equally near
    "frequency": Prior(0, 0.3),  # the logarithm of how often the label was right
    "answer": Prior(1.5, 1.5),  # 1 if the model gave this label
    "after_answer": Prior(1, 1),  # how often the label was right when the model gave the same answer
    "standing": Prior(0, 3),  # from 0 for the least similar label to 1 for the most, whatever a search's scale is
}
UNSEEN_ANSWERS = 2
"""A share of few cases says little, so it is taken as if there had been so many more."""
_WORD_BREAKS = re.compile(r"[_-]+|(?<=[a-z])(?=[A-Z])")


class Labelled(Searched):
    label: str
    answered: str | None = None
    """The model's own answer meant this label."""


Entry = TypeVar("Entry", bound=Labelled)


class Classifier(Generic[Entry]):
    """A label's name counts as its first example, so the classifier can answer before it has learned anything."""

    def __init__(self, labels: Sequence[str], new_store: Callable[[], Store[Any]]) -> None:
        """If labels are given, only those are chosen. Otherwise any label is, once it has been added."""
        self.entries: Store[Entry] = new_store()
        self.weights = Weights(PRIORS)
        self.labels: list[str] = []
        self._names: Store[str] = new_store()
        self._by_key: dict[tuple[str, ...], str] = {}
        self._counts = Counter[str]()
        self._after_answer = defaultdict[str | None, Counter[str]](Counter)
        self._is_fixed = False
        self._add_labels(labels)
        self._is_fixed = bool(labels)

    def label_in(self, answer: str, question: str) -> str | None:
        """Return the one label that an answer means or, failing that, mentions."""
        if known := self._known(answer):
            return known
        for is_named in (exact, contains):
            named = [label for label in self.labels if is_named(answer, label, question)]
            if len(named) == 1:
                return named[0]
        return None

    def right_label(self, expected: str, question: str) -> str:
        """Return the label that a right answer spells. One that is not known is a new label."""
        if self._is_fixed:
            return self.label_in(expected, question) or expected
        return self._known(expected) or expected

    def classify(self, question: str, answered: str | None = None) -> str | None:
        """Return the likeliest label, given the label that the model answered, if any."""
        return self.labels[self.weights.best(self._features(question, answered))] if self.labels else None

    def learn(self, entry: Entry) -> None:
        self._add_labels([entry.label])
        if entry.label in self.labels:
            self.weights.learn(self._features(entry.question, entry.answered), self.labels.index(entry.label))
        self._add(entry)

    def restore(self, labels: Iterable[str], entries: Sequence[Entry], weights: SavedWeights | None) -> None:
        self._add_labels([*labels, *(entry.label for entry in entries)])
        for entry in entries:
            answered = entry.answered and self._known(entry.answered)
            self._add(entry.model_copy(update={"label": self._known(entry.label) or entry.label, "answered": answered}))
        if weights:
            self.weights.restore(weights)

    def prepare(self) -> None:
        self.entries.prepare()
        self._names.prepare()

    def _known(self, text: str) -> str | None:
        return text if text in self.labels else self._by_key.get(label_key(text))

    def _add_labels(self, labels: Iterable[str]) -> None:
        for label in () if self._is_fixed else dict.fromkeys(labels):
            if label not in self.labels:
                self.labels.append(label)
                self._by_key.setdefault(label_key(label), label)
                self._names.add(_WORD_BREAKS.sub(" ", label), label)

    def _add(self, entry: Entry) -> None:
        self.entries.add(entry.question, entry)
        self._counts[entry.label] += 1
        if entry.answered:
            self._after_answer[entry.answered][entry.label] += 1

    def _features(self, question: str, answered: str | None) -> Features:
        tasks = self.entries.search(question, NEIGHBOURS, 0.0)
        names = self._names.search(question, NEIGHBOURS, 0.0)
        of_tasks = defaultdict[str, list[float]](list)
        for task in tasks:
            of_tasks[task.item.label].append(_similarity(task))
        of_names = {name.item: _similarity(name) for name in names}
        not_found, unnamed = [_at_most(tasks)] * FEW, _at_most(names)
        after_answer = self._after_answer.get(answered, Counter())
        times_answered = after_answer.total() + UNSEEN_ANSWERS
        rows = []
        for label in self.labels:
            name = of_names.get(label, unnamed)
            nearest = sorted([name, *of_tasks[label], *not_found], reverse=True)[:FEW]
            frequency = math.log1p(self._counts[label])
            share = after_answer[label] / times_answered
            votes = len(of_tasks[label]) / NEIGHBOURS
            rows.append([nearest[0], math.fsum(nearest) / FEW, name, votes, frequency, label == answered, share])
        features = np.array(rows, dtype=float)
        similarity = features[:, :2].sum(axis=1).round(DIGITS)
        standing = (similarity - similarity.min()) / (np.ptp(similarity) or 1.0)
        return np.column_stack([features, standing])


def _similarity(hit: Hit[Any]) -> float:
    """A store gives no similarities with the very text that was asked for."""
    return max(hit.similarities.values(), default=1.0)


def _at_most(hits: Sequence[Hit[Any]]) -> float:
    """Return how similar an item can be that the search did not give."""
    return min(map(_similarity, hits)) if len(hits) == NEIGHBOURS else 0.0
