"""A provider's reply has one form for all wire formats."""

import re
from dataclasses import dataclass
from typing import Any

CUT, REFUSED, EMPTY = "it was cut off at the token limit", "the model refused", "it is empty"
FILTERED = "a content filter stopped it"
INCOMPLETE = "the provider sent only a part of it"
"""This flaw is the provider's. The others are the agent's."""

_THINKING = re.compile("<think>|<thought>")
_END_OF_THINKING = re.compile("</think>|</thought>")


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
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    """Anthropic says how much of `cache_write` is kept for five minutes, and how much for an hour."""
    web_searches: int = 0
    service_tier: str = ""
    """The call was served in this tier, which has its own price. It is empty for the standard one."""
    has_other_models: bool = False
    """If true, another model than the requested one used some of the tokens, as a fallback or an advisor."""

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
    """The digest covers the whole body but its ID."""
    items: tuple[dict[str, Any], ...] = ()
    """The items are the model's message, or the Responses API's output, as it was received."""
    logprobs: Any = None
    finish: str = ""
    """The finish reason is held as JSON."""
    from_ollama: bool = False
    created: float | None = None
    """The server made the reply at this Unix time, by its own clock."""
    is_only_text: bool = False
    """If true, it has text and no tool call. This stays known where the text is dropped."""
    upstream_failure: str = ""
    """A gateway called the reply finished, but passed on this finish reason of its upstream, which names a failure."""


class OldContent(str):
    """A release before 0.3.0 recorded this content, and took only <think> for thinking. A replay must do the same."""

    __slots__ = ()


def after_thinking(content: str) -> str:
    """Return a reply's content without the model's thinking, which some servers leave in it."""
    if isinstance(content, OldContent):
        return content.rpartition("</think>")[2]
    return _END_OF_THINKING.split(content)[-1]


def without_thinking(content: str) -> str:
    """Return what follows the model's thinking, up to any further thinking that it began and never ended."""
    if isinstance(content, OldContent):
        return after_thinking(content).partition("<think>")[0]
    return _THINKING.split(after_thinking(content))[0]
