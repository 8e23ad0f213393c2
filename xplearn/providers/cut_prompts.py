"""Noticing that a server has cut a prompt to fit its context, which Ollama does without a word.

Ollama first drops whole old messages. If the rest is still too long, it cuts that to the context's size, or to half of
it. The reply counts only the tokens that were left, so the count must be held against what was sent.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from xplearn.core.data import canonical
from xplearn.providers.formats.base import WireFormat, text_in
from xplearn.providers.reply import Reply

ADVICE = (
    "raise the server's context length and resume: for Ollama, restart it with a larger OLLAMA_CONTEXT_LENGTH,"
    " or raise num_ctx if the model sets it"
)
SMALLEST_CONTEXT = 512
LARGE_HISTORY = 8192  # bytes
NEARLY_FULL = 0.8

# No tokenizer in use joins two of these in one token.
_AT_LEAST_A_TOKEN = re.compile(
    r"[^\w\s]?[A-Za-z\u00c0-\u052f]{1,24}|[0-9]{1,3}|[^\W\d_]{1,6}|[^\w\s]++(?![^\W\d])",
)


class _Seen(NamedTuple):
    options: bytes
    text: str
    tokens: int


class CutDetector:
    """Watches the calls of one unit, in order."""

    def __init__(self, context_length: Callable[[str], int | None]) -> None:
        """`context_length` asks the server for a model's context, and gives None if it does not say."""
        self._context_length = context_length
        self._last: _Seen | None = None
        self._counts: set[int] = set()

    def check(self, form: WireFormat, request: dict[str, Any], reply: Reply) -> str | None:
        """Return the sign that this prompt was cut, or None if there is none."""
        read = reply.usage.prompt if reply.usage else 0
        if not read:
            return None
        messages = _messages(form.messages(request))
        text = "\n".join(part for _, part in messages)
        seen = _Seen(canonical([request.get(key) for key in ("model", "tools", "tool_choice")]), text, read)
        if len(self._counts) < 2:
            self._counts.add(read)
        sign = None
        if self._is_believed(str(request.get("model")), messages, reply):
            sign = (
                _too_few(text, read, reply.from_ollama)
                or self._did_not_grow(request, seen, reply.from_ollama)
                or self._fills_the_context(str(request.get("model")), messages, reply)
            )
        self._last = self._last if sign else seen
        return sign

    def _is_believed(self, model: str, messages: list[tuple[str, str]], reply: Reply) -> bool:
        """Return whether a cut could have left this count. Some proxies and mocks report a small, made-up one."""
        assert reply.usage is not None
        if reply.usage.prompt >= SMALLEST_CONTEXT * (0.45 if reply.from_ollama else 0.95):
            return True
        sizes = _droppable_sizes(messages)
        if reply.from_ollama or sum(sizes) < LARGE_HISTORY:
            return reply.from_ollama and bool(sizes)
        return len(self._counts) > 1 or self._context_length(model) is not None

    def _did_not_grow(self, request: dict[str, Any], now: _Seen, is_ollama: bool) -> str | None:
        last = self._last
        if last is None or last.options != now.options or not now.text.startswith(last.text):
            return None
        # A template may leave out the reasoning of earlier turns, and a mock reports one count for everything.
        if re.search(rb'"reasoning|</think>', canonical(request.get("messages"))):
            return None
        added = _least_tokens(now.text[len(last.text) :], is_ollama)
        if (is_ollama or len(self._counts) > 1) and now.tokens < last.tokens + added // 2:
            return f"the conversation grew, but the server read {now.tokens:,} tokens of it after {last.tokens:,}"
        return None

    def _fills_the_context(self, model: str, messages: list[tuple[str, str]], reply: Reply) -> str | None:
        assert reply.usage is not None
        read = reply.usage.prompt
        is_round = min(read % 512, -read % 512) <= 1
        context = self._context_length(model) if read >= 256 and (reply.from_ollama or is_round) else None
        if context is None:
            return None
        if reply.usage.total >= context:
            return f"the prompt and the reply fill the server's context of {context:,} tokens"
        # A dropped message that is short leaves no trace in the count, but only a nearly full context drops one.
        sizes = _droppable_sizes(messages)
        if sizes and read > max(NEARLY_FULL * context, context - max(sizes) // 2 - 32):
            return f"{read:,} tokens nearly fill the server's context of {context:,}, so it may have dropped messages"
        return None


def _droppable_sizes(messages: list[tuple[str, str]]) -> list[int]:
    """Return the bytes of each message that Ollama may drop. It keeps the system prompt and the last message."""
    return [len(text.encode()) for role, text in messages[:-1] if role != "system"]


def _too_few(text: str, read: int, is_ollama: bool) -> str | None:
    least = _least_tokens(text, is_ollama)
    if read < 0.95 * least:
        return f"the prompt has at least {least:,} tokens, but the server read {read:,}"
    return None


def _least_tokens(text: str, is_ollama: bool) -> int:
    least = sum(1 for _ in _AT_LEAST_A_TOKEN.finditer(text))
    return least if is_ollama else min(least, len(text.encode()) // 6)  # some proxies only estimate by the length


def _messages(sent: list[Any]) -> list[tuple[str, str]]:
    """Return the role and the text of each message, without images and without the model's own thinking."""
    found = []
    for message in sent:
        text = text_in(message.get("content") or message.get("output"))
        role = str(message.get("role"))
        found.append((role, text.rpartition("</think>")[2] if role == "assistant" else text))
    return found
