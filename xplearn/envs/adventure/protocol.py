"""What a player knows of a text adventure, and what it may ask of one."""

from typing import Protocol

from xplearn.core.data import Data
from xplearn.core.errors import BadInput
from xplearn.envs.protocol import Game, Step

GAME_OVER = Step("The game is over.", 0.0, True)


class State(Data):
    observation: str
    """The reply to the last command, or the opening text."""
    goal: str = ""
    """What the player is to do. Empty where the game leaves that to be found out."""
    description: str
    """Where the player is: the text of `look`."""
    inventory: str
    actions: list[str]
    """The valid actions. Empty once the game is over, and only then."""
    reward: float
    """What the last command added to the score."""
    score: float
    max_score: float | None
    moves: int
    """The commands since the reset, whether or not the game understood them."""
    done: bool
    victory: bool


class GameFault(Exception):
    """The game made its emulator crash or hang, and did so again on a new one.

    The episode is over: every call raises this again, until the next reset.
    """


class Adventure(Game, Protocol):
    """An open game stands at its start, as after `reset()`. It serves one thread at a time."""

    def state(self) -> State:
        """Asking changes nothing in the game, and draws nothing from its random stream."""

    def close(self) -> None: ...


def check_seed(seed: int | None) -> None:
    if seed is not None and seed < 0:
        raise BadInput(f"a seed is a whole number from 0 up, not {seed}")


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
