"""The interface through which an agent plays a game."""

from typing import NamedTuple, Protocol


class Step(NamedTuple):
    feedback: str
    reward: float
    done: bool


GAME_OVER = Step("The game is over.", 0.0, True)


class Game(Protocol):
    moves: int
    score: float
    victory: bool
    done: bool

    def reset(self, seed: int | None = None) -> str:
        """Start again, and describe the first state."""

    def get_state_description(self) -> str:
        """Return the state in prose, for people and language models."""

    def get_observation(self) -> str:
        """Return the state as a key, for tabular learners."""

    def get_available_actions(self) -> list[str]: ...

    def execute_action(self, action: str) -> Step: ...

    def forfeit_move(self) -> Step:
        """Spend a move without acting."""
