"""What a program printed and wrote is split into lines or fields. Those that its first replay repeats are pinned."""

import csv
import getpass
import io
import platform
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from xplearn.core.data import brief, canonical, differences
from xplearn.providers.formats.base import parse_reply
from xplearn.record.redaction import REDACTED

Form = Literal["lines", "fields", "bytes"]
"""Bytes are never pinned, since a picture or a database depends on the versions of the libraries that wrote it."""
Mask = Callable[[str], str]

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_UNITS = r"(?:[mµun]?s|secs?|seconds?|milliseconds?|mins?|minutes?|hours?|[A-Za-z]+/s(?:ec)?|s/[a-z]+)"
_DURATION = re.compile(rf"(?<![\w.])(?:\d+m ?)?\d+(?:\.\d+)?(?:e-\d+)? ?{_UNITS}(?![\w/])")
_OF_TIME = r"(?:elapsed|duration|latency|took|runtime|time|seconds|eta)"
_NAMED_DURATION = re.compile(rf"(?i)(?<![a-z])({_OF_TIME}(?:[_ ]\w+)?(?: ?\(\w+\))?[\"']?[ :=]+)\d[\d.:]*(?:e-\d+)?")
_OF_THE_SETUP = re.compile(r"\[\d\d:\d\d(?::\d\d)?<|it/s|s/it|warning|\bversion\b", re.IGNORECASE)
"""A line with this is a bar of progress, or speaks of what is installed."""
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FIELD_OF_TIME = {"elapsed", "duration", "latency", "runtime", "time", "timestamp", "seconds", "ms", "secs", "pid"}
_FIELD_OF_THE_MACHINE = {"version", "versions", "commit", "git", "host", "hostname", "platform", "env", "packages"}
_FULL_PATH = re.compile(r"(?<![\w>.:/])/(?:home|root|usr|opt|Users|var|tmp|mnt|work\w*)/|site-packages|\b[A-Z]:\\")
_EPOCH = re.compile(r"(?<![\d.])(\d{10})(?:\d{3}){0,3}(?!\d)")
_A_MONTH = 30 * 24 * 3600
_WHOLE_NUMBER = re.compile(r"\d[\d.,]*")
_FIGURE = re.compile(r"\d ?%|(?<![\w.:/-])-?\d+\.\d+(?![\w/]|\.\d)")
_NUMBER = re.compile(r"\d")


class Parts(NamedTuple):
    form: Form
    content: Any
    """This is a list of lines, or a JSON value."""


class Pins(NamedTuple):
    verified: int
    unverified: list[str]
    """These are the numbers of lines, or the paths of fields with `[]` for any position in a list."""
    has_a_number: bool


def parts_of(name: str, content: bytes, mask: Mask) -> Parts:
    """Return the output's lines or fields, with times, durations and the run's own paths masked."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return Parts("bytes", None)
    if "\0" in text:
        return Parts("bytes", None)
    with suppress(ValueError, csv.Error, RecursionError):
        if (fields := _fields(PurePosixPath(name).suffix.lower(), text)) is not None:
            return Parts("fields", _masked_fields(fields, mask))
    return Parts("lines", [_masked(line, mask) for line in lines_of(text)])


def lines_of(text: str) -> list[str]:
    """Return the lines as a terminal leaves them: with no colours, and only what follows the last carriage return."""
    lines = _COLOURS.sub("", text).replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    return [line.rstrip().rpartition("\r")[2] for line in lines]


def _fields(suffix: str, text: str) -> Any:
    if suffix in (".csv", ".tsv"):
        rows = csv.DictReader(io.StringIO(text), delimiter="," if suffix == ".csv" else "\t", restkey="")
        return list(rows) or None
    if suffix in (".json", ".jsonl", ".ndjson"):
        with suppress(ValueError):
            return parse_reply(text)
        return [parse_reply(line) for line in text.split("\n") if line.strip()]
    return None


def _masked(text: str, mask: Mask) -> str:
    return _NAMED_DURATION.sub(r"\1<duration>", _DURATION.sub("<duration>", mask(text)))


def _masked_fields(value: Any, mask: Mask) -> Any:
    if isinstance(value, dict):
        return {mask(key): _masked_fields(part, mask) for key, part in value.items()}
    if isinstance(value, list):
        return [_masked_fields(part, mask) for part in value]
    if isinstance(value, float):
        return f"{value:.10g}" if value != value or abs(value) == float("inf") else float(f"{value:.10g}")
    return _masked(value, mask) if isinstance(value, str) else value


def pins_of(recorded: Parts, replayed: Parts | None) -> Pins:
    """Return what the replay repeated, less what would differ on a reviewer's machine or in another hour."""
    if recorded.form == "bytes":
        return Pins(0, [], False)
    again = replayed.content if replayed and replayed.form == recorded.form else []
    return (
        _pinned_lines(recorded.content, again) if recorded.form == "lines" else _pinned_fields(recorded.content, again)
    )


def _pinned_lines(recorded: list[str], replayed: list[str]) -> Pins:
    # If "[4/8] task 3" did not repeat, then "[1/8] task 0" did so only by the luck of threads.
    unsteady = {_shape(line) for line in Counter(recorded) - Counter(replayed)}
    pinned, unverified = [], []
    for number, line in enumerate(recorded, 1):
        if line and (_shape(line) in unsteady or _is_of_this_machine(line) or _OF_THE_SETUP.search(line)):
            unverified.append(str(number))
        elif line:
            pinned.append(line)
    return Pins(len(pinned), unverified, any(map(_NUMBER.search, pinned)))


def _shape(line: str) -> tuple[str, ...]:
    """Return the text before the line's first two numbers."""
    return tuple(_WHOLE_NUMBER.split(line, maxsplit=2)[:2])


def may_be_a_result(line: str) -> bool:
    """Return whether a line holds a percentage or a decimal, which is no duration, version or bar of progress."""
    return bool(_FIGURE.search(_masked(line, str))) and not _OF_THE_SETUP.search(line)


def _pinned_fields(recorded: Any, replayed: Any) -> Pins:
    ours, theirs = _values_by_path(recorded), _values_by_path(replayed)
    pinned = {path for path in ours if ours[path] == theirs.get(path) and _is_steady(path, ours[path])}
    lists: defaultdict[str, set[str]] = defaultdict(set)
    for path in pinned:
        lists[path.partition("[]")[0] if "[]" in path else ""].add(path)
    if _only(pinned, recorded) != _only(pinned, replayed):  # the same values stand in other rows of some list
        steady = (paths for paths in lists.values() if _only(paths, recorded) == _only(paths, replayed))
        pinned = set().union(*steady)
    has_a_number = any(re.search(rb"\d|true|false", value) for path in pinned for value in ours[path])
    return Pins(len(pinned), sorted(ours.keys() - pinned), has_a_number)


def _is_steady(path: str, values: Collection[bytes]) -> bool:
    last = {word.lower() for word in _WORDS.findall(path.rpartition(".")[2])}
    if last & _FIELD_OF_TIME or _FIELD_OF_THE_MACHINE.intersection(map(str.lower, _WORDS.findall(path))):
        return False
    return not any(_is_of_this_machine(value.decode()) for value in values)


def _is_of_this_machine(text: str) -> bool:
    is_of_today = any(abs(int(seconds) - time.time()) < _A_MONTH for seconds in _EPOCH.findall(text))
    return bool(is_of_today or REDACTED in text or _FULL_PATH.search(text) or _marks_of_this_machine().search(text))


@cache
def _marks_of_this_machine() -> re.Pattern[str]:
    marks = [platform.node(), platform.release(), platform.machine(), platform.python_version()]
    with suppress(OSError, KeyError):
        marks.append(getpass.getuser())
    words = [re.escape(mark) for mark in marks if len(mark) > 3 and mark not in ("root", "user", "test", "admin")]
    return re.compile(rf"(?<![\w.])({'|'.join(words)})(?!\w)" if words else "(?!)")


def _has_rows(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(part, dict) for part in value)


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _leaves(part, f"{path}.{key}" if path else key)
    elif _has_rows(value):
        for part in value:
            yield from _leaves(part, f"{path}[]")
    else:
        yield path, value


def _values_by_path(value: Any) -> dict[str, Counter[bytes]]:
    values: defaultdict[str, Counter[bytes]] = defaultdict(Counter)
    for path, leaf in _leaves(value):
        values[path][canonical(leaf)] += 1
    return dict(values)


def _only(paths: Collection[str], value: Any, path: str = "") -> Any:
    """Return the value with only the fields at these paths. Rows are sorted, since threads write them in any order."""
    if isinstance(value, dict):
        parts = {key: _only(paths, part, f"{path}.{key}" if path else key) for key, part in value.items()}
        return {key: part for key, part in parts.items() if part != {}}
    if _has_rows(value):
        rows = (_only(paths, part, f"{path}[]") for part in value)
        return sorted((row for row in rows if row != {}), key=canonical) or {}
    return value if path in paths else {}


def first_difference(recorded: Parts, unverified: Collection[str], replayed: Parts) -> str | None:
    """Return how the replay differs from a pinned part, or None if it repeats them all."""
    if recorded.form == "bytes":
        return None
    if replayed.form != recorded.form:
        return "the replay writes it in another form"
    if recorded.form == "lines":
        return _missing_line(recorded.content, set(unverified), replayed.content)
    pinned = _values_by_path(recorded.content).keys() - set(unverified)
    for place, was, now in differences(_only(pinned, recorded.content), _only(pinned, replayed.content)):
        return f"{place or 'it'} was {was}, but the replay gives {now}"
    return None


def _missing_line(recorded: list[str], unverified: Collection[str], replayed: list[str]) -> str | None:
    left = Counter(replayed)
    for number, line in enumerate(recorded, 1):
        if line and str(number) not in unverified:
            left[line] -= 1
            if left[line] < 0:
                new_lines = Counter(replayed) - Counter(recorded)
                return f"line {number:,} was {brief(line, 200)}, but {_nearest(line, new_lines)}"
    return None


def _nearest(line: str, new_lines: Collection[str]) -> str:
    words = set(line.split())
    nearest = max(filter(None, new_lines), key=lambda new: len(words.intersection(new.split())), default=None)
    return f"the replay gives {brief(nearest, 200)}" if nearest else "the replay does not give it"
