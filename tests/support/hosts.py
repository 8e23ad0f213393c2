"""Anthropic's and Gemini's APIs in front of a scripted chat model. Each refuses what the real one is known to."""

import itertools
import json
import re

import httpx2

from tests.support.hosted import Hosted
from tests.support.server import Response

KEYS = {
    "ANTHROPIC_API_KEY": "key-of-anthropic-0123456789",
    "GEMINI_API_KEY": "key-of-gemini-0123456789",
    "OPENAI_API_KEY": "key-of-openai-0123456789",
}
ANTHROPIC, GEMINI, OPENAI = "api.anthropic.com", "generativelanguage.googleapis.com", "api.openai.com"
FIELDS = {"model", "messages", "max_tokens", "system", "tools", "tool_choice", "output_config", "thinking"}
FIELDS |= {"stop_sequences", "metadata", "temperature", "top_p", "top_k"}
UNSUPPORTED = {"maxLength", "minLength", "maxItems", "minimum", "maximum", "multipleOf", "oneOf"}
_ids = itertools.count(1)


class Refused(Exception):
    pass


def require(holds, message):
    if not holds:
        raise Refused(message)


def check_schema(schema):
    for keyword in UNSUPPORTED & schema.keys():
        raise Refused(f"output_config.format.schema: {keyword} is not supported")
    require(schema.get("minItems", 0) <= 1, "output_config.format.schema: minItems is above 1")
    is_closed = schema.get("type") != "object" or schema.get("additionalProperties") is False
    require(is_closed, "output_config.format.schema: additionalProperties must be false")
    for inner in [*schema.get("properties", {}).values(), *schema.get("anyOf", []), schema.get("items")]:
        if inner:
            check_schema(inner)


def thought_before(call_id):
    return {"type": "thinking", "thinking": "Let me see.", "signature": f"signed-{call_id}"}


def check_messages(request):
    require(request.keys() <= FIELDS, f"{request.keys() - FIELDS}: Extra inputs are not permitted")
    require({"model", "messages", "max_tokens"} <= request.keys(), "Field required")
    is_recent, thinking = re.match("claude-(?!.*-4-[0-6])", request["model"]), request.get("thinking", {}).get("type")
    is_sampled = request.keys() & {"temperature", "top_p", "top_k"}
    require(not (is_sampled and (is_recent or thinking)), "`temperature` is deprecated for this model.")
    require(thinking in (None, "enabled" if "-4-5" in request["model"] else "adaptive"), "thinking.type")
    if thinking == "enabled":
        require(1024 <= request["thinking"]["budget_tokens"] < request["max_tokens"], "thinking.budget_tokens")
    if form := request.get("output_config", {}).get("format"):
        require(form.keys() == {"type", "schema"}, "output_config.format: Extra inputs are not permitted")
        check_schema(form["schema"])
    for tool in request.get("tools", []):
        require(tool["input_schema"]["type"] == "object" and "function" not in tool, "tools")
    require(isinstance(request.get("tool_choice", {}), dict), "tool_choice: Input should be a valid dictionary")
    unanswered = []
    for message in request["messages"]:
        blocks = message["content"]
        require(message.keys() == {"role", "content"} and message["role"] in ("user", "assistant"), "messages")
        require(blocks and all(block.get("text", "x").strip() for block in blocks), "text must be non-empty")
        require(all(block["type"] != "image_url" for block in blocks), "Input tag 'image_url' is not known")
        answered = [block.get("tool_use_id") for block in blocks[: len(unanswered)]]
        require(answered == unanswered, "tool_use ids were found without tool_result blocks immediately after")
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(not unanswered or blocks[0] == thought_before(unanswered[0]), "thinking blocks cannot be modified")


def as_chat(request):
    """Just enough of a chat request for the scripted models."""
    messages = [{"role": "system", "content": request["system"]}] if "system" in request else []
    for message in request["messages"]:
        results = [block for block in message["content"] if block["type"] == "tool_result"]
        blocks = [*(inner for result in results for inner in result.get("content", [])), *message["content"]]
        text = "".join(block.get("text", "") for block in blocks)
        messages.append({"role": "tool" if results else message["role"], "content": text})
    chat = request | {"messages": messages}
    if schema := request.get("output_config", {}).get("format", {}).get("schema"):
        names = {"approach": "lesson", "steps": "scores", "candidates": "candidates"}
        name = next((names[key] for key in schema.get("properties", {}) if key in names), "answer")
        chat["response_format"] = {"type": "json_schema", "json_schema": {"name": name, "schema": schema}}
    return chat


def as_message(completion):
    message = completion["choices"][0]["message"]
    calls = [
        {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": one["name"], "input": json.loads(one["arguments"])}
        for one in (call["function"] for call in message.get("tool_calls", []))
    ]
    text = [{"type": "text", "text": message["content"]}] if message["content"] else []
    return {
        "id": f"msg_01{next(_ids)}",
        "type": "message",
        "role": "assistant",
        "model": completion["model"],
        "content": [thought_before(calls[0]["id"] if calls else ""), *text, *calls],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


def messages_api(model):
    def answer(request):
        try:
            check_messages(request)
        except Refused as refusal:
            return Response({"type": "error", "error": {"type": "invalid_request_error", "message": str(refusal)}}, 400)
        said = model(as_chat(request))
        return as_message(said) if isinstance(said, dict) else said

    return answer


def gemini_api(model):
    def answer(request):
        for call in (call for message in request["messages"] for call in message.get("tool_calls", [])):
            if call.get("extra_content") != {"google": {"thought_signature": "signed"}}:
                return Response([{"error": {"code": 400, "message": "missing a thought_signature"}}], 400)
        said = model(request)
        for call in said["choices"][0]["message"].get("tool_calls", []):
            call["extra_content"] = {"google": {"thought_signature": "signed"}}
        return said

    return answer


class Hosts(Hosted):
    """The three providers, each with its own key and path, and any other host as a server of one's own."""

    def __init__(self, model, others=None):
        super().__init__(model)
        self.others = others or {}

    def to(self, host):
        return [json.loads(request.content) for request in self.sent if request.url.netloc.decode() == host]

    def keys_at(self, host):
        sent = [request.headers for request in self.sent if request.url.netloc.decode() == host]
        return {headers[name] for headers in sent for name in ("authorization", "x-api-key") if name in headers}

    def handle_request(self, request):
        self.sent.append(request)
        host, path, headers = request.url.netloc.decode(), request.url.path, request.headers
        model = self.others.get(host, self.answer)
        if host == ANTHROPIC:
            is_known = path == "/v1/messages" and headers.get("anthropic-version") == "2023-06-01"
            has_key = headers.get("x-api-key") == KEYS["ANTHROPIC_API_KEY"]
        elif host == GEMINI:
            is_known, model = path == "/v1beta/openai/chat/completions", gemini_api(model)
            has_key = headers.get("authorization") == f"Bearer {KEYS['GEMINI_API_KEY']}"
        else:
            is_known = path.startswith("/v1/")
            has_key = host != OPENAI or headers.get("authorization") == f"Bearer {KEYS['OPENAI_API_KEY']}"
        if not (is_known and has_key):
            return httpx2.Response(401 if is_known else 404, json={"error": {"message": "No."}})
        return Hosted(messages_api(model) if path.endswith("/messages") else model).handle_request(request)
