from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from xplearn.agents.actions import Answer, FailureCause, answer_schema, read_json_answer, read_text_answer
from xplearn.agents.agent import AdvisedAgent
from xplearn.agents.player.memory import Memory, Recall, Transition
from xplearn.agents.player.prompt import PromptOrFile
from xplearn.campaign.episodes import EpisodeStep, Note, filled
from xplearn.core.data import Data
from xplearn.core.templates import fill
from xplearn.envs.protocol import Game, Step
from xplearn.providers.client import Client

ASKS_PER_MOVE = 2
SMALL_PLAYER: dict[str, Any] = {"prompt": "short", "replies": "schema", "reasoning_limit": 200}


class InContextSettings(Data):
    prompt: PromptOrFile = Field(default="full", validate_default=True)
    replies: Literal["text", "schema"] = "text"
    """A reply is either free text that ends in an ACTION line, or JSON under a schema of the legal actions."""
    reasoning_limit: int | None = Field(default=None, ge=0, le=1000)
    """A schema reply has at most this many characters of reasoning, or none with 0. It stops small models rambling."""
    recall: Recall = Field(default_factory=Recall)


@dataclass(frozen=True)
class Ask:
    """An ask is one call for a move, with what came of it."""

    call: int
    again: bool
    answered: bool
    answer: Answer
    thinking: str = ""
    cause: FailureCause | None = None
    """A call has a cause only if it gave no action."""


class InContextAgent(AdvisedAgent[Game, str]):
    def __init__(
        self,
        settings: InContextSettings,
        client: Client,
        memory: Memory,
        on_failure: Callable[[Ask], None] = lambda ask: None,
    ) -> None:
        self.settings = settings
        self.client = client
        self.memory = memory
        self.on_failure = on_failure
        self.asks: list[Ask] = []
        """Only the calls for the latest move are kept."""

    def choose(self, game: Game) -> str | None:
        """Ask for an action, and once more if need be."""
        self._state, legal = game.get_state_description(), game.get_available_actions()
        self._recalled = rewarded, unrewarded = self.memory.recall(self.settings.recall)
        prompt = self.settings.prompt
        how = prompt.text_format if self.settings.replies == "text" else prompt.json_format
        system = fill(prompt.system, format=how)
        question = fill(
            prompt.turn,
            rewarded=prompt.describe(rewarded),
            unrewarded=prompt.describe(unrewarded),
            state=self._state,
            actions="\n".join(f"- {action}" for action in legal),
            format=how,
        )
        self.asks = []
        for _ in range(ASKS_PER_MOVE):
            ask = self._ask(system, question, legal, again=bool(self.asks))
            self.asks.append(ask)
            if ask.answer.action is not None:
                return ask.answer.action
            self.on_failure(ask)
            if ask.cause == "counted_as_failed":  # the same request would only stop the run again
                break
            if ask.answered:
                question += "\n\n" + fill(prompt.again, problem=ask.answer.problem, format=how)
        return None

    def observe(self, action: str | None, step: Step, game: Game) -> None:
        if action is not None:
            move = Transition(state=self._state, action=action, feedback=step.feedback, reward=step.reward)
            self.memory = self.memory.remember(move, self.settings.recall)

    def describe(self, action: str | None, step: Step) -> EpisodeStep:
        notes = []
        for kind, moves in zip(("rewarded", "unrewarded"), self._recalled, strict=True):
            shown = "\n".join(f"{move.reward:+.1f}  {move.action}: {move.feedback}" for move in moves)
            notes.append(Note(f"Memory of {kind} moves{'' if moves else ': none'}", shown))
        for ask in self.asks:
            thinking = Note(f"Thinking (call {ask.call})", ask.thinking)
            notes += filled(thinking, Note(f"Call {ask.call} gave no action", ask.answer.problem))
        last = self.asks[-1]
        return EpisodeStep(
            self._state,
            action,
            step.feedback,
            step.reward,
            cause=last.cause,
            reasoning=last.answer.reasoning,
            notes=notes,
        )

    def _ask(self, system: str, question: str, legal: list[str], again: bool) -> Ask:
        messages = [{"role": "system", "content": self.system_prompt(system)}, {"role": "user", "content": question}]
        fields: dict[str, Any] = {}
        if self.settings.replies != "text":
            fields["response_format"] = answer_schema(legal, self.settings.reasoning_limit)
        exchange = self.ask_within_context(system, messages, lambda: self.client.chat(messages, **fields))
        reply = exchange.reply
        if reply is None:
            answer = Answer(None, "", f"the call failed: {exchange.problem}")
            return Ask(exchange.call, again, False, answer, cause=exchange.cause)
        if reply.flaw:  # a cut reply may hold an ACTION line that the model would have gone on to take back
            answer = Answer(None, reply.content, reply.flaw)
        elif self.settings.replies == "text":
            answer = read_text_answer(reply.content, legal)
        else:
            answer = read_json_answer(reply.content, legal, exchange.plain_json)
        cause: FailureCause | None = "unusable_reply" if answer.action is None else None
        return Ask(exchange.call, again, True, answer, reply.reasoning, cause)
