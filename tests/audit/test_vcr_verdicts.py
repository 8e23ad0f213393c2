"""Honest cassettes of other projects do not fail, and the same cassettes with a real fault do."""

import json
import random
import string
import uuid
from pathlib import Path

import pytest

from tests.support.cassettes import CHAT, OPENAI, interaction, write
from tests.support.provider import chat, messages, responses
from tests.support.server import completion
from xplearn.audit.vcr.checks import audit_cassette

ANTHROPIC = "https://api.anthropic.com/v1/messages?beta=true"
OPENROUTER = "https://openrouter.ai/api/v1/chat/completions"
AZURE = "https://acme.openai.azure.com/openai"
ELSEWHERE = "https://models.example.org/v1/chat/completions"
KEY = "sk-" + "a1B2c3D4" * 4


def audit(*interactions, aliases=()):
    document = {"version": 1, "interactions": list(interactions)}
    return audit_cassette(Path("calls.yaml"), "calls.yaml", document, None, aliases)[0]


def check(findings, name):
    (found,) = (one for one in findings.checks if one.name.removeprefix("gate ") == name)
    return found


def failed(findings):
    return [one.name.removeprefix("gate ") for one in findings.checks if one.status == "failed"]


def with_parsed_bodies(entry):
    request, response = entry["request"], entry["response"]
    request["parsed_body"] = json.loads(request.pop("body"))
    response["parsed_body"] = json.loads(response.pop("body")["string"])
    return entry


@pytest.mark.parametrize(
    ("body", "faults"),
    [
        (completion("Hi"), []),
        (completion("Hi", model="other"), ["gate requested_model"]),
        (completion(KEY), ["secrets"]),
    ],
)
def test_bodies_stored_as_data_get_the_verdict_of_bodies_stored_as_text(cli, body, faults):
    as_text = cli("audit", write("calls.yaml", interaction(body)), "--json").json
    assert cli("audit", write("calls.yaml", with_parsed_bodies(interaction(body))), "--json").json == as_text
    assert [one["name"] for one in as_text["checks"] if one["status"] == "failed"] == faults


@pytest.mark.parametrize(
    ("uri", "request_", "answered", "status"),
    [
        (f"{AZURE}/deployments/gpt-4o/chat/completions?api-version=1", {}, "gpt-4o-2024-11-20", "passed"),
        (f"{AZURE}/deployments/prod/chat/completions", {"model": "prod"}, "gpt-4o", "not checked"),
        (f"{AZURE}/v1/chat/completions", {"model": "prod"}, "gpt-4o", "not checked"),
        (CHAT, {"model": "prod"}, "gpt-4o", "failed"),
        (CHAT, {}, "gpt-4o", "not checked"),
        (CHAT, {"model": "gpt-4o"}, "", "failed"),
        (ELSEWHERE, {"model": "gpt-4o"}, "", "not checked"),
        (ELSEWHERE, {"model": "gpt-4o"}, "gpt-4o-mini", "failed"),
        (ELSEWHERE, {"model": "compound-beta"}, "groq/compound", "passed"),
        (ELSEWHERE, {"model": "claude-sonnet-4-0"}, "claude-sonnet-4-20250514", "passed"),
        (ELSEWHERE, {"model": "claude-sonnet-4-0"}, "claude-sonnet-4-5-20250929", "failed"),
        (OPENROUTER, {"model": "a/one", "models": [7, "b/two"]}, "b/two", "passed"),
        (OPENROUTER, {"model": "a/one", "models": ["b/two"]}, "c/three", "failed"),
        (OPENROUTER, {"model": "openrouter/auto"}, "c/three", "not checked"),
    ],
)
def test_the_model_fails_only_where_the_cassette_shows_that_another_answered(uri, request_, answered, status):
    findings = audit(interaction(completion("Hi", model=answered), uri, request=request_))
    assert (check(findings, "requested_model").status, findings.passed) == (status, status != "failed")


@pytest.mark.parametrize("uri", [CHAT, f"{AZURE}/deployments/prod/chat/completions"])
def test_the_advice_to_give_an_alias_works(uri):
    call = interaction(completion("Hi", model="other"), uri)
    assert "--alias" in check(audit(call), "requested_model").detail
    assert check(audit(call, aliases=["other"]), "requested_model").status == "passed"


def test_a_call_that_cannot_be_checked_hides_no_other():
    doubtful = interaction(completion("Hi", id="a"), request={})
    assert failed(audit(doubtful, interaction(completion("Hi", model="other")))) == ["requested_model"]
    found = check(audit(doubtful, doubtful, interaction(completion("Hi"))), "requested_model")
    assert found.status == "not checked"
    assert found.detail.endswith("names no model; 1 more call could not be checked either; 1 other call passed")


CHUNKS = chat("Hello", "m", "1")[1]
NO_ENDING = [*CHUNKS[:2], *CHUNKS[3:]]


def message_of(**fields):
    return completion(None) | {"choices": [{"finish_reason": "stop", "message": {"content": None, **fields}}]}


@pytest.mark.parametrize(
    ("uri", "reply", "status"),
    [
        (ELSEWHERE, completion("Hi", id=""), "not checked"),
        (ELSEWHERE, completion("Hi", id="", finish="length"), "failed"),
        (CHAT, completion("Hi", id=""), "failed"),
        (OPENROUTER, completion("Hi", finish=None), "not checked"),
        (OPENROUTER, completion("", finish=None), "failed"),
        (CHAT, completion("Hi", finish=None), "failed"),
        (ELSEWHERE, completion("Hi", finish="abort"), "failed"),
        (ELSEWHERE, NO_ENDING, "not checked"),
        (ELSEWHERE, NO_ENDING[:-1], "failed"),
        (CHAT, NO_ENDING, "failed"),
        (CHAT, message_of(function_call={"name": "f", "arguments": "{}"}), "passed"),
        (CHAT, message_of(audio={"data": "UklG"}), "passed"),
        (CHAT, message_of(function_call={"name": ""}, audio={"data": ""}), "failed"),
    ],
)
def test_a_reply_fails_only_where_the_cassette_shows_that_it_is_not_whole(uri, reply, status):
    assert check(audit(interaction(reply, uri)), "whole_replies").status == status


def test_a_reply_that_was_not_recorded_neither_passes_nor_fails():
    findings = audit(interaction(""))
    assert (findings.passed, failed(findings)) == (False, [])
    assert "was not recorded" in check(findings, "whole_replies").detail


DONE, EVENTS, _ = responses("Hello", "m", "1")
QUEUED = DONE | {"status": "queued", "output": [], "usage": None}


def started(reply=QUEUED, background=True):
    return interaction(reply, f"{OPENAI}/responses", request={"model": "m", "background": background})


def poll(reply, tail="?stream=false", base=OPENAI):
    return interaction(reply, f"{base}/responses/resp_1{tail}", method="GET")


@pytest.mark.parametrize(
    "interactions",
    [
        [started(), poll(QUEUED | {"status": "in_progress"}), poll(DONE), poll(DONE)],
        [started(), poll({"error": {"message": "Try again."}}), poll(DONE, "")],
        [started(EVENTS[:2]), poll(EVENTS[2:], "?starting_after=1&stream=true")],
        [started(EVENTS), poll(DONE)],
    ],
)
def test_a_call_in_the_background_is_one_call_with_its_final_reply(interactions):
    findings = audit(*interactions)
    assert {one.status for one in findings.checks} == {"passed"}
    assert (findings.figures.calls, findings.figures.total_tokens) == (1, 110)


@pytest.mark.parametrize(
    "polls", [[], [poll(QUEUED)], [poll(DONE | {"id": "resp_2"})], [poll(DONE, base="https://example.org/v1")]]
)
def test_a_call_in_the_background_whose_end_is_not_recorded_is_not_checked(polls):
    findings = audit(started(), *polls)
    assert (check(findings, "whole_replies").status, findings.figures.total_tokens) == ("not checked", None)


@pytest.mark.parametrize(
    ("interactions", "gate"),
    [
        ([started(), poll(DONE | {"status": "incomplete"})], "whole_replies"),
        ([started(), poll(DONE | {"status": "cancelled"}, "/cancel")], "whole_replies"),
        ([started(), poll(DONE | {"model": "other"})], "requested_model"),
        ([started(), poll(DONE | {"status": "failed", "error": {"message": "Gone."}})], "no_api_error"),
        ([started(), poll(DONE), started(), poll(DONE)], "unique_replies"),
        ([started(background=False)], "whole_replies"),
    ],
)
def test_a_call_in_the_background_can_fail(interactions, gate):
    assert failed(audit(*interactions)) == [gate]


MESSAGE, MESSAGE_EVENTS, _ = messages("Hello", "m", "1")


@pytest.mark.parametrize("reply", [MESSAGE, MESSAGE_EVENTS])
def test_anthropics_calls_pass_every_gate(reply):
    findings = audit(interaction(reply, ANTHROPIC))
    assert ({one.status for one in findings.checks}, findings.figures.total_tokens) == ({"passed"}, 110)


@pytest.mark.parametrize(
    ("replies", "gate"),
    [
        ([MESSAGE, messages("Other words", "m", "1")[0]], "unique_replies"),
        ([MESSAGE_EVENTS[:4]], "whole_replies"),
        ([MESSAGE | {"model": "other"}], "requested_model"),
    ],
)
def test_anthropics_calls_can_fail(replies, gate):
    assert failed(audit(*(interaction(reply, ANTHROPIC) for reply in replies))) == [gate]


def test_groqs_streamed_usage_is_counted():
    ending = CHUNKS[2] | {"x_groq": {"usage": {"prompt_tokens": 3, "completion_tokens": 4}}}
    assert audit(interaction([*CHUNKS[:2], ending, "[DONE]"], ELSEWHERE)).figures.total_tokens == 7


@pytest.mark.parametrize(
    "other",
    [
        interaction("Accepted", "https://mail.example.org/v3/messages", request={"to": "a"}, status=202),
        interaction("", CHAT, status=307),
        interaction({"totalTokens": 3}, "https://example.org/v1beta/models/m:countTokens"),
        {"direction": "sent", "data": {"type": "session.update"}},
    ],
    ids=["mail", "redirect", "another format", "not HTTP"],
)
def test_other_traffic_is_not_checked(other):
    findings = audit(other, interaction(completion("Hi")))
    assert (findings.passed, findings.figures.calls, findings.figures.failed_tries) == (True, 1, 0)
    assert check(findings, "other interactions").status == "not checked"
    assert (audit(other).passed, failed(audit(other))) == (False, [])


def test_a_key_is_found_in_traffic_that_is_not_http():
    assert failed(audit({"direction": "sent", "data": {"token": KEY}})) == ["secrets"]


def leaks(value):
    return failed(audit(interaction(completion("Hi"), headers={"x-api-key": [value]}))) == ["secrets"]


@pytest.mark.parametrize(
    "value",
    [
        "X-AMZ-SECURITY-TOKEN-XXX",
        "${MY_COMPANY_OPENAI_API_KEY}",
        "<ANTHROPIC_API_KEY_GOES_HERE>",
        "sk-ant-api03-not-a-real-key-12345",
        "sk-proj-abc123def456ghi789jkl012",
        "sk-1234567890abcdef1234567890",
        "fakeApiKey1234567890",
        "00000000-0000-0000-0000-000000000000",
        "phc_" + "a1B2c3D4" * 5,
    ],
)
def test_a_made_up_or_public_key_is_no_leak(value):
    assert not leaks(value)


def test_a_random_key_is_a_leak_whatever_words_stand_beside_it():
    draw = random.Random(1)
    for _ in range(20):
        keys = [str(uuid.UUID(int=draw.getrandbits(128))), f"{draw.getrandbits(128):032x}"]
        keys += ["".join(draw.choices(letters, k=32)) for letters in (string.ascii_letters, string.ascii_lowercase)]
        assert all(leaks(form.format(key)) for key in keys for form in ("{}", "sk-test-{}", "API-KEY-{}-XXX"))
    assert leaks("correct-horse-battery-staple")


def test_a_keys_prefix_within_a_long_signature_is_chance():
    signature = "Qx7/" * 200
    assert failed(audit(interaction(completion("Hi", signature=f"{signature}_{KEY}{signature}")))) == []
    assert failed(audit(interaction(completion(f"{signature}\n{KEY}\n{signature}")))) == ["secrets"]
