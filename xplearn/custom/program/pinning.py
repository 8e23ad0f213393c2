"""The outputs of a recording are held against those of its first replay, which shows what an audit can verify."""

from collections.abc import Iterator, Sequence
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


class PrintedLine(NamedTuple):
    text: str
    masked: str
    is_verified: bool
    may_hide_a_result: bool
    """If true, its only figure was masked as a duration, though it repeats and nothing says that it was measured."""


class PinnedOutput(NamedTuple):
    output: Output
    has_a_number: bool = False
    """If true, a verified part holds a number."""
    printed: Sequence[PrintedLine] = ()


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
    ours, theirs = (outputs.parts_of(name, content, mask) for content in contents)
    if results := durations.labels_of_results(ours.durations, theirs.durations, replay.seconds):
        ours, theirs = (outputs.parts_of(name, content, mask, results) for content in contents)
    pins = outputs.pins_of(ours, theirs)
    output = Output(
        recorded=versions[0],
        replayed=versions[1],
        form=ours.form,
        verified=pins.verified,
        unverified=pins.unverified,
        masked=pins.masked,
        timed_results=results,
        unordered=sorted(
            {moved.kind for moved in outputs.moved(ours, pins.unverified, theirs, in_step=replay.in_step)}
        ),
    )
    if name not in PRINTED:
        return PinnedOutput(output, pins.has_a_number)
    repeated = durations.repeated(ours.durations, theirs.durations)
    doubtful = {figure for figure in repeated if not figure.is_named_as_measured and not figure.is_zero}
    unverified, printed = set(pins.unverified), []
    for number, (text, masked) in enumerate(zip(outputs.lines_of(contents[0].decode()), ours.content, strict=True), 1):
        figures = outputs.parts_of(name, text.encode(), mask).durations if durations.MARK in masked else ()
        may_hide_a_result = not doubtful.isdisjoint(figures) and not outputs.may_be_a_result(masked)
        printed.append(PrintedLine(text, masked, str(number) not in unverified, may_hide_a_result))
    return PinnedOutput(output, pins.has_a_number, printed)


def unverified_figure(pinned: Sequence[PinnedOutput]) -> str:
    """Return the last printed line that looks like a result, if that is not verified."""
    for one in pinned:
        for line in reversed(one.printed):
            if line.may_hide_a_result:
                return line.text[:LONGEST_QUOTE]
            if outputs.may_be_a_result(line.masked):
                return "" if line.is_verified else line.text[:LONGEST_QUOTE]
    return ""


def last_lines(pinned: Sequence[PinnedOutput]) -> list[str]:
    """Return the last verified lines with a number. They are standard output's, unless only the other has a result."""
    streams = [
        [line.masked for line in one.printed if line.is_verified and _can_be_quoted(line.masked)] for one in pinned
    ]
    with_results = [lines for lines in streams if any(outputs.may_be_a_result(line) for line in lines)]
    return next(filter(None, [*with_results, *streams]), [])[-MOST_LAST_LINES:]


def _can_be_quoted(line: str) -> bool:
    return len(line) <= LONGEST_QUOTE and any(map(str.isdigit, line))
