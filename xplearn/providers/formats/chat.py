"""Chat completions are the wire format that every provider speaks. The other formats are read as this one."""

import re
import sys
from dataclasses import dataclass, field
from typing import Any

from xplearn.core.data import brief, canonical, digest, field_of, objects
from xplearn.providers.formats.base import (
    WireFormat,
    count_in,
    number_in,
    service_tier_in,
    text_in,
    with_system_message,
)
from xplearn.providers.reply import CUT, EMPTY, FILTERED, INCOMPLETE, REFUSED, Reply, ToolCall, Usage
from xplearn.record.cassette import HttpResponse

_FINISHED = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", "")
# Only these finish reasons show that the failure is the agent's. Any other is taken for the provider's.
_FLAWS = {
    **dict.fromkeys(("length", "max_tokens", "model_length"), CUT),
    **dict.fromkeys(("content_filter", "safety", "sensitive", "recitation", "prohibited_content"), FILTERED),
    **dict.fromkeys(("blocklist", "spii"), FILTERED),
    "refusal": REFUSED,
    "malformed_function_call": "its tool call is malformed",
    "repetition": "it kept repeating itself",
    "max_messages": "it was cut off at the limit on messages",
    "reasoning_deadline_exceeded": "it was cut off at the time limit on reasoning",
    "steered": "further input interrupted it",
}
_FAILURE = re.compile(
    r"error|fail|abort|cancel|interrupt|disconnect|time[d_ ]*out|overload|unavailable|insufficient|^other$", re.I
)


class ChatCompletions(WireFormat):
    path = "chat/completions"
    is_completion = True

    def error_in(self, body: Any) -> Any:
        choice = _choice(body)
        ended_badly = field_of(choice, "finish_reason") == "error"
        otherwise = {"code": 502, "message": "the completion ended in an error"} if ended_badly else None
        return field_of(body, "error") or field_of(choice, "error") or otherwise

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        choice = _choice(body)
        has_message = isinstance(field_of(choice, "message"), dict)
        # Gemini leaves the message out of a reply that was stopped before its first word.
        return _reply(body, choice, response) if has_message or _agents_flaw(choice) else None

    def assemble(self, events: list[dict[str, Any]]) -> dict[str, Any]:
        """Join a stream into one body. A stream that breaks off has no finish reason, and so counts as incomplete."""
        whole: dict[str, Any] = {}
        choice: dict[str, Any] = {}
        texts: dict[str, list[str]] = {"content": [], "refusal": [], "reasoning": [], "reasoning_content": []}
        tool_calls, function_call = _StreamedToolCalls(), _StreamedToolCalls()
        for chunk in events:
            for key in ("id", "model"):  # one that changes within the stream should fail its gate, so both are kept
                if isinstance(value := chunk.get(key), str) and value and whole.setdefault(key, value) != value:
                    whole[key] = f"{whole[key].partition(' then ')[0]} then {value}"
            whole |= {key: chunk[key] for key in ("created", "system_fingerprint") if key in chunk}
            if tier := chunk.get("service_tier"):
                whole["service_tier"] = tier
            whole["usage"] = chunk.get("usage") or field_of(chunk.get("x_groq"), "usage") or whole.get("usage")
            if stopped := field_of(chunk.get("x_groq"), "error"):
                whole["error"] = stopped
            for part in objects(chunk.get("choices")):
                if part.get("index"):
                    continue
                whole["choices"] = [choice]
                whole["usage"] = part.get("usage") or whole["usage"]  # where Moonshot puts it
                choice |= {key: part[key] for key in ("finish_reason", "error") if part.get(key)}
                if failure := _upstream_failure(part):
                    choice["native_finish_reason"] = failure
                delta = part.get("delta")
                for key, pieces in texts.items():
                    pieces.append(text_in(field_of(delta, key)))
                for call in objects(field_of(delta, "tool_calls")):
                    tool_calls.add(call)
                if isinstance(function := field_of(delta, "function_call"), dict):  # the older form of a tool call
                    function_call.add({"function": function})
        choice["message"] = {key: "".join(pieces) for key, pieces in texts.items()} | {"tool_calls": tool_calls.whole()}
        if older := function_call.whole():
            choice["message"]["function_call"] = older[0]["function"]
        return whole

    def ends_the_reply(self, event: dict[str, Any]) -> bool:
        return any(choice.get("finish_reason") for choice in objects(event.get("choices")))

    def parameters(self, of_chat: dict[str, Any]) -> dict[str, Any]:
        return of_chat

    def messages(self, request: dict[str, Any]) -> list[Any]:
        return objects(request.get("messages"))

    def with_system_text(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        return request | {"messages": with_system_message(self.messages(request), text)}


@dataclass
class _Fragments:
    id: str = ""
    name: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)


class _StreamedToolCalls:
    """A stream sends its tool calls in fragments. Each fragment belongs to the latest call with its index."""

    def __init__(self) -> None:
        self._calls: list[_Fragments] = []
        self._latest: dict[str, _Fragments] = {}

    def add(self, fragment: dict[str, Any]) -> None:
        index, call_id, function = str(fragment.get("index")), text_in(fragment.get("id")), fragment.get("function")
        name, arguments = text_in(field_of(function, "name")), field_of(function, "arguments")
        call = self._latest.get(index)
        # Some servers give every call the same index, or none, so that only a new ID with a name starts the next.
        if call is None or (name and call_id and call.id and call_id != call.id):
            call = self._latest[index] = _Fragments()
            self._calls.append(call)
        call.id = call.id or call_id
        if name and call.name != [name]:  # some repeat the whole name in every fragment
            call.name.append(name)
        call.arguments.append(
            canonical(arguments).decode() if arguments and isinstance(arguments, dict) else text_in(arguments)
        )

    def whole(self) -> list[dict[str, Any]]:
        return [
            {"id": call.id, "function": {"name": "".join(call.name), "arguments": "".join(call.arguments)}}
            for call in self._calls
        ]


def _choice(body: Any) -> Any:
    """Return the choice to read. We ask for one; if another program's record has several, prefer an unfinished one."""
    choices = field_of(body, "choices")
    listed = choices if isinstance(choices, list) else []
    return min(listed, key=lambda one: field_of(one, "finish_reason") in _FINISHED, default=None)


def worst_choice(choices: list[dict[str, Any]]) -> dict[str, Any]:
    """Return a choice that the provider left unfinished, or else one with the agent's flaw, or else the first."""
    return min(choices, key=lambda one: (one.get("finish_reason") in _FINISHED, bool(_agents_flaw(one))))


def _agents_flaw(choice: Any) -> str:
    """Return the agent's flaw that the finish reason shows, if any. Gemini adds a detail after a colon."""
    finish = text_in(field_of(choice, "finish_reason")).lower()
    return FILTERED if finish.startswith("content_filter") else _FLAWS.get(finish, "")


def _upstream_failure(choice: Any) -> str:
    native = text_in(field_of(choice, "native_finish_reason"))
    return native if _FAILURE.search(native) else ""


def _reply(body: Any, choice: Any, response: HttpResponse) -> Reply:
    items = tuple(objects([choice.get("message")]))
    message = items[0] if items else {}
    content, finish = text_in(message.get("content")), text_in(choice.get("finish_reason")).lower()
    tool_calls = tuple(_tool_call(number, call) for number, call in enumerate(objects(message.get("tool_calls")), 1))
    usage = read_usage(body.get("usage"), body.get("service_tier"))
    if agents_flaw := _agents_flaw(choice):
        flaw = agents_flaw
    elif finish not in _FINISHED or not isinstance(choice.get("finish_reason"), str):
        flaw = f"{INCOMPLETE}: it finished with {brief(choice.get('finish_reason'))}"
    elif response.header("x-dashscope-partialresponse").lower() == "true":
        flaw = f"{INCOMPLETE}: it timed out"
    elif message.get("refusal"):
        flaw = REFUSED
    elif usage and not (usage.total or content or tool_calls):
        flaw = f"{INCOMPLETE}: it is empty, and the server read no prompt"
    else:
        flaw = "" if content.strip() or tool_calls else EMPTY
    return Reply(
        id=text_in(body.get("id")),
        model=sys.intern(text_in(body.get("model"))),
        content=content,
        reasoning=text_in(message.get("reasoning_content") or message.get("reasoning")),
        tool_calls=tool_calls,
        flaw=flaw,
        usage=usage,
        digest=digest(body | {"id": None}),
        items=items,
        logprobs=field_of(choice.get("logprobs"), "content"),
        finish=sys.intern(brief(choice.get("finish_reason"))),
        from_ollama=body.get("system_fingerprint") == "fp_ollama",
        created=number_in(body.get("created")),
        is_only_text=bool(content.strip()) and not tool_calls,
        upstream_failure=_upstream_failure(choice) if flaw in ("", EMPTY) else "",
    )


def _tool_call(number: int, call: dict[str, Any]) -> ToolCall:
    function = call.get("function")
    arguments = field_of(function, "arguments") or {}  # some servers send an object, or nothing for no arguments
    written = arguments if isinstance(arguments, str) else canonical(arguments).decode()
    return ToolCall(text_in(call.get("id")) or f"call_{number}", text_in(field_of(function, "name")), written, call)


def read_usage(usage: Any, service_tier: Any = None) -> Usage | None:
    prompt, completion = number_in(field_of(usage, "prompt_tokens")), number_in(field_of(usage, "completion_tokens"))
    if prompt is None or completion is None:
        return None
    details = field_of(usage, "prompt_tokens_details")
    billed, upstream = number_in(usage.get("cost")), None
    if usage.get("is_byok"):  # then `cost` is only OpenRouter's fee; otherwise the upstream's figure repeats it
        upstream = number_in(field_of(usage.get("cost_details"), "upstream_inference_cost"))
        billed = None if upstream is None else (billed or 0) + upstream
    return Usage(
        prompt=int(prompt),
        # Gemini counts its thinking in the total alone.
        completion=int(max(completion, (number_in(usage.get("total_tokens")) or 0) - prompt)),
        cache_read=count_in(field_of(details, "cached_tokens")) or count_in(usage.get("cached_tokens")),
        cache_write=count_in(field_of(details, "cache_write_tokens")),
        billed=billed,
        upstream=upstream or 0.0,
        service_tier=service_tier_in(service_tier),
    )
