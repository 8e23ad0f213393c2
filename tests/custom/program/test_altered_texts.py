"""A reply is altered in every wire format, streamed or not, and stays a valid reply."""

import json

import pytest

from tests.support import provider
from xplearn.custom.program.dependence.texts import NO_ANSWER, Quotes, garbled, with_changed_text, without_an_answer
from xplearn.providers import formats
from xplearn.providers.formats.streams import join
from xplearn.providers.table import COMPATIBLE
from xplearn.record.cassette import Body, HttpResponse, Status


def read(body, form, streams):
    whole = join(body, form).body if streams else body
    return form.read(HttpResponse(status=Status(code=200, message=""), headers={}, body=Body(string=whole)), COMPATIBLE)


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("name", ["chat", "completions", "responses", "messages", "gemini"])
@pytest.mark.parametrize("change, expected", [(garbled, "It is 53."), (without_an_answer, NO_ANSWER)])
def test_the_text_changes_and_the_rest_stays(name, streams, change, expected):
    whole, events, _ = getattr(provider, name)("It is 42.", "m", "abc")
    form, body = (
        getattr(formats, name.upper()),
        provider.event_stream(events).decode() if streams else json.dumps(whole),
    )
    before, after = read(body, form, streams), read(with_changed_text(body, change), form, streams)
    assert after.content == expected
    assert (after.id, after.usage, after.flaw) == (before.id, before.usage, "")


def test_the_arguments_of_a_streamed_tool_call_stay_json():
    pieces = [{"name": "answer", "arguments": '{"val'}, {"arguments": 'ue": 4}'}]
    deltas = [{"delta": {"tool_calls": [{"index": 0, "function": piece}]}} for piece in pieces]
    events = [{"choices": [choice]} for choice in (*deltas, {"delta": {}, "finish_reason": "tool_calls"})]
    body = with_changed_text(provider.event_stream(events).decode(), without_an_answer)
    (call,) = read(body, formats.CHAT, True).tool_calls
    assert (call.name, json.loads(call.arguments)) == ("answer", {"value": 3})


@pytest.mark.parametrize(
    "text, expected",
    [("Answer: 19", "Answer: 20"), ("yes", "zft"), ("是", "x"), ('{"ok": true, "n": [2]}', '{"ok": false, "n": [1]}')],
)
def test_a_garbled_text_keeps_its_form(text, expected):
    assert garbled(text) == expected


def test_a_short_reply_counts_as_quoted_only_in_the_models_own_turn():
    def request(short, long):
        turns = [("user", "4"), ("assistant", short), ("user", f"Is '{long}' right for 4?")]
        return json.dumps({"messages": [{"role": role, "content": content} for role, content in turns]})

    quotes = Quotes()
    quotes.add("4", "5")
    quotes.add("The answer is 4.\n", "No.")
    assert quotes.in_request(request("4", "The answer is 4.")) == request("5", "No.")
