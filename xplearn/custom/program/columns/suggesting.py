"""If a program wrote something that looks like rows, the flags that read it are worked out and tried."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from os.path import commonprefix
from pathlib import Path, PurePosixPath
from typing import Any

from xplearn.core.errors import BadInput
from xplearn.core.files import MB
from xplearn.custom.program.columns.files import INSPECT_LOG, ResultFile, load
from xplearn.custom.program.columns.locating import entries_at
from xplearn.custom.program.columns.paths import EVERY, Steps, dotted, fields_in, split_at_rows, steps_of
from xplearn.custom.program.columns.reading import FILE, FOLDER, KEY, check_column, rows_of
from xplearn.custom.rows import ARM, SEED, TASK

MOST_BYTES = 32 * MB
MOST_FILES = 5000
MOST_GLOBS = 30
MOST_TRIES = 60
MOST_ROWS_TRIED = 200_000
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", INSPECT_LOG)
# The likeliest names come first. They are compared in lower case, and without `_`, `-` and spaces.
_SCORES = (
    *("score", "scores", "iscorrect", "correct", "exactmatch", "answerexactmatch", "resolved", "issolved", "solved"),
    *("passed", "pass", "success", "issuccess", "reward", "right", "grade", "acc", "accuracy", "em", "f1"),
    *("ok", "isok", "verdict", "judgement", "judgment"),
)
_TASKS = (
    *("task", "taskid", "instanceid", "docid", "testidx", "questionid", "problemid", "sampleid", "exampleid", "qid"),
    *("id", "idx", "index", "name", "question", "problem", "prompt", "input", "dochash"),
)
_ARMS = ("arm", "method", "condition", "variant", "agent", "model", "filter", "promptidx", "provider.id")
_SEEDS = ("seed", "epoch", "trial", "repeat", "attempt", "run")
_TIME = r"(?<!\d)20\d\d[-_]?[01]\d[-_]?[0-3]\d(?:[T_ -]?\d\d(?:[-_:.+]?\d\d+)*Z?)?|(?<!\d)1\d{9}(?:\.?\d+)?"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_RANDOM = r"(?<![^\W_])(?:(?=[a-f]*\d)[0-9a-f]{6,}|(?=[a-z\d]*[A-Z])[A-Za-z\d]{20,})(?![^\W_])"
_VARYING = re.compile(f"{_UUID}|{_TIME}|{_RANDOM}")

Columns = dict[str, str]


def suggested_flags(folder: Path, names: Sequence[str]) -> list[str] | None:
    """Return `--results` and `--column` flags that read some of these files, or None. Only so much is read."""
    names = sorted(name for name in set(names) if name.endswith(_SUFFIXES))
    bytes_left, files_left = MOST_BYTES, MOST_FILES
    for pattern in islice(_globs(names), MOST_GLOBS):
        with suppress(BadInput, OSError, ValueError):
            matched = _matching(pattern, names)
            if not 0 < len(matched) <= files_left:
                continue
            size = sum((folder / name).stat().st_size for name in matched)
            if size > bytes_left:
                continue
            bytes_left -= size
            files_left -= len(matched)
            if columns := _columns_for([load(folder, name, MOST_BYTES) for name in matched]):
                flags = (("--column", f"{name}={field}") for name, field in columns.items())
                return ["--results", pattern, *(word for flag in flags for word in flag)]
    return None


def _globs(names: Sequence[str]) -> Iterator[str]:
    """Yield a glob for each family of files, with the widest first, so that no rows are left out."""
    families: defaultdict[tuple[object, ...], list[str]] = defaultdict(list)
    for name in names:
        path = PurePosixPath(name)
        kind = (len(path.parts), path.parts[:-1][:1], path.suffix)
        families[kind].append(name)
        families[*kind, re.sub(r"\d+", "", _masked(path.name))].append(name)
    seen = set()
    for family in sorted(families.values(), key=len, reverse=True):
        levels = zip(*(_masked(name).split("/") for name in family), strict=True)
        pattern = re.sub(r"\0(?:[-_.]*\0)*", EVERY, glob.escape("/".join(map(_common_shape, levels))))
        if pattern not in seen:
            seen.add(pattern)
            yield pattern


def _masked(name: str) -> str:
    """Return a name with a null character, which no name can hold, for each time and random id."""
    return _VARYING.sub("\0", name)


def _common_shape(names: Sequence[str]) -> str:
    """Return the whole words with which all these names begin and end, around a null character."""
    if len(set(names)) == 1:
        return names[0]
    words = [re.findall(r"[^\W_]+|.", name, re.DOTALL) for name in names]
    start = commonprefix(words)  # noqa: RUF071 (these are no paths)
    end = commonprefix([one[len(start) :][::-1] for one in words])  # noqa: RUF071
    return "".join([*start, "\0", *reversed(end)])


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if name.count("/") == pattern.count("/") and fnmatchcase(name, pattern)]


def _columns_for(files: Sequence[ResultFile]) -> Columns | None:
    rows_left = MOST_ROWS_TRIED
    for columns in islice(_guesses(files), MOST_TRIES):
        with suppress(BadInput):
            pattern = split_at_rows(steps_of(columns["score"]))[0]
            rows_left -= sum(len(entries_at(file, pattern)) for file in files)
        if rows_left < 0:
            break
        rows = _tried(files, columns)
        if len({row[TASK] for row in rows}) > 1:
            short = {name: dotted(split_at_rows(steps_of(field))[1]) for name, field in columns.items()}
            return short if _tried(files, short) == rows else columns
    return None


def _tried(files: Sequence[ResultFile], columns: Columns) -> list[dict[str, Any]]:
    """Return the rows that these columns give, or none if they do not work."""
    try:
        for name, field in columns.items():
            check_column(name, field)
        return [row.fields for row in rows_of(files, columns)]
    except (BadInput, ValueError):
        return []


def _guesses(files: Sequence[ResultFile]) -> Iterator[Columns]:
    fields = list(fields_in(files[0].content))
    scores = [steps for steps in fields if _score_name(steps) in _SCORES]
    for score in sorted(scores, key=lambda steps: (len(steps), _SCORES.index(_score_name(steps)))):
        pattern = split_at_rows(score)[0]
        beside = [split_at_rows(steps)[1] for steps in fields if split_at_rows(steps)[0] == pattern]
        tasks, arms, seeds = (_named(beside, names) for names in (_TASKS, _ARMS, _SEEDS))
        if pattern.count(EVERY) > 1 or (not pattern and len(files) == 1):
            continue  # these are steps within a task, or a summary
        if not tasks and pattern and len(files) == 1 and _holds_summaries(pattern):
            continue
        by_file = [FILE, FOLDER] if len(files) > 1 else []
        always = {name: found[0] for name, found in ((ARM, arms), (SEED, seeds)) if found and _plain(found[0]) == name}
        extras: list[Columns] = [{}, *({ARM: arm} for arm in arms), *({SEED: seed} for seed in seeds)]
        extras += [{ARM: arm, SEED: seed} for arm in arms[:1] for seed in seeds[:1]]
        extras += [{ARM: "+".join(arms)}] if len(arms) > 1 else []
        extras += [{ARM: source} for source in by_file if pattern]
        for task in tasks[:2] or ([KEY] if pattern else by_file):
            for extra in extras:
                yield {TASK: task} | extra | always | {"score": dotted(score)}


def _holds_summaries(pattern: Steps) -> bool:
    """Return whether this is a list of prompts or models, each with its own total, and not a list of tasks."""
    return len(pattern) > 1 and _plain(pattern[-2]) in ("prompts", "models", "arms", "metrics", "groups")


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


def _score_name(steps: Steps) -> str:
    if steps[-3:-2] == ("scores",) and steps[-1] == "value":  # Inspect's
        return "score"
    return _plain(steps[-2] if steps[-1] == EVERY and len(steps) > 1 else steps[-1])


def _named(fields: Sequence[Steps], names: Sequence[str]) -> list[str]:
    by_name = {_plain(dotted(steps)): dotted(steps) for steps in fields}
    return [by_name[name] for name in names if name in by_name]
