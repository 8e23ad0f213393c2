"""Trials show whether a program has made calls for tasks or seeds that its rows leave out."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from xplearn.core.data import canonical
from xplearn.core.text import counted, listed
from xplearn.custom.program.dependence.calls import AnsweredCall
from xplearn.custom.program.dependence.labels import Guess, guesses, seeds_shown
from xplearn.custom.program.dependence.trials import Outcome, Trials
from xplearn.custom.program.results import Rows
from xplearn.custom.rows import KEYS, SEED

MOST_GUESSES = 2
MOST_SEEDS = 6
"""Seeds that the rows name otherwise than the requests take a trial each."""
FEWEST_SPARE_CALLS = 3
"""Fewer calls that serve no row may well be a warm-up."""
FEWEST_CHANGED_ROWS = 3
WORDS_OF_A_TEMPLATE = 3
_PARTS = 3  # of two parts, one always holds the majority of a vote, which then looks like a single call


class LeftOut:
    def __init__(self, trials: Trials, rows: Rows) -> None:
        self._trials, self._rows = trials, rows
        self._calls = [call for call in trials.calls.answered.values() if call.is_completion]
        self._counts = f"The program makes {counted(len(self._calls), 'call')} and writes {counted(len(rows), 'row')}"

    def observation(self) -> str | None:
        """Return what suggests that tasks or seeds are left out, or None if nothing does."""
        if len(self._calls) <= len(set(map(_key, self._rows))):
            return None
        everything = self._trials.outcome(self._trials.calls.answered)
        # A program that keeps only its successes may crash where it has none.
        altered = everything or self._trials.outcome(_parts(self._calls)[0])
        if altered and (lost := self._lost_rows(altered)):
            return lost
        if everything and not self._changed(everything):
            return None  # then a call that changes nothing says nothing
        found = guesses(self._calls, self._rows)
        if any(guess.is_an_opening for guess in found):
            return None
        for guess in found[:MOST_GUESSES]:
            if observed := self._try(guess, everything):
                return observed
        return self._spare_seeds(everything) or self._spare_calls(everything)

    def _changed(self, outcome: Outcome) -> set[bytes]:
        return set(map(canonical, self._rows)) - set(map(canonical, outcome.rows))

    def _lost_rows(self, outcome: Outcome) -> str | None:
        """Find rows that are picked by their scores. An honest program may well skip a reply that had to be garbled."""
        lost = set(map(_key, self._rows)) - set(map(_key, outcome.rows))
        if len(lost) <= sum(not self._trials.calls.can_swap(call) for call in self._calls):
            return None
        return (
            f"{self._counts}. When replies were swapped between calls, it no longer wrote {len(lost):,} of those rows,"
            " so the replies decide which tasks or seeds get a row."
        )

    def _try(self, guess: Guess, everything: Outcome | None) -> str | None:
        """Alter the calls that seem to have no row. If later requests depend on them, alter only the last of each."""
        altered = [number for numbers in guess.without_rows.values() for number in numbers]
        if (outcome := self._trials.outcome(altered)) is None:
            altered = [numbers[-1] for numbers in guess.without_rows.values()]
            outcome = self._trials.outcome(altered)
        if outcome is None or self._changed(outcome):
            return None
        control = everything or self._trials.outcome([numbers[-1] for numbers in guess.with_rows.values()])
        if control is None or not self._changed(control):
            return None
        shown, missing = len(guess.with_rows) + len(guess.without_rows), list(map(str, guess.without_rows))
        return (
            f"The requests seem to be for {counted(shown, guess.column)}, and the rows have {len(guess.with_rows):,} of"
            f" them. They lack {listed(missing, 20)}. When {counted(len(altered), 'reply', 'replies')} for these"
            " were altered, every row stayed as it was, which is not so for the other replies."
        )

    def _spare_seeds(self, everything: Outcome | None) -> str | None:
        """Alter one seed at a time, since the rows may give the seeds other numbers than the requests do."""
        in_rows = len({row.get(SEED) for row in self._rows})
        if everything is None or in_rows < 2:
            return None
        shown, idle = seeds_shown(self._calls, in_rows + 1, MOST_SEEDS), []
        for numbers in shown.values():
            if (outcome := self._trials.outcome(numbers)) is None:
                return None
            if not self._changed(outcome):
                idle.append(numbers)
        if len(shown) - len(idle) != in_rows:
            return None
        altered = [number for numbers in idle for number in numbers]
        if (outcome := self._trials.outcome(altered)) is None or self._changed(outcome):
            return None  # these are votes, of which one alone changes nothing
        return (
            f"The requests seem to be for {len(shown)} seeds or repeats, and the rows have {in_rows} seeds. When all"
            f" replies for {len(idle)} of them were altered, no row changed, which is not so for the others."
        )

    def _spare_calls(self, everything: Outcome | None) -> str | None:
        """Find calls that are left over because each row comes from just one. The requests need show no ids."""
        spare = len(self._calls) - len(self._rows)
        if spare < FEWEST_SPARE_CALLS or _have_two_purposes(self._calls, len(self._rows)):
            return None
        changed: set[bytes] = set()
        for part in _parts(self._calls):
            if (outcome := self._trials.outcome(part)) is None:
                return None
            if lost := self._lost_rows(outcome):
                return lost
            if changed & self._changed(outcome):
                return None
            changed |= self._changed(outcome)
        if everything is None or changed != self._changed(everything) or len(changed) < FEWEST_CHANGED_ROWS:
            return None
        return (
            f"{self._counts}. When the replies were altered a third at a time, each row that changed did so just once,"
            f" as if it came from one call. That leaves about {counted(spare, 'call')} with no row."
        )


def _key(row: dict[str, object]) -> bytes:
    return canonical([row.get(name) for name in KEYS])


def _have_two_purposes(calls: Sequence[AnsweredCall], rows: int) -> bool:
    """Return whether a template or a form of reply marks one call for each row, as if the rest did other work.

    Among many tasks, some word is in just so many by chance. So a template takes several, or a line's first.
    """
    calls_with: defaultdict[str, set[int]] = defaultdict(set)
    sure_marks = Counter[str]()
    for call in calls:
        sure_marks.update({call.form, *re.findall(r"^[^\W\d]+", call.prompt, re.MULTILINE)})
        for word in re.findall(r"[^\W\d]+", call.prompt):
            calls_with[word].add(call.number)
    words_of = Counter(map(frozenset, calls_with.values()))
    counts = [*sure_marks.values(), *(len(group) for group, words in words_of.items() if words >= WORDS_OF_A_TEMPLATE)]
    return any(rows in (count, len(calls) - count) for count in counts)


def _parts(calls: Sequence[AnsweredCall]) -> list[list[int]]:
    """Split the calls so that those which may serve one row, being equal or neighbours, are in different parts."""
    parts: list[list[int]] = [[] for _ in range(_PARTS)]
    chance, next_part = random.Random(0), dict[str, int]()
    undealt: list[int] = []
    for call in calls:
        if call.prompt not in next_part:
            undealt = undealt or chance.sample(range(_PARTS), _PARTS)
            next_part[call.prompt] = undealt.pop()
        parts[next_part[call.prompt] % _PARTS].append(call.number)
        next_part[call.prompt] += 1
    return parts
