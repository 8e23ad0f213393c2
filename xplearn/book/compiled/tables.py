"""A deterministic world becomes transition tables, on which the Q-learner runs compiled."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xplearn.agents.q_learner import QLearner
from xplearn.campaign.episodes import EpisodeTotals
from xplearn.envs.treasure_hunt.solving.graph import Graph, TooLarge
from xplearn.envs.treasure_hunt.world import World

WORTH_IT = 50_000
"""Compiling pays from this many moves. The plain learner plays fewer before numba is even imported."""
MOVES_A_STATE = 100
"""Listing a state takes about 25 plain moves, so a world that proves too large costs a quarter more at most."""
STATE_LIMIT = 30_000


class TrainingLog(NamedTuple):
    """Each array has a value per episode. The first three cover training and evaluation, the others training only."""

    victories: NDArray[np.bool_]
    scores: NDArray[np.float64]
    lengths: NDArray[np.int64]
    states: NDArray[np.int64]
    epsilons: NDArray[np.float64]

    def totals(self) -> list[EpisodeTotals]:
        return list(map(EpisodeTotals, self.victories.tolist(), self.scores.tolist(), self.lengths.tolist()))


class Tables:
    def __init__(self, world: World, limit: int) -> None:
        """List the world's states, or raise TooLarge if there are more than `limit`."""
        graph = Graph(world, limit, ordered=True).whole()
        rows: dict[str, int] = {}
        self._slots: dict[tuple[str, str], int] = {}
        """Each observation and action has a place in the array of values."""
        row_of = [rows.setdefault(seen, len(rows)) for seen in graph.observations]
        slot = [self._slots.setdefault((graph.observations[e.source], e.action), len(self._slots)) for e in graph.edges]
        counts = np.bincount([edge.source for edge in graph.edges], minlength=len(graph.states))
        self._rows = rows
        self._ending = (world.max_moves, world.rewards.out_of_moves)
        self._arrays = (
            np.concatenate([[0], counts.cumsum()]),
            np.array([32 - int(count).bit_length() for count in counts]),
            np.array(row_of, np.uint32),
            np.array(slot, np.uint32),
            np.array([-1 if graph.won[edge.target] else edge.target for edge in graph.edges]),
            np.array([edge.reward for edge in graph.edges]),
        )

    def run(self, learner: QLearner, episodes: int, eval_episodes: int, *, keep: bool = True) -> TrainingLog:
        """Play as `train` and `evaluate` would. The learner must have drawn nothing, and changes only with `keep`."""
        from xplearn.book.compiled.kernel import WORDS, play

        *twister, position = learner.random.getstate()[1]
        assert position == WORDS, "the learner has already drawn"
        values, slot_used = np.zeros(len(self._slots)), np.zeros(len(self._slots), bool)
        row_used = np.zeros(len(self._rows), bool)
        for state, row in learner.values.items():
            if state in self._rows:
                row_used[self._rows[state]] = True
                for action, value in row.items():
                    if (state, action) in self._slots:
                        values[self._slots[state, action]] = value
        given = learner.settings
        numbers: Any = (given.learning_rate, given.discount, given.epsilon_decay, given.epsilon_min, learner.epsilon)
        settings: Any = tuple(map(float, numbers))
        counts, learned = (episodes, eval_episodes), (values, slot_used, row_used)
        log = TrainingLog(*play(self._arrays, self._ending, settings, counts, np.array(twister), learned))
        log.states[:] += len(learner.values)
        if keep:
            learner.epsilon = float(log.epsilons[-1]) if episodes else learner.epsilon
            for (state, action), slot in self._slots.items():
                if slot_used[slot]:
                    learner.values.setdefault(state, {})[action] = float(values[slot])
        return log


def tables_for(world: World, moves: int) -> Tables | None:
    """Return the world's tables, or None if the world is too large or they would not pay for that many moves."""
    return _tables(world.model_dump_json(), min(moves // MOVES_A_STATE, STATE_LIMIT)) if moves >= WORTH_IT else None


@lru_cache(maxsize=16)
def _tables(rules: str, limit: int) -> Tables | None:
    try:
        return Tables(World.model_validate_json(rules), limit)
    except TooLarge:
        return None
