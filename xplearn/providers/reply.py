"""Reading a provider's response: a completion, a transcript or embeddings, or else an error."""

import re
import sys
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from xplearn.core.data import brief, canonical, digest, field_of, objects
from xplearn.providers.api_errors import ApiError, api_error
from xplearn.providers.table import Provider
from xplearn.record.cassette import HttpResponse

CUT, REFUSED, EMPTY = "it was cut off at the token limit", "the model refused", "it is empty"
FILTERED = "a content filter stopped it"
INCOMPLETE = "the provider sent only a part of it"
"""This flaw is the provider's. The others are the agent's."""

_FINISHED = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", "")
_FLAWS = dict.fromkeys(("length", "max_tokens", "model_length"), CUT)
_FLAWS |= dict.fromkeys(("content_filter", "safety", "sensitive", "recitation", "prohibited_content"), FILTERED)
_FLAWS |= {"refusal": REFUSED, "malformed_function_call": "its tool call is malformed"}


@dataclass(frozen=True, slots=True)
class Usage:
    prompt: int
    completion: int
    """With reasoning."""
    cache_read: int
    cache_write: int
    billed: float | None
    """Dollars, where the provider states them."""
    audio_seconds: float | None = None
    """Where a transcription is billed by its length, and takes no tokens."""
    upstream: float = 0.0
    """The part of `billed` that OpenRouter's upstream charged to the user's own key."""

    @property
    def total(self) -> int:
        return self.prompt + self.completion


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON, if the model wrote it well."""
    raw: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Reply:
    id: str
    model: str
    content: str
    reasoning: str
    tool_calls: tuple[ToolCall, ...]
    flaw: str
    """Why it is not a whole answer, or empty."""
    usage: Usage | None
    digest: str
    items: tuple[dict[str, Any], ...] = ()
    """The model's message, or the Responses API's output, as it came."""
    logprobs: Any = None
    finish: str = "stop"
    from_ollama: bool = False


# A reply can end within an emoji. It is paid for all the same, so the half becomes U+FFFD.
_HALF_A_CHARACTER = re.compile(r"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F]\w\w")


def read_response(response: HttpResponse, provider: Provider) -> Reply | ApiError:
    status = response.status.code
    body = _parsed(response)
    if field_of(body, "object") == "response":
        body = _as_chat_completion(body)
    choices = field_of(body, "choices")
    choices = choices if isinstance(choices, list) else []
    # We ask for one. In someone else's record, one that did not finish speaks for them all.
    choice = min(choices, key=lambda one: field_of(one, "finish_reason") in _FINISHED, default=None)
    error = field_of(body, "error") or field_of(choice, "error")  # HTTP 200 can hold one
    if status == 200 and not error and isinstance(field_of(choice, "message"), dict):
        if field_of(choice, "finish_reason") != "error":
            return _reply(body, choice, response)
        error = {"code": 502, "message": "the completion ended in an error"}
    return api_error(status, error, response.body.string, provider)


def read_transcript(response: HttpResponse, provider: Provider) -> Reply | ApiError:
    """A transcript has no ID, and names no model."""
    body = _parsed(response)
    if response.status.code != 200 or not isinstance(field_of(body, "text"), str):
        return api_error(response.status.code, field_of(body, "error"), response.body.string, provider)
    stated = body.get("usage")
    usage = _usage(
        {"prompt_tokens": field_of(stated, "input_tokens"), "completion_tokens": field_of(stated, "output_tokens")}
    )
    if (seconds := _number(field_of(stated, "seconds"))) is not None:
        usage = Usage(0, 0, 0, 0, None, seconds)
    return Reply("", "", body["text"], "", (), "", usage, digest(body))


def read_embeddings(response: HttpResponse, provider: Provider) -> Reply | ApiError:
    body = _parsed(response)
    if response.status.code != 200 or not objects(field_of(body, "data")):
        return api_error(response.status.code, field_of(body, "error"), response.body.string, provider)
    usage = _usage({"prompt_tokens": field_of(body.get("usage"), "prompt_tokens"), "completion_tokens": 0})
    return Reply("", _text(body.get("model")), "", "", (), "", usage, digest(body))


def _parsed(response: HttpResponse) -> Any:
    try:
        # Some servers write -Infinity among the logprobs, though JSON has no such number.
        body = from_json(_HALF_A_CHARACTER.sub(lambda found: found[1] or "\\ufffd", response.body.string))
    except ValueError:
        return None
    return body[0] if isinstance(body, list) and len(body) == 1 else body  # Gemini puts an error in a list


def _as_chat_completion(response: Any) -> dict[str, Any]:
    """What the Responses API answered, in the shape that the rest of xplearn reads."""
    output = objects(response.get("output"))
    messages = [field_of(item, "content") for item in output if field_of(item, "type") == "message"]
    parts = [part for content in messages if isinstance(content, list) for part in content]
    message = {
        "content": parts,
        "refusal": any(field_of(part, "refusal") for part in parts),
        "reasoning": "\n".join(_text(item.get("summary")) for item in output if item.get("type") == "reasoning"),
        "tool_calls": [
            {"id": item.get("call_id"), "function": item}
            for item in output
            if _text(item.get("type")).endswith("_call")
        ],
    }
    ending = _text(field_of(response.get("incomplete_details"), "reason") or response.get("status"))
    finish = {"completed": "stop", "max_output_tokens": "length"}.get(ending, ending)
    names = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}
    names |= {"prompt_tokens_details": "input_tokens_details", "total_tokens": "total_tokens", "cost": "cost"}
    names |= {"is_byok": "is_byok", "cost_details": "cost_details"}
    usage = {ours: field_of(response.get("usage"), theirs) for ours, theirs in names.items()}
    return {**response, "choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def _reply(body: Any, choice: Any, response: HttpResponse) -> Reply:
    message = choice["message"]
    content, finish = _text(message.get("content")), _text(choice.get("finish_reason")).lower()
    tool_calls = tuple(_tool_call(number, call) for number, call in enumerate(objects(message.get("tool_calls")), 1))
    usage, from_ollama = _usage(body.get("usage")), body.get("system_fingerprint") == "fp_ollama"
    if finish in _FLAWS:
        flaw = _FLAWS[finish]
    elif finish not in _FINISHED or not isinstance(choice.get("finish_reason"), str):
        flaw = f"{INCOMPLETE}: it finished with {brief(choice.get('finish_reason'))}"
    elif response.header("x-dashscope-partialresponse").lower() == "true":
        flaw = f"{INCOMPLETE}: it timed out"
    elif message.get("refusal"):
        flaw = REFUSED
    else:
        flaw = "" if content.strip() or tool_calls else EMPTY
    return Reply(
        id=_text(body.get("id")),
        model=sys.intern(_text(body.get("model"))),
        content=content,
        reasoning=_text(message.get("reasoning_content") or message.get("reasoning")),
        tool_calls=tool_calls,
        flaw=flaw,
        usage=usage,
        digest=digest(body),
        items=tuple(objects(body.get("output")) if body.get("object") == "response" else [message]),
        logprobs=field_of(choice.get("logprobs"), "content"),
        finish=sys.intern(finish),
        from_ollama=from_ollama,
    )


def _tool_call(number: int, call: dict[str, Any]) -> ToolCall:
    function = call.get("function")
    arguments = field_of(function, "arguments") or {}  # some servers send an object, or nothing for no arguments
    written = arguments if isinstance(arguments, str) else canonical(arguments).decode()
    return ToolCall(_text(call.get("id")) or f"call_{number}", _text(field_of(function, "name")), written, call)


def _usage(usage: Any) -> Usage | None:
    prompt, completion = _number(field_of(usage, "prompt_tokens")), _number(field_of(usage, "completion_tokens"))
    if prompt is None or completion is None:
        return None
    details = field_of(usage, "prompt_tokens_details")
    billed, upstream = _number(usage.get("cost")), None
    if usage.get("is_byok"):  # then `cost` is only OpenRouter's fee; otherwise the upstream's figure repeats it
        upstream = _number(field_of(usage.get("cost_details"), "upstream_inference_cost"))
        billed = None if upstream is None else (billed or 0) + upstream
    return Usage(
        prompt=int(prompt),
        # Gemini counts its thinking in the total alone.
        completion=int(max(completion, (_number(usage.get("total_tokens")) or 0) - prompt)),
        cache_read=int(_number(field_of(details, "cached_tokens")) or _number(usage.get("cached_tokens")) or 0),
        cache_write=int(_number(field_of(details, "cache_write_tokens")) or 0),
        billed=billed,
        upstream=upstream or 0.0,
    )


def _text(value: Any) -> str:
    if isinstance(value, list):  # some servers send content in parts
        return "".join(_text(field_of(part, "text")) for part in value)
    return value if isinstance(value, str) else ""


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < 1e12 else None
