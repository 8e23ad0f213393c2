"""A stream is read as the same reply would be without streaming, in every format."""

import json
from dataclasses import replace

import pytest

from tests.support.provider import chat, event_stream, messages, responses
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

FORMATS = [("chat/completions", chat), ("responses", responses), ("v1/messages", messages)]


def read(path, body):
    streams = isinstance(body, list)
    text = event_stream(body).decode() if streams else json.dumps(body)
    asked = json.dumps({"model": "m", "stream": streams})
    request = HttpRequest(method="POST", uri=f"http://127.0.0.1:1/{path}", headers={}, body=asked)
    response = HttpResponse(status=Status(code=200, message=""), headers={}, body=Body(string=text))
    intent = RequestRecord(schema_version=2, call=1, at="", request=request)
    return read_try("unit", RequestAttempt(intent, ResponseRecord(call=1, seconds=0.0, response=response)), COMPATIBLE)


@pytest.mark.parametrize(("path", "write"), FORMATS)
def test_a_stream_gives_the_whole_reply(path, write):
    whole, events, _ = write("Hello there", "m", "1")
    plain, streamed = (replace(read(path, body).reply, digest="", items=()) for body in (whole, events))
    assert (streamed, plain.content, plain.flaw, plain.usage.total) == (plain, "Hello there", "", 110)


@pytest.mark.parametrize(("path", "write"), FORMATS)
def test_a_stream_that_is_cut_anywhere_before_its_end_is_lost(path, write):
    events = write("Hello there", "m", "1")[1]
    whole_from = 3 if write is chat else len(events)
    assert {read(path, events[:count]).outcome for count in range(whole_from)} == {"lost"}


def test_an_overload_within_a_stream_is_an_error():
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    exchange = read("messages", [*messages("Hello", "m", "1")[1][:3], failure])
    assert (exchange.outcome, exchange.error.kind) == ("error", "rate_limit")


def test_anthropics_input_is_the_sum_of_its_parts_and_compaction_counts_too():
    usage = {"input_tokens": 5, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100, "output_tokens": 7}
    steps = [{"type": "compaction", "input_tokens": 1000, "output_tokens": 50}, {"type": "message", **usage}]
    found = read("messages", messages("Hello", "m", "1")[0] | {"usage": usage | {"iterations": steps}}).usage
    assert (found.prompt, found.completion, found.cache_read, found.cache_write) == (1125, 57, 100, 20)


@pytest.mark.parametrize(
    ("reason", "flaw"),
    [("pause_turn", ""), ("stop_sequence", ""), ("max_tokens", "cut off"), ("refusal", "refused"), (None, "a part")],
)
def test_anthropics_reasons_to_stop(reason, flaw):
    found = read("messages", messages("Hello", "m", "1")[0] | {"stop_reason": reason}).reply.flaw
    assert flaw in found and bool(found) == bool(flaw)


def test_the_parts_of_tool_calls_are_joined():
    parts = [{"index": 0, "id": "a", "function": {"name": "add", "arguments": '{"x"'}}]
    parts += [{"index": 0, "function": {"arguments": ": 1}"}}]
    usage = {"prompt_tokens": 3, "completion_tokens": 4}
    ending = {"choices": [{"finish_reason": "tool_calls"}], "x_groq": {"usage": usage}}
    of_chat = read("chat/completions", [{"choices": [{"delta": {"tool_calls": parts}}]}, ending])
    events = messages("", "m", "1")[1]
    events[1]["content_block"] = {"type": "tool_use", "id": "a", "name": "add", "input": {}}
    events[2]["delta"], events[3]["delta"] = {"partial_json": '{"x"'}, {"partial_json": ": 1}"}
    for exchange in (of_chat, read("messages", events)):
        assert [(call.id, call.name, call.arguments) for call in exchange.reply.tool_calls] == [
            ("a", "add", '{"x": 1}')
        ]
    assert of_chat.usage.total == 7


def fragment(index=None, id=None, name=None, arguments=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize(
    "fragments",
    [
        [fragment(0, "a", "add", '{"x"'), fragment(1, "b", "now"), fragment(0, arguments=":1}")],
        [fragment(0, "a", "add", '{"x"'), fragment(0, arguments=":1}"), fragment(0, "b", "now", "{}")],
        [fragment(None, "a", "add", '{"x"'), fragment(arguments=":1}"), fragment(None, "b", "now", "{}")],
        [fragment(0, "a", "add", '{"x"'), fragment(0, "a", "add", ":1}"), fragment(1, "b", "now")],
        [fragment(0, "a", "a"), fragment(0, None, "dd", '{"x"'), fragment(0, "z", "", ":1}"), fragment(1, "b", "now")],
        [fragment(0, "a", "add", {"x": 1}), fragment(1, "b", "now", {})],
    ],
    ids=["interleaved", "one index", "no index", "repeated name", "name in parts", "objects"],
)
def test_tool_calls_stay_apart_however_a_server_splits_them(fragments):
    chunks = [{"choices": [{"delta": {"tool_calls": [one]}}]} for one in fragments]
    reply = read("chat/completions", [*chunks, {"choices": [{"finish_reason": "tool_calls"}]}]).reply
    found = [(call.id, call.name, call.arguments) for call in reply.tool_calls]
    assert found == [("a", "add", '{"x":1}'), ("b", "now", "{}")]


def test_text_in_parts_and_the_older_form_of_a_tool_call_are_joined():
    deltas = [{"content": [{"type": "text", "text": "Hel"}], "function_call": {"name": "add", "arguments": "{"}}]
    deltas += [{"content": "lo", "function_call": {"arguments": "}"}}]
    reply = read("chat/completions", [{"choices": [{"delta": one, "finish_reason": "stop"}]} for one in deltas]).reply
    assert (reply.content, reply.items[0]["function_call"]) == ("Hello", {"name": "add", "arguments": "{}"})
