"""A memory finds a state's neighbours among the remembered steps."""

import heapq
from collections.abc import Callable
from typing import Any, Literal, NamedTuple
from zlib import crc32

from pydantic import Field

from xplearn.agents.jitrl.rule import ActionReturns
from xplearn.core.data import Data, Share
from xplearn.core.errors import Mismatch
from xplearn.core.words import tokens

VECTOR_BITS = 1024

RecordedSearch = Callable[[object, Callable[[], Any]], Any]
"""Such a function runs a search for the given inputs, or returns the result that the run recorded for them."""


class NeighbourSettings(Data):
    match: Literal["similar", "exact"] = "similar"
    """`exact` takes every step from the same place with the same inventory, and ignores the settings below."""
    k: int = Field(default=10, ge=1, le=1_000_000)
    threshold: Share = 0.75
    """The default equals the state's weight, so the same state matches however a model words its notes.

    The paper's 0.95 needs the notes to share 80% of their words as well, and a small model's seldom do.
    """
    state_weight: Share = 0.75
    """The state has this weight in the similarity, and the history has the rest."""
    shortlist: int = Field(default=100, ge=1, le=10_000)
    """The index passes on this many distinct states to be ranked."""


class Observation(NamedTuple):
    description: str
    inventory: str
    observation: str
    history: str


def _count(tallies: dict[str, ActionReturns], action: str, gain: float) -> None:
    tries, total = tallies.get(action, (0, 0.0))
    tallies[action] = ActionReturns(tries + 1, total + gain)


class ExactMemory:
    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str], dict[str, ActionReturns]] = {}

    def add(self, seen: Observation, action: str, gain: float) -> None:
        _count(self._tallies.setdefault((seen.description, seen.inventory), {}), action, gain)

    def neighbours(self, seen: Observation) -> dict[str, ActionReturns]:
        return self._tallies.get((seen.description, seen.inventory), {})


class SimilarMemory:
    """States are shortlisted by the Hamming distance of hashed words (FAISS), and their steps ranked by Jaccard.

    A set of words is an integer with one bit for each word, so that a state with thousands of steps is ranked at once.
    """

    def __init__(self, settings: NeighbourSettings, recall: RecordedSearch) -> None:
        self._settings = settings
        self._recall = recall
        self._bits: dict[str, int] = {}
        self._rows: dict[int, int] = {}
        self._states: list[int] = []
        self._steps: list[dict[int, list[int]]] = []  # each state's steps, by their history
        self._outcomes: list[tuple[str, float]] = []
        self._unindexed = bytearray()
        self._index: Any = None

    def add(self, seen: Observation, action: str, gain: float) -> None:
        words = _state_words(seen)
        state = self._as_bits(words)
        if state not in self._rows:
            self._rows[state] = len(self._states)
            self._states.append(state)
            self._steps.append({})
            self._unindexed += _vector(words)
        history = self._as_bits(set(tokens(seen.history)))
        self._steps[self._rows[state]].setdefault(history, []).append(len(self._outcomes))
        self._outcomes.append((action, gain))

    def neighbours(self, seen: Observation) -> dict[str, ActionReturns]:
        if not self._outcomes:
            return {}
        settings, words = self._settings, _state_words(seen)
        state, history = self._as_bits(words), self._as_bits(set(tokens(seen.history)))
        weight, rest, least = settings.state_weight, 1 - settings.state_weight, settings.threshold - 1e-9

        def within_reach() -> list[int]:
            listed = self._shortlist(words)
            return [row for row in listed if weight * _jaccard(state, self._states[row]) + rest >= least]

        rows = self._recall([len(self._outcomes), seen], within_reach)
        if not isinstance(rows, list) or not all(type(row) is int and 0 <= row < len(self._states) for row in rows):
            raise Mismatch("a recorded shortlist names a state that the memory does not have")
        ranked = []
        for row in set(rows):
            of_state = weight * _jaccard(state, self._states[row])
            for past, steps in self._steps[row].items():
                if (similarity := of_state + rest * _jaccard(history, past)) >= least:
                    ranked += [(similarity, step) for step in steps[-settings.k :]]
        tallies: dict[str, ActionReturns] = {}
        for _, step in heapq.nlargest(settings.k, ranked):  # in a tie, the latest step wins
            _count(tallies, *self._outcomes[step])
        return tallies

    def _shortlist(self, words: set[str]) -> list[int]:
        import faiss
        import numpy as np

        if self._index is None:
            self._index = faiss.IndexBinaryFlat(VECTOR_BITS)
        self._index.add(np.frombuffer(bytes(self._unindexed), np.uint8).reshape(-1, VECTOR_BITS // 8))
        self._unindexed.clear()
        depth = min(self._settings.shortlist, len(self._states))
        return sorted(self._index.search(np.frombuffer(_vector(words), np.uint8)[np.newaxis], depth)[1][0].tolist())

    def _as_bits(self, words: set[str]) -> int:
        return sum(1 << self._bits.setdefault(word, len(self._bits)) for word in words)


def _state_words(seen: Observation) -> set[str]:
    """Return a state's words. Those of the inventory are marked, so that a held key differs from one on the floor."""
    return {*tokens(f"{seen.description} {seen.observation}"), *(f"held {word}" for word in tokens(seen.inventory))}


def _vector(words: set[str]) -> bytes:
    return sum({1 << crc32(word.encode()) % VECTOR_BITS for word in words}).to_bytes(VECTOR_BITS // 8)


def _jaccard(left: int, right: int) -> float:
    either = (left | right).bit_count()
    return (left & right).bit_count() / either if either else 1.0
