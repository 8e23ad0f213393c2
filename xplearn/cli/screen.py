"""Shows a run's events as they happen."""

import sys
import time
from collections.abc import Callable

from xplearn.arms.gaia.trials import Began, Ended, Stepped
from xplearn.arms.in_context import Decision
from xplearn.arms.q_learning import Reached
from xplearn.cli.scenes import gaia, in_context
from xplearn.cli.terminal import note, status
from xplearn.events import Event, Progress, Waiting

LOG_SECONDS = 10  # between lines of progress, where there is no terminal to redraw


class Screen:
    def __init__(self, show: Callable[..., None], *, curve: bool = True, decisions: bool = False) -> None:
        self._show = show
        self._curve = curve
        self._decisions = decisions
        self._curve_of: str | None = None
        self._logged = time.monotonic()

    def __call__(self, event: Event) -> None:
        match event:
            case Progress():
                self._progress(f"{event.unit}: {event.done:,} of {event.total:,} {event.of} done; {event.phase}")
            case Waiting():
                note(f"{event.unit}: waiting {event.seconds:.0f} s after {event.reason}")
            case Reached(checkpoint=point) if self._curve:
                if event.unit != self._curve_of:
                    self._curve_of = event.unit
                    self._show(f"Learning curve of {event.unit}: episodes, victory rate, states, epsilon")
                rate = f"{point.victory_rate:.1%}".replace("100.0", "100")
                self._show(f"{point.episodes:>7} {rate:>5} {point.states:>4}  {point.epsilon:.3f}")
            case Decision() if self._decisions:
                self._show(*in_context.describe(event))
            case Began() | Stepped() | Ended() if self._decisions:
                self._show(*gaia.describe(event))
            case Ended(trial=trial) if self._curve:
                self._show(f"{trial.task}, {trial.condition}: {gaia.outcome(trial)}")

    def _progress(self, text: str) -> None:
        if sys.stderr.isatty():
            status(text)
        elif time.monotonic() - self._logged >= LOG_SECONDS:
            self._logged = time.monotonic()
            note(text)
