from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from xplearn.core.data import Data, pretty
from xplearn.core.files import read_model, write_whole


class Transition(Data):
    state: str
    action: str
    feedback: str
    reward: float


class Recall(Data):
    """These settings say how much is remembered, and how much of that a prompt shows."""

    window: int = Field(default=50, ge=0, le=10_000)
    """The memory keeps this many of the latest moves."""
    rewarded: int = Field(default=10, ge=0, le=1000)
    """A prompt shows this many of the latest moves with a positive reward."""
    unrewarded: int = Field(default=5, ge=0, le=1000)
    """A prompt shows this many of the latest moves without a positive reward."""


class Memory(Data):
    """A memory holds the agent's latest moves, oldest first. It never changes: `remember` returns a new one."""

    schema_version: Literal[1] = 1
    experiences: list[Transition]

    def remember(self, experience: Transition, recall: Recall) -> Self:
        kept = _latest([*self.experiences, experience], recall.window)
        return self.model_copy(update={"experiences": kept})

    def recall(self, recall: Recall) -> tuple[list[Transition], list[Transition]]:
        """Return the rewarded and the unrewarded moves that a prompt shows."""
        window = _latest(self.experiences, recall.window)
        return (
            _latest([move for move in window if move.reward > 0], recall.rewarded),
            _latest([move for move in window if move.reward <= 0], recall.unrewarded),
        )

    def save(self, path: str | Path) -> None:
        write_whole(Path(path), pretty(self.plain()))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return read_model(cls, Path(path))


def _latest(experiences: list[Transition], count: int) -> list[Transition]:
    return experiences[-count:] if count else []
