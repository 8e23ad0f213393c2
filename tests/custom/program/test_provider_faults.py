"""A program that scores an error as a wrong answer gets an error only where that is the agent's own failure."""

import itertools
import json
from contextlib import closing

import pytest

from tests.support.programs import command
from tests.support.provider import Provider, chat, event_stream, prompt_of, unique
from tests.support.server import NOTHING, Response, error

SCORED = """
for task in range(4):
    response = post(chat(task, response_format={"type": "json_object"}))
    row(task, score=int(response.status == 200))
"""
ONE_CALL = """
response = post(json.loads(sys.argv[2]), sys.argv[1], idempotency_key="once")
row(1, status=response.status, body=response.read().decode())
"""
NO_SCHEMAS = error(400, "invalid_request_error", "This response_format type is unavailable now")
STREAM = {"content-type": "text/event-stream"}


def failing_at(numbers, fault):
    count = itertools.count(1)
    return lambda request: fault if next(count) in numbers else unique(request)


def rows(done):
    return done.json["arms"]["program"]["results"]["rows"]


def causes(done):
    return [tried["cause"] for tried in done.json["failed_tries"] if tried["cause"]]


@pytest.mark.parametrize(
    ("fault", "may_be_counted"),
    [
        (error(400, "invalid_request_error", "Billing hard limit has been reached"), False),
        (error(400, "invalid_request_error", "Something that nobody has seen before"), True),
        (NO_SCHEMAS, True),
    ],
)
@pytest.mark.slow
def test_a_400_from_the_third_call_on_stops_the_program(record, provider, cli, fault, may_be_counted):
    provider.answer = failing_at(range(3, 1000), fault)
    stopped = record(SCORED)
    assert (stopped.code, causes(stopped), "--count-as-failed" in stopped.err) == (3, [], may_be_counted)
    provider.answer = unique
    assert [row["score"] for row in rows(cli("resume", "mine", "--json", *command()))] == [1] * 4


def test_a_request_that_the_user_counts_as_failed_reaches_the_program_as_an_error(record, provider, cli):
    provider.answer = lambda request: error(503) if prompt_of(request) == "2" else unique(request)
    assert record(SCORED).code == 3
    done = cli("resume", "mine", "--count-as-failed", "--json", *command())
    assert ([row["score"] for row in rows(done)], causes(done)) == ([1, 1, 0, 1], ["counted_as_failed"])
    assert (done.code, cli("finalize", "mine").code) == (0, 0)


def test_a_program_takes_answers_from_another_server_only_if_that_is_declared(record, cli, env):
    record(SCORED, flags=["--set", "budget.calls=2"])
    with closing(Provider()) as other:
        env(**other.variables)
        resume = ["resume", "mine", "--set", "budget.calls=4", "--json"]
        for refused in record(name="more", flags=["--reuse", "mine"]), cli(*resume, *command()):
            assert (refused.code, "--same-model" in refused.err, other.requests) == (2, True, [])
        assert other.url in cli(*resume, "--same-model", *command()).json["model"]["same_model"]


def test_passing_400s_never_reach_the_program(record, provider):
    provider.answer = failing_at({1, 2, 3}, NO_SCHEMAS)
    assert [row["score"] for row in rows(record(SCORED))] == [1] * 4


@pytest.mark.parametrize(("otherwise", "code"), [("ask(task)", 0), ("pass", 3)])
def test_a_program_whose_schema_is_always_refused_must_ask_again_without_it(record, provider, otherwise, code):
    provider.answer = lambda request: NO_SCHEMAS if "response_format" in request else unique(request)
    done = record(f"{SCORED}    {otherwise}")
    assert (done.code, causes(done)) == (code, ["schema_refused"] * 4)


def test_an_empty_stream_is_asked_for_again_unseen(record, provider):
    events = [*chat("", "m", "empty")[1][:3], {"choices": [], "usage": NOTHING["usage"]}, "[DONE]"]
    provider.answer = failing_at({1, 2}, Response(event_stream(events), headers=STREAM))
    done = record("row(1, body=post(chat('Hi', stream=True)).read().decode())")
    assert (done.code, len(provider.requests), "chatcmpl-empty" in rows(done)[0]["body"]) == (0, 3, False)


@pytest.fixture
def documented(reference, record, provider):
    """Records a program whose one call first meets the documented fault of this name."""
    faults = [json.loads(line) for line in (reference / "provider-faults.jsonl").read_text().splitlines()]

    def run(name):
        (fault,) = (one for one in faults if one["name"] == name)
        body = event_stream(fault["events"]) if "events" in fault else fault["body"]
        provider.answer = failing_at({1}, Response(body, fault["status"], fault["headers"]))
        prompt = (
            {"input": "Hi"} if fault["format"] == "responses" else {"messages": [{"role": "user", "content": "Hi"}]}
        )
        path = "/chat/completions" if fault["format"] == "chat" else f"/{fault['format']}"
        return record(ONE_CALL, path, json.dumps({"model": "m"} | prompt | fault.get("request", {}))), fault

    return run


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("vLLM: the reply limit fills the context", "max_tokens"),
        ("Anthropic: monthly spend cap", "usage limits"),
        ("Gemini: daily quota", "quota"),
        ("Claude refuses temperature", "temperature"),
        ("DeepSeek: reasoning was dropped", "reasoning_content"),
    ],
)
def test_these_faults_stop_the_run_at_once(documented, provider, name, named):
    done, _ = documented(name)
    assert (done.code, len(provider.requests), causes(done)) == (3, 1, [])
    assert (named in done.err, "--count-as-failed" in done.err) == (True, False)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("refused within a conversation", "refused"),
        ("vLLM: a true overflow", "context_length"),
        ("bio_policy", "content_filter"),
    ],
)
def test_these_faults_reach_the_program_and_nothing_else_is_sent(documented, provider, name, cause):
    done, fault = documented(name)
    assert (done.code, len(provider.requests), causes(done)) == (0, 1, [cause])
    (row,) = rows(done)
    assert (row["status"], json.loads(row["body"])) == (fault["status"], fault["body"])


@pytest.mark.parametrize(
    ("name", "seconds"),
    [("Gemini: quota for a minute", 9), ("overloaded as the first event", 1), ("Retry-After as a date", 20)],
)
def test_these_faults_are_waited_out_unseen(documented, provider, clock, name, seconds):
    done, _ = documented(name)
    assert (done.code, len(provider.requests), clock.now) == (0, 2, seconds)
    (row,) = rows(done)
    assert (row["status"], "error" in row["body"]) == (200, False)
