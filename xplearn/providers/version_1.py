"""Tries that were recorded in version 1 of the cassette are migrated as they are read.

Version 2 records what the client decided about each try. Version 1 did not, so those decisions are worked out here.
"""

import re
from dataclasses import replace

from xplearn.providers.api_errors import NO_CREDIT, ApiError
from xplearn.providers.reply import CUT, EMPTY, INCOMPLETE, Reply
from xplearn.providers.table import Provider
from xplearn.record.cassette import Cause, HttpResponse, Position

_TRIES = 4
_RETRIED = {"openrouter": (408, 502, 503), "dashscope": (500, 503), "compatible": (408, 500, 502, 503, 504)}
_NOT_FINITE = re.compile(r'"(?:[^"\\]|\\.)*+"|(NaN|Infinity)')


def migrated(
    parsed: Reply | ApiError, response: HttpResponse, position: Position, provider: Provider
) -> tuple[Reply | ApiError, Cause | None]:
    """Return the reply or the error as its run took it, and the cause if the call failed for good with it."""
    status = response.status.code
    if isinstance(parsed, Reply):
        if any(found[1] for found in _NOT_FINITE.finditer(response.body.string)):
            return ApiError("junk", "HTTP 200, but its JSON holds a number that is not finite"), None
        return replace(parsed, flaw=_flaw(parsed, response)), None
    if status == 429 and parsed.kind == "request":
        parsed = replace(parsed, kind="rate_limit")
    if status in (400, 422) and parsed.kind == "setup" and not NO_CREDIT.search(response.body.string.lower()):
        parsed = replace(parsed, kind="request")
    if status == 413:
        parsed = replace(parsed, cause="context_length")
    if parsed.kind == "rate_limit" and (status not in (200, 429) or "overloaded" in response.body.string):
        parsed = replace(parsed, kind="outage")  # only a plain rate limit was waited out
    if position.ends_the_cassette:
        is_retried = status in (200, 429, *_RETRIED.get(provider.name, (500, 502, 503, 504)))
        is_spent = parsed.kind == "outage" and status != 402 and (not is_retried or position.number >= _TRIES)
        gave_up = is_spent or (parsed.kind == "request" and status != 404)
    else:
        gave_up = position.ends_the_call
    if not gave_up:
        return parsed, None
    cause = parsed.cause if parsed.cause in ("context_length", "content_filter") else None
    return parsed, cause or ("refused" if parsed.kind == "request" else "kept_failing")


def _flaw(reply: Reply, response: HttpResponse) -> str:
    """Return the flaw in the words of version 1, since an agent repeats them in its next prompt."""
    if reply.finish == '"length"':
        return CUT
    if reply.finish not in ('"stop"', '"tool_calls"', ""):
        return f"it finished with {reply.finish}"
    if response.header("x-dashscope-partialresponse").lower() == "true":
        return "the provider timed out and sent a part of it"
    return EMPTY if reply.flaw.startswith(INCOMPLETE) else reply.flaw
