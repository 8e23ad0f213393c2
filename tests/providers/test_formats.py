"""What each wire format makes of an unusual reply."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.faults import exchange, exchange_of, fault, handed_over, message, response
from tests.support.server import completion
from xplearn.agents.actions import read_text_answer
from xplearn.providers.conversation import Conversation, SchemaLimits
from xplearn.providers.formats import CHAT, MESSAGES, RESPONSES
from xplearn.providers.reply import CUT, FILTERED, INCOMPLETE, after_thinking
from xplearn.providers.structured import json_object


def stopped(finish, **message):
    return completion("") | {"choices": [{"index": 0, "finish_reason": finish, **message}]}


def is_the_agents(read):
    return bool(read.reply and read.reply.flaw) and not read.reply.flaw.startswith(INCOMPLETE)


def passed_back(read):
    conversation = Conversation(SimpleNamespace(speaks_messages=False), "", "", [], SchemaLimits())
    conversation.hear(read.reply)
    return conversation.messages[-1]


@pytest.mark.parametrize("signs", [{}, {"blocks": False}, {"iterations": False}])
def test_the_last_model_of_a_fallback_is_the_one_that_answered(signs):
    assert exchange(handed_over("a", "b", "c", **signs), "messages").reply.model == "c"


def test_every_attempt_of_a_fallback_is_counted():
    usage = exchange(handed_over("a", "b", "c"), "messages").usage
    assert (usage.prompt, usage.completion) == (150, 15)


@pytest.mark.parametrize("finish", ["content_filter", "content_filter: OTHER", "CONTENT_FILTER: SPII", "BLOCKLIST"])
@pytest.mark.parametrize(
    "rest", [{}, {"message": None}, {"message": {"role": "assistant"}}, {"message": {"content": "A"}}]
)
def test_a_filter_is_known_by_the_start_of_its_name_whatever_is_left_of_the_message(finish, rest):
    assert exchange(stopped(finish, **rest)).reply.flaw == FILTERED


def test_a_filter_is_known_in_a_stream():
    assert exchange([stopped("content_filter: RECITATION")]).reply.flaw == FILTERED


def test_thinking_can_use_up_the_limit_before_there_is_a_message():
    assert exchange(stopped("length")).reply.flaw == CUT


@pytest.mark.parametrize("finish", ["stop", "abort", None])
def test_with_no_message_and_no_sign_of_the_agents_fault_there_is_no_reply(finish):
    assert exchange(stopped(finish)).error.kind == "junk"


def test_a_model_that_loops_has_failed():
    assert is_the_agents(exchange(completion("a a a", finish="repetition")))


@pytest.mark.parametrize("reason", ["max_messages", "reasoning_deadline_exceeded", "steered", "content_filter"])
def test_a_response_that_met_a_limit_is_the_agents_failure(reason):
    body = response(status="incomplete", incomplete_details={"reason": reason})
    assert is_the_agents(exchange(body, "responses"))
    assert is_the_agents(exchange([{"type": "response.incomplete", "response": body}], "responses"))


@pytest.mark.parametrize("reason", ["server_timeout", "insufficient_system_resource", "abort", "new_word", None])
def test_an_unknown_ending_is_the_providers_failure_in_every_format(reason):
    bodies = {
        "chat": completion("Yes.", finish=reason),
        "responses": response(status="incomplete", incomplete_details={"reason": reason}),
        "messages": message() | {"stop_reason": reason},
    }
    for form, body in bodies.items():
        assert exchange(body, form).reply.flaw.startswith(INCOMPLETE)


@pytest.mark.parametrize("tag", ["think", "thought"])
def test_either_tag_marks_thinking(tag):
    assert after_thinking(f"<{tag}>Hm.</{tag}>Yes.") == "Yes."
    assert json_object(f'<{tag}>Maybe {{"a": </{tag}>{{"a": 1}}') == {"a": 1}
    assert json_object(f'<{tag}>Maybe {{"a": 0}}') is None
    assert read_text_answer(f"<{tag}>Hm.</{tag}>ACTION: go", ["go"]).action == "go"
    assert read_text_answer(f"<{tag}>\nACTION: go\n</{tag}>Hm.", ["go"]).action is None


def with_a_call(**fields):
    call = {"id": "c", "function": {"name": "f", "arguments": "{}"}}
    return stopped("tool_calls", message={"content": "", "tool_calls": [call], **fields})


@pytest.mark.parametrize(("came", "goes"), [("Hm.", "Hm."), ("", ""), (None, "")])
def test_reasoning_goes_back_even_if_it_is_empty(came, goes):
    assert passed_back(exchange(with_a_call(reasoning_content=came)))["reasoning_content"] == goes


def test_a_server_that_sends_no_reasoning_gets_none():
    assert "reasoning_content" not in passed_back(exchange(with_a_call()))


def test_an_earlier_release_passed_no_empty_reasoning_back():
    assert "reasoning_content" not in passed_back(exchange(with_a_call(reasoning_content=""), version=2))


KEYS = ["type", "model", "to", "id", "content", "iterations", "cache_control", "max_uses", "action", "input_tokens"]
WORDS = st.sampled_from(["fallback", "fallback_message", "web_search", "web_search_call"])
ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
)


@given(ODD, ODD, st.sampled_from([2, 3]))
def test_no_field_can_crash_a_format(odd, other, version):
    request = dict.fromkeys(["tools", "messages", "conversation", "service_tier", "speed", "system"], odd)
    bodies = [
        ("messages", message(iterations=odd, cache_creation=other, speed=odd) | {"content": other}),
        ("messages", message(content=[odd]) | {"usage": other}),
        ("responses", response(output=[odd], service_tier=other)),
    ]
    for form, body in bodies:
        read = exchange(body, form, request, version=version)
        assert read.reply is not None
        assert read.asked == "m"


def test_the_documented_fallback_is_read(reference):
    read = exchange_of(fault(reference, "fallback within a stream"))
    assert read.reply.model == "claude-opus-4-8"
    assert read.usage.total == 30 + 4 + 34 + 7


@pytest.mark.parametrize("name", ["Gemini: filtered, with no message", "vLLM: repetition", "incomplete: max_messages"])
def test_the_documented_endings_are_the_agents(reference, name):
    assert is_the_agents(exchange_of(fault(reference, name)))


def test_the_documented_thought_is_left_out(reference):
    row = fault(reference, "thought block")
    assert row["right"].endswith(f": {after_thinking(exchange_of(row).reply.content)}")


def test_the_documented_empty_reasoning_goes_back(reference):
    sent = json.dumps(passed_back(exchange_of(fault(reference, "DeepSeek: empty reasoning"))))
    assert '"reasoning_content": ""' in sent


ASKED, SAID = {"role": "user", "content": "Why?"}, {"role": "assistant", "content": "So"}


@pytest.mark.parametrize(
    ("form", "key", "conversation", "roles"),
    [
        (CHAT, "messages", [ASKED, SAID, {"role": "tool"}], "user assistant tool assistant user"),
        (MESSAGES, "messages", [ASKED], "user assistant user"),
        (MESSAGES, "messages", [ASKED, SAID], "user assistant user"),
        (RESPONSES, "input", "Why?", "user assistant user"),
    ],
)
def test_a_continued_conversation_keeps_its_turns_which_alternate(form, key, conversation, roles):
    continued = form.continued({"system": "Be brief.", key: conversation}, "Hello")
    assert [message["role"] for message in continued[key]] == roles.split()
    assert continued[key][0] == ASKED
    assert continued["system"] == "Be brief."


def test_a_stream_keeps_the_failure_of_its_upstream():
    choice = {"delta": {"content": "4"}, "finish_reason": "stop", "native_finish_reason": "network_error"}
    assert exchange([{"choices": [choice]}]).reply.upstream_failure == "network_error"
