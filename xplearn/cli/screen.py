"""Shows a run's events as they happen."""

import sys
import time
from collections.abc import Callable

from xplearn.agents.memory import Experience
from xplearn.arms.in_context import Decision
from xplearn.arms.q_learning import Reached
from xplearn.cli.terminal import note, quoted, status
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
                self._progress(f"{event.unit}: {event.done:,} of {event.total:,} episodes done; {event.phase}")
            case Waiting():
                note(f"{event.unit}: waiting {event.seconds:.0f} s after {event.reason}")
            case Reached(checkpoint=point) if self._curve:
                if event.unit != self._curve_of:
                    self._curve_of = event.unit
                    self._show(f"Learning curve of {event.unit}: episodes, victory rate, states, epsilon")
                rate = f"{point.victory_rate:.1%}".replace("100.0", "100")
                self._show(f"{point.episodes:>7} {rate:>5} {point.states:>4}  {point.epsilon:.3f}")
            case Decision() if self._decisions:
                self._show(*describe(event))

    def _progress(self, text: str) -> None:
        if sys.stderr.isatty():
            status(text)
        elif time.monotonic() - self._logged >= LOG_SECONDS:
            self._logged = time.monotonic()
            note(text)


def describe(decision: Decision) -> list[str]:
    turn = decision.turn
    lines = ["", f"{decision.unit}, {decision.phase} episode {decision.episode}, move {decision.move}"]
    lines += ["  State", *quoted(turn.state)]
    lines += _memory("rewarded", turn.rewarded) + _memory("unrewarded", turn.unrewarded)
    for ask in turn.asks:
        if ask.thinking:
            lines += [f"  Thinking (call {ask.call})", *quoted(ask.thinking)]
        if ask.answer.reasoning:
            lines += [f"  Reasoning (call {ask.call})", *quoted(ask.answer.reasoning)]
        if ask.answer.problem:
            lines.append(f"  Call {ask.call} gave no action: {ask.answer.problem}")
    lines.append(f"  Action: {turn.action or 'none'}")
    return [*lines, f"  Result: {turn.step.feedback} ({turn.step.reward:+.1f})"]


def _memory(kind: str, moves: list[Experience]) -> list[str]:
    shown = [f"    {move.reward:+6.1f}  {move.action}: {move.feedback}" for move in moves]
    return [f"  Memory of {kind} moves{'' if moves else ': none'}", *shown]
