"""A user's function writes chat completions. At Anthropic they are sent, and recorded, as Messages."""

import json
from collections.abc import Mapping
from typing import Any

from xplearn.core.data import field_of, objects
from xplearn.core.errors import BadInput
from xplearn.providers.client import Client
from xplearn.providers.formats import CHAT, MESSAGES
from xplearn.providers.formats.as_messages import BLOCKS, as_chat_completion, as_chat_stream, as_messages
from xplearn.providers.formats.base import WireFormat
from xplearn.providers.formats.claude_schemas import with_claude_schema
from xplearn.record.cassette import Body, HttpResponse


class MessagesBridge:
    def __init__(self) -> None:
        self._received: dict[str, list[dict[str, Any]]] = {}
        """A reply that thought and called tools is kept by its first call's ID. A chat has no place for its blocks."""

    def send(self, client: Client, form: WireFormat, chat: dict[str, Any], headers: Mapping[str, str]) -> HttpResponse:
        if form is not CHAT:
            raise BadInput(f"Anthropic's API has no /{form.path}; use chat.completions, or a model of another provider")
        messages = list(map(self._with_its_blocks, objects(chat.get("messages"))))
        request = as_messages(with_claude_schema(chat | {"messages": messages}))
        if "format" in request.get("output_config", {}) and not client.is_claude:
            raise BadInput("this server's Messages API may ignore a schema; call it without --provider anthropic")
        exchange = client.post(MESSAGES, request, headers=headers)
        response, reply = exchange.for_an_sdk(), exchange.reply
        if reply is None:
            return response
        if reply.tool_calls and any("thinking" in str(block.get("type")) for block in reply.items):
            self._received[reply.tool_calls[0].id] = list(reply.items)
        completion = as_chat_completion(reply)
        body = as_chat_stream(completion) if chat.get("stream") else json.dumps(completion)
        return response.model_copy(update={"body": Body(string=body)})

    def _with_its_blocks(self, message: dict[str, Any]) -> dict[str, Any]:
        first_call = next(iter(objects(message.get("tool_calls"))), None)
        blocks = self._received.get(str(field_of(first_call, "id")))
        return message | {BLOCKS: blocks} if blocks else message
