"""A provider's error replies are classified by whose failure they are, which decides how each is handled.

An error gets a cause, and so can enter a score, only if its code or its words show what is wrong with the request.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal

from xplearn.core.data import field_of, objects
from xplearn.providers.table import Provider
from xplearn.record.cassette import Cause

ErrorKind = Literal[
    "rate_limit",  # also an overload: wait, and send again
    "daily_limit",  # a rate limit too long to wait for, such as a day's or a month's: stop
    "outage",  # wait, and send again
    "junk",  # a 200 that is no usable completion, and may have been billed: send again, a few times
    "request",  # this request is refused: without a cause, send again, a few times
    "setup",  # no request will pass until someone mends the key, the credit, the URL or a parameter: stop
]
FEWEST_PROMPT_TOKENS = 256
"""A limit on the reply that leaves less room than this in the context is at fault, and not the prompt."""


@dataclass(frozen=True, slots=True)
class ApiError:
    kind: ErrorKind
    message: str
    cause: Cause | None = None
    """The cause says what is wrong with a refused request, where the provider's message shows that."""
    retry_delay: float = 0.0
    """The body advises to wait this many seconds."""


NO_CREDIT = re.compile(
    r"exceeded_current_quota|credit.balance|spend_limit|usage_limit|arrearage|billoverdue|commoditynotpurchased"
    r"|free (allocated )?quota"
)
# The word "billing" alone is no sign, since messages about a rate limit link to the page of that name.
_SPENT = re.compile(
    r"billing.(hard.limit|not.active)|api usage limits|insufficient.(balance|credit|funds)|out of credit"
    r"|budget.(has been )?exceeded|余额不足"
)
_DAILY = re.compile(r"\b[rt]pd\b|per[- ]day|daily")
_BAD_SETTING = re.compile(
    r"\b(temperature|top_[pk])\b.{0,60}(deprecated|unsupported|not support)|unsupported \w+: .?(temperature|top_[pk])"
    r"|reasoning_content.{0,60}(passed back|missing)"
    r"|api.key.(not valid|invalid)|(invalid|incorrect).api.key|model.not.(found|exist)|not a valid model"
)

_FILTER_CODES = ("content_filter", "bio_policy", "cyber_policy", "misalignment_policy_violation")
_OF_THE_ACCOUNT_OR_SERVICE = re.compile(
    r"\b(account|billing|credits?|payment|subscription|plan|api.key|quota|tpm)\b|rate.?limit|per min"
    r"|timed out|temporar|(try again|retry) later|service.{0,20}unavailable|out of memory|failed to load"
)
# An error may only mention the context, as in "try a smaller context length". It must say that the prompt is past it.
_CONTEXT = r"context.?(length|size|window|limit)"
_TOO_LONG = re.compile(
    rf"(exceed|(greater|longer|larger|more) than|too (long|large) for|not fit).{{0,40}}{_CONTEXT}"
    rf"|{_CONTEXT}.{{0,30}}(exceed|overflow)|{_CONTEXT} (of|is) only|maximum context|max(imum)? prompt length"
    r"|(prompt|input)( is)? too long|exceeded model token limit|range of input length"
    r"|input (token count|length).{0,40}exceeds"
)
SHARED_CONTEXT = "context size has been exceeded"
"""The requests to llama-server share its context, so this overflow may be due to another."""
_FILTERED = re.compile(
    r"content.(filter|policy|management)|data_?inspection|moderation_blocked|inappropriate content|content exists risk"
    r"|(input|prompt|content|request|message) (was|has been|is) flagged"
)
_SCHEMA = re.compile(
    r"json.?schema|response.?(format|schema)|structured.output|too many states|json.?(object|mode)"
    r"|output.(config.)?format|schema is too complex|compiled grammar"
)
# The model wrote a tool call or JSON that the server could not read, or the agent left a tool call unanswered.
_MALFORMED = re.compile(
    r"tool_use_failed|json_validate_failed|no tool (output|call) found|must be followed by tool messages"
    r"|ids were found without .?tool_result"
)

_CONTEXT_SIZE = re.compile(r"(?:context length (?:is|of) |exceed context limit: \d+ \+ \d+ > )(\d{1,9})")
_REPLY_LIMIT = re.compile(
    r"\d{1,9}(?= in the (completion|output)| output tokens| tokens for the completion| > )|(?<=is too large: )\d{1,9}"
)


def api_error(status: int, error: Any, raw: str, provider: Provider) -> ApiError:
    """Classify a response that holds no reply. `error` is its `error` field, and `raw` is its whole body."""
    code, metadata, details = field_of(error, "code"), field_of(error, "metadata"), field_of(error, "details")
    words = [field_of(error, "message") or (error if isinstance(error, str) else raw), field_of(metadata, "raw")]
    detail = ": ".join(" ".join(str(part)[:2000].split()) for part in words if part)
    lead = "HTTP 200, but no completion" if status == 200 else f"HTTP {status}"
    message = f"{lead}: {detail[:600] or 'no message'}"
    if status == 200 and not error:
        return ApiError("junk", message)
    signs = f"{field_of(error, 'type')} {code} {field_of(metadata, 'reason')} {detail}".lower()
    cause = _cause(code, signs)
    if status == 200 and isinstance(code, int):  # an error after the headers were sent
        status = code
    elif status == 200 and field_of(error, "type") == "overloaded_error":
        status = 529
    elif status == 200:
        status = 400 if cause else 502

    if NO_CREDIT.search(signs) or ("insufficient_quota" in signs and not provider.throttles_as_quota):
        return ApiError("setup", message)
    if status == 529 or (status in (429, 503) and "overloaded" in signs):
        return ApiError("rate_limit", message)
    if status == 402 and "in_flight_budget_exhausted" in signs:
        return ApiError("rate_limit", message)
    if status == 429 and "request too large" in signs:  # it is past the key's limit for a minute, however long we wait
        return ApiError("request", message)
    if status == 429:
        lasts = _DAILY.search(signs) or _SPENT.search(signs) or _names_a_long_limit(details)
        return ApiError("daily_limit" if lasts else "rate_limit", message, retry_delay=_retry_delay(details))
    if _SPENT.search(signs) or (status in (400, 422) and not cause and _BAD_SETTING.search(signs)):
        return ApiError("setup", message)
    if cause == "context_length" and _leaves_no_room(signs):
        return ApiError("setup", f"{message} (model.max_tokens alone fills the context; start a run with less)")
    if status in (400, 413, 422) or (status, cause) in ((403, "content_filter"), (500, "context_length")):
        return ApiError("request", message, cause)
    if status == 404 and "requested parameters" in signs:  # OpenRouter has no host that takes them all
        return ApiError("request", message)
    if status in (408, 409) or (status >= 500 and status not in (501, 505)):
        return ApiError("outage", message)
    return ApiError("setup", message)


def _cause(code: Any, signs: str) -> Cause | None:
    if code in _FILTER_CODES:
        return "content_filter"
    if code == "context_length_exceeded":
        return "context_length"
    signs = re.sub(r"\w+_fallbacks\b", "", signs)  # LiteLLM names its settings in every error
    if _OF_THE_ACCOUNT_OR_SERVICE.search(signs):  # such as a plan with a shorter context, or a filter that is down
        return None
    if _TOO_LONG.search(signs):
        return "context_length"
    if _FILTERED.search(signs):
        return "content_filter"
    if _MALFORMED.search(signs):
        return "refused"
    return "schema_refused" if _SCHEMA.search(signs) else None


def _leaves_no_room(signs: str) -> bool:
    context, reply = _CONTEXT_SIZE.search(signs), _REPLY_LIMIT.search(signs)
    if not (context and reply):
        return False
    room = int(context[1]) - int(reply[0])
    return room < min(FEWEST_PROMPT_TOKENS, int(reply[0]))


def _names_a_long_limit(details: Any) -> bool:
    """Return whether an error's details name Anthropic's cap on a month's spending, or a daily quota of Gemini."""
    if field_of(details, "error_code") == "enforced_spend_limit_reached":
        return True
    violations = [violation for part in objects(details) for violation in objects(part.get("violations"))]
    return any("PerDay" in str(violation.get("quotaId")) for violation in violations)


def _retry_delay(details: Any) -> float:
    delays = [re.fullmatch(r"([0-9]{1,9}(\.[0-9]+)?)s", str(part.get("retryDelay"))) for part in objects(details)]
    return max((float(delay[1]) for delay in delays if delay), default=0.0)
