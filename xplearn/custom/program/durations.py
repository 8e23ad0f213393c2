"""A figure with a unit of time may be a duration that the program measured, or one of its results.

A duration can repeat by luck, and then differ on a slower machine. So such a figure is masked, unless its label names
an error, or it repeats and is far longer than the replay that gave it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

MARK = "<duration>"
SAFETY_FACTOR = 2
"""A figure was not measured if it is so many times as long as the whole replay."""

_UNITS = r"[mµun]?s|secs?|seconds?|milliseconds?|mins?|minutes?|hours?|[A-Za-z]+/s(?:ec)?|s/[a-z]+"
_SECONDS_IN = {"s": 1.0, "sec": 1.0, "second": 1.0, "min": 60.0, "minute": 60.0, "hour": 3600.0}
_OF_TIME = r"(?:elapsed|duration|latency|took|runtime|time|seconds|eta)"
_WITH_A_UNIT = re.compile(rf"(?<![\w.])(?P<figure>(?:\d+m ?)?\d+(?:\.\d+)?(?:e-\d+)? ?(?P<unit>{_UNITS}))(?![\w/])")
_WITH_A_NAME = re.compile(
    rf"(?i)(?<![a-z]){_OF_TIME}(?:[_ ]\w+)?(?: ?\((?P<unit>\w+)\))?[\"']?[ :=]+(?P<figure>\d[\d.:]*+(?:e-\d+)?+)"
    rf"(?!(?:m ?[\d.]+)? ?(?:{_UNITS})(?![\w/]))"
)
_AN_ERROR = re.compile(
    r"(?i)(?<![a-z])(?:mae|r?mse|(?:absolute|abs|squared?|mean|median|average|avg)[ _]error)"
    r"(?:[ _](?:seconds|secs|ms))?(?: ?\([^()]*\))?[\"' :=|-]*$"
)
_MEASURED = re.compile(
    r"(?i)(?<![a-z])(?:in|after|took|elapsed|runtime|wall|latency|(?:total|run)[ _]time)(?![a-z])[^#]*$"
)
_FROM_THE_CLOCK = re.compile(r"(?i)(?<![a-z])(?:age|ago|old|uptime|eta|remaining)(?![a-z])")
_NUMBER = re.compile(r"\d+(?:\.(\d+))?")
_LONGEST_LABEL = 60


class Figure(NamedTuple):
    label: str
    """This is the path of the figure's field and the text before it, with `#` for each number."""
    text: str
    least_seconds: float
    line: int = 0
    """This is the position of its line, in an output that has lines."""
    is_in_a_column: bool = False

    @property
    def is_zero(self) -> bool:
        return not re.search("[1-9]", self.text)

    @property
    def is_named_as_measured(self) -> bool:
        return not self.is_in_a_column and bool(_MEASURED.search(self.label))


class Durations:
    """This masks the texts of one output, and collects the figures that it has masked."""

    def __init__(self, results: Collection[str] = ()) -> None:
        """The figures with a label among `results` stay as they are."""
        self._results = set(results)
        self.figures: list[Figure] = []

    def masked(self, text: str, path: str = "", line: int = 0) -> str:
        def replaced(found: re.Match[str]) -> str:
            start, whole = found.start("figure"), found.string
            before = _NUMBER.sub("#", whole[max(0, start - 4 * _LONGEST_LABEL) : start])[-_LONGEST_LABEL:]
            label = f"{path}: {before}" if path else before
            if label in self._results or names_an_error(label):
                return found[0]
            least_seconds = _least_seconds(found["figure"], found["unit"] or "")
            is_an_age = _FROM_THE_CLOCK.search(label + whole[found.end() : found.end() + 12])
            self.figures.append(Figure(label, found["figure"], 0.0 if is_an_age else least_seconds, line))
            return whole[found.start() : start] + MARK

        return _WITH_A_UNIT.sub(replaced, _WITH_A_NAME.sub(replaced, text))

    def masked_cell(self, text: str, row: str, unit: str, line: int) -> str:
        """Mask a cell of a column of times. `row` is the first cell of its row."""
        label = f"{_NUMBER.sub('#', row)[:_LONGEST_LABEL]}, under {unit}"
        if label in self._results:
            return text
        self.figures.append(Figure(label, text, _least_seconds(text, unit.lower()), line, is_in_a_column=True))
        return MARK


def names_an_error(label: str) -> bool:
    return bool(_AN_ERROR.search(label))


def _least_seconds(figure: str, unit: str) -> float:
    """Return the shortest time that may have been rounded up to the figure. With no known unit, that is 0."""
    number = _NUMBER.fullmatch(figure.removesuffix(unit).strip())
    if number is None:
        return 0.0
    last_digit = 10.0 ** -len(number[1] or "")
    return (float(number[0]) - last_digit) * _SECONDS_IN.get(unit.removesuffix("s") or unit, 0.0)


def repeated(recorded: Sequence[Figure], replayed: Sequence[Figure]) -> list[Figure]:
    """Return the figures under those labels whose every figure the replay has repeated."""
    ours, theirs = (defaultdict[str, Counter[str]](Counter) for _ in range(2))
    for by_label, figures in ((ours, recorded), (theirs, replayed)):
        for figure in figures:
            by_label[figure.label][figure.text] += 1
    steady = {label for label, texts in ours.items() if texts == theirs[label]}
    return [figure for figure in recorded if figure.label in steady]


def labels_of_results(recorded: Sequence[Figure], replayed: Sequence[Figure], seconds: float) -> list[str]:
    """Return the labels of the figures that a replay of so many seconds has repeated, and cannot have measured."""
    too_long = SAFETY_FACTOR * seconds
    return sorted({figure.label for figure in repeated(recorded, replayed) if figure.least_seconds > too_long})
