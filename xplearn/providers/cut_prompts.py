"""A server may cut a prompt to fit its context, and Ollama does so silently. Such a cut must be detected.

Ollama first drops whole old messages. If the rest is still too long, it cuts that to the context's size, or to half of
it. The reply counts only the tokens that were left, so the count must be compared with what was sent.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from xplearn.core.data import canonical, objects
from xplearn.providers.formats.base import WireFormat, text_in
from xplearn.providers.reply import Reply, after_thinking

ADVICE = (
    "raise the server's context length and resume: for Ollama, restart it with a larger OLLAMA_CONTEXT_LENGTH,"
    " or raise num_ctx if the model sets it"
)
SMALLEST_CONTEXT = 512
LARGE_HISTORY = 8192  # bytes
MESSAGE_TOKENS = 8  # what a chat template adds to each message
HIDDEN_PROMPT_TOKENS = 512  # the most that a server is taken to add to the whole prompt, with its own system prompt

# No tokenizer in use joins two of these in one token.
_AT_LEAST_A_TOKEN = re.compile(
    r"[^\w\s]?[A-Za-z\u00c0-\u052f]{1,24}|[0-9]{1,3}|[^\W\d_]{1,6}|[^\w\s]++(?![^\W\d])",
)
# Hardly any tokenizer makes more than one token of these. Other scripts are counted by their bytes.
_AT_MOST_A_TOKEN = re.compile(r" ?[A-Za-z]{1,4}| {1,4}|[\x00-\x7f]")
_COUNTED_OPTIONS = ("model", "tools", "tool_choice", "response_format", "output_config", "text")
"""A server may count these as a part of the prompt, so counts compare only where they are the same."""
_OLLAMA_ID = re.compile(r"chatcmpl-\d{1,3}")


class _SeenPrompt(NamedTuple):
    options: bytes
    text: str
    tokens: int


class CutDetector:
    """A detector checks the calls of one unit, in order, for signs of a cut prompt."""

    def __init__(self, context_length: Callable[[str], int | None]) -> None:
        """`context_length` asks the server for a model's context, and gives None if it does not say."""
        self._context_length = context_length
        self._last: _SeenPrompt | None = None
        self._counts: set[int] = set()  # the least and the greatest count of prompt tokens so far

    def check(self, form: WireFormat, request: dict[str, Any], reply: Reply) -> str | None:
        """Return the sign that this prompt was cut, or None if there is none."""
        read = reply.usage.prompt if reply.usage else 0
        if not read:
            return None
        messages = _messages(form.messages(request))
        text = "\n".join(part for _, part in messages)
        seen = _SeenPrompt(canonical([request.get(key) for key in _COUNTED_OPTIONS]), text, read)
        self._counts = {min([read, *self._counts]), max([read, *self._counts])}
        sign = None
        if self._is_plausible_count(str(request.get("model")), messages, reply):
            sign = (
                _too_few(text, read, reply.from_ollama)
                or self._did_not_grow(request, seen, reply.from_ollama)
                or self._meets_the_context(request, messages, reply)
            )
        self._last = self._last if sign else seen
        return sign

    def _is_plausible_count(self, model: str, messages: list[tuple[str, str]], reply: Reply) -> bool:
        """Return whether a cut could have left this count. Some proxies and mocks report a small, made-up one."""
        assert reply.usage is not None
        if reply.usage.prompt >= SMALLEST_CONTEXT * (0.45 if reply.from_ollama else 0.95):
            return True
        sizes = _droppable_sizes(messages)
        if reply.from_ollama or sum(sizes) < LARGE_HISTORY:
            return reply.from_ollama and bool(sizes)
        return len(self._counts) > 1 or self._context_length(model) is not None

    def _did_not_grow(self, request: dict[str, Any], now: _SeenPrompt, is_ollama: bool) -> str | None:
        last = self._last
        if last is None or last.options != now.options or not now.text.startswith(last.text):
            return None
        # A template may leave out the reasoning of earlier turns, and a mock reports one count for everything.
        if re.search(rb'"reasoning|"thinking"|</think>|</thought>', canonical(request.get("messages"))):
            return None
        added = _least_tokens(now.text[len(last.text) :], is_ollama)
        if (is_ollama or len(self._counts) > 1) and now.tokens < last.tokens + added // 2:
            return f"the conversation grew, but the server read {now.tokens:,} tokens of it after {last.tokens:,}"
        return None

    def _meets_the_context(self, request: dict[str, Any], messages: list[tuple[str, str]], reply: Reply) -> str | None:
        """Return a sign if the count is one that a cut would leave, and the text may be too long for the context."""
        assert reply.usage is not None
        read = reply.usage.prompt
        sizes = [_most_tokens(text) + MESSAGE_TOKENS for _, text in messages]
        most = sum(sizes) + sum(len(canonical(one)) // 2 for one in _other_parts(request))
        # The usual sizes of a context are powers of two, and a cut to half leaves two tokens more.
        looks_like_a_context_size = _is_power_of_two(read) or _is_power_of_two(read - 2)
        may_be_cut = looks_like_a_context_size and 1024 <= read < most
        context = self._context_length(str(request.get("model"))) if reply.from_ollama or may_be_cut else None
        if context is None:
            is_ollama = reply.from_ollama or _OLLAMA_ID.fullmatch(reply.id)
            is_cut = is_ollama and may_be_cut and read >= max(2048, *self._counts)
            return f"the server read just {read:,} tokens, as a cut to its context leaves" if is_cut else None
        if reply.usage.total >= context:
            return f"the prompt and the reply fill the server's context of {context:,} tokens"
        if most <= context:
            return None
        if abs(read - context // 2) <= MESSAGE_TOKENS:
            return f"the server read {read:,} tokens, as a cut to half of its context of {context:,} leaves"
        # Ollama drops the oldest messages until the rest fits, so the last one that it dropped would not have fitted.
        for (role, _), size in zip(messages[:-1], sizes, strict=False):
            if role != "system":
                most -= size
                if context - size < read <= most + HIDDEN_PROMPT_TOKENS:
                    return f"the conversation may not fit the context of {context:,} tokens, so messages may be gone"
        return None


def _other_parts(request: dict[str, Any]) -> list[Any]:
    """Return the tools and the tool calls of a request, which are part of the prompt too."""
    messages = objects(request.get("messages"))
    calls = [message.get("tool_calls") for message in messages]
    calls += [block for message in messages for block in _blocks_in(message, "tool_use")]
    return [part for part in (request.get("tools"), *calls) if part]


def _blocks_in(message: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    return [block for block in objects(message.get("content")) if block.get("type") == kind]


def _most_tokens(text: str) -> int:
    other = [len(character.encode()) for character in re.sub(r"[\x00-\x7f]+", "", text)]
    other_tokens = sum(0.8 if size == 2 else 0.6 * size for size in other)
    return sum(1 for _ in _AT_MOST_A_TOKEN.finditer(text)) + int(other_tokens)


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
        results = [text_in(block.get("content")) for block in _blocks_in(message, "tool_result")]
        text = "\n".join([*results, text_in(message.get("content") or message.get("output"))])
        role = str(message.get("role"))
        found.append((role, after_thinking(text) if role == "assistant" else text))
    return found


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1
