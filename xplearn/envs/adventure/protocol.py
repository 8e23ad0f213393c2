"""The interface of a text adventure, and the state that a player sees."""

from typing import Protocol

from xplearn.core.data import Data
from xplearn.core.errors import BadInput
from xplearn.envs.protocol import Game, Step, paragraphs


class State(Data):
    observation: str
    """This is the reply to the last command, or the opening text."""
    goal: str = ""
    """The goal says what the player is to do. It is empty where the game leaves that to be found out."""
    description: str
    """The description is the text of `look`, which says where the player is."""
    inventory: str
    actions: list[str]
    """These are the valid actions. The list is empty once the game is over, and only then."""
    reward: float
    """The last command added this to the score."""
    score: float
    max_score: float | None
    moves: int
    """This counts the commands since the reset, whether or not the game understood them."""
    done: bool
    victory: bool


class GameFault(Exception):
    """The game made its emulator crash or hang, and did so again on a new one.

    The episode is over: every call raises this again, until the next reset.
    """


class Adventure(Game, Protocol):
    """A text adventure. A newly opened one is at its start, as after `reset()`. It serves one thread at a time."""

    def state(self) -> State:
        """Return the current state. This changes nothing in the game, and draws nothing from its random stream."""

    def close(self) -> None: ...


class GameOfStates:
    """A base for an adventure that is given whole states from elsewhere. It derives the rest of `Game` from them."""

    def state(self) -> State:
        raise NotImplementedError

    def execute_action(self, action: str | None) -> Step:
        """Play the action, or with None spend a move without acting."""
        raise NotImplementedError

    def forfeit_move(self) -> Step:
        return self.execute_action(None)

    def get_available_actions(self) -> list[str]:
        return self.state().actions

    def get_observation(self) -> str:
        state = self.state()
        return paragraphs(state.description, state.inventory)

    def get_state_description(self) -> str:
        return paragraphs(self.state().goal, self.get_observation())

    def _arrive_at(self, state: State) -> Step:
        self.moves, self.score, self.victory, self.done = state.moves, state.score, state.victory, state.done
        return Step(state.observation, state.reward, state.done)


def check_seed(seed: int | None) -> None:
    if seed is not None and seed < 0:
        raise BadInput(f"a seed is a whole number from 0 up, not {seed}")
