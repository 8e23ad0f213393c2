"""The agent makes three kinds of call: to propose actions, to take notes, and to score an episode's steps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from xplearn.agents.actions import FailureCause
from xplearn.campaign.episodes import EpisodeStep
from xplearn.core.data import Data
from xplearn.core.files import from_file
from xplearn.core.templates import Templates, Text, fill
from xplearn.core.text import paragraphs
from xplearn.providers.client import Client
from xplearn.providers.exchange import Exchange
from xplearn.providers.structured import schema_format


class JitrlPrompt(Templates):
    placeholders: ClassVar = {
        "propose_system": {"count"},
        "propose": {"goal", "history", "observation", "description", "inventory", "actions"},
        "again": {"problem"},
        "summary": {"goal", "history", "steps"},
        "score": {"goal", "steps", "ending"},
        "step": {"number", "action", "result", "reward"},
    }

    propose_system: Text
    propose: Text
    again: Text
    summary_system: Text
    summary: Text
    score_system: Text
    score: Text
    step: Text

    def followed_by(self, instructions: str) -> "JitrlPrompt":
        """Return these prompts with a user's instructions at the end of each system prompt."""
        ends = {
            "propose_system": instructions.replace("$", "$$"),  # of the three, only this one is a template
            "summary_system": instructions,
            "score_system": instructions,
        }
        return self.model_copy(update={name: paragraphs(getattr(self, name).strip(), ends[name]) for name in ends})


class ModelSettings(Data):
    prompt: Annotated[JitrlPrompt, from_file(JitrlPrompt, Path(__file__).parent / "prompts")] = Field(
        default="full", validate_default=True
    )
    candidates: int = Field(default=3, ge=1, le=9)
    replies: Literal["schema", "json"] = "schema"
    """With `json`, only the prompt asks for JSON. That suits servers that take no schema."""
    text_limit: int | None = Field(default=None, ge=10)
    """For small models, this limits the characters in a reasoning or a note. Notes then come under a schema too."""
    summary_window: int = Field(default=10, ge=1, le=1000)
    """The summariser is shown this many of the latest steps beside its notes."""
    result_chars: int = Field(default=600, ge=10)
    """The summariser and the scorer are shown at most this many characters of each step's result."""

    def format_steps(self, steps: Sequence[EpisodeStep], latest: int | None = None) -> str:
        """Return an episode's steps with their numbers, or only so many of the latest."""
        numbered = list(enumerate(steps, 1))
        return "\n".join(
            fill(
                self.prompt.step,
                number=number,
                action=step.action or "(no action)",
                result=" ".join(step.result.split())[: self.result_chars],
                reward=f"{step.reward:+g}",
            )
            for number, step in (numbered[-latest:] if latest else numbered)
        )

    def ask(self, client: Client, system: str, user: str, schema: tuple[str, Any] | None, **fields: Any) -> Exchange:
        if schema and self.replies == "schema":
            fields["response_format"] = schema_format(*schema)
        return client.chat([{"role": "system", "content": system.strip()}, {"role": "user", "content": user}], **fields)


class UnusableReply(NamedTuple):
    call: int
    problem: str
    cause: FailureCause = "unusable_reply"

    def __str__(self) -> str:
        return f"call {self.call}: {self.problem}"


def failure_of(exchange: Exchange) -> UnusableReply | None:
    return UnusableReply(exchange.call, exchange.flaw, exchange.cause or "unusable_reply") if exchange.flaw else None
