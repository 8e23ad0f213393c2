"""A request often shows the number of its task or seed, from which it can be guessed which calls have no row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from xplearn.custom.program.dependence.calls import AnsweredCall
from xplearn.custom.program.results import Rows
from xplearn.custom.rows import SEED, TASK

_AFTER_A_WORD = re.compile(r"([^\W\d]{0,30})\W{0,5}(?<!\d)(\d{1,18})(?!\d)")
_OF_A_SEED = re.compile("seed|run|trial|repeat|tag", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(?<!\d)(\d{1,18})\D*$")
_REPEATS = ("repeat, from 0", "repeat, from 1")


class Guess(NamedTuple):
    """The calls are listed by the number that they show for the column `task` or `seed`."""

    column: str
    with_rows: dict[int, list[int]]
    without_rows: dict[int, list[int]]

    @property
    def is_an_opening(self) -> bool:
        """Return whether the tasks without rows all come first, as those of a warm-up or of training do."""
        last = max(map(max, self.without_rows.values()))
        return self.column == TASK and last < min(map(min, self.with_rows.values()))


def guesses(calls: Sequence[AnsweredCall], rows: Rows) -> list[Guess]:
    """Return a guess for each place in the requests that shows every task or seed of the rows, and others too."""
    by_place = _by_place(calls)
    found: list[Guess] = []
    for column in (SEED, TASK):
        ids = _ids(rows, column)
        for place, shown in by_place.items():
            fits = _OF_A_SEED.search(place) if column == SEED else place not in _REPEATS
            if fits and ids and ids < shown.keys():
                kept = {number: shown[number] for number in sorted(ids)}
                guess = Guess(column, kept, {number: shown[number] for number in sorted(shown.keys() - ids)})
                if _is_likely(guess) and guess not in found:
                    found.append(guess)
    return found


def seeds_shown(calls: Sequence[AnsweredCall], fewest: int, most: int) -> dict[int, list[int]]:
    """Return the calls of each seed that the requests seem to show, or else of each repeat of the same prompts."""
    by_place = _by_place(calls)
    for place in sorted(filter(_OF_A_SEED.search, by_place), key=lambda place: place in _REPEATS):
        if fewest <= len(by_place[place]) <= most and place != _REPEATS[0]:
            return by_place[place]
    return {}


def _by_place(calls: Sequence[AnsweredCall]) -> dict[str, dict[int, list[int]]]:
    """Return the calls by each place in which they show a number, and then by that number."""
    by_place: dict[str, dict[int, list[int]]] = {}
    repeats: Counter[str] = Counter()
    for call in calls:
        for place, number in dict(_numbers_in(call, repeats[call.prompt])).items():
            by_place.setdefault(place, {}).setdefault(number, []).append(call.number)
        repeats[call.prompt] += 1
    return by_place


def _numbers_in(call: AnsweredCall, repeat: int) -> Iterator[tuple[str, int]]:
    """Yield each number that a call shows, after a name for its place. In a prompt, that is the word before it."""
    for position, number in enumerate(re.findall(r"\d{1,18}", call.tag)):
        yield f"tag, number {position}", int(number)
    if re.fullmatch(r"\d{1,18}", call.seed):
        yield "seed, as a field", int(call.seed)
    for word, number in _AFTER_A_WORD.findall(call.prompt):
        yield word, int(number)
    yield from zip(_REPEATS, (repeat, repeat + 1), strict=True)


def _ids(rows: Rows, column: str) -> set[int]:
    """Return the number in each of the column's values, as 17 in "q17", if those tell the values apart."""
    names = {str(row.get(column, "")) for row in rows}
    numbers = {int(found[1]) for name in names if (found := _LAST_NUMBER.search(name))}
    return numbers if len(numbers) == len(names) else set()


def _is_likely(guess: Guess) -> bool:
    """A task or seed without rows should have had about as many calls as the others. Retries do not."""
    without, usual = (median(map(len, calls.values())) for calls in (guess.without_rows, guess.with_rows))
    return 2 * without >= usual
