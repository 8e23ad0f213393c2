"""A screen shows a run's events as they happen."""

import sys
import time
from collections.abc import Callable, Iterable

from xplearn.book.q_learning import CheckpointReached
from xplearn.campaign.episodes import EpisodeEnded, Note
from xplearn.cli.terminal import note, quoted, shortened, status, table
from xplearn.core.events import Event, Notice, Progress, Waiting
from xplearn.report.step_views import StepView, name_of, outcome, view_of

LOG_SECONDS = 10  # between lines of progress, where there is no terminal to redraw
MOST_OF_A_NOTE = 2000
FIRST_EPISODES = 100
BAR_WIDTH = 20
CURVE_COLUMNS = "Columns: episodes played, recent victory rate, states known, epsilon"


class Screen:
    def __init__(self, show: Callable[..., None], *, curve: bool = True, decisions: bool = False) -> None:
        self._show = show
        self._curve = curve
        self._decisions = decisions
        self._episodes = 0
        self._curve_of: str | None = None
        self._logged = self._episode_shown = time.monotonic()

    def __call__(self, event: Event) -> None:
        match event:
            case Progress():
                self._progress(event)
            case Notice():
                note(event.text)
            case Waiting():
                note(f"{event.unit}: waiting {event.seconds:.0f} s after {event.reason}")
            case CheckpointReached(checkpoint=point) if self._curve:
                if event.unit != self._curve_of:
                    self._curve_of = event.unit
                    self._show(f"Learning curve of {event.unit}. {CURVE_COLUMNS}")
                rate = f"{point.victory_rate:.1%}".replace("100.0", "100")
                self._show(f"{point.episodes:>7} {rate:>5} {point.states:>4}  {point.epsilon:.3f}")
            case _ if self._decisions and (view := view_of(event)):
                self._show(*describe(view))
            case EpisodeEnded(episode=episode) if self._curve:
                # A memory alone plays hundreds of episodes a second, and a study may have thousands.
                self._episodes += 1
                if self._episodes <= FIRST_EPISODES or time.monotonic() - self._episode_shown > 1:
                    self._show(f"{event.unit}, {name_of(episode)}: {outcome(episode)}")
                self._episode_shown = time.monotonic()

    def _progress(self, event: Progress) -> None:
        text = f"{event.unit}: {event.done:,} of {event.total:,} {event.of} done ({event.phase})"
        if sys.stderr.isatty():
            status(f"[{'#' * (BAR_WIDTH * event.done // max(event.total, 1)):.<{BAR_WIDTH}}] {text}")
        elif time.monotonic() - self._logged >= LOG_SECONDS:
            self._logged = time.monotonic()
            note(text)


def progress_only() -> Screen:
    """Return a screen for a replay, which shows its progress and notices but none of its results."""
    return Screen(note, curve=False)


def describe(view: StepView) -> list[str]:
    return ["", view.heading, *describe_notes(view.notes)]


def describe_notes(notes: Iterable[Note], limit: int = MOST_OF_A_NOTE) -> list[str]:
    lines = []
    for label, body in notes:
        lines.append(f"  {label}")
        if isinstance(body, str):
            lines += quoted(shortened(body, limit))
        else:
            lines += [f"    {line}" for line in table(body)]
    return lines
