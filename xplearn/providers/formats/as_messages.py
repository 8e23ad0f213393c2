"""Agents and users' functions write chat completions. For Anthropic, each is put into the Messages API's form."""

import json
import re
from typing import Any

from xplearn.core.data import brief, field_of, objects
from xplearn.core.errors import BadInput
from xplearn.providers.formats.base import LIMIT_PARAMETERS, parsed, text_in
from xplearn.providers.reply import CUT, FILTERED, REFUSED, Reply
from xplearn.providers.table import claude_version, taken_by

BLOCKS = "anthropic_blocks"
"""An assistant's message keeps its content as it was received under this key, since thinking must go back unchanged."""
LEAST_THINKING = 1024
_THINKING_TOKENS = {"minimal": LEAST_THINKING, "low": LEAST_THINKING, "medium": 4096}
_TOOL_CHOICES = {"auto": "auto", "none": "none", "required": "any"}
_DATA_URL = re.compile(r"data:([\w/+.-]+);base64,(.*)", re.DOTALL)
_TRANSLATED = (
    *LIMIT_PARAMETERS,
    *("messages", "tools", "tool_choice", "parallel_tool_calls", "response_format", "reasoning_effort", "stop", "user"),
    *("n", "store", "stream", "stream_options"),  # there is one reply, which is waited for
)
_JSON_MODE = "Reply with one JSON object, and nothing else."


def as_messages(chat: dict[str, Any]) -> dict[str, Any]:
    """Return the request for the Messages API. A field that we do not know stays, for the provider to judge."""
    chat = {key: value for key, value in chat.items() if value is not None}
    model, limit = str(chat["model"]), next(chat[key] for key in LIMIT_PARAMETERS if key in chat)
    request = {key: value for key, value in taken_by(model, chat).items() if key not in _TRANSLATED}
    request["max_tokens"] = limit
    system, request["messages"] = _conversation(objects(chat.get("messages")))
    wanted = chat.get("response_format")
    if field_of(wanted, "type") == "json_object":
        system.append(_JSON_MODE)
    elif schema := field_of(field_of(wanted, "json_schema"), "schema"):
        _configure(request, format={"type": "json_schema", "schema": schema})
    if system:
        request["system"] = "\n\n".join(system)
    if tools := objects(chat.get("tools")):
        request["tools"] = list(map(_tool, tools))
        if "tool_choice" in chat or "parallel_tool_calls" in chat:
            request["tool_choice"] = _tool_choice(chat.get("tool_choice", "auto"), chat.get("parallel_tool_calls"))
    if stop := chat.get("stop"):
        request["stop_sequences"] = [stop] if isinstance(stop, str) else stop
    if "user" in chat:
        request["metadata"] = {"user_id": chat["user"]}
    if "reasoning_effort" in chat:
        _ask_for_effort(request, str(chat["reasoning_effort"]))
    if field_of(request.get("thinking"), "type") in ("enabled", "adaptive"):
        request.pop("temperature", None)  # a model that thinks refuses any but its own
    return request


def _configure(request: dict[str, Any], **output: Any) -> None:
    stated = request.get("output_config")
    request["output_config"] = (stated if isinstance(stated, dict) else {}) | output


def _ask_for_effort(request: dict[str, Any], effort: str) -> None:
    """Set the thinking. It is never `disabled`, which some models refuse, so `none` gets as little as they allow."""
    version, limit = claude_version(request["model"]), request["max_tokens"]
    if version is None or version >= (4, 6):
        _configure(request, effort="low" if effort in ("none", "minimal") else effort)
        if effort != "none":
            request.setdefault("thinking", {"type": "adaptive"})
    elif effort != "none":
        if limit <= LEAST_THINKING:
            raise BadInput(f"with reasoning_effort, {brief(request['model'])} needs max_tokens above {LEAST_THINKING}")
        most = max(limit * 3 // 4, LEAST_THINKING)  # the limit covers the answer too
        budget = min(_THINKING_TOKENS.get(effort, most), most)
        request.setdefault("thinking", {"type": "enabled", "budget_tokens": budget})


def _conversation(messages: list[dict[str, Any]]) -> tuple[list[str], list[dict[str, Any]]]:
    """Return the system prompt's parts, and the turns. The results of one turn's tool calls must share a message."""
    system: list[str] = []
    turns: list[dict[str, Any]] = []
    for message in messages:
        role = message.get("role")
        if role in ("system", "developer"):
            system.append(text_in(message.get("content")))
        elif blocks := _blocks(message):
            role = "user" if role == "tool" else role
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += blocks
    return [text for text in system if text.strip()], turns


def _blocks(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = _content(message.get("content"))
    if message.get("role") == "tool":
        result = {"type": "tool_result", "tool_use_id": message.get("tool_call_id")}
        return [result | {"content": content} if content else result]
    written = content + list(map(_tool_use, objects(message.get("tool_calls"))))
    received = [block for block in objects(message.get(BLOCKS)) if not _is_blank(block)]
    if _gist(received) == _gist(written):
        return received
    return [block for block in received if block.get("type") in ("thinking", "redacted_thinking")] + written


def _gist(blocks: list[dict[str, Any]]) -> list[Any]:
    """Return all that a chat's message keeps of these blocks."""
    calls = [[block.get(key) for key in ("id", "name", "input")] for block in blocks if block.get("type") == "tool_use"]
    media = [block for block in blocks if "source" in block]
    return [text_in(blocks).split(), calls, media]


def _content(content: Any) -> list[dict[str, Any]]:
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)
    return [_image(part) if part.get("type") == "image_url" else part for part in parts if not _is_blank(part)]


def _is_blank(block: dict[str, Any]) -> bool:
    """Return whether a block is text with nothing in it, which the API refuses."""
    return block.get("type") == "text" and not text_in(block.get("text")).strip()


def _image(part: dict[str, Any]) -> dict[str, Any]:
    url = text_in(field_of(part.get("image_url"), "url"))
    if inline := _DATA_URL.fullmatch(url):
        return {"type": "image", "source": {"type": "base64", "media_type": inline[1], "data": inline[2]}}
    return {"type": "image", "source": {"type": "url", "url": url}}


def _tool_use(call: dict[str, Any]) -> dict[str, Any]:
    function = call.get("function")
    arguments = parsed(text_in(field_of(function, "arguments")))
    given = arguments if isinstance(arguments, dict) else {}
    return {"type": "tool_use", "id": call.get("id"), "name": field_of(function, "name"), "input": given}


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    function = tool.get("function")
    if not isinstance(function, dict):
        return tool
    parameters = function.get("parameters")
    schema = {"type": "object"} | (parameters if isinstance(parameters, dict) else {})
    return {key: function[key] for key in ("name", "description") if function.get(key)} | {"input_schema": schema}


def _tool_choice(choice: Any, in_parallel: Any) -> dict[str, Any]:
    if isinstance(choice, str):
        chosen = {"type": _TOOL_CHOICES.get(choice, choice)}
    else:
        chosen = {"type": "tool", "name": field_of(field_of(choice, "function"), "name")}
    return chosen | {"disable_parallel_tool_use": True} if in_parallel is False and choice != "none" else chosen


def as_chat_completion(reply: Reply) -> dict[str, Any]:
    """Return a reply of the Messages API as OpenAI's SDK expects it."""
    message: dict[str, Any] = {"role": "assistant", "content": reply.content or (None if reply.tool_calls else "")}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.tool_calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in reply.tool_calls
        ]
    flawed = {CUT: "length", REFUSED: "content_filter", FILTERED: "content_filter"}
    finish = flawed.get(reply.flaw, "tool_calls" if reply.tool_calls else "stop")
    usage = reply.usage and {
        "prompt_tokens": reply.usage.prompt,
        "completion_tokens": reply.usage.completion,
        "total_tokens": reply.usage.total,
        "prompt_tokens_details": {"cached_tokens": reply.usage.cache_read},
    }
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    whole = {"id": reply.id, "object": "chat.completion", "created": 0, "model": reply.model}
    return whole | {"choices": choices, "usage": usage}


def as_chat_stream(completion: dict[str, Any]) -> str:
    """Return a whole chat completion as a stream of one chunk."""
    (choice,) = completion["choices"]
    delta = dict(choice["message"])
    if "tool_calls" in delta:
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(delta["tool_calls"])]
    choices = [{"index": 0, "delta": delta, "finish_reason": choice["finish_reason"]}]
    chunk = completion | {"object": "chat.completion.chunk", "choices": choices}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
