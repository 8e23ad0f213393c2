"""Programs and shells write times, durations and process ids in these ways."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache
from typing import NamedTuple

WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\[\dm)|(?<=\[\d\dm))"
"""A word may also begin after an escape of JSON, or after a terminal's code for a colour."""
AUTHORS_ZONE = "LOCAL"
"""A replay on a machine in another time zone gives the author's zone this name, if the record has none for it."""
_DAY = 86_400

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_ZONES = "UTC|GMT|[CEW]ES?T|[ECMPAN][SD]T|A[CEW][SD]T|AK[SD]T|NZ[SD]T|[BHIJK]ST|IDT|HKT|PKT|MSK|SAST|[CEW]AT|WIB"


def _one_of(names: Sequence[str]) -> str:
    return "|".join([*names, *(name[:3] for name in names)])


_YEAR = r"(?P<year>20\d\d)"
_MONTH_NAME = rf"(?P<month>{_one_of(_MONTHS)})"
_WEEKDAY = rf"(?:(?P<weekday>{_one_of(_WEEKDAYS)}),? {{1,2}})?"
_DAY_NUMBER = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FRACTION = r"(?:\.\d{1,9}|,\d{3}(?=[ \]:|\"-]))?"  # other digits after a comma may be the next column
_HALF = r"(?:(?:[ \u202f]?)(?P<half>[AP]M|[ap]m))?"
_OFFSET = r"(?P<offset>[+-]\d\d:?\d\d| [+-]\d{4}| [+-]\d\d(?= 20\d\d))"
_ZONE_NAME = rf"(?:Z| (?:{_ZONES}|{AUTHORS_ZONE}))?"
_ZONE = rf"{_ZONE_NAME}(?:{_OFFSET}(?: \([A-Z][\w :+-]{{2,40}}(?:Time|\d\d:\d\d)\))?)?"
_CLOCK = rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d){_FRACTION})?{_HALF}{_ZONE}"
_CLOCK_IN_A_NAME = r"(?P<hour>\d\d)[-_.]?(?P<minute>\d\d)(?:[-_.]?(?P<second>\d\d)(?:[-_.]\d{6}|[-.]\d{3}(?=Z))?)?Z?"
_YEAR_FIRST = rf"{_YEAR}(?P<gap>[-/_.]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)"
_THEN = r"(?:,? at |,? {1,2}|:)"
_END = r"(?![A-Za-z0-9%]|[.:]\d)"


@cache
def _time(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?=[0-9ADFJMNOSTW]){WORD_START}(?<!\d[.:]){pattern}{_END}", re.ASCII)


_TIMES = [  # of two that overlap, the earlier in this list counts
    rf"{_WEEKDAY}{_YEAR_FIRST}(?:T|_|{_THEN}){_CLOCK}",
    rf"{_YEAR_FIRST}(?:[T_-]|(?=\d{{6}})| (?=\d\d[-.]\d\d[-.]\d\d)){_CLOCK_IN_A_NAME}",
    rf"{_WEEKDAY}{_MONTH_NAME} {{1,2}}{_DAY_NUMBER} {_CLOCK} {_YEAR}{_ZONE_NAME}",
    rf"{_WEEKDAY}{_DAY_NUMBER} {_MONTH_NAME} {_CLOCK} {_YEAR}{_ZONE_NAME}",
    rf"{_WEEKDAY}{_MONTH_NAME} {{1,2}}{_DAY_NUMBER}(?:,? {_YEAR})?{_THEN}{_CLOCK}",
    rf"{_WEEKDAY}{_DAY_NUMBER}[ /-]{_MONTH_NAME}(?:[ /-]{_YEAR})?{_THEN}{_CLOCK}",
    rf"(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>(?:20)?\d\d){_THEN}{_CLOCK}",
    rf"(?P<day>\d\d?)[/.-](?P<month>\d\d?)[/.-](?P<year>(?:20)?\d\d){_THEN}{_CLOCK}",
    rf"{_MONTH_NAME}(?P<day>\d\d)_{_CLOCK_IN_A_NAME}",
    rf"{_WEEKDAY}{_YEAR_FIRST}",
    rf"{_WEEKDAY}{_MONTH_NAME} {{1,2}}{_DAY_NUMBER},? {_YEAR}",
    rf"{_WEEKDAY}{_DAY_NUMBER}[ /-]{_MONTH_NAME}[ /-]{_YEAR}",
    rf"(?P<month>\d\d?)/(?P<day>\d\d?)/{_YEAR}",
    rf"(?P<day>\d\d?)[/.-](?P<month>\d\d?)[/.-]{_YEAR}",
    _CLOCK,
    r"(?P<epoch>[12]\d{9})(?:\.\d{1,9}|(?:\d{3}){0,3})",
]
_MAY_HOLD_A_TIME = re.compile(r"\d[:_]\d\d|(?<!\d)20\d\d|(?<![\d.])[12]\d{9}")
_MARGIN = 80  # no time reaches further than this from the digits that betray it

_TAB = r"(?:\t|\\t)"
_SECONDS = r"\d{1,6}\.\d{1,9}"
_OUTCOMES = "passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?"
_DURATIONS = [  # a pattern is tried only if the text has the word before it, and each of its groups may differ
    *((word, rf"{WORD_START}{word}{_TAB}(\d{{1,4}}m\d\d?[.,]\d{{3}}s)") for word in ("real", "user", "sys")),
    ("real ", r"real (\d+\.\d\d)(?:\n|\\n)user (\d+\.\d\d)(?:\n|\\n)sys (\d+\.\d\d)"),
    (" cpu ", rf" ({_SECONDS}s user {_SECONDS}s system \d+% cpu [\d:.]+) total"),
    (" in ", rf"(?:\d (?:{_OUTCOMES})|no tests ran)(?:\x1b\[\d+m){{0,3}} in (\d+\.\d\ds(?: \(\d+:\d\d:\d\d\))?)"),
    ("::", rf"{WORD_START}(\d{{1,6}}\.\d\ds) (?:call|setup|teardown) +\S+::"),
    ("Ran ", r"Ran \d+ tests? in (\d+\.\d{3}s)"),
    ("--- ", r"--- (?:PASS|FAIL|SKIP): \S{1,200} \((\d+\.\d\ds)\)"),
    ("", rf"(?:ok  |FAIL){_TAB}[\w./-]{{1,200}}{_TAB}(\d+\.\d{{3}}s)"),
    (" in ", r"(?:filtered out; finished|target\(s\)) in ((?:\d+m )?\d+(?:\.\d\d)?s)"),
    ("Time:", r"Time: {8}([\d.]+ m?s(?:, estimated \d+ s)?)"),
    ("ms)", r"[✓✔✕✖] [^\n\\✓✔✕✖]{1,200}? \(([\d.]+ ?ms)\)"),
    (" passing", r"\d passing \((\d+m?s)\)"),
    ("duration_ms", rf"(?:[#ℹ] duration_ms|  duration_ms:) ({_SECONDS})"),
    ("Time elapsed", rf"Skipped: \d+, Time elapsed: ({_SECONDS} s)"),
    ("Total time", r"\[INFO\] Total time: +([\d.:]+ (?:s|min))"),
]
_PROCESS_IDS = [  # not `pid: 12`, which may name a problem, nor `[1] 12`, which is how R prints a result
    (": line ", r": line \d+: +(\d{1,7}) (?:Killed|Terminated|Aborted|Segmentation fault|Floating point exception)"),
    ("]", r"\[\d+\][+ -] +(\d{1,7}) (?:Running|Done|Exit|Stopped|Killed|Terminated)"),
    ("kill: ", r"kill: \((\d{1,7})\) - "),
    ("(node:", r"\(node:(\d{1,7})\) "),
    (" process [", r"(?:Started|Finished) server process \[(\d{1,7})\]"),
    ("Sanitizer", r"==(\d{1,7})==(?:ERROR|WARNING): \w+Sanitizer"),
]
_OF_TOOLS = [
    (mark, word, re.compile(pattern, re.ASCII))
    for mark, formats in (("<duration>", _DURATIONS), ("<process>", _PROCESS_IDS))
    for word, pattern in formats
]


class Span(NamedTuple):
    """Both ends are in seconds since 1970."""

    start: float
    end: float


class WrittenTime(NamedTuple):
    start: int
    end: int
    fields: Mapping[str, str]

    @property
    def is_a_date(self) -> bool:
        return not self.fields.keys() & {"hour", "epoch"}

    @property
    def is_hour_and_minute(self) -> bool:
        return "hour" in self.fields and not self.fields.keys() & {"day", "second"}

    def lies_in(self, spans: Sequence[Span], utc_offsets: Sequence[int]) -> bool:
        """Return whether a clock showed this in one of the spans. Unless it names its offset, it has one of these."""
        if epoch := self.fields.get("epoch"):
            return any(span.start - 1 <= int(epoch) <= span.end for span in spans)
        if offset := self.fields.get("offset", "").strip().replace(":", ""):
            utc_offsets = [int(f"{offset[0]}1") * (int(offset[1:3]) * 3600 + int(offset[3:] or 0) * 60)]
        with suppress(ValueError, OverflowError, OSError):  # there is no such day or hour
            return any(self._shown(span.start + ahead, span.end + ahead) for span in spans for ahead in utc_offsets)
        return False

    def _shown(self, start: float, end: float) -> bool:
        of_the_day, lasts = self._time_of_day()
        if "day" not in self.fields:
            return (end - of_the_day) % _DAY < end - start + lasts
        for year in self._years(start, end):
            day = date(year, self._month(), int(self.fields["day"]))
            moment = (day - date(1970, 1, 1)).days * _DAY + of_the_day
            is_its_weekday = _WEEKDAYS[day.weekday()].startswith(self.fields.get("weekday", ""))
            if is_its_weekday and start - lasts < moment <= end:
                return True
        return False

    def _time_of_day(self) -> tuple[int, int]:
        """Return the seconds since midnight, and for how many seconds a clock shows the same."""
        if self.is_a_date:
            return 0, _DAY
        hour, minute, second = (int(self.fields.get(name, 0)) for name in ("hour", "minute", "second"))
        half = self.fields.get("half", "").upper()
        if hour > (12 if half else 23) or minute > 59 or second > 59:
            raise ValueError("no time of day")
        if half:
            hour = hour % 12 + (12 if half == "PM" else 0)
        return hour * 3600 + minute * 60 + second, 1 if "second" in self.fields else 60

    def _years(self, start: float, end: float) -> set[int]:
        if year := self.fields.get("year"):
            return {2000 + int(year) % 100}
        return {datetime.fromtimestamp(moment, UTC).year for moment in (start, end)}

    def _month(self) -> int:
        month = self.fields["month"]
        return int(month) if month.isdigit() else 1 + [name[:3] for name in _MONTHS].index(month[:3])


def times_in(text: str, is_wanted: Callable[[WrittenTime], bool]) -> Iterator[WrittenTime]:
    """Yield the wanted times and dates. The date or the hour of a time that is not wanted is not wanted either."""
    for start, end in _stretches_with_digits(text):
        read_as: dict[int, tuple[int, int]] = {}
        for pattern in map(_time, _TIMES):
            for found in pattern.finditer(text, start, end):
                span = found.span()
                if any(read_as.setdefault(position, span) != span for position in range(*span)):
                    continue
                written = WrittenTime(*span, {name: value for name, value in found.groupdict().items() if value})
                if is_wanted(written):
                    yield written


def _stretches_with_digits(text: str) -> list[list[int]]:
    """Return the stretches that may hold a time. Most of a long prompt lies outside them, and is not searched."""
    stretches: list[list[int]] = []
    for found in _MAY_HOLD_A_TIME.finditer(text):
        if stretches and found.start() - _MARGIN <= stretches[-1][1]:
            stretches[-1][1] = found.end() + _MARGIN
        else:
            stretches.append([max(0, found.start() - _MARGIN), found.end() + _MARGIN])
    return stretches


def measures_in(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the mark of each duration and process id that a shell or a test runner wrote."""
    for mark, word, pattern in _OF_TOOLS:
        for found in pattern.finditer(text) if word in text else ():
            yield from ((*found.span(group), mark) for group in range(1, pattern.groups + 1))
