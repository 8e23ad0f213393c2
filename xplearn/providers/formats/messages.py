"""Anthropic's Messages API is read by turning each reply into a chat completion."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from xplearn.core.data import field_of, objects
from xplearn.providers.formats.base import (
    Extras,
    Turn,
    WireFormat,
    appended,
    count_in,
    number_in,
    result_in,
    service_tier_in,
    text_in,
)
from xplearn.providers.formats.chat import ChatCompletions
from xplearn.providers.reply import Reply, Usage
from xplearn.record.cassette import HttpResponse

_FINISH_REASONS = {
    "tool_use": "tool_calls",
    "pause_turn": "stop",
    "compaction": "stop",
    "model_context_window_exceeded": "length",
    "schema_enforcement_failed": "refusal",
}
_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_LEFT_OUT_OF_THE_TOTALS = ("compaction", "advisor_message")
_OLLAMA_ID = re.compile(r"msg_[0-9a-f]{24}")
VERSION_HEADER = {"anthropic-version": ["2023-06-01"]}


class Messages(WireFormat):
    path = "messages"
    is_completion = True

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        if field_of(body, "type") != "message":
            return None
        reply = ChatCompletions().reply_in(_as_chat_completion(body), response)
        if reply is None:
            return None
        blocks, from_ollama = tuple(objects(body.get("content"))), _OLLAMA_ID.fullmatch(reply.id) is not None
        return replace(reply, items=blocks, usage=_with_extras(reply, body), from_ollama=from_ollama)

    def assemble(self, events: list[dict[str, Any]]) -> dict[str, Any]:
        message: dict[str, Any] = {}
        usage: dict[str, Any] = {}
        blocks: dict[str, dict[str, Any]] = {}
        texts: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for event in events:
            index, kind = str(event.get("index")), event.get("type")
            if kind == "content_block_start" and isinstance(event.get("content_block"), dict):
                blocks[index] = event["content_block"]
            elif kind == "content_block_delta":
                for key in ("text", "thinking", "partial_json"):
                    texts[index, key].append(text_in(field_of(event.get("delta"), key)))
            elif kind in ("message_start", "message_delta"):
                for fields in objects([event.get("message"), event.get("delta")]):
                    message |= fields
                for counts in objects([field_of(event.get("message"), "usage"), event.get("usage")]):
                    usage |= {key: count for key, count in counts.items() if count is not None}  # they are cumulative
        for (index, key), pieces in texts.items():
            if index in blocks and any(pieces):
                blocks[index][key] = text_in(blocks[index].get(key)) + "".join(pieces)
        return message | {"content": [*blocks.values()], "usage": usage}

    def ends_the_reply(self, event: dict[str, Any]) -> bool:
        return event.get("type") == "message_stop"

    def messages(self, request: dict[str, Any]) -> list[Any]:
        system = [{"role": "system", "content": request["system"]}] if request.get("system") else []
        return system + objects(request.get("messages"))

    def _turns_in(self, message: dict[str, Any]) -> list[Turn]:
        blocks = objects(message.get("content"))
        results = [Turn("tool", result_in(one.get("content"))) for one in blocks if one.get("type") == "tool_result"]
        return results + [turn for turn in super()._turns_in(message) if turn.text or not results]

    def with_system_text(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        return request | {"system": appended(request.get("system"), text)}

    def extras(self, request: dict[str, Any]) -> Extras:
        tools, messages = objects(request.get("tools")), self.messages(request)
        blocks = [block for message in messages for block in objects(message.get("content"))]
        inner_blocks = [inner for block in blocks for inner in objects(block.get("content"))]
        searches = [tool for tool in tools if text_in(tool.get("type")).startswith("web_search")]
        return Extras(
            service_tier=service_tier_in(request.get("speed")),
            writes_to_cache=any(part.get("cache_control") for part in (request, *tools, *blocks, *inner_blocks)),
            web_searches=sum(count_in(tool.get("max_uses")) or 1 for tool in searches),
        )


def _as_chat_completion(body: dict[str, Any]) -> dict[str, Any]:
    """Return the same content in the shape of a chat completion."""
    blocks = objects(body.get("content"))
    message = {
        "content": blocks,
        "reasoning": "".join(text_in(block.get("thinking")) for block in blocks),
        "tool_calls": [
            {
                "id": block.get("id"),
                "function": {"name": block.get("name"), "arguments": block.get("partial_json") or block.get("input")},
            }
            for block in blocks
            if text_in(block.get("type")).endswith("tool_use")
        ],
    }
    reason = body.get("stop_reason")
    choice = {"message": message, "finish_reason": _FINISH_REASONS.get(text_in(reason), reason)}
    return {**body, "model": _answering_model(body), "choices": [choice], "usage": _as_chat_usage(body.get("usage"))}


def _answering_model(body: dict[str, Any]) -> Any:
    """Return the model that wrote the end of the reply. A stream names at its start one that may then hand over."""
    in_usage = _iterations(body.get("usage"), "fallback_message")
    in_content = [block.get("to") for block in objects(body.get("content")) if block.get("type") == "fallback"]
    return field_of([body, *in_usage, *in_content][-1], "model")


def _iterations(usage: Any, *kinds: str) -> list[dict[str, Any]]:
    return [one for one in objects(field_of(usage, "iterations")) if one.get("type") in kinds]


def _parts_of(usage: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the counts that add up to all that the call used. After a fallback, the totals cover one attempt only."""
    if _iterations(usage, "fallback_message"):
        return objects(usage["iterations"])
    return [usage, *_iterations(usage, *_LEFT_OUT_OF_THE_TOTALS)]


def _as_chat_usage(usage: Any) -> dict[str, Any] | None:
    if number_in(field_of(usage, "input_tokens")) is None or number_in(usage.get("output_tokens")) is None:
        return None
    fresh, written, read, output = (sum(count_in(part.get(key)) for part in _parts_of(usage)) for key in _COUNTS)
    return dict(usage) | {
        "prompt_tokens": fresh + written + read,
        "completion_tokens": output,
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
    }


def _with_extras(reply: Reply, body: dict[str, Any]) -> Usage | None:
    """Return the reply's usage, with what a chat completion has no field for."""
    if reply.usage is None:
        return None
    stated = body["usage"]
    writes = [part.get("cache_creation") for part in _parts_of(stated)]
    has_fallback = any(block.get("type") == "fallback" for block in objects(body.get("content")))
    return replace(
        reply.usage,
        cache_write_5m=sum(count_in(field_of(write, "ephemeral_5m_input_tokens")) for write in writes),
        cache_write_1h=sum(count_in(field_of(write, "ephemeral_1h_input_tokens")) for write in writes),
        web_searches=count_in(field_of(stated.get("server_tool_use"), "web_search_requests")),
        service_tier=service_tier_in(stated.get("speed")) or service_tier_in(stated.get("service_tier")),
        has_other_models=has_fallback or bool(_iterations(stated, "fallback_message", "advisor_message")),
    )
