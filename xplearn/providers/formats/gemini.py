"""Gemini's own API names the model, and whether to stream, in the URL. Its replies are read as chat completions."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import unquote

from pydantic.alias_generators import to_snake

from xplearn.core.data import brief, digest, field_of, objects
from xplearn.providers.formats.base import (
    MOST_TOKENS_AN_IMAGE,
    Extras,
    Turn,
    WireFormat,
    count_in,
    number_in,
    result_in,
    service_tier_in,
    text_in,
)
from xplearn.providers.formats.chat import ChatCompletions, worst_choice
from xplearn.providers.reply import EMPTY, Reply, Usage
from xplearn.record.cassette import HttpResponse

CONTEXT_TOKENS = 1_048_576
"""A request only names a file or a cache that the server holds, which may fill the whole context."""

_ROUTE = re.compile(r"(?:^|/)(?:models|tunedModels|endpoints)/([^:]{1,200}(?::[^:/]{1,50})?):(\w+)/?$")
_FILTERS = ("image_safety", "image_prohibited_content", "image_recitation", "language", "model_armor", "escalation")
_BAD_TOOL_CALLS = ("unexpected_tool_call", "too_many_tool_calls", "missing_thought_signature")
# The other finish reasons that show the agent's failure have the same names in a chat completion.
_FINISH_IN_A_CHAT = {
    **dict.fromkeys(_FILTERS, "content_filter"),
    **dict.fromkeys(_BAD_TOOL_CALLS, "malformed_function_call"),
    "no_image": "refusal",
    "continuation": "length",
}
_OTHER_OUTPUTS = ("inlineData", "fileData", "executableCode", "codeExecutionResult")
_BILLS_A_SEARCH_BY_THE_PROMPT = ("gemini-1", "gemini-2")  # later models bill each query


class _GeminiFormat(WireFormat):
    methods: ClassVar[tuple[str, ...]]
    has_long_replies = True
    key_header = "x-goog-api-key"

    def is_at(self, path: str) -> bool:
        return _model_and_method(path)[1] in self.methods

    def model_in(self, url: str, request: dict[str, Any]) -> str:
        return _model_and_method(url)[0]

    def unsent_bytes(self, request: dict[str, Any]) -> int:
        parts = [part for turn in self._turns(request) for part in _parts(turn)]
        files = [file for part in parts if (file := _given(part, "fileData"))]
        if _given(request, "cachedContent") or not all(map(_is_an_image, files)):
            return CONTEXT_TOKENS
        images = [image for part in parts if _is_an_image(image := _given(part, "inlineData"))]
        excess = sum(max(len(text_in(image.get("data"))) - MOST_TOKENS_AN_IMAGE, 0) for image in images)
        return len(files) * MOST_TOKENS_AN_IMAGE - excess

    def messages(self, request: dict[str, Any]) -> list[Any]:
        return [
            {"role": turn.get("role") or "user", "content": list(map(_shown, _parts(turn)))}
            for turn in self._turns(request)
        ]

    def _turns(self, request: dict[str, Any]) -> list[dict[str, Any]]:
        raise NotImplementedError


class Gemini(_GeminiFormat):
    path = "generateContent"
    methods = ("generateContent", "streamGenerateContent")
    is_completion = True

    def streams(self, url: str, request: dict[str, Any]) -> bool:
        return _model_and_method(url)[1] == "streamGenerateContent"

    def error_in(self, body: Any) -> Any:
        return next((event["error"] for event in _listed(body) if event.get("error")), None)

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        if isinstance(body, list):  # without alt=sse, a stream is a list of its events
            body = self.assemble(objects(body))
        candidates = objects(field_of(body, "candidates"))
        if blocked := _block_reason(body):
            choice = {"finish_reason": "content_filter", "finishReason": blocked}
        elif candidates:
            choice = worst_choice([one | {"finish_reason": _finish(one)} for one in candidates])
        else:
            return None
        message = _message(candidates)
        tier = _tier(field_of(body.get("usageMetadata"), "serviceTier"))
        in_a_chat = {"choices": [choice | {"message": message}], "usage": _chat_usage(body), "service_tier": tier}
        reply = ChatCompletions().reply_in(_identity(body) | in_a_chat, response)
        assert reply is not None
        return replace(
            reply,
            flaw="" if reply.flaw == EMPTY and message["images"] else reply.flaw,
            usage=reply.usage and replace(reply.usage, web_searches=_searches(reply.model, candidates)),
            digest=digest(body | {"responseId": None}),
            finish=brief(choice.get("finishReason")),
        )

    def assemble(self, events: list[dict[str, Any]]) -> dict[str, Any]:
        """Join a stream into one body. Each event has the shape of a reply, and the usage so far."""
        pieces: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
        for event in events:
            for piece in objects(event.get("candidates")):
                pieces[count_in(piece.get("index"))].append(piece)
        identity = ChatCompletions().assemble(list(map(_identity, events)))
        return _latest(events) | {
            "responseId": identity.get("id"),
            "modelVersion": identity.get("model"),
            "usageMetadata": _latest(objects([event.get("usageMetadata") for event in events])),
            "candidates": [_joined(pieces[index]) for index in sorted(pieces)],
        }

    def ends_the_reply(self, event: dict[str, Any]) -> bool:
        return bool(_block_reason(event)) or any(one.get("finishReason") for one in objects(event.get("candidates")))

    def output_in(self, event: dict[str, Any]) -> Any:
        parts = [part for one in objects(event.get("candidates")) for part in _parts(one.get("content"))]
        return [part.get(key) for part in parts for key in ("text", "functionCall", *_OTHER_OUTPUTS)]

    def _turns_in(self, message: dict[str, Any]) -> list[Turn]:
        responses = [found for part in message["content"] if (found := _given(part, "functionResponse"))]
        results = [Turn("tool", result_in(field_of(one, "response"))) for one in responses]
        return results + [turn for turn in super()._turns_in(message) if turn.text or not results]

    def with_system_text(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        if _given(request, "cachedContent"):  # the API then refuses a system prompt
            first, *rest = _listed(request.get("contents")) or [{}]
            return request | {"contents": [first | {"parts": [{"text": f"{text}\n\n"}, *_parts(first)]}, *rest]}
        key = "system_instruction" if "system_instruction" in request else "systemInstruction"
        system = next(iter(_listed(request.get(key))), {})
        parts = _parts(system)
        return request | {key: system | {"parts": [*parts, {"text": f"\n\n{text}" if parts else text}]}}

    def continued(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        turns = _listed(request.get("contents"))
        needs_a_reply = bool(turns) and turns[-1].get("role") != "model"
        between = [{"role": "model", "parts": [{"text": "One moment."}]}] if needs_a_reply else []
        earlier = [{"role": "user"} | turn for turn in turns]  # only a lone turn may leave out its role
        return request | {"contents": [*earlier, *between, {"role": "user", "parts": [{"text": text}]}]}

    def replies(self, request: dict[str, Any]) -> int:
        return _setting(request, "candidateCount") or 1

    def reply_limit(self, request: dict[str, Any]) -> int | None:
        return _setting(request, "maxOutputTokens") * self.replies(request) or None

    def extras(self, request: dict[str, Any]) -> Extras:
        tools = _listed(request.get("tools"))
        searches = [_given(tool, name) for tool in tools for name in ("googleSearch", "googleSearchRetrieval")]
        may_search = any(search is not None for search in searches)
        return Extras(service_tier=_tier(_given(request, "serviceTier")), web_searches=int(may_search))

    def _turns(self, request: dict[str, Any]) -> list[dict[str, Any]]:
        system = [turn | {"role": "system"} for turn in _listed(_given(request, "systemInstruction"))]
        return system + _listed(request.get("contents"))


class GeminiEmbeddings(_GeminiFormat):
    path = "embedContent"
    methods = ("embedContent", "batchEmbedContents")

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        if not _listed(field_of(body, "embeddings") or field_of(body, "embedding")):
            return None
        prompt = number_in(field_of(body.get("usageMetadata"), "promptTokenCount"))
        return Reply(usage=None if prompt is None else Usage(prompt=int(prompt), completion=0), digest=digest(body))

    def replies(self, request: dict[str, Any]) -> int:
        return 0

    def _turns(self, request: dict[str, Any]) -> list[dict[str, Any]]:
        return objects([one.get("content") for one in _listed(request.get("requests") or request)])


def _model_and_method(url: str) -> tuple[str, str]:
    found = _ROUTE.search(unquote(url.partition("?")[0]))
    return (found[1], found[2]) if found else ("", "")


def _given(fields: Any, name: str) -> Any:
    """Return a field of a request, which may be spelled in camel case or in snake case."""
    value = field_of(fields, name)
    return field_of(fields, to_snake(name)) if value is None else value


def _setting(request: dict[str, Any], name: str) -> int:
    return count_in(_given(_given(request, "generationConfig"), name))


def _listed(value: Any) -> list[dict[str, Any]]:
    """Return the objects in a list. The API takes a lone object for a list of one."""
    return objects(value if isinstance(value, list) else [value])


def _parts(turn: Any) -> list[dict[str, Any]]:
    return _listed(field_of(turn, "parts"))


def _is_an_image(media: Any) -> bool:
    return text_in(_given(media, "mimeType")).startswith("image/")


def _shown(part: dict[str, Any]) -> dict[str, Any]:
    """Return a part without what nobody can read: the bytes of a file, and the signature of a thought."""
    if media := _given(part, "inlineData"):
        return {"text": f"[{text_in(_given(media, 'mimeType'))} {digest(media)[:8]}]"}
    return {key: value for key, value in part.items() if key not in ("thoughtSignature", "thought_signature")}


def _latest(events: list[dict[str, Any]]) -> dict[str, Any]:
    return {key: value for event in events for key, value in event.items() if value}


def _joined(pieces: list[dict[str, Any]]) -> dict[str, Any]:
    return _latest(pieces) | {"content": {"parts": [part for one in pieces for part in _parts(one.get("content"))]}}


def _identity(body: dict[str, Any]) -> dict[str, Any]:
    return {"id": body.get("responseId"), "model": text_in(body.get("modelVersion")).removeprefix("models/")}


def _block_reason(body: Any) -> str:
    return text_in(field_of(field_of(body, "promptFeedback"), "blockReason"))


def _finish(candidate: dict[str, Any]) -> str | None:
    finish = text_in(candidate.get("finishReason")).lower()
    return _FINISH_IN_A_CHAT.get(finish, finish) or None


def _message(candidates: list[dict[str, Any]]) -> dict[str, Any]:
    """Return all that the candidates hold, as one message of a chat."""
    of_each = [_parts(one.get("content")) for one in candidates]
    parts = [part for own in of_each for part in own]
    calls = objects([part.get("functionCall") for part in parts])
    return {
        "content": "\n\n".join(text_in([part for part in own if not part.get("thought")]) for own in of_each),
        "reasoning": text_in([part for part in parts if part.get("thought")]),
        "tool_calls": [{"id": one.get("id"), "function": one | {"arguments": one.get("args")}} for one in calls],
        "images": [part for part in parts if any(map(part.get, _OTHER_OUTPUTS))],
    }


def _chat_usage(body: dict[str, Any]) -> dict[str, Any] | None:
    """Return the usage in the shape of a chat's. Gemini leaves out any count that is 0."""
    usage: Any = body.get("usageMetadata")
    if number_in(field_of(usage, "promptTokenCount")) is None:
        return None
    return {
        "prompt_tokens": count_in(usage["promptTokenCount"]) + count_in(usage.get("toolUsePromptTokenCount")),
        "completion_tokens": count_in(usage.get("candidatesTokenCount")) + count_in(usage.get("thoughtsTokenCount")),
        "total_tokens": usage.get("totalTokenCount"),
        "cached_tokens": usage.get("cachedContentTokenCount"),
    }


def _tier(value: Any) -> str:
    return service_tier_in(text_in(value).lower().removeprefix("service_tier_").replace("unspecified", ""))


def _searches(model: str, candidates: list[dict[str, Any]]) -> int:
    queries = [field_of(one.get("groundingMetadata"), "webSearchQueries") for one in candidates]
    count = sum(len(own) for own in queries if isinstance(own, list))
    return min(count, 1) if model.startswith(_BILLS_A_SEARCH_BY_THE_PROMPT) else count
