"""These measures compare arms that ran under one seed, in both tables and plots."""

from collections import Counter
from typing import Any, NamedTuple

from xplearn.book.figures import EpisodeResult
from xplearn.book.in_context import InContextResult
from xplearn.campaign.blocks import Block, side_by_side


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


ONE_EPISODE = "Nothing in the game is random, and evaluation always takes the best move, so its episodes are all alike."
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
    Measure("Moves over the shortest win", "moves_over_shortest", TENTHS),
    Measure("Seconds", "seconds", "{:,.2f}"),
    Measure("Memory, entries", "memory.entries"),
    Measure("Memory, bytes", "memory.bytes"),
    Measure("Model calls", "calls"),
]


def blocks(results: dict[str, EpisodeResult]) -> list[Block]:
    cells = {measure.label: list(map(measure.show, results.values())) for measure in MEASURES}
    found: list[Block] = [*side_by_side(list(results), cells, columns=6)]
    if any(result.evaluation_is_one_episode for result in results.values()):
        found.append(ONE_EPISODE)
    for name, result in results.items():
        if isinstance(result, InContextResult) and result.failures:
            causes = Counter(move.cause for attempt in result.attempts for move in attempt.moves if move.cause)
            why = ", ".join(f"{cause}: {moves}" for cause, moves in sorted(causes.items()))
            found.append(
                f"{name}: unusable replies: {result.unusable_replies}; failed calls: {result.failed_calls};"
                f" moves asked for twice: {result.asked_again}; moves lost: {result.lost_moves}{why and f' ({why})'}"
            )
    return found
