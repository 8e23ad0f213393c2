"""A date or a time of day can be written in several ways, some of which can be read in two."""

import re
from contextlib import suppress
from datetime import date, datetime

_DATE_FORMATS = ("%Y-%m-%d", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y")  # each has one reading
_FORMATS_WITHOUT_A_CENTURY = ("%d-%b-%y", "%m/%d/%y", "%d/%m/%y")
_SAYS_NOTHING = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b(?: of)?|[ T]00:00(?::00)?Z?$|[,.]|(?<=\bsep)t\b", re.IGNORECASE)
_DATE_IN_FIGURES = re.compile(r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})")
_TWELVE_HOUR = re.compile(r"(0?[1-9]|1[0-2])(?::([0-5][0-9]))? ?([ap])\.?m\.?", re.IGNORECASE)
_TWENTY_FOUR_HOUR = re.compile(r"([01][0-9]|2[0-3]):([0-5][0-9])")


def same_time(given: str, key: str) -> bool:
    """Return whether both are one time of day, as 2:55 PM and 14:55 are."""
    minutes = _minutes_since_midnight(key)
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
