"""The measures on which arms are compared, for tables and plots alike."""

from typing import Any, NamedTuple

from xplearn.arms.episodes import EpisodeResult
from xplearn.arms.in_context import InContextResult
from xplearn.report.blocks import Block


class Measure(NamedTuple):
    label: str
    figure: str
    pattern: str = "{:,.0f}"
    absent: str = "-"

    def read(self, result: EpisodeResult) -> float | None:
        value: Any = result
        for key in self.figure.split("."):
            value = value and getattr(value, key)
        return None if value is None else float(value)

    def show(self, result: EpisodeResult) -> str:
        value = self.read(result)
        return self.absent if value is None else self.pattern.format(value)


SHARE, TENTHS = "{:.1%}", "{:,.1f}"

MEASURES = [
    Measure("Episodes to first victory", "first_victory.episodes", absent="not reached"),
    Measure("Moves to first victory", "first_victory.steps", absent="not reached"),
    Measure("Episodes to 90 wins in 100", "mastery.episodes", absent="not reached"),
    Measure("Training episodes", "training.episodes"),
    Measure("Training victories", "training.victory_rate", SHARE),
    Measure("Training mean reward", "training.mean_reward", TENTHS),
    Measure("Training mean length", "training.mean_steps", TENTHS),
    Measure("Evaluation episodes", "evaluation.episodes"),
    Measure("Evaluation victories", "evaluation.victory_rate", SHARE),
    Measure("Evaluation mean reward", "evaluation.mean_reward", TENTHS),
    Measure("Evaluation mean length", "evaluation.mean_steps", TENTHS),
    Measure("Seconds", "seconds", TENTHS),
    Measure("Memory, states or moves", "memory.entries"),
    Measure("Memory, bytes", "memory.bytes"),
    Measure("Model calls", "calls"),
]
MOST_COLUMNS = 6


def blocks(results: dict[str, EpisodeResult]) -> list[Block]:
    found: list[Block] = []
    names = list(results)
    for start in range(0, len(names), MOST_COLUMNS):
        shown = names[start : start + MOST_COLUMNS]
        rows = [[measure.label, *(measure.show(results[name]) for name in shown)] for measure in MEASURES]
        found.append([["", *shown], *rows])
    for name, result in results.items():
        if isinstance(result, InContextResult) and result.failures:
            found.append(
                f"{name}: unusable replies: {result.unusable_replies}; failed calls: {result.failed_calls};"
                f" moves asked for twice: {result.asked_again}; moves lost: {result.lost_moves}"
            )
    return found
