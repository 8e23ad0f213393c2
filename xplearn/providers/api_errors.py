"""A provider's error replies are classified by whose failure they are, which decides how each is handled."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from xplearn.core.data import field_of
from xplearn.providers.table import Provider
from xplearn.record.cassette import Cause

ErrorKind = Literal[
    "rate_limit",  # also an overload: wait, and send again
    "daily_limit",  # a rate limit too long to wait for: stop
    "outage",  # wait, and send again
    "junk",  # a 200 that is no usable completion, and may have been billed: send again, a few times
    "request",  # this request is refused, though others may pass
    "setup",  # no request will pass until someone mends the key, the credit or the URL: stop
]


@dataclass(frozen=True, slots=True)
class ApiError:
    kind: ErrorKind
    message: str
    cause: Cause | None = None
    """The cause says what is wrong with a refused request, where the provider's message shows that."""


_NO_CREDIT = re.compile(
    r"exceeded_current_quota|credit.balance|spend_limit|usage_limit|arrearage|billoverdue|commoditynotpurchased"
    r"|free (allocated )?quota"
)
_DAILY = re.compile(r"\b[rt]pd\b|per[- ]day|daily")
_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|maximum context|(prompt|input)( is)? too long|exceeded model token limit"
    r"|range of input length|input (token count|length).{0,40}exceeds"
)
_FILTERED = re.compile(r"content.(filter|policy|management)|data_?inspection|moderat|flagged|inappropriate content")
_SCHEMA = re.compile(r"json.?schema|response.?(format|schema)|structured.output|too many states|json.?(object|mode)")


def api_error(status: int, error: Any, raw: str, provider: Provider) -> ApiError:
    """Classify a response that holds no reply. `error` is its `error` field, and `raw` is its whole body."""
    code, metadata = field_of(error, "code"), field_of(error, "metadata")
    words = [field_of(error, "message") or (error if isinstance(error, str) else raw), field_of(metadata, "raw")]
    detail = ": ".join(" ".join(str(part)[:2000].split()) for part in words if part)
    lead = "HTTP 200, but no completion" if status == 200 else f"HTTP {status}"
    message = f"{lead}: {detail[:600] or 'no message'}"
    if status == 200 and not error:
        return ApiError("junk", message)
    signs = f"{field_of(error, 'type')} {code} {field_of(metadata, 'reason')} {detail}".lower()
    cause = _cause(status, signs)
    if status == 200 and isinstance(code, int):  # an error after the headers were sent
        status = code
    elif status == 200:
        status = 400 if cause else 502

    if _NO_CREDIT.search(signs) or ("insufficient_quota" in signs and not provider.throttles_as_quota):
        return ApiError("setup", message)
    if status == 529 or (status in (429, 503) and "overloaded" in signs):
        return ApiError("rate_limit", message)
    if status == 402 and "in_flight_budget_exhausted" in signs:
        return ApiError("rate_limit", message)
    if status == 429 and "request too large" in signs:  # it is past the key's limit for a minute, however long we wait
        return ApiError("request", message)
    if status == 429:
        return ApiError("daily_limit" if _DAILY.search(signs) else "rate_limit", message)
    if cause == "context_length" and _leaves_no_room(signs):
        return ApiError("setup", f"{message} (model.max_tokens alone fills the context; start a run with less)")
    if status in (400, 413, 422) or (status, cause) in ((403, "content_filter"), (500, "context_length")):
        return ApiError("request", message, cause)
    if status == 404 and "requested parameters" in signs:  # OpenRouter has no host that takes them all
        return ApiError("request", message)
    if status in (408, 409) or (status >= 500 and status not in (501, 505)):
        return ApiError("outage", message)
    return ApiError("setup", message)


def _leaves_no_room(signs: str) -> bool:
    context = re.search(r"context length is (\d{1,9})", signs)
    reply = re.search(r"(\d{1,9})(?= in the completion)|(?<=is too large: )(\d{1,9})", signs)
    return bool(context and reply and int(reply[0]) >= int(context[1]))


def _cause(status: int, signs: str) -> Cause | None:
    if status == 413 or _TOO_LONG.search(signs):
        return "context_length"
    if _FILTERED.search(signs):
        return "content_filter"
    return "schema_refused" if _SCHEMA.search(signs) else None
