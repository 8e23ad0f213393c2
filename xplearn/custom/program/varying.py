"""A line that does not repeat may still hold figures that do. Only those that vary are left out of a comparison."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from itertools import groupby

from xplearn.custom.program.tables import is_a_border

MARK = "<varies>"

_NUMBER = re.compile(rf"(?:(?<![\w.])-)?(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?|{MARK}")
_AFTER_THE_NAME = re.compile(r"(?<![\w.-])-?\d.*")
_PADDING = re.compile(r"(?<=[|│┃║=(\[$]) | (?=[|│┃║)\]])|,$")
_LONG_DECIMAL = re.compile(r"(?<![\w.])\d{1,6}\.\d{10,}(?!\d)")
_RULE = re.compile(r"([-=_─━═])\1+")

Kind = tuple[tuple[str, ...], int]
"""Lines of a kind begin alike, and have equally many numbers."""
Varying = Mapping[Kind, Collection[int]]
"""These are the positions of the numbers that vary. The last number of a line is at -1."""


def without_padding(line: str) -> str:
    """Return the line without what depends on the width of a column, or on being the last item of a list."""
    line = _PADDING.sub("", " ".join(line.split()))
    return _RULE.sub(r"\1", line) if is_a_border(line) else line


def rounded(line: str) -> str:
    """Round long decimals to ten digits, since the last ones of a sum depend on the order in which threads add."""
    return _LONG_DECIMAL.sub(lambda found: repr(float(f"{float(found[0]):.10g}")), line)


def beginning(line: str) -> tuple[str, ...]:
    """Return the text before the line's first two numbers."""
    return tuple(_NUMBER.split(line, maxsplit=2)[:2])


def kind_of(line: str) -> Kind:
    return beginning(line), len(_NUMBER.findall(line))


def layout(line: str) -> str:
    """Return what follows the line's name, with `#` for each number. The rows of a table have the same layout."""
    found = _AFTER_THE_NAME.search(line)
    return _NUMBER.sub("#", found[0]) if found else ""


def figures_that_vary(recorded: Sequence[str], replayed: Sequence[str]) -> Varying:
    """Return the numbers that take other values in the replay, in lines that hold others too.

    The same values in another order come from threads, which may have left the line's other figures alone by luck.
    """
    by_kind, by_layout = _changed(recorded, replayed, kind_of), _changed(recorded, replayed, layout)
    varying: defaultdict[Kind, set[int]] = defaultdict(set)
    # If a column varies in one row of a table, then it has repeated in the others only by luck.
    for shared_layout, rows in groupby((line for line in recorded if not is_a_border(line)), layout):
        kinds = set(map(kind_of, rows))
        columns = [by_kind[kind] & by_layout[shared_layout] for kind in kinds]
        in_any_row = set().union(*(one for one in columns if len(one) < shared_layout.count("#")))
        for kind in kinds if in_any_row else ():
            varying[kind] |= in_any_row
    return {kind: positions for kind, positions in varying.items() if len(positions) < kind[1]}


def _changed(
    recorded: Sequence[str], replayed: Sequence[str], group_of: Callable[[str], Hashable]
) -> defaultdict[Hashable, set[int]]:
    """Return the positions at which each group of lines has other values in the replay."""
    ours, theirs = Counter(recorded), Counter(replayed)
    surplus = Counter[tuple[Hashable, int, str]]()
    for lines, sign in ((ours - theirs, 1), (theirs - ours, -1)):
        for line, count in lines.items():
            group = group_of(line)
            for place, number in enumerate(reversed(_NUMBER.findall(line)), 1):
                surplus[group, -place, number] += sign * count
    changed: defaultdict[Hashable, set[int]] = defaultdict(set)
    for (group, position, _), count in surplus.items():
        if count:
            changed[group].add(position)
    return changed


def masked(line: str, varying: Varying) -> str:
    if not varying or (kind := kind_of(line)) not in varying:
        return line
    positions = iter(range(-kind[1], 0))
    return _NUMBER.sub(lambda number: MARK if next(positions) in varying[kind] else number[0], line)


def places(recorded: Sequence[str], numbers: Collection[int], varying: Varying) -> list[str]:
    """Name the figures that vary in the lines with these numbers. `4:2` is the second number of line 4."""
    kinds = {number: kind_of(recorded[number - 1]) for number in numbers} if varying else {}
    return [
        f"{number}:{kind[1] + position + 1}"
        for number, kind in kinds.items()
        for position in sorted(varying.get(kind, ()))
    ]


def at_places(recorded: Sequence[str], unverified: Collection[str]) -> Varying:
    """Read back what `places` has named."""
    varying: defaultdict[Kind, set[int]] = defaultdict(set)
    for place in unverified:
        if (found := re.fullmatch(r"(\d{1,9}):(\d{1,9})", place)) and 0 < int(found[1]) <= len(recorded):
            kind = kind_of(recorded[int(found[1]) - 1])
            varying[kind].add(int(found[2]) - kind[1] - 1)
    return dict(varying)
