"""Replies in each wire format, read as a run reads them."""

import json

from tests.support.provider import event_stream
from tests.support.runs import lines
from tests.support.server import Response
from xplearn.providers.exchange import read_try
from xplearn.providers.table import COMPATIBLE
from xplearn.record.cassette import (
    Body,
    HttpRequest,
    HttpResponse,
    RequestAttempt,
    RequestRecord,
    ResponseRecord,
    Status,
)

PATHS = {"chat": "chat/completions", "messages": "messages", "responses": "responses", "embeddings": "embeddings"}


def exchange(body, form="chat", request=None, *, version=3, call=1, at="", price=None):
    """`body` is a reply, or the list of a stream's events."""
    is_stream = isinstance(body, list)
    asked = json.dumps({"model": "m", "stream": is_stream} | (request or {}))
    sent = HttpRequest(method="POST", uri=f"http://127.0.0.1/v1/{PATHS[form]}", headers={}, body=asked)
    text = event_stream(body).decode() if is_stream else json.dumps(body)
    response = HttpResponse(status=Status(code=200, message=""), headers={}, body=Body(string=text))
    intent = RequestRecord(schema_version=version, call=call, at=at, request=sent, price=price and price.plain())
    return read_try("u", RequestAttempt(intent, ResponseRecord(call=call, seconds=0.01, response=response)), COMPATIBLE)


def fault(reference, name):
    (row,) = [row for row in lines(reference / "provider-faults.jsonl") if row["name"] == name]
    return row


def exchange_of(row, **more):
    return exchange(row.get("events") or row["body"], row["format"], row.get("request"), **more)


def streamed(events):
    return Response(event_stream(events), headers={"content-type": "text/event-stream"})


def message(model="m", content=(), **usage):
    whole = {"id": "msg_a", "type": "message", "model": model, "stop_reason": "end_turn"}
    counts = {"input_tokens": 100, "output_tokens": 10} | usage
    return whole | {"content": [*content, {"type": "text", "text": "Yes."}], "usage": counts}


def response(id="resp_a", tokens=100, output=(), **fields):
    said = {"type": "message", "content": [{"type": "output_text", "text": "Yes."}]}
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    whole = {"id": id, "object": "response", "model": "m", "status": "completed"}
    return whole | {"output": [*output, said], "usage": usage} | fields


def handed_over(*models, blocks=True, iterations=True):
    """The events of a stream that names the first model at its start, and that the last one ends."""
    attempts = [{"type": "message", "model": model, "input_tokens": 50, "output_tokens": 5} for model in models]
    attempts[-1]["type"] = "fallback_message"
    hops = [{"type": "fallback", "to": {"model": model}} for model in models[1:] if blocks]
    usage = {"input_tokens": 50, "output_tokens": 5} | ({"iterations": attempts} if iterations else {})
    return [
        {"type": "message_start", "message": message(models[0]) | {"content": [], "stop_reason": None}},
        *(
            {"type": "content_block_start", "index": index, "content_block": block}
            for index, block in enumerate([*hops, {"type": "text", "text": "Yes."}])
        ),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
