"""Reading a provider's response: a completion, or an error and what to do about it."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from xplearn.data import brief, canonical, digest, objects, parse
from xplearn.providers.table import Provider
from xplearn.record.cassette import HttpResponse

CUT, REFUSED, EMPTY = "it was cut off at the token limit", "the model refused", "it is empty"


@dataclass(frozen=True)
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

    @property
    def total(self) -> int:
        return self.prompt + self.completion


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON, if the model wrote it well."""
    raw: dict[str, Any]


@dataclass(frozen=True)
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


ErrorKind = Literal[
    "rate_limit",  # wait, and send again
    "daily_limit",  # a rate limit too long to wait for: stop
    "transient",  # send again, a few times
    "request",  # this request will never pass, though others may
    "setup",  # no request will pass until someone mends the key, the credit or the URL: stop
]


@dataclass(frozen=True)
class ApiError:
    kind: ErrorKind
    message: str


_NO_CREDIT = re.compile(
    r"exceeded_current_quota|credit_balance|spend_limit|usage_limit|arrearage|billoverdue|commoditynotpurchased"
    r"|free (allocated )?quota"
)
# A reply can end within an emoji. It is paid for all the same, so the half becomes U+FFFD.
_HALF_A_CHARACTER = re.compile(r"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F]\w\w")
_DAILY = re.compile(r"\b[rt]pd\b|per[- ]day|daily")


def read_response(response: HttpResponse, provider: Provider) -> Reply | ApiError:
    status = response.status.code
    body = _parsed(response)
    if _get(body, "object") == "response":
        body = _as_chat_completion(body)
    choices = _get(body, "choices")
    choices = choices if isinstance(choices, list) else []
    # We ask for one. In someone else's record, one that did not finish speaks for them all.
    choice = min(choices, key=lambda one: _get(one, "finish_reason") in ("stop", "tool_calls"), default=None)
    error = _get(body, "error") or _get(choice, "error")  # HTTP 200 can hold one
    if status == 200 and not error and isinstance(_get(choice, "message"), dict):
        if _get(choice, "finish_reason") != "error":
            return _reply(body, choice, response)
        error = {"code": 502, "message": "the completion ended in an error"}
    return _error(status, error, response.body.string, provider)


def read_transcript(response: HttpResponse, provider: Provider) -> Reply | ApiError:
    """A transcript has no ID, and names no model."""
    body = _parsed(response)
    if response.status.code != 200 or not isinstance(_get(body, "text"), str):
        return _error(response.status.code, _get(body, "error"), response.body.string, provider)
    stated = body.get("usage")
    usage = _usage({"prompt_tokens": _get(stated, "input_tokens"), "completion_tokens": _get(stated, "output_tokens")})
    if (seconds := _number(_get(stated, "seconds"))) is not None:
        usage = Usage(0, 0, 0, 0, None, seconds)
    return Reply("", "", body["text"], "", (), "", usage, digest(body))


def read_embeddings(response: HttpResponse, provider: Provider) -> Reply | ApiError:
    body = _parsed(response)
    if response.status.code != 200 or not objects(_get(body, "data")):
        return _error(response.status.code, _get(body, "error"), response.body.string, provider)
    usage = _usage({"prompt_tokens": _get(body.get("usage"), "prompt_tokens"), "completion_tokens": 0})
    return Reply("", _text(body.get("model")), "", "", (), "", usage, digest(body))


def _parsed(response: HttpResponse) -> Any:
    try:
        return parse(_HALF_A_CHARACTER.sub(lambda found: found[1] or "\\ufffd", response.body.string))
    except ValueError:
        return None


def _as_chat_completion(response: Any) -> dict[str, Any]:
    """What the Responses API answered, in the shape that the rest of xplearn reads."""
    output = objects(response.get("output"))
    messages = [_get(item, "content") for item in output if _get(item, "type") == "message"]
    parts = [part for content in messages if isinstance(content, list) for part in content]
    message = {
        "content": parts,
        "refusal": any(_get(part, "refusal") for part in parts),
        "reasoning": "\n".join(_text(item.get("summary")) for item in output if item.get("type") == "reasoning"),
        "tool_calls": [
            {"id": item.get("call_id"), "function": item}
            for item in output
            if _text(item.get("type")).endswith("_call")
        ],
    }
    ending = _text(_get(response.get("incomplete_details"), "reason") or response.get("status"))
    finish = {"completed": "stop", "max_output_tokens": "length"}.get(ending, ending)
    names = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}
    names |= {"prompt_tokens_details": "input_tokens_details", "total_tokens": "total_tokens", "cost": "cost"}
    usage = {ours: _get(response.get("usage"), theirs) for ours, theirs in names.items()}
    return {**response, "choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def _reply(body: Any, choice: Any, response: HttpResponse) -> Reply:
    message = choice["message"]
    content, finish = _text(message.get("content")), choice.get("finish_reason")
    tool_calls = tuple(_tool_call(number, call) for number, call in enumerate(objects(message.get("tool_calls")), 1))
    if finish == "length":
        flaw = CUT
    elif finish not in ("stop", "tool_calls"):
        flaw = f"it finished with {brief(finish)}"
    elif response.header("x-dashscope-partialresponse").lower() == "true":
        flaw = "the provider timed out and sent a part of it"
    elif message.get("refusal"):
        flaw = REFUSED
    else:
        flaw = "" if content.strip() or tool_calls else EMPTY
    return Reply(
        id=_text(body.get("id")),
        model=_text(body.get("model")),
        content=content,
        reasoning=_text(message.get("reasoning_content") or message.get("reasoning")),
        tool_calls=tool_calls,
        flaw=flaw,
        usage=_usage(body.get("usage")),
        digest=digest(body),
        items=tuple(objects(body.get("output")) if body.get("object") == "response" else [message]),
        logprobs=_get(choice.get("logprobs"), "content"),
    )


def _tool_call(number: int, call: dict[str, Any]) -> ToolCall:
    function = call.get("function")
    arguments = _get(function, "arguments") or {}  # some servers send an object, or nothing for no arguments
    written = arguments if isinstance(arguments, str) else canonical(arguments).decode()
    return ToolCall(_text(call.get("id")) or f"call_{number}", _text(_get(function, "name")), written, call)


def _usage(usage: Any) -> Usage | None:
    prompt, completion = _number(_get(usage, "prompt_tokens")), _number(_get(usage, "completion_tokens"))
    if prompt is None or completion is None:
        return None
    details = _get(usage, "prompt_tokens_details")
    return Usage(
        prompt=int(prompt),
        # Gemini counts its thinking in the total alone.
        completion=int(max(completion, (_number(usage.get("total_tokens")) or 0) - prompt)),
        cache_read=int(_number(_get(details, "cached_tokens")) or _number(usage.get("cached_tokens")) or 0),
        cache_write=int(_number(_get(details, "cache_write_tokens")) or 0),
        billed=_number(usage.get("cost")),
    )


def _error(status: int, error: Any, raw: str, provider: Provider) -> ApiError:
    code = _get(error, "code")
    said = _text(_get(error, "message")) or _text(error) or raw
    lead = "HTTP 200, but no completion" if status == 200 else f"HTTP {status}"
    message = f"{lead}: {' '.join(said[:1000].split())[:300] or 'no message'}"
    if status == 200 and error:
        status = code if isinstance(code, int) else 400
    signs = f"{_get(error, 'type')} {code} {said[:1000]}".lower()
    if _NO_CREDIT.search(signs) or ("insufficient_quota" in signs and not provider.throttles_as_quota):
        return ApiError("setup", message)
    if status in provider.retry_statuses or (status == 429 and "engine_overloaded" in signs):
        return ApiError("transient", message)
    if status == 429:
        return ApiError("daily_limit" if _DAILY.search(signs) else "rate_limit", message)
    if status in (400, 408, 413, 422) or status >= 500 or (status == 403 and re.search("moderat|flagged", signs)):
        return ApiError("request", message)
    return ApiError("setup", message)


def _get(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _text(value: Any) -> str:
    if isinstance(value, list):  # some servers send content in parts
        return "".join(_text(_get(part, "text")) for part in value)
    return value if isinstance(value, str) else ""


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < 1e12 else None
