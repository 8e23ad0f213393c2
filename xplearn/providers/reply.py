"""A provider's reply, in one form for all wire formats."""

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
    """With reasoning."""
    cache_read: int
    cache_write: int
    billed: float | None
    """Dollars, where the provider states them."""
    audio_seconds: float | None = None
    """Where a transcription is billed by its length, and takes no tokens."""
    upstream: float = 0.0
    """The part of `billed` that OpenRouter's upstream charged to the user's own key."""

    @property
    def total(self) -> int:
        return self.prompt + self.completion


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON, if the model wrote it well."""
    raw: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Reply:
    id: str
    model: str
    content: str
    reasoning: str
    tool_calls: tuple[ToolCall, ...]
    flaw: str
    """Why it is not a whole answer, or empty."""
    usage: Usage | None
    digest: str
    items: tuple[dict[str, Any], ...] = ()
    """The model's message, or the Responses API's output, as it came."""
    logprobs: Any = None
    finish: str = ""
    """Its finish reason, as JSON."""
    from_ollama: bool = False
