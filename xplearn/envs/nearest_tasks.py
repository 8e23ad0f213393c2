"""Each task is matched with the earlier one that is most like it in words, as a memory that only looks up would."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xplearn.campaign.outline import ScoredTask
from xplearn.core.words import shingles, tokens

SAMPLE = 400
"""At most this many tasks are matched, so that the work grows only in step with the number of tasks."""
TEMPLATE = 0.8
"""A word that more than this share of the questions have belongs to their template, and is ignored."""
FORMULA = 4
"""So many numbers and signs in a row count as one more word, since their order is what tells formulas apart."""
_NUMBER_OR_SIGN = re.compile(r"\d+|[-+*/^=<>()\[\]{}]")


class Match(NamedTuple):
    task: ScoredTask
    nearest: ScoredTask
    similarity: float
    """This is the cosine of the two questions' sets of words, in which rare words weigh more."""
    shared_words: int

    @property
    def has_same_answer(self) -> bool:
        return self.task.answer == self.nearest.answer


def nearest_earlier(tasks: Sequence[ScoredTask], learn: int, keeps_learning: bool) -> Iterator[Match]:
    """Yield a match for an even sample of the tasks after the first `learn`.

    It is one of those first tasks, or with `keeps_learning` any that came earlier.
    """
    words = [_words(task.question) for task in tasks]
    weights = _weights(Counter(word for of_task in words for word in of_task), len(tasks))
    words = [{word for word in of_task if word in weights} for of_task in words]
    squared_lengths = np.array([sum(weights[word] for word in of_task) or 1 for of_task in words], dtype=float)
    scored = range(learn, len(tasks))
    sample = scored[:: len(scored) // SAMPLE + 1]
    holders = _holders(words, {word for position in sample for word in words[position]})
    for position in sample:
        earlier = position if keeps_learning else learn
        if not earlier:
            continue
        shared = np.zeros(len(tasks))
        for word in words[position]:
            shared[holders[word]] += weights[word]
        cosines = shared[:earlier] / np.sqrt(squared_lengths[:earlier] * squared_lengths[position])
        best = int(cosines.argmax())
        yield Match(tasks[position], tasks[best], float(cosines[best]), len(words[position] & words[best]))


def _words(question: str) -> set[str]:
    words, signs = set(tokens(question)), _NUMBER_OR_SIGN.findall(question)
    if len(signs) >= FORMULA:
        words.update(map(" ".join, shingles(signs, FORMULA)))
    return words


def _weights(questions_with: Counter[str], questions: int) -> dict[str, int]:
    """Return the squared weight of each word that counts. It is a whole number, so every machine gets the same sums."""
    weights = {}
    for word, count in questions_with.items():
        is_a_serial_number = count == 1 and " " not in word and any(map(str.isdigit, word))
        if count <= TEMPLATE * questions and not is_a_serial_number:
            scale = 50 if count == 1 else 100  # one name or typo must not outweigh all that two questions share
            weights[word] = round(scale * math.log(questions / count) ** 2)
    return weights


def _holders(words: Sequence[set[str]], wanted: set[str]) -> dict[str, np.ndarray]:
    """Return the positions of the questions that have each wanted word."""
    positions = defaultdict[str, list[int]](list)
    for position, of_task in enumerate(words):
        for word in of_task & wanted:
            positions[word].append(position)
    return {word: np.array(found) for word, found in positions.items()}
