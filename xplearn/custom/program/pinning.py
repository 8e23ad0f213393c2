"""The outputs of a recording are held against those of its first replay, which shows what an audit can verify."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from xplearn.core.files import MB
from xplearn.custom.program import durations, outputs
from xplearn.custom.program.ending import Output, Version
from xplearn.custom.program.replaying import Replay
from xplearn.custom.program.written import Written, counterparts
from xplearn.proxy.program.launching import PRINTED
from xplearn.record.blobs import Blobs

OUTPUTS_LIMIT = 256 * MB
"""Outputs are kept up to this size in all, the smallest first."""
MOST_OUTPUTS = 10_000
MOST_LAST_LINES = 12
LONGEST_QUOTE = 300
MOST_NAMED = 5
_LIKE_RESULTS = re.compile(r"(?i)result|score|eval|metric|output|pred|summary|report|\.(?:xlsx?|ods|parquet|feather)$")
_PICTURE = re.compile(r"(?i)\.(?:png|jpe?g|gif|pdf|svg)$")


class PinnedOutput(NamedTuple):
    output: Output
    has_a_number: bool = False
    """If true, a verified part holds a number."""
    printed: Sequence[str] = ()
    """These printed lines are verified, as they are masked."""
    doubtful: Sequence[str] = ()
    """These lines or fields have a figure that may be a result, and that is not verified."""
    has_a_figure: bool = False
    names_a_score: bool = False
    """A verified part holds what may be a result, or what is named as a score."""
    verdicts: Sequence[str] = ()
    """These printed lines may say how a task went, and are not verified."""


def pinned_outputs(recorded: Written, replay: Replay, blobs: Blobs) -> Iterator[PinnedOutput]:
    """Yield each output. Of a file that the replay does not write too, only the name is kept."""
    pairs, room = counterparts(recorded.names, replay.written.names), OUTPUTS_LIMIT

    def size(name: str) -> int:
        return stamp.size if (stamp := recorded.changes.get(name)) else 0

    for name in sorted(recorded.names, key=size)[:MOST_OUTPUTS]:
        room -= 2 * size(name)
        content = recorded.content(name) if name in pairs and room >= 0 else None
        again = replay.written.content(pairs[name]) if content is not None else None
        if content is None or again is None:
            version = Version(name=name, sha256=None)
            yield PinnedOutput(Output(recorded=version, replayed=None, form="bytes", verified=0, unverified=[]))
        elif content or name not in PRINTED:
            versions = Version(name=name, sha256=blobs.add(content)), Version(name=pairs[name], sha256=blobs.add(again))
            yield _pinned(versions, (content, again), replay)


def _pinned(versions: tuple[Version, Version], contents: tuple[bytes, bytes], replay: Replay) -> PinnedOutput:
    name, mask = versions[0].name, replay.tolerance.masked
    split = partial(outputs.parts_of, name, mask=mask, any_order=not replay.in_step)
    ours, theirs = (split(content) for content in contents)
    if results := durations.labels_of_results(ours.durations, theirs.durations, replay.seconds):
        ours, theirs = (split(content, results=results) for content in contents)
    pins = outputs.pins_of(ours, theirs)
    output = Output(
        recorded=versions[0],
        replayed=versions[1],
        form=ours.form,
        verified=pins.verified,
        unverified=pins.unverified,
        masked=pins.masked,
        timed_results=results,
        lists_in_any_order=ours.any_order,
        unordered=sorted(
            {moved.kind for moved in outputs.moved(ours, pins.unverified, theirs, in_step=replay.in_step)}
        ),
    )
    verified = outputs.verified_texts(ours, pins.unverified)
    pinned = partial(
        PinnedOutput,
        output,
        pins.has_a_number,
        has_a_figure=any(map(outputs.may_be_a_result, verified)),
        names_a_score=any(map(outputs.names_a_score, verified)),
    )
    if ours.form != "lines":
        scores = outputs.unverified_scores(ours, pins.unverified)
        return pinned(doubtful=[*scores, *outputs.results_named_like_times(ours, theirs)])
    texts = outputs.lines_of(contents[0].decode("utf-8-sig"))
    left_out = {int(place.partition(":")[0]) - 1 for place in pins.unverified}
    is_doubtful = outputs.may_be_a_result if name in PRINTED else outputs.names_a_score  # a log has many figures
    doubtful = {position for position in left_out if is_doubtful(ours.content[position])}
    doubtful.update(_with_doubtful_durations(ours, theirs))
    if name not in PRINTED:
        return pinned(doubtful=[texts[position] for position in sorted(doubtful)])
    printed = outputs.quotable_lines(ours, pins.unverified)
    whole_lines = [texts[int(place) - 1] for place in pins.unverified if ":" not in place]
    verdicts = list(filter(outputs.may_be_a_verdict, whole_lines))
    return pinned(printed, [texts[position] for position in sorted(doubtful)], verdicts=verdicts)


def _with_doubtful_durations(recorded: outputs.Parts, replayed: outputs.Parts) -> set[int]:
    """Return the positions of the lines with a masked figure that repeats, where nothing says that it was measured."""
    repeated = durations.repeated(recorded.durations, replayed.durations)
    return {figure.line for figure in repeated if not figure.is_named_as_measured and not figure.is_zero}


def unverified_figure(pinned: Sequence[PinnedOutput]) -> str:
    """Return the last of the unverified lines and fields that are most like a result."""
    doubtful = [text for one in pinned for text in reversed(one.doubtful)]
    if not any(one.names_a_score for one in pinned):
        doubtful += [text for one in pinned for text in reversed(one.verdicts)]
    return max(doubtful, key=outputs.likeness_to_a_result, default="")[:LONGEST_QUOTE]


def unverified_files(pinned: Sequence[PinnedOutput]) -> list[str]:
    """Return the files of which nothing is verified, and that may hold the result since no verified part shows it."""
    if any(one.names_a_score for one in pinned):
        return []
    names = [one.output.recorded.name for one in pinned if not one.output.verified and not _is_empty(one.output)]
    names = [name for name in names if name not in PRINTED]
    if any(one.has_a_figure for one in pinned):
        names = [name for name in names if _LIKE_RESULTS.search(name) and not _PICTURE.search(name)]
    return sorted(names)[:MOST_NAMED]


def last_lines(pinned: Sequence[PinnedOutput]) -> list[str]:
    """Return the last verified lines with a number. They are standard output's, unless only the other has a result."""
    streams = [list(filter(_can_be_quoted, one.printed)) for one in pinned]
    with_results = [lines for lines in streams if any(outputs.may_be_a_result(line) for line in lines)]
    return next(filter(None, [*with_results, *streams]), [])[-MOST_LAST_LINES:]


def _is_empty(output: Output) -> bool:
    return output.form != "bytes" and not output.unverified


def _can_be_quoted(line: str) -> bool:
    return len(line) <= LONGEST_QUOTE and any(map(str.isdigit, line))
