"""Anthropic's Messages API is read by turning each reply into a chat completion."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from xplearn.core.data import field_of, objects
from xplearn.providers.formats.base import WireFormat, number_in, text_in
from xplearn.providers.formats.chat import ChatCompletions
from xplearn.providers.reply import Reply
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


class Messages(WireFormat):
    path = "messages"
    is_completion = True

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        if field_of(body, "type") != "message":
            return None
        reply = ChatCompletions().reply_in(_as_chat_completion(body), response)
        return reply and replace(reply, items=tuple(objects(body.get("content"))))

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

    def with_prompt(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        settings = {key: value for key, value in request.items() if key != "system"}
        return settings | {"messages": [{"role": "user", "content": text}]}

    def messages(self, request: dict[str, Any]) -> list[Any]:
        system = [{"role": "system", "content": request["system"]}] if request.get("system") else []
        return system + objects(request.get("messages"))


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
    return {**body, "choices": [choice], "usage": _as_chat_usage(body.get("usage"))}


def _as_chat_usage(usage: Any) -> dict[str, Any] | None:
    if number_in(field_of(usage, "input_tokens")) is None or number_in(usage.get("output_tokens")) is None:
        return None
    parts = [usage, *(one for one in objects(usage.get("iterations")) if one.get("type") in _LEFT_OUT_OF_THE_TOTALS)]
    fresh, written, read, output = (sum(number_in(part.get(key)) or 0 for part in parts) for key in _COUNTS)
    return dict(usage) | {
        "prompt_tokens": fresh + written + read,
        "completion_tokens": output,
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
    }
