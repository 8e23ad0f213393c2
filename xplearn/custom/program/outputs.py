"""What a program printed and wrote is split into lines or fields. Those that its first replay repeats are pinned."""

import csv
import getpass
import io
import platform
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from xplearn.core.data import brief, canonical, differences
from xplearn.custom.program import lists, order, tables, varying
from xplearn.custom.program.durations import MARK, Durations, Figure, names_an_error
from xplearn.providers.formats.base import parse_reply
from xplearn.record.redaction import REDACTED

Form = Literal["lines", "fields", "bytes"]
"""Bytes are never pinned, since a picture or a database depends on the versions of the libraries that wrote it."""
Mask = Callable[[str], str]

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_BAR_OF_PROGRESS = re.compile(r"\[\d\d:\d\d(?::\d\d)?<|it/s|s/it")
_OF_THE_SETUP = re.compile(r"warning|\bversion\b", re.IGNORECASE)
_OF_A_RESULT = re.compile(
    r"(?i)(?<![a-z-])(?:acc|accuracy|score|reward|result|f1|exact.match|success.rate|pass@\d+)(?![a-z])|^WARNING:root:"
)
"""A program may log its results as warnings, since Python shows nothing milder by default."""
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FIELD_OF_TIME = {"elapsed", "duration", "latency", "runtime", "time", "timestamp", "seconds", "ms", "secs", "pid"}
_FIELD_OF_A_MEASUREMENT = {"elapsed", "latency", "runtime", "wall", "timestamp", "pid"}
_FIELD_OF_A_SETTING = {"limit", "timeout", "budget", "interval"}
_FIELD_OF_THE_MACHINE = {"version", "versions", "commit", "git", "host", "hostname", "platform", "env", "packages"}
_FIELD_OF_THE_SETUP = _FIELD_OF_TIME | _FIELD_OF_A_MEASUREMENT | _FIELD_OF_THE_MACHINE
_OF_A_LOG = re.compile(r"^(?:\W*(?:<time>|(?:DEBUG|INFO)(?::[\w.]+:)?))+")
_FULL_PATH = re.compile(r"(?<![\w>.:/])/(?:home|root|usr|opt|Users|var|tmp|mnt|work\w*)/|site-packages|\b[A-Z]:\\")
_EPOCH = re.compile(r"(?<![\d.])(\d{10})(?:\d{3}){0,3}(?!\d)")
_A_MONTH = 30 * 24 * 3600
_FIGURE = re.compile(r"\d ?%|(?<![\w.:/-])-?\d+\.\d+(?![\w/]|\.\d)")
_COUNT = re.compile(r"(?<![\w./])\d+(?: ?/ ?| of | out of )\d+(?![\w/])|(?<!\S)\d+[ \t|│]+\d+(?!\S)")
_SCORES = "score|acc|accuracy|correct|reward|success|solved|passed|wins?|em|f1"
_NAMED_SCORE = re.compile(rf"(?i)(?<![a-z])(?:{_SCORES})(?:[_ ]rate)?[\"' :=]+-?\d")
_VERDICT = re.compile(
    r"(?i)(?<![a-z])(?:pass(?:ed)?|fail(?:ed)?|(?:in)?correct|right|wrong|ok|true|false)(?![a-z])|[✓✔✅✗✘❌]"
)
_COUNTER = re.compile(r"^\[ ?\d+/\d+\]")
_PROGRESS = re.compile(r"\[ ?\d+/\d+\]|\brunning\b")
_NUMBER = re.compile(r"\d")
_TOKEN = re.compile(r"[\w.]+")
_ONLY_A_DURATION = re.compile(rf'(?:[^\d:=]*[:=])?[ "]*{MARK}"?')


class Parts(NamedTuple):
    form: Form
    content: Any
    """This is a list of lines, or a JSON value."""
    durations: Sequence[Figure] = ()
    """These were masked."""
    any_order: bool = False
    """If true, the items of a list may come in any order."""

    def compared(self) -> Any:
        """Return the content without what no replay needs to repeat."""
        if self.form != "lines":
            return lists.sorted_in_fields(self.content) if self.any_order else self.content
        lines = (varying.rounded(varying.without_padding(line)) for line in self.content)
        return list(map(lists.sorted_in_a_line, lines) if self.any_order else lines)


class Pins(NamedTuple):
    verified: int
    unverified: list[str]
    """These are the numbers of lines, `4:2` for a line's second number, or paths with `[]` for any row of a list."""
    has_a_number: bool
    masked: int = 0
    """So many of the verified lines or fields have a duration, which is not verified."""


class Moved(NamedTuple):
    kind: str
    """This names the kind of line or row whose order has changed."""
    problem: str


def parts_of(name: str, content: bytes, mask: Mask, results: Collection[str] = (), *, any_order: bool = False) -> Parts:
    """Return the output's lines or fields, with times, durations and the run's own paths masked.

    A figure whose label is among `results` is no duration.
    """
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return Parts("bytes", None)
    if "\0" in text:
        return Parts("bytes", None)
    durations = Durations(results)
    with suppress(ValueError, csv.Error, RecursionError):
        if (fields := _fields(PurePosixPath(name).suffix.lower(), text)) is not None:
            return Parts("fields", _masked_fields(fields, mask, durations), durations.figures, any_order)
    lines = [durations.masked(mask(line), line=position) for position, line in enumerate(lines_of(text))]
    return Parts("lines", tables.with_times_masked(lines, durations), durations.figures, any_order)


def lines_of(text: str) -> list[str]:
    """Return the lines as a terminal leaves them: with no colours, and only what follows the last carriage return."""
    lines = _COLOURS.sub("", text).replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    return [line.rstrip().rpartition("\r")[2] for line in lines]


def _fields(suffix: str, text: str) -> Any:
    if suffix in (".csv", ".tsv"):
        rows = csv.DictReader(io.StringIO(text), delimiter="," if suffix == ".csv" else "\t", restkey="")
        names = rows.fieldnames or ()
        if len(set(names)) < len(names):  # a name would hide its twin's column
            return None
        return list(rows) or None
    if suffix in (".json", ".jsonl", ".ndjson"):
        with suppress(ValueError):
            return parse_reply(text)
        return [parse_reply(line) for line in text.split("\n") if line.strip()]
    return None


def _masked_fields(value: Any, mask: Mask, durations: Durations, path: str = "") -> Any:
    if isinstance(value, dict):
        fields, seen = {}, Counter[str]()
        for key, part in value.items():
            name = mask(key)
            seen[name] += 1
            name += f" {seen[name]}" if seen[name] > 1 else ""  # several times have the same mark
            fields[name] = _masked_fields(part, mask, durations, f"{path}.{name}" if path else name)
        return fields
    if isinstance(value, list):
        return [_masked_fields(part, mask, durations, path) for part in value]
    if isinstance(value, float):
        return f"{value:.10g}" if value != value or abs(value) == float("inf") else float(f"{value:.10g}")
    return durations.masked(mask(value), path) if isinstance(value, str) else value


def pins_of(recorded: Parts, replayed: Parts | None) -> Pins:
    """Return what the replay repeated, less what would differ on a reviewer's machine or in another hour."""
    if recorded.form == "bytes":
        return Pins(0, [], False)
    again = replayed.compared() if replayed and replayed.form == recorded.form else []
    if recorded.form == "lines":
        return _pinned_lines(recorded.compared(), again)
    return _pinned_fields(recorded.compared(), again)


def _pinned_lines(recorded: list[str], replayed: list[str]) -> Pins:
    figures = varying.figures_that_vary(recorded, replayed)
    ours, theirs = ([varying.masked(line, figures) for line in lines] for lines in (recorded, replayed))
    # If "[4/8] task 3" did not repeat, then "[1/8] task 0" did so only by the luck of threads.
    lost = Counter(ours) - Counter(theirs)
    beginnings = set(map(varying.beginning, lost))
    layouts = {varying.layout(line) for line in lost if _PROGRESS.search(line)}
    pinned, unverified = {}, []
    for number, (whole, line) in enumerate(zip(recorded, ours, strict=True), 1):
        is_progress = _PROGRESS.search(line) and varying.layout(line) in layouts
        is_unsteady = is_progress or varying.beginning(line) in beginnings
        if line and (is_unsteady or _is_of_this_machine(whole) or _is_of_the_setup(line)):
            unverified.append(str(number))
        elif line:
            pinned[number] = line
    unverified += varying.places(recorded, pinned, figures)
    lines = pinned.values()
    return Pins(len(lines), unverified, any(map(_NUMBER.search, lines)), sum(MARK in line for line in lines))


def _is_of_the_setup(line: str) -> bool:
    """Return whether the line depends on the machine, on its speed or on what it has installed."""
    is_of_its_speed = _BAR_OF_PROGRESS.search(line) or _ONLY_A_DURATION.fullmatch(line)
    return bool(is_of_its_speed) or _is_of_this_machine(line) or _is_a_warning(line)


def as_pinned(recorded: Parts, unverified: Collection[str], replayed: Parts) -> tuple[list[str], list[str]]:
    """Return both outputs' lines as they are compared. A recorded line that is not verified is empty."""
    ours, left_out = recorded.compared(), set(unverified)
    figures = varying.at_places(ours, unverified)
    pinned = ["" if str(number) in left_out else varying.masked(line, figures) for number, line in enumerate(ours, 1)]
    return pinned, [varying.masked(line, figures) for line in replayed.compared()]


def quotable_lines(recorded: Parts, unverified: Collection[str]) -> list[str]:
    """Return the verified lines, with a mark for each figure in them that is not verified."""
    pinned, _ = as_pinned(recorded, unverified, Parts("lines", []))
    return [pin if varying.MARK in pin else line for line, pin in zip(recorded.content, pinned, strict=True) if pin]


def may_be_a_result(line: str) -> bool:
    """Return whether a masked line holds a decimal, a share or a score, and is no version or bar of progress."""
    if _BAR_OF_PROGRESS.search(line):
        return names_a_score(line)
    return _has_a_figure(line) and not _is_a_warning(line)


def _has_a_figure(line: str) -> bool:
    return bool(_FIGURE.search(line) or _COUNT.search(_COUNTER.sub("", line))) or names_a_score(line)


def _is_a_warning(line: str) -> bool:
    """Return whether the line speaks of what is installed, and so may differ on another machine."""
    states_a_result = names_a_score(line) or (_OF_A_RESULT.search(line) and _has_a_figure(line))
    return bool(_OF_THE_SETUP.search(line)) and not states_a_result


def names_a_score(line: str) -> bool:
    return bool(_NAMED_SCORE.search(line))


def may_be_a_verdict(line: str) -> bool:
    """Return whether the line may say how one task went, in a word or a sign."""
    return bool(_VERDICT.search(line)) and not _is_a_warning(line)


def likeness_to_a_result(line: str) -> tuple[bool, ...]:
    """Return a key by which a score sorts after other figures, and those after progress and plain text."""
    is_a_result = may_be_a_result(line)
    return is_a_result and not _PROGRESS.search(line), is_a_result, names_a_score(line), bool(_FIGURE.search(line))


def unverified_scores(recorded: Parts, unverified: Collection[str]) -> list[str]:
    """Return each field that is not verified, and is named as a score or is true or false, with one of its values."""
    left_out = set(unverified)
    fields = {path: leaf for path, leaf in _leaves(recorded.content) if path in left_out}
    quoted = {path: f"{path}: {brief(leaf, 100)}" for path, leaf in fields.items()}
    return [text for path, text in quoted.items() if _is_a_score(path, fields[path])]


def results_named_like_times(recorded: Parts, replayed: Parts) -> list[str]:
    """Return each field that is left out for its name, though it repeats exactly, with one of its values.

    A time that was measured repeats only by luck. So such a field may be the score of a category called Duration.
    """
    ours, theirs = _values_by_path(recorded.content), _values_by_path(replayed.content)
    paths = {path for path in ours if _may_be_measured(path, ours[path]) and ours[path] == theirs.get(path)}
    paths = {path for path in paths if not _words_of(path) & (_FIELD_OF_A_MEASUREMENT | _FIELD_OF_THE_MACHINE)}
    texts = ((path, brief(leaf, 100)) for path, leaf in _leaves(recorded.content) if path in paths)
    figures = {path: text for path, text in texts if re.search("[1-9]", text) and not _is_of_this_machine(text)}
    return [f"{path}: {text}" for path, text in figures.items()]


def _is_a_score(path: str, leaf: Any) -> bool:
    is_a_verdict = str(leaf).lower() in ("true", "false") and not _FIELD_OF_THE_MACHINE & set(_WORDS.findall(path))
    return is_a_verdict or names_a_score(f"{path}: {brief(leaf, 100)}")


def verified_texts(recorded: Parts, unverified: Collection[str]) -> list[str]:
    """Return the verified lines, or each verified field with one of its values."""
    if recorded.form != "fields":
        return quotable_lines(recorded, unverified) if recorded.form == "lines" else []
    left_out = set(unverified)
    fields = {path: leaf for path, leaf in _leaves(recorded.content) if path not in left_out}
    return [f"{path}: {int(leaf) if isinstance(leaf, bool) else brief(leaf, 100)}" for path, leaf in fields.items()]


def _pinned_fields(recorded: Any, replayed: Any) -> Pins:
    ours, theirs = _values_by_path(recorded), _values_by_path(replayed)
    pinned = {path for path in ours if ours[path] == theirs.get(path) and _is_steady(path, ours[path])}
    if _only(pinned, recorded) != _only(pinned, replayed):  # the same values stand in other rows of some list
        pinned -= _row_numbers(recorded)
        lists: defaultdict[str, set[str]] = defaultdict(set)
        for path in pinned:
            lists[path.partition("[]")[0] if "[]" in path else ""].add(path)
        steady = (paths for paths in lists.values() if _only(paths, recorded) == _only(paths, replayed))
        pinned = set().union(*steady)
    has_a_number = any(re.search(rb"\d|true|false", value) for path in pinned for value in ours[path])
    masked = sum(any(MARK.encode() in value for value in ours[path]) for path in pinned)
    return Pins(len(pinned), sorted(ours.keys() - pinned), has_a_number, masked)


def _row_numbers(value: Any) -> set[str]:
    """Return the paths of the fields that only count the rows, as the index of a data frame does."""
    columns: defaultdict[str, list[str]] = defaultdict(list)
    for path, leaf in _leaves(value):
        columns[path].append(str(leaf))
    return {
        path
        for path, cells in columns.items()
        if len(cells) > 1 and any(cells == [str(first + at) for at in range(len(cells))] for first in (0, 1))
    }


def _is_steady(path: str, values: Collection[bytes]) -> bool:
    if _words_of(path) & _FIELD_OF_THE_MACHINE or _may_be_measured(path, values):
        return False
    if all(_ONLY_A_DURATION.fullmatch(value.decode()) for value in values):
        return False
    return not any(_is_of_this_machine(value.decode()) for value in values)


def _may_be_measured(path: str, values: Collection[bytes]) -> bool:
    """Return whether the field is named like a time, and holds what a clock may have given."""
    name = _words_of(path.rpartition(".")[2])
    if not name & _FIELD_OF_TIME or name & _FIELD_OF_A_SETTING or names_an_error(path):
        return False
    return any(re.search(rb"[\d<]|null", value) for value in values)


def _words_of(path: str) -> set[str]:
    return {word.lower() for word in _WORDS.findall(path)}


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
    """Return how the replay differs from a pinned part, or adds to a list of such parts. Otherwise return None."""
    if recorded.form == "bytes":
        return None
    if replayed.form != recorded.form:
        return "the replay writes it in another form"
    if recorded.form == "lines":
        return _missing_line(recorded, unverified, replayed) or _added_line(recorded, unverified, replayed)
    pinned = _values_by_path(recorded.content).keys() - set(unverified)
    ours, theirs = _only(pinned, recorded.compared()), _only(pinned, replayed.compared())
    for place, was, now in differences(ours, _aligned(ours, theirs)):
        return f"{place or 'it'} was {was}, but the replay gives {now}"
    return _added_field(recorded, pinned, replayed)


def added_lines(recorded: Parts, unverified: Collection[str], replayed: Parts) -> list[str]:
    """Return the lines that only the replay has, unless they are of its machine, or like one that is not verified."""
    ours, theirs = as_pinned(recorded, unverified, replayed)
    unsteady = {_first_word(line) for line, pin in zip(recorded.content, ours, strict=True) if line and not pin}
    left, added = Counter(ours), []
    for line, text in zip(theirs, replayed.content, strict=True):
        left[line] -= 1
        if left[line] < 0 and _first_word(text) not in unsteady and _TOKEN.search(line) and not _is_of_the_setup(text):
            added.append(text)
    return added


def _added_line(recorded: Parts, unverified: Collection[str], replayed: Parts) -> str | None:
    """A program may list only its failures, or only its successes. One line more is then another result."""
    pinned = set(map(_first_word, quotable_lines(recorded, unverified)))
    for line in added_lines(recorded, unverified, replayed):
        if _first_word(line) in pinned:
            return f"the replay adds the line {brief(line, 200)}"
    return None


def _first_word(line: str) -> str:
    """Return what the lines of a list have in common, after any time and level of a log."""
    found = _TOKEN.search(_OF_A_LOG.sub("", line))
    return re.sub(r"\w*\d\w*", "#", found[0]) if found else ""


def _added_field(recorded: Parts, pinned: Collection[str], replayed: Parts) -> str | None:
    """Describe a new key in an object of which each recorded key is verified, at least in part."""
    known = _keys_by_object(_values_by_path(recorded.content))
    verified = _keys_by_object(pinned)
    for path, values in _values_by_path(replayed.content).items():
        parent, key = next(((parent, key) for parent, key in _steps_to(path) if key not in known[parent]), ("", ""))
        unsteady = (key for key in known[parent] - verified[parent] if not _words_of(key) & _FIELD_OF_THE_SETUP)
        if key and _is_steady(path, values) and not any(unsteady):
            return f"the replay adds {brief(path, 200)}"
    return None


def _keys_by_object(paths: Collection[str]) -> defaultdict[str, set[str]]:
    keys: defaultdict[str, set[str]] = defaultdict(set)
    for parent, key in chain.from_iterable(map(_steps_to, paths)):
        keys[parent].add(key)
    return keys


def _steps_to(path: str) -> list[tuple[str, str]]:
    """Return the path of each object on the way to a field, with the key that is taken there."""
    keys = path.split(".")
    return [(".".join(keys[:depth]), key) for depth, key in enumerate(keys)]


def _aligned(recorded: Any, replayed: Any) -> Any:
    """Return the replay's value for a comparison, in which the first row that has changed stands opposite its like."""
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        return {key: _aligned(recorded.get(key), part) for key, part in replayed.items()}
    if recorded == replayed or not (_has_rows(recorded) and _has_rows(replayed)):
        return replayed
    ours, theirs = list(map(canonical, recorded)), list(map(canonical, replayed))
    left = Counter(theirs)
    new = left - Counter(ours)
    changed = [row for row, text in zip(replayed, theirs, strict=True) if text in new]
    if not changed:
        return replayed
    for position, text in enumerate(ours):
        if not left[text]:
            nearest = min(changed, key=partial(_distance, recorded[position]))
            return [*recorded[:position], nearest, *recorded[position + 1 :]]
        left[text] -= 1
    return replayed


def _distance(row: Any, other: Any) -> tuple[int, int]:
    """Count the fields in which two rows differ: first those that are no scores, and then all."""
    places = [place for place, _, _ in differences(row, other)]
    return sum(not names_a_score(f"{place}: 0") for place in places), len(places)


def moved(recorded: Parts, unverified: Collection[str], replayed: Parts, *, in_step: bool) -> list[Moved]:
    """Return the pinned figures that have changed places, where only their order says what they belong to."""
    if recorded.form != replayed.form or recorded.form == "bytes":
        return []
    if recorded.form == "lines":
        swaps = order.swaps(*as_pinned(recorded, unverified, replayed), in_step=in_step)
        return [Moved(str(swap.kind + 1), _about(swap)) for swap in swaps]
    paths = _values_by_path(recorded.content).keys() - set(unverified)
    theirs = dict(_lists_of_rows(paths, replayed.compared()))
    return [
        Moved(path, _about(swap))
        for (path, owner), rows in dict(_lists_of_rows(paths, recorded.compared())).items()
        for swap in order.swaps(rows, theirs.get((path, owner), []), in_step=in_step)
    ]


def _about(swap: order.Swap) -> str:
    where = f"under {brief(swap.heading, 200)}" if swap.heading else "in the same place"
    return f"the record has {brief(swap.was, 200)}, but {where} the replay gives {brief(swap.now, 200)}"


def _lists_of_rows(
    paths: Collection[str], value: Any, path: str = "", owner: int = 0
) -> Iterator[tuple[tuple[str, int], list[str]]]:
    """Yield the pinned fields of each list's rows as texts, after its path and a hash of the row that it lies in."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _lists_of_rows(paths, part, f"{path}.{key}" if path else key, owner)
    elif _has_rows(value):
        rows = [canonical(_only(paths, part, f"{path}[]")).decode() for part in value]
        yield (f"{path}[]", owner), rows
        counts = Counter(rows)
        for row, part in zip(rows, value, strict=True):
            if counts[row] == 1:
                yield from _lists_of_rows(paths, part, f"{path}[]", hash((owner, row)))


def _missing_line(recorded: Parts, unverified: Collection[str], replayed: Parts) -> str | None:
    """Of the pinned lines that the replay lacks, describe the first of those most like a result."""
    ours, theirs = as_pinned(recorded, unverified, replayed)
    left, missing = Counter(theirs), []
    for position, line in enumerate(ours):
        left[line] -= 1
        if line and left[line] < 0:
            missing.append(position)
    if not missing:
        return None
    position = max(missing, key=lambda position: likeness_to_a_result(recorded.content[position]))
    new_lines = {line: text for line, text in zip(theirs, replayed.content, strict=True) if line and left[line] > 0}
    nearest = _nearest(ours[position], new_lines)
    now = f"gives {brief(new_lines[nearest], 200)}" if nearest else "does not give it"
    return f"line {position + 1:,} was {brief(recorded.content[position], 200)}, but the replay {now}"


def _nearest(line: str, new_lines: Collection[str]) -> str | None:
    words, beginning = set(_TOKEN.findall(line)), varying.beginning(line)

    def likeness(new: str) -> tuple[bool, int]:
        return varying.beginning(new) == beginning, len(words.intersection(_TOKEN.findall(new)))

    return max(new_lines, key=likeness, default=None)
