"""Threads print in any order. So the order of lines counts only where nothing else says what a figure belongs to.

Lines are of one kind if they differ only in their numbers and grades. Two such lines may not swap headings. In a
program that makes one call at a time, they may not swap places either, unless they name their own tasks.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

MOST_STEPS = 500_000
"""Each kind of line takes a pass over the output. Those nearest its end are compared, up to so many lines in all."""

_GRADES = r"true|false|yes|no|ok|pass(?:ed)?|fail(?:ed|ure)?|(?:in)?correct|right|wrong|success|(?:un)?solved"
_SCORES = r"score|acc|accuracy|correct|reward|success|solved|passed|right|wins?|steps|errors"
_GRADE = rf"(?<!\w)(?:{_GRADES})(?![\w:=]|\":)|[✓✔✅✗✘❌]"
_ANY_VALUE = re.compile(rf"(?i)(?<![\w.])-?\d+(?:\.\d+)?(?:e-?\d+)?|{_GRADE}")
_FIGURE = re.compile(
    rf"(?i)(?<![a-z])(?:{_SCORES})[\"' :=]+-?\d[\d./]*|(?<![\w.])-?\d+(?:\.\d+(?:e-?\d+)?%?|%| ?/ ?\d+| of \d+)"
    rf"|^\W*\d+\W*$|{_GRADE}"
)


class Swap(NamedTuple):
    """The replay has `now` where the record has `was`."""

    kind: int
    """A kind is known by the position of its first line."""
    was: str
    now: str
    heading: str


def swaps(recorded: Sequence[str], replayed: Sequence[str], *, in_step: bool) -> Iterator[Swap]:
    """Yield the lines that have changed places. Lines that only one side has are passed over.

    A replay is `in_step` if it made its calls one at a time, and in the recorded order.
    """
    ours, theirs = _shared(recorded, replayed), _shared(replayed, recorded)
    if ours == theirs:
        return
    first = _first_positions(recorded)
    most_kinds = max(1, MOST_STEPS // len(ours))
    for lines in _reordered_kinds(ours, theirs, _kind)[-most_kinds:]:
        for was, now, heading in _under_other_headings(ours, theirs, set(lines[0])):
            yield Swap(first[_kind(was)], was, now, heading)
    for lines in _reordered_kinds(ours, theirs, _without_figures) if in_step else ():
        yield from (Swap(first[_kind(was)], was, now, "") for was, now in zip(*lines, strict=True) if was != now)


def _kind(line: str) -> str:
    return " ".join(_ANY_VALUE.sub("#", line).split())


def _without_figures(line: str) -> str:
    """Return the line's kind, with the numbers that may name a task."""
    return " ".join(_FIGURE.sub(lambda found: _ANY_VALUE.sub("#", found[0]), line).split())


def _first_positions(lines: Sequence[str]) -> dict[str, int]:
    return {_kind(line): position for position, line in reversed(list(enumerate(lines)))}


def _shared(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    left, shared = Counter(others), []
    for line in filter(None, lines):
        left[line] -= 1
        if left[line] >= 0:
            shared.append(line)
    return shared


def _reordered_kinds(
    ours: Sequence[str], theirs: Sequence[str], kind_of: Callable[[str], str]
) -> list[tuple[list[str], list[str]]]:
    """Return each side's lines, for each kind that they have in different orders."""
    kinds: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, lines in enumerate((ours, theirs)):
        for line in reversed(lines):
            kinds[kind_of(line)][side].append(line)
    return [(was[::-1], now[::-1]) for was, now in reversed(kinds.values()) if was != now]


Heading = tuple[str, str]
"""A heading is the last line that the output has only once, and the heading's own line, which may be that one."""
Sections = defaultdict[Heading, tuple[Counter[str], Counter[str]]]


def _under_other_headings(
    ours: Sequence[str], theirs: Sequence[str], of_the_kind: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    counts = Counter(ours)
    for only_unique in (True, False):
        sections = _sections(ours, theirs, of_the_kind, only_unique)
        # Headings of one rank are printed equally often. A line that merely parts the figures has no such peer.
        ranks: defaultdict[int, list[Heading]] = defaultdict(list)
        for heading, (was, now) in sections.items():
            if heading[1] and was != now:
                ranks[counts[heading[1]]].append(heading)
        for heading in (heading for peers in ranks.values() if len(peers) > 1 for heading in peers):
            was, now = sections[heading]
            for old, new in zip(sorted((was - now).elements()), sorted((now - was).elements()), strict=True):
                yield old, new, heading[1]


def _sections(ours: Sequence[str], theirs: Sequence[str], of_the_kind: Collection[str], only_unique: bool) -> Sections:
    """Return each side's lines of the kind by their headings.

    A line is a heading if no other has moved across it. So a block that moves with its heading is no swap.
    """
    counts = Counter(ours)
    sections: Sections = defaultdict(lambda: (Counter(), Counter()))
    ahead: dict[str, int] = {}
    last_unique, heading = ["", ""], ("", "")
    for pair in zip(ours, theirs, strict=True):
        for side, line in enumerate(pair):
            if counts[line] == 1 and line not in of_the_kind:
                last_unique[side] = line
        is_in_place = not ahead and pair[0] == pair[1] and last_unique[0] == last_unique[1]
        if is_in_place and pair[0] not in of_the_kind and (counts[pair[0]] == 1 or not only_unique):
            heading = (last_unique[0], pair[0])
        for side, line in enumerate(pair):
            if line in of_the_kind:
                sections[heading][side][line] += 1
            shape = "" if line in of_the_kind else line
            if lead := ahead.pop(shape, 0) + (-1 if side else 1):
                ahead[shape] = lead
    return sections
