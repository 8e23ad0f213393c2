"""The book's API records are put into the form that our gates read, and their numbers must agree."""

import json
from datetime import datetime
from typing import Any

from xplearn.audit.book.record import EXPERIENCES, ApiRecord, BookExperiences, BookRecord, BookUsage
from xplearn.audit.vcr.calls import exchange_of
from xplearn.core.errors import Mismatch
from xplearn.providers.exchange import Exchange
from xplearn.providers.table import OPENROUTER, provider_at
from xplearn.record.cassette import Body, HttpRequest, HttpResponse, Status

CLOCK_SLACK = 2.0  # seconds; the book reads a wall clock, which may be set meanwhile


def exchanges_of(llm: BookExperiences) -> list[Exchange]:
    exchanges = []
    for number, call in enumerate(llm.api_records, 1):
        uri = f"{call.base_url.rstrip('/')}/chat/completions"
        request = HttpRequest(method="POST", uri=uri, headers={}, body=json.dumps({"model": call.model}))
        body = Body(string=json.dumps(_response_body(call)))
        response = HttpResponse(status=Status(code=200, message=""), headers={}, body=body)
        exchanges.append(exchange_of(EXPERIENCES, number, request, response, provider_at(uri)))
    return exchanges


def _response_body(call: ApiRecord) -> dict[str, Any]:
    response = call.response
    if call.error or response is None:
        return {"error": {"message": str(call.error or "no response is recorded")}}
    choice = {"finish_reason": response.finish_reason, "message": {"content": response.content}}
    return {
        "id": response.id,
        "model": response.model,
        "choices": [choice],
        "usage": response.usage and response.usage.model_dump(),
    }


def check_calls(record: BookRecord, llm: BookExperiences, seconds: float) -> str:
    file, backend = record.folder / EXPERIENCES, llm.backend
    host = provider_at(backend.base_url)
    named = {"using_openrouter": host is OPENROUTER} | ({"provider": host.name} if host.name == "moonshot" else {})
    record.expect(EXPERIENCES, "backend", backend.model_dump(), named, "its host gives")
    ended = None
    for index, call in enumerate(llm.api_records):
        where = f"api_records[{index}]"
        same = backend.model_dump(include={"provider", "base_url", "model"})
        record.expect(EXPERIENCES, where, call.model_dump(include=set(same)), same, "the backend is")
        usage = call.response and call.response.usage
        if usage and (flaw := _flaw_in(usage, call.request.max_tokens)):
            raise Mismatch(f"{file}: {where}.response.usage: {flaw}")
        try:
            started = datetime.fromisoformat(call.requested_at).timestamp()
        except (ValueError, OverflowError):
            raise Mismatch(f"{file}: {where}.requested_at: not a time") from None
        if ended is not None and started < ended - CLOCK_SLACK:
            raise Mismatch(f"{file}: {where}.requested_at: before the call before it had ended")
        ended = started + call.elapsed_ms / 1000
    trained = sum(len(episode.trajectory) for episode in llm.episode_trajectories if episode.phase == "training")
    if sum(call.elapsed_ms for call in llm.api_records[:trained]) / 1000 > seconds + CLOCK_SLACK:
        raise Mismatch(f"{file}: api_records: elapsed_ms adds up to more than the whole training took")
    return f"{len(llm.api_records):,} calls agree on their backend, and their tokens and times add up"


def _flaw_in(usage: BookUsage, limit: int | None) -> str | None:
    cached = (usage.prompt_tokens_details or {}).get("cached_tokens")
    if usage.prompt_tokens + usage.completion_tokens != usage.total_tokens:
        return "total_tokens is not the sum of prompt_tokens and completion_tokens"
    if ((usage.completion_tokens_details or {}).get("reasoning_tokens") or 0) > usage.completion_tokens:
        return "reasoning_tokens is above completion_tokens"
    if (cached or 0) > usage.prompt_tokens or usage.cached_tokens not in (None, cached):
        return "cached_tokens is above prompt_tokens, or is given twice with two values"
    return "completion_tokens is above the request's max_tokens" if limit and usage.completion_tokens > limit else None
