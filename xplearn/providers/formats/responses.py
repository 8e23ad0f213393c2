"""OpenAI's Responses API is read by turning each reply into a chat completion."""

from dataclasses import replace
from typing import Any

from xplearn.core.data import field_of, objects
from xplearn.providers.formats.base import (
    LIMIT_PARAMETERS,
    Extras,
    Turn,
    WireFormat,
    appended,
    count_in,
    leading_system_messages,
    result_in,
    text_in,
    with_system_message,
    with_user_turn,
)
from xplearn.providers.formats.chat import ChatCompletions
from xplearn.providers.reply import Reply
from xplearn.record.cassette import HttpResponse

_USAGE_NAMES = {
    "prompt_tokens": "input_tokens",
    "prompt_tokens_details": "input_tokens_details",
    "completion_tokens": "output_tokens",
    **{name: name for name in ("total_tokens", "cost", "is_byok", "cost_details")},
}


class Responses(WireFormat):
    path = "responses"
    is_completion = True

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        if field_of(body, "object") != "response":
            return None
        reply = ChatCompletions().reply_in(_as_chat_completion(body), response)
        if reply is None:
            return None
        items = tuple(objects(body.get("output")))
        usage = reply.usage and replace(reply.usage, web_searches=sum(map(_is_a_search, items)))
        return replace(reply, items=items, usage=usage)

    def assemble(self, events: list[dict[str, Any]]) -> dict[str, Any]:
        """Return the last copy of the response in the stream, which repeats the whole response as it grows."""
        copies = objects([event.get("response") for event in events])
        return copies[-1] if copies else {}

    def ends_the_reply(self, event: dict[str, Any]) -> bool:
        return field_of(event.get("response"), "status") in ("completed", "incomplete", "failed", "cancelled")

    def parameters(self, of_chat: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in of_chat.items() if key not in (*LIMIT_PARAMETERS, "reasoning_effort")}
        limit = next((of_chat[key] for key in LIMIT_PARAMETERS if key in of_chat), None)
        effort = of_chat.get("reasoning_effort")
        return kept | {"max_output_tokens": limit} | ({"reasoning": {"effort": effort}} if effort else {})

    def messages(self, request: dict[str, Any]) -> list[Any]:
        given = request.get("input")
        return [{"role": "user", "content": given}] if isinstance(given, str) else objects(given)

    def turns(self, request: dict[str, Any]) -> list[Turn]:
        instructions = text_in(request.get("instructions"))
        return [*([Turn("system", instructions)] if instructions else []), *super().turns(request)]

    def _turns_in(self, message: dict[str, Any]) -> list[Turn]:
        if "role" in message:
            return super()._turns_in(message)
        is_a_result = text_in(message.get("type")).endswith("_output")
        return [Turn("tool", result_in(message.get("output"))) if is_a_result else Turn("assistant", "")]

    def with_system_text(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        messages, instructions = self.messages(request), request.get("instructions")
        # Instructions would take the place of those in a stored prompt.
        if not instructions and (leading_system_messages(messages) or request.get("prompt")):
            return request | {"input": with_system_message(messages, text, "input_text")}
        return request | {"instructions": appended(instructions, text)}

    def continued(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        return request | {"input": with_user_turn(self.messages(request), text)}

    def extras(self, request: dict[str, Any]) -> Extras:
        conversation = request.get("conversation")
        may_search = any(text_in(tool.get("type")).startswith("web_search") for tool in objects(request.get("tools")))
        return Extras(
            service_tier=super().extras(request).service_tier,
            web_searches=(count_in(request.get("max_tool_calls")) or 1) if may_search else 0,
            previous_response=text_in(request.get("previous_response_id")),
            conversation=text_in(field_of(conversation, "id") or conversation),
        )


def _is_a_search(item: dict[str, Any]) -> bool:
    """Return whether an item of the output is a web search, and not the opening or reading of a page."""
    return item.get("type") == "web_search_call" and field_of(item.get("action"), "type") in (None, "search")


def _as_chat_completion(response: Any) -> dict[str, Any]:
    """Return the same content in the shape of a chat completion."""
    output = objects(response.get("output"))
    messages = [field_of(item, "content") for item in output if field_of(item, "type") == "message"]
    parts = [part for content in messages if isinstance(content, list) for part in content]
    message = {
        "content": parts,
        "refusal": any(field_of(part, "refusal") for part in parts),
        "reasoning": "\n".join(text_in(item.get("summary")) for item in output if item.get("type") == "reasoning"),
        "tool_calls": [
            {"id": item.get("call_id"), "function": item}
            for item in output
            if text_in(item.get("type")).endswith("_call")
        ],
    }
    ending = text_in(field_of(response.get("incomplete_details"), "reason") or response.get("status"))
    finish = {"completed": "stop", "max_output_tokens": "length"}.get(ending, ending)
    usage = {ours: field_of(response.get("usage"), theirs) for ours, theirs in _USAGE_NAMES.items()}
    return {**response, "choices": [{"message": message, "finish_reason": finish}], "usage": usage}
