"""A provider's reply has one form for all wire formats."""

from dataclasses import dataclass
from typing import Any

CUT, REFUSED, EMPTY = "it was cut off at the token limit", "the model refused", "it is empty"
FILTERED = "a content filter stopped it"
INCOMPLETE = "the provider sent only a part of it"
"""This flaw is the provider's. The others are the agent's."""


@dataclass(frozen=True, slots=True)
class Usage:
    prompt: int
    completion: int
    """This count includes the reasoning tokens."""
    cache_read: int = 0
    cache_write: int = 0
    billed: float | None = None
    """Some providers state the cost in dollars."""
    audio_seconds: float | None = None
    """A transcription may be billed by its length, and then takes no tokens."""
    upstream: float = 0.0
    """OpenRouter's upstream provider charged this part of `billed` to the user's own key."""

    @property
    def total(self) -> int:
        return self.prompt + self.completion


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """The arguments are JSON text, unless the model wrote them badly."""
    raw: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Reply:
    id: str = ""
    model: str = ""
    content: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    flaw: str = ""
    """A flaw says why the reply is not a complete answer. It is empty if the reply is one."""
    usage: Usage | None = None
    digest: str = ""
    items: tuple[dict[str, Any], ...] = ()
    """The items are the model's message, or the Responses API's output, as it was received."""
    logprobs: Any = None
    finish: str = ""
    """The finish reason is held as JSON."""
    from_ollama: bool = False


def after_thinking(content: str) -> str:
    """Return a reply's content without the model's thinking, which some servers leave in it."""
    return content.rpartition("</think>")[2]
