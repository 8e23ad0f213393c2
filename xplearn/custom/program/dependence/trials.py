"""A trial is a replay on altered replies. The program may execute them, so it must be isolated."""

import tempfile
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.events import Listener, Notice
from xplearn.custom.program import outputs
from xplearn.custom.program.dependence.calls import Alteration, Calls
from xplearn.custom.program.ending import ProgramEnd
from xplearn.custom.program.replaying import Expected, Replay, replayed
from xplearn.custom.program.results import Rows, read_results
from xplearn.custom.program.written import counterparts
from xplearn.record.stop_signal import StopSignal

MOST_TRIALS = 10
SLOWDOWN, SPARE_SECONDS = 3, 10.0
"""A trial is stopped after so many times the duration of the true replay, and so many seconds more."""


@dataclass(frozen=True)
class Outcome:
    rows: Rows
    """The rows are without the columns that may differ."""
    outputs: dict[str, outputs.Parts]
    """The verified outputs are kept by their recorded names, if the run has no rows."""


def outcome_of(replay: Replay, expected: Expected, ending: ProgramEnd) -> Outcome:
    written = replay.written
    if ending.rows and (files := expected.result_files):
        rows = []
        with suppress(BadInput):  # a program that writes only its successes may have none
            rows = read_results(written, files)
        return Outcome([{name: row[name] for name in row if name not in files.may_differ} for row in rows], {})
    pairs = counterparts([output.recorded.name for output in ending.outputs], written.names)
    parts = {}
    for output in (output for output in ending.outputs if output.verified):
        name = output.recorded.name
        content = written.content(pairs[name]) if name in pairs else None
        parts[name] = output.parts(content or b"", replay.tolerance.masked)
    return Outcome([], parts)


class Trials:
    def __init__(
        self, expected: Expected, ending: ProgramEnd, command: Sequence[str], seconds: float, emit: Listener
    ) -> None:
        """`seconds` is the duration of the true replay."""
        self._expected, self._ending, self._command, self._emit = expected, ending, command, emit
        self._time_limit = SLOWDOWN * seconds + SPARE_SECONDS
        self._outcomes: dict[tuple[frozenset[int], Alteration], Outcome | None] = {}
        self._made = 0
        self.calls = Calls(expected.tapes.calls)

    def outcome(self, numbers: Collection[int], how: Alteration = "swapped") -> Outcome | None:
        """Return what the program gives when these calls have other replies.

        Return None if that is unknown: the program fails, makes other calls or takes too long, or the trials are spent.
        """
        key = frozenset(numbers), how
        if key not in self._outcomes and self._made < MOST_TRIALS:
            self._outcomes[key] = self._run(*key)
        return self._outcomes.get(key)

    def makes_more_calls(self, start: Expected) -> bool:
        """Return whether, from this start, the program makes each recorded call and others besides."""
        with suppress(Mismatch, Stopped, BadInput), self._replayed(replace(start, answers_any_call=True)) as replay:
            return replay.other_calls > 0
        return False

    def _run(self, numbers: Collection[int], how: Alteration) -> Outcome | None:
        with tempfile.TemporaryDirectory(prefix="xplearn-") as folder, suppress(Mismatch, Stopped, BadInput):
            if cassette := self.calls.altered(numbers, how, Path(folder)):
                if not self._made:
                    self._emit(Notice(cassette.path.stem, "The program now runs on altered replies."))
                self._made += 1
                return self._replay(replace(self._expected, tapes=self._expected.tapes._replace(calls=cassette)))
        return None

    def _replay(self, expected: Expected) -> Outcome:
        with self._replayed(expected) as replay:
            return outcome_of(replay, expected, self._ending)

    @contextmanager
    def _replayed(self, expected: Expected) -> Iterator[Replay]:
        stop_signal = StopSignal()
        timer = threading.Timer(self._time_limit, stop_signal.request, ["the trial takes too long"])
        timer.start()
        try:
            with replayed(replace(expected, rows=None), self._command, lambda event: None, stop_signal) as replay:
                yield replay
        finally:
            timer.cancel()
