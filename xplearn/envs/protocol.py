"""An agent acts through these interfaces: in any environment, in a game, and on a task."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar

from xplearn.providers.conversation import ToolResult, ToolSpec
from xplearn.providers.reply import ToolCall

Action = TypeVar("Action", contravariant=True)


class Step(NamedTuple):
    feedback: str
    reward: float
    done: bool


GAME_OVER = Step("The game is over.", 0.0, True)


class Environment(Protocol[Action]):
    """An environment is all that the episode loop needs."""

    moves: int
    score: float
    victory: bool
    done: bool

    def reset(self, seed: int | None = None) -> str:
        """Start again, and describe the first state."""

    def execute_action(self, action: Action) -> Step: ...

    def forfeit_move(self) -> Step:
        """Spend a move without acting."""


class Game(Environment[str], Protocol):
    """A game is an environment that lists its actions."""

    def get_state_description(self) -> str:
        """Return the state in prose, for people and language models."""

    def get_observation(self) -> str:
        """Return the state as a key, for tabular learners."""

    def get_available_actions(self) -> list[str]: ...


def act(environment: Environment[Action], action: Action | None) -> Step:
    """Play the action, or with None spend a move without acting."""
    return environment.forfeit_move() if action is None else environment.execute_action(action)


class ToolCalls(NamedTuple):
    calls: Sequence[ToolCall]
    seconds: float
    """No call is started once the task's tools have run for this long in all."""


class Returned(NamedTuple):
    """A user's agent ends a task with this. It may have scored itself."""

    text: str | None
    score: float | None
    feedback: str


class TaskEnvironment(Environment[ToolCalls | Returned | str], Protocol):
    """In a task, an action is either some tool calls, or the answer, which ends the episode."""

    question: str
    attachment: str | None
    image: str | None
    """This image, a data URL, is a part of the question."""
    tools: Sequence[ToolSpec]
    is_plain: bool
    """A task is plain if tasks of its kind never have tools."""
    tool_seconds: float
    results: list[ToolResult]
    """The list holds only the results of the latest step's tool calls."""

    def read_answer(self, text: str, is_bare: bool) -> tuple[str, str | None]:
        """Return a reply's reasoning and its answer. A bare text is an answer with no `FINAL ANSWER:` before it."""
