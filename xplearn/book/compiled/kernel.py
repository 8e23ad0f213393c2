"""The loop of `q_learning.py` over tables, compiled. It draws the stream of `random.Random`, bit for bit."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]
WORDS = 624


@njit(cache=True, nogil=True)
def _refill(state: Array, words: Array) -> None:
    """Advance the Mersenne Twister's state, and write its next 624 words into `words`."""
    for at in range(WORDS):
        mixed = (state[at] & 0x80000000) | (state[at + 1 if at < 623 else 0] & 0x7FFFFFFF)
        state[at] = state[at + 397 if at < 227 else at - 227] ^ (mixed >> 1) ^ (mixed & 1) * 0x9908B0DF
    for at in range(WORDS):
        word = state[at] ^ state[at] >> 11
        word ^= word << 7 & 0x9D2C5680
        word ^= word << 15 & 0xEFC60000
        words[at] = word ^ word >> 18


@njit(cache=True, nogil=True, boundscheck=False)
def play(
    tables: tuple[Array, Array, Array, Array, Array, Array],
    ending: tuple[int, float],
    settings: tuple[float, float, float, float, float],
    counts: tuple[int, int],
    twister: Array,
    learned: tuple[Array, Array, Array],
) -> tuple[Array, Array, Array, Array, Array]:
    """Train, and then evaluate. `twister` is a freshly seeded generator's state; `learned` is changed in place."""
    first, shift, row_of, slot, target, pay = tables
    max_moves, out_of_moves = ending
    rate, discount, decay, floor, epsilon = settings
    training, total = counts[0], counts[0] + counts[1]
    values, slot_used, row_used = learned
    victories, scores, lengths = np.zeros(total, np.bool_), np.zeros(total), np.zeros(total, np.int64)
    new_rows, epsilons = np.zeros(training, np.int64), np.zeros(training)
    words, at, rows = np.zeros(WORDS, np.int64), WORDS, 0

    def draw(at: int) -> tuple[int, int]:
        if at == WORDS:
            _refill(twister, words)
            at = 0
        return words[at], at + 1

    def below(limit: int, bits_to_drop: int, at: int) -> tuple[int, int]:
        while True:
            word, at = draw(at)
            if word >> bits_to_drop < limit:
                return word >> bits_to_drop, at

    def best(state: int) -> tuple[int, float, bool]:
        """Return the first of the best moves, its value, and whether any value is not 0."""
        move, top, known = first[state], -np.inf, False
        for other in range(first[state], first[state + 1]):
            value = values[slot[other]]
            known |= value != 0
            if value > top:
                move, top = other, value
        return move, top, known

    for episode in range(total):
        _, at = below(10001, 18, at)  # the game's seed, which a deterministic game ignores
        learning, state, score, moves = episode < training, 0, 0.0, 0
        greedy, _, known = best(state)
        while True:
            explore = False
            if learning:
                high, at = draw(at)
                low, at = draw(at)
                explore = ((high >> 5) * 67108864 + (low >> 6)) / 9007199254740992 < epsilon
            move = greedy
            if explore or not known:
                choice, at = below(first[state + 1] - first[state], shift[state], at)
                move = first[state] + choice
            moves += 1
            after, reward = target[move], pay[move]
            done = after < 0 or moves == max_moves
            if done and after >= 0:
                reward += out_of_moves
            score += reward
            if not done:
                greedy, top, known = best(after)
                reward += discount * top
            if learning:
                values[slot[move]] += rate * (reward - values[slot[move]])
                if not slot_used[slot[move]]:
                    slot_used[slot[move]] = True
                    rows += not row_used[row_of[state]]
                    row_used[row_of[state]] = True
                if not done and row_of[after] == row_of[state]:  # that update has changed what is best there
                    greedy, _, known = best(after)
            if done:
                victories[episode], scores[episode], lengths[episode] = after < 0, score, moves
                break
            state = after
        if learning:
            epsilon = max(floor, epsilon * decay)
            new_rows[episode], epsilons[episode] = rows, epsilon
    return victories, scores, lengths, new_rows, epsilons
