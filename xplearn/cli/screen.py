"""This module shows a run's events as they happen."""

import sys
import time
from collections.abc import Callable, Iterable

from xplearn.cli.terminal import note, quoted, status, table
from xplearn.core.events import Event, Notice, Progress, Waiting
from xplearn.report.scenes import gaia, jitrl, scene_of
from xplearn.report.scenes.scene import Part, Scene
from xplearn.study.adventure.seed_run import EpisodeEnded
from xplearn.study.gaia.trials import TrialEnded
from xplearn.study.q_learning import CheckpointReached

LOG_SECONDS = 10  # between lines of progress, where there is no terminal to redraw
MOST_OF_A_PART = 2000


class Screen:
    def __init__(self, show: Callable[..., None], *, curve: bool = True, decisions: bool = False) -> None:
        self._show = show
        self._curve = curve
        self._decisions = decisions
        self._curve_of: str | None = None
        self._logged = self._episode_shown = time.monotonic()

    def __call__(self, event: Event) -> None:
        match event:
            case Progress():
                self._progress(f"{event.unit}: {event.done:,} of {event.total:,} {event.of} done; {event.phase}")
            case Notice():
                note(event.text)
            case Waiting():
                note(f"{event.unit}: waiting {event.seconds:.0f} s after {event.reason}")
            case CheckpointReached(checkpoint=point) if self._curve:
                if event.unit != self._curve_of:
                    self._curve_of = event.unit
                    self._show(f"Learning curve of {event.unit}: episodes, victory rate, states, epsilon")
                rate = f"{point.victory_rate:.1%}".replace("100.0", "100")
                self._show(f"{point.episodes:>7} {rate:>5} {point.states:>4}  {point.epsilon:.3f}")
            case _ if self._decisions and (scene := scene_of(event)):
                self._show(*describe(scene))
            case TrialEnded(trial=trial) if self._curve:
                self._show(f"{trial.task}, {trial.condition}: {gaia.outcome(trial)}")
            case EpisodeEnded() if self._curve:
                if time.monotonic() - self._episode_shown > 1:  # a memory alone plays hundreds a second
                    self._show(f"{event.unit}, episode {event.number}: {jitrl.outcome(event)}")
                self._episode_shown = time.monotonic()

    def _progress(self, text: str) -> None:
        if sys.stderr.isatty():
            status(text)
        elif time.monotonic() - self._logged >= LOG_SECONDS:
            self._logged = time.monotonic()
            note(text)


def describe(scene: Scene) -> list[str]:
    return ["", scene.heading, *describe_parts(scene.parts)]


def describe_parts(parts: Iterable[Part], limit: int = MOST_OF_A_PART) -> list[str]:
    lines = []
    for label, body in parts:
        lines.append(f"  {label}")
        if isinstance(body, str):
            lines += quoted(body[:limit] + " [...]" * (len(body) > limit))
        else:
            lines += [f"    {line}" for line in table(body)]
    return lines
