"""A program that is run again may differ from its record only in what comes from the time and place of the run."""

import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from xplearn.core.data import Data, brief
from xplearn.core.text import counted
from xplearn.proxy.own_paths import OwnPaths
from xplearn.proxy.written_times import Span, WrittenTime, measures_in, times_in

AFTER_THE_LAST_CALL = 300
"""A start whose end is not on the record counts as running for so many seconds after its last call."""
MOST_SHOWN = 20
"""One sentence shows so many differences, and counts the rest."""
MOST_SENTENCES = 1000
_FIRST_REACH = 60.0
_SLACK = 2.0  # seconds; the times on the record are rounded


class Surroundings(Data):
    """A program was started at this time and in these places."""

    at: Annotated[float, Field(ge=0, lt=2**33)]
    """The real time is given in seconds since 1970."""
    utc_offset: Annotated[int, Field(gt=-86_400, lt=86_400)]
    """Local time was so many seconds ahead of UTC."""
    folder: str
    home: str
    temporary: str
    zone: str = ""
    """This is the short name of the time zone, such as CET."""
    system: list[Annotated[str, Field(pattern=r"^[ -~]{0,200}$")]] = Field(default=[], max_length=3)
    """These are the system's name, release and version, which coding agents put into their prompts."""


class Part(NamedTuple):
    """A text had `text` where it now has `mark`."""

    text: str
    mark: str
    time: WrittenTime | None = None


Parts = dict[int, Part]
"""Each part of a text is found by the position of its mark."""


class Masked(NamedTuple):
    text: str
    parts: Parts


Change = tuple[str, str]
"""A part was recorded as the first text, and is now the second."""


class Tolerance:
    def __init__(self, recorded: Sequence[Surroundings], recorded_until: float, now: Surroundings) -> None:
        """`recorded` has each earlier start of the run. It is empty at the first, and for a run of release 0.2.0.

        `recorded_until` is when the last of them ended. If that is unknown, as in a resume, it is the present.
        """
        self.recorded, self.recorded_until, self.now = recorded, recorded_until, now
        self.differences: list[str] = []
        """A sentence shows each difference that was allowed."""
        starts = [*recorded, now]
        places = [{"folder": one.folder, "home": one.home, "temporary": one.temporary} for one in starts]
        # In a replay, the program's environment and the packages that it installed still lie in the real folder.
        self._paths = OwnPaths([*places, {"folder": str(Path.cwd())}])
        self._utc_offsets = sorted({0, *(one.utc_offset for one in starts)})
        self._last_calls = [one.at for one in recorded]
        self._reach = _FIRST_REACH
        self._spans: list[Span] = []
        self._shown: set[Change] = set()
        self._not_shown = 0
        self._split_again = lru_cache(1024)(self._split)  # an agent sends its whole history with each call
        self._set_spans()

    def note_calls(self, times: Iterable[float]) -> None:
        """Take the times of the recorded calls, which show how long each start ran."""
        starts = [one.at for one in self.recorded]
        for at in times:
            if (start := bisect_right(starts, at) - 1) >= 0:
                self._last_calls[start] = max(self._last_calls[start], at)
        self._set_spans()

    def reach(self) -> float:
        """Return for how many seconds of this start times are masked. What a text is masked to changes only with this.

        It doubles as the program runs, so that whatever is indexed by masked texts is seldom indexed again.
        """
        while self._reach < time.time() - self.now.at + _SLACK:
            self._reach *= 2
            self._set_spans()
        return self._reach

    def _set_spans(self) -> None:
        limits = [*(one.at for one in self.recorded[1:]), self.recorded_until]
        ends = [min(call + AFTER_THE_LAST_CALL, limit) for call, limit in zip(self._last_calls, limits, strict=False)]
        if ends and self.recorded_until < self.now.at:
            ends[-1] = self.recorded_until
        starts = zip(self.recorded, ends, strict=True)
        self._recorded_spans = [span for one, end in starts for span in self._on_both_clocks(one.at, end - one.at)]
        self._spans = [*self._recorded_spans, *self._on_both_clocks(self.now.at, self._reach)]
        self._split_again.cache_clear()

    def _on_both_clocks(self, at: float, seconds: float) -> list[Span]:
        """Python and Node get a clock that runs from the first start, and any other program sees the real one."""
        first = self.recorded[0].at if self.recorded else at
        return [Span(start - _SLACK, start + seconds + _SLACK) for start in {at, first}]

    def masked(self, text: str) -> str:
        """Return the text with a mark in place of each part that may differ."""
        self.reach()
        return self._split(text, is_a_request=False).text

    def in_a_request(self, text: str) -> Masked:
        """Mask a text of a request, for `changes`. Only here may `14:05` alone differ, since both sides are checked."""
        return self._split_again(text, is_a_request=True)

    def _split(self, text: str, *, is_a_request: bool) -> Masked:
        pieces, parts, done, length = [], {}, 0, 0
        for start, end, part in sorted(self._parts(text, is_a_request)):
            length += start - done
            parts[length] = part
            pieces += [text[done:start], part.mark]
            done, length = end, length + len(part.mark)
        return Masked("".join([*pieces, text[done:]]), parts)

    def _parts(self, text: str, is_a_request: bool) -> Iterator[tuple[int, int, Part]]:
        taken = bytearray(len(text))

        def take(start: int, end: int) -> bool:
            is_free = 1 not in taken[start:end]
            if is_free:
                taken[start:end] = b"\1" * (end - start)
            return is_free

        for start, end, mark in (*self._paths.found_in(text), *measures_in(text)):
            if take(start, end):
                yield start, end, Part(text[start:end], mark)
        for found in times_in(text, self._is_of_the_run):
            if (is_a_request or not found.is_hour_and_minute) and take(found.start, found.end):
                mark = "<date>" if found.is_a_date else "<time>"
                yield found.start, found.end, Part(text[found.start : found.end], mark, found)

    def _is_of_the_run(self, found: WrittenTime) -> bool:
        return found.lies_in(self._spans, self._utc_offsets)

    def changes(self, recorded: Sequence[Parts], now: Sequence[Parts]) -> list[Change] | None:
        """Compare the parts of texts that are masked alike. Return None if one has changed in a way that it may not."""
        so_far = self._on_both_clocks(self.now.at, max(0.0, time.time() - self.now.at))
        changed = [pair for before, after in zip(recorded, now, strict=True) for pair in _changed(before, after)]
        if all(self._may_become(old, new, so_far) for old, new in changed):
            return [(old.text, new.text) for old, new in changed]
        return None

    def _may_become(self, old: Part, new: Part, so_far: Sequence[Span]) -> bool:
        """A time of the recorded run may give way only to one that a clock has shown since this start."""
        if old.time and new.time:
            was_recorded = old.time.lies_in(self._recorded_spans, self._utc_offsets)
            return was_recorded and new.time.lies_in(so_far, self._utc_offsets)
        return not any(part.text.startswith("<") for part in (old, new))  # a text that spells out a mark is no part

    def allow(self, what: str, recorded: str, now: str) -> None:
        """Note that `what`, such as "call 3", was answered though its text differs in parts that are masked."""
        before, after = (self._split(text, is_a_request=False) for text in (recorded, now))
        changed = _changed(before.parts, after.parts) if before.text == after.text else ()
        changes = [(old.text, new.text) for old, new in changed]
        if recorded != now:
            self.show(what, changes or [(recorded, now)])

    def show(self, what: str, changes: Sequence[Change]) -> None:
        """Add a sentence with each change that no earlier one shows, since a history repeats them in every call."""
        if len(self.differences) >= MOST_SENTENCES:
            self._not_shown += 1
            self.differences[MOST_SENTENCES:] = [f"{self._not_shown:,} more requests differ in such ways"]
            return
        distinct = dict.fromkeys(changes)
        new = [change for change in distinct if change not in self._shown]
        self._shown.update(new[:MOST_SHOWN])
        clauses = [f"{brief(old, 120)} is now {brief(now, 120)}" for old, now in new[:MOST_SHOWN]]
        if len(new) > MOST_SHOWN:
            clauses.append(f"{len(new) - MOST_SHOWN:,} more such parts differ")
        if len(new) < len(distinct):
            clauses.append(f"{counted(len(distinct) - len(new), 'difference')} as above")
        self.differences.append(f"{what[:200]}: {'; '.join(clauses)}")


def _changed(before: Parts, after: Parts) -> Iterator[tuple[Part, Part]]:
    """Yield the pairs that differ. A side with no part in some place has the mark itself there, such as `/`."""
    for position in sorted(before.keys() | after.keys()):
        mark = (before.get(position) or after[position]).mark
        old, new = (parts.get(position) or Part(mark, mark) for parts in (before, after))
        if old.text != new.text:
            yield old, new
