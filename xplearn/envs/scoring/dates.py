"""A date or a time of day can be written in several ways, some of which can be read in two."""

import re
from contextlib import suppress
from datetime import date, datetime

from xplearn.envs.scoring.prose import without_bold

# Each of these has one reading.
_DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y")
_FORMATS_WITHOUT_A_CENTURY = ("%d-%b-%y", "%m/%d/%y", "%d/%m/%y")
_SAYS_NOTHING = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b(?: of)?|[ T]00:00(?::00)?Z?$|[,.]|(?<=\bsep)t\b", re.IGNORECASE)
_DATE_IN_FIGURES = re.compile(r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})")
_TWELVE_HOUR = re.compile(r"(0?[1-9]|1[0-2])(?::([0-5][0-9]))? ?([ap])\.?m\.?", re.IGNORECASE)
_TWENTY_FOUR_HOUR = re.compile(r"([01][0-9]|2[0-3]):([0-5][0-9])")
_AFTERNOON = re.compile(r"\d ?p\.?m\b|\b(?:afternoon|evening|night|tonight)\b", re.IGNORECASE)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_DATE_IN_TEXT = re.compile(
    rf"(?<![0-9a-z/.-])(?:(?P<before>{_WEEKDAY})\.?,? )?"
    rf"(?P<date>{_MONTH} {_DAY},? \d{{4}}|(?:the )?{_DAY}(?: of)?[ -]{_MONTH},?[ -]\d{{4}}"
    r"|\d{4}[-/年]\d\d?[-/月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4})"
    rf"(?![0-9a-z]|[-/.]\d)(?: \((?P<after>{_WEEKDAY})\))?",
    re.IGNORECASE,
)
_TIME_IN_TEXT = re.compile(
    r"(?<![\w:.-])(?:\d\d?(?::\d\d)? ?[ap](?:m|\.m\.?)|\d\d?:\d\d(?! ?[ap]\.?m))(?![\w:])", re.IGNORECASE
)


def in_the_keys_spelling(answer: str, key: str, question: str) -> str:
    """Return the answer with the key wherever it has the key's date or time, so that all else is judged as usual.

    The right day of the week says nothing more, and neither does "on" before a date, or "at" before a time.
    """

    def as_the_key(found: re.Match[str]) -> str:
        weekdays = {name[:3].lower() for name in (found["before"], found["after"]) if name}
        fits = weekdays <= {_WEEKDAYS[day.weekday()] for day in _possible_dates(key)}
        return key if fits and same_date(re.sub("(?i)^the ", "", found["date"]), key) else found[0]

    if _possible_dates(key):
        return re.sub("(?i)^on ", "", _DATE_IN_TEXT.sub(as_the_key, without_bold(answer)))
    if _TIME_IN_TEXT.fullmatch(key):
        respelled = _TIME_IN_TEXT.sub(lambda found: key if same_time(found[0], key, question) else found[0], answer)
        return re.sub("(?i)^at ", "", respelled)
    return answer


def same_time(given: str, key: str, question: str) -> bool:
    """Return whether both are one time of day, as 2:55 PM and 14:55 are.

    A key such as 9:02 is in the morning, unless the question speaks of the afternoon.
    """
    is_morning = re.fullmatch(r"\d:\d\d", key) and not _AFTERNOON.search(question)
    minutes = _minutes_since_midnight(f"0{key}" if is_morning else key)
    return minutes is not None and minutes == _minutes_since_midnight(given)


def _minutes_since_midnight(text: str) -> int | None:
    if found := _TWELVE_HOUR.fullmatch(text):
        hour = int(found[1]) % 12 + (12 if found[3].lower() == "p" else 0)
        return 60 * hour + int(found[2] or 0)
    if found := _TWENTY_FOUR_HOUR.fullmatch(text):
        return 60 * int(found[1]) + int(found[2])
    return None


def may_be_same_date(given: str, key: str) -> bool:
    """Return whether both are one date, if the key's day, month and century are read as they fit."""
    if not (day := _date(given)):
        return False
    short_keys = (_parsed(key, form) for form in _FORMATS_WITHOUT_A_CENTURY)
    return day in _possible_dates(key) or any(one and f"{one:%y%m%d}" == f"{day:%y%m%d}" for one in short_keys)


def same_date(given: str, key: str) -> bool:
    ours, theirs = _DATE_IN_FIGURES.fullmatch(given), _DATE_IN_FIGURES.fullmatch(key)
    if ours and theirs:
        return list(map(int, ours.groups())) == list(map(int, theirs.groups()))
    days = _possible_dates(key)
    return len(days) == 1 and _date(given) in days


def _possible_dates(text: str) -> set[date]:
    """Return the dates that a text may be. There are two if either of its first numbers could be the month."""
    if not (found := _DATE_IN_FIGURES.fullmatch(text)):
        return set(filter(None, [_date(text)]))
    first, second, year = found.groups()
    return set(filter(None, [_date(f"{year}-{first}-{second}"), _date(f"{year}-{second}-{first}")]))


def _date(text: str) -> date | None:
    if not (re.search(r"\d{4}", text) and 8 <= len(text) <= 24):
        return None
    text = _SAYS_NOTHING.sub("", text)
    return next(filter(None, (_parsed(text, form) for form in _DATE_FORMATS)), None)


def _parsed(text: str, form: str) -> date | None:
    with suppress(ValueError):
        return datetime.strptime(text, form).date()  # noqa: DTZ007 (a date has no time zone)
    return None
