"""Every agent plays its episodes in the one loop, `play`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from xplearn.campaign.episodes import EpisodeStep
from xplearn.core.text import paragraphs
from xplearn.envs.protocol import Environment, Step, act
from xplearn.providers.exchange import Exchange

E = TypeVar("E", bound=Environment[Any])
Action = TypeVar("Action")


class Failure(NamedTuple):
    cause: str | None
    """The cause is None if the agent only reached a limit."""
    problem: str


class Agent(Generic[E, Action]):
    """An agent chooses an action, and sees what followed."""

    failure: Failure | None = None
    """The agent sets this to end the episode, at a limit of its own or after a call that failed."""

    def begin(self, environment: E) -> None:
        """Start an episode. The environment has just been reset."""

    def choose(self, environment: E) -> Action | None:
        """Return the next action, or None to lose the move. There is no default action."""
        raise NotImplementedError

    def observe(self, action: Action | None, step: Step, environment: E) -> None:
        """See what followed the action."""

    def describe(self, action: Action | None, step: Step) -> EpisodeStep:
        """Return the latest step as a reader or a method sees it."""
        return EpisodeStep("", None if action is None else str(action), step.feedback, step.reward)


class AdvisedAgent(Agent[E, Action]):
    """A plain model agent ends its system prompt with the user's instructions, and then a method's advice."""

    instructions = ""
    advice = ""
    shorten_advice: Callable[[], bool] = staticmethod(lambda: False)
    """This replaces the advice with less, and returns whether there was any to spare."""

    def system_prompt(self, own: str) -> str:
        return paragraphs(own, self.instructions, self.advice)

    def ask_within_context(self, own: str, messages: list[dict[str, Any]], ask: Callable[[], Exchange]) -> Exchange:
        """Ask, and while the prompt is too long, ask again with less advice in the first of the messages."""
        while (exchange := ask()).overflowed and self.shorten_advice():
            messages[0] = {"role": "system", "content": self.system_prompt(own)}
        return exchange


def one_of(choices: Sequence[str]) -> str:
    """Return the sentence that tells a model the possible answers."""
    if any("," in choice for choice in choices):
        return "The answer is one of these lines:\n" + "\n".join(choices)
    return f"The answer is one of: {', '.join(choices)}."


def play(environment: E, agent: Agent[E, Action]) -> Iterator[tuple[Action | None, Step]]:
    """Let the agent play until the episode ends, and yield each action with what followed it."""
    agent.begin(environment)
    done = environment.done
    while not (done or agent.failure):
        action = agent.choose(environment)
        step = act(environment, action)
        agent.observe(action, step, environment)
        done = step.done
        yield action, step
