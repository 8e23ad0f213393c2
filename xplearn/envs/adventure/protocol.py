"""A text adventure is a game that can give its whole state, as a player sees it."""

from typing import Protocol

from xplearn.core.data import Data
from xplearn.core.errors import BadInput
from xplearn.core.text import paragraphs
from xplearn.envs.protocol import Game, Step


class State(Data):
    observation: str
    """The observation is the reply to the last command, or the opening text."""
    goal: str = ""
    """The goal says what the player is to do. It is empty where the game leaves that to be found out."""
    description: str
    """The description is the text of `look`, which says where the player is."""
    inventory: str
    actions: list[str]
    """The list of valid actions is empty once the game is over, or if it was opened without that list."""
    reward: float
    """The reward is what the last command added to the score."""
    score: float
    max_score: float | None
    moves: int
    """Every command since the reset counts as a move, whether or not the game understood it."""
    done: bool
    victory: bool


class GameFault(Exception):
    """The game made its emulator crash or hang, and did so again on a new one.

    The episode is over: every call raises this again, until the next reset.
    """


class Adventure(Game, Protocol):
    """A newly opened adventure is at its start, as after `reset()`. It serves one thread at a time."""

    def state(self) -> State:
        """Return the current state. This changes nothing in the game, and draws nothing from its random stream."""

    def close(self) -> None: ...


class GameOfStates:
    """An adventure with this base is given whole states from elsewhere, and derives the rest of `Game` from them."""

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


def state_after(
    step: Step, game: Game, description: str, inventory: str = "", goal: str = "", max_score: float | None = None
) -> State:
    """Return the state of a game that has just made this step. A user's game may give NumPy's numbers, or a tuple."""
    feedback, reward, done = step
    return State(
        observation=str(feedback),
        goal=goal,
        description=description,
        inventory=inventory,
        actions=[] if done else list(game.get_available_actions()),
        reward=float(reward),
        score=float(game.score),
        max_score=max_score,
        moves=int(game.moves),
        done=bool(done),
        victory=bool(game.victory),
    )


def check_seed(seed: int | None) -> None:
    if seed is not None and seed < 0:
        raise BadInput(f"a seed is a whole number from 0 up, not {seed}")
