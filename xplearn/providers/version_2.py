"""Replies that were recorded in version 1 or 2 of the cassette are read as their releases read them.

Version 3 has the same fields. It marks the tries whose run knew more finish reasons, charges and forms of thinking.
"""

import re
from dataclasses import replace
from typing import Any

from xplearn.core.data import field_of, objects
from xplearn.providers.api_errors import ApiError
from xplearn.providers.formats import CHAT, MESSAGES
from xplearn.providers.formats.base import WireFormat, parsed
from xplearn.providers.reply import INCOMPLETE, OldContent, Reply, Usage
from xplearn.record.cassette import HttpResponse

_FINISH_KNOWN_LATER = re.compile(
    r'"(content_filter[^"]|(blocklist|spii|repetition|max_messages|reasoning_deadline_exceeded|steered)")', re.I
)


def migrated(reply: Reply | ApiError, response: HttpResponse, form: WireFormat) -> Reply | ApiError:
    """Return the reply as its run took it, so that the run replays to the evidence that it had."""
    if isinstance(reply, ApiError):
        return reply
    body = response.body.string
    if form is CHAT and not reply.items:
        return ApiError("junk", f"HTTP 200, but no completion: {' '.join(body[:2000].split())[:600]}")
    if form is MESSAGES and "fallback" in body:
        reply = form.reply_in(_without_fallbacks(parsed(body)), response) or reply
    is_unknown = _FINISH_KNOWN_LATER.match(reply.finish)
    return replace(
        reply,
        content=OldContent(reply.content),
        flaw=f"{INCOMPLETE}: it finished with {reply.finish}" if is_unknown else reply.flaw,
        usage=reply.usage and _without_extras(reply.usage),
        items=tuple(map(_without_empty_reasoning, reply.items)),
    )


def _without_fallbacks(body: dict[str, Any]) -> dict[str, Any]:
    content = [block for block in objects(body.get("content")) if block.get("type") != "fallback"]
    iterations = objects(field_of(body.get("usage"), "iterations"))
    kept = [one for one in iterations if one.get("type") != "fallback_message"]
    return body | {"content": content} | ({"usage": body["usage"] | {"iterations": kept}} if iterations else {})


def _without_extras(usage: Usage) -> Usage:
    return replace(usage, cache_write_5m=0, cache_write_1h=0, web_searches=0, service_tier="", has_other_models=False)


def _without_empty_reasoning(item: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in item.items() if value or key != "reasoning_content"}
