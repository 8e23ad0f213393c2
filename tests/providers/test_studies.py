"""With a model that always answers rightly, a study gives every method 100% or stops, whatever the provider does."""

import itertools
import json
import re
import threading

import pytest

from tests.support.gaia import reply
from tests.support.runs import only_run
from tests.support.server import NOTHING, Response, completion, error
from tests.support.study import rows, write_tasks
from xplearn.providers.retries import GREETING
from xplearn.providers.sending import Sender

NO_SCHEMAS = error(400, "invalid_request_error", "This response_format type is unavailable now")
UNKNOWN = error(400, "invalid_request_error", "Provider returned error")
ONLY_FOR_LONG_PROMPTS = {
    "429": error(429, "tokens", "Request too large for m on tokens per min (TPM): Limit 6000, Requested 7000."),
    "413": error(413, "tokens", "Request too large for model m on tokens per minute (TPM): Limit 6000."),
    "413 of a gateway": Response(b"<html>Request Entity Too Large</html>", 413),
    "400": UNKNOWN,
    "503": error(503),
}


def right(request):
    answer = "desk-" + re.search(r"about (\w+)", request["messages"][-1]["content"] + " about nothing")[1]
    in_json = "JSON" in request["messages"][0]["content"] or "response_format" in request
    return reply(request, json.dumps({"thought": "", "answer": answer}) if in_json else f"FINAL ANSWER: {answer}")


def failing_at(numbers, fault):
    count = itertools.count(1)
    return lambda request: fault if next(count) in numbers else right(request)


def has_schema(request):
    return request.get("response_format", {}).get("type") == "json_schema"


def scores(done):
    return [method["score"]["mean"] for method in done.json["arms"]["study"]["methods"].values()]


def causes(done):
    return [tried["cause"] for tried in done.json["failed_tries"] if tried["cause"]]


@pytest.fixture
def study(cli, serve):
    """Runs a study of six tasks. All the runs of a test call one server, which is `.server`."""
    write_tasks(rows(6))

    def run(answer, *flags, methods="none,history"):
        run.server.answer = answer
        endpoint = ["--base-url", run.server.url, "--model", "m"]
        return cli("study", "tasks.csv", "--methods", methods, "--feedback", "answer", *endpoint, "--json", *flags)

    run.server = serve(None)
    return run


@pytest.mark.parametrize(
    ("fault", "first"), [(UNKNOWN, 1), (UNKNOWN, 3), (UNKNOWN, 7), (NO_SCHEMAS, 1), (NO_SCHEMAS, 7)]
)
def test_three_passing_400s_cost_no_method_its_schema(study, fault, first):
    done = study(failing_at(range(first, first + 3), fault), "--small-model")
    assert (done.code, scores(done), causes(done)) == (0, [1, 1], [])
    assert all(map(has_schema, study.server.requests))


def test_a_schema_that_was_answered_is_never_dropped_and_the_run_resumes_with_it(study, cli):
    count = itertools.count(1)
    stopped = study(lambda r: NO_SCHEMAS if next(count) > 6 and has_schema(r) else right(r), "--small-model")
    assert (stopped.code, cli("resume", only_run()).code) == (3, 3)
    study.server.answer = right
    done = cli("resume", only_run(), "--json")
    assert (done.code, scores(done), done.json["model"]["plain_json_calls"]) == (0, [1, 1], 0)


def test_once_the_first_method_had_to_drop_its_schema_every_method_does(study, cli):
    assert study(failing_at(range(1, 6), NO_SCHEMAS), "--small-model", "--set", "budget.calls=6").code == 3
    done = cli("resume", only_run(), "--set", "budget.calls=12", "--json")
    assert (done.code, scores(done), done.json["model"]["plain_json_calls"]) == (0, [1, 1], 12)
    assert cli("replay").code == 0


def test_methods_that_start_at_once_end_up_with_one_form(study, cli):
    count, other_fell_back = itertools.count(1), threading.Event()

    def answer(request):
        number = next(count)
        if number == 1:
            other_fell_back.wait(30)
        elif number == 8:
            other_fell_back.set()
        return NO_SCHEMAS if 2 <= number <= 6 else right(request)

    done = study(answer, "--small-model", "--jobs", 2)
    assert (done.code, scores(done)) == (0, [1, 1])
    assert done.json["model"]["plain_json_calls"] == 12
    assert cli("replay").code == 0


@pytest.mark.parametrize(
    "empty",
    [
        NOTHING,
        completion("\n", usage=None),
        NOTHING | {"choices": []},
        completion(None, usage=NOTHING["usage"], finish="length"),
    ],
    ids=["no tokens", "no count", "no choice", "cut"],
)
def test_forty_empty_replies_in_a_row_are_asked_for_again(study, cli, empty):
    done = study(failing_at(range(3, 43), empty))
    assert (done.code, scores(done), len(done.json["failed_tries"])) == (0, [1, 1], 40)
    assert cli("replay").code == 0


@pytest.mark.parametrize(
    "fault",
    [
        error(400, message="Context size has been exceeded."),
        error(400, message="CUDA out of memory. Try to reduce the context length or the batch size."),
        error(400, message="Failed to load model. Try a smaller context length."),
        error(400, message="upstream failed. context_window_fallbacks=[], content_policy_fallbacks=[]"),
        completion("The server is busy. Please try again later.", usage=NOTHING["usage"]),
    ],
    ids=["shared context", "memory", "loading", "gateway", "error as text"],
)
def test_a_passing_fault_that_only_sounds_like_the_agents_costs_no_task(study, fault):
    done = study(failing_at(range(3, 9), fault))
    assert (done.code, scores(done), causes(done)) == (0, [1, 1], [])


def test_a_limit_on_the_reply_that_fills_the_context_of_sglang_stops_the_run(study):
    said = "maximum context length of 8192 tokens. 58 tokens from the input messages and 8192 tokens for the completion"
    done = study(failing_at({3}, error(400, message=said)))
    assert (done.code, causes(done)) == (3, [])


def test_empty_replies_that_do_not_end_stop_the_run(study):
    done = study(failing_at(range(3, 1000), NOTHING))
    assert (done.code, causes(done)) == (3, [])


def counting(tokens, text=""):
    return completion(text, usage={"prompt_tokens": 500, "completion_tokens": tokens})


ONLY_THE_STOP_TOKEN = counting(1)
GATEWAYS_TEXT = counting(0, "Sorry, something broke on our side.")


@pytest.mark.parametrize("fault", [ONLY_THE_STOP_TOKEN, counting(3, "\n"), counting(20), GATEWAYS_TEXT])
def test_a_burst_of_replies_that_the_model_did_not_write_costs_no_task(study, cli, fault):
    done = study(failing_at(range(3, 43), fault))
    assert done.code == 0
    assert scores(done) == [1, 1]
    assert cli("replay").code == 0


def test_a_server_that_writes_nothing_after_long_prompts_stops_the_run_after_four_probes(study, cli):
    stopped = study(lambda r: counting(2) if len(json.dumps(r).split("Case n")) > 4 else right(r))
    assert stopped.code == 3
    assert causes(stopped) == []
    assert sum(GREETING in json.dumps(request) for request in study.server.requests) == 4
    study.server.answer = right
    assert scores(cli("resume", only_run(), "--json")) == [1, 1]


def test_an_earlier_start_shows_that_the_server_counts_tokens(study, cli):
    assert study(right, "--set", "budget.calls=2").code == 3
    study.server.answer = failing_at({1, 2}, GATEWAYS_TEXT)
    assert scores(cli("resume", only_run(), "--set", "budget.calls=99", "--json")) == [1, 1]


def test_an_uncounted_text_before_the_first_count_stops_the_run_for_good(study, cli):
    stopped = study(failing_at({1}, GATEWAYS_TEXT))
    assert stopped.code == 3
    assert "--reuse" in stopped.err
    assert cli("resume", only_run()).code == 3
    assert scores(study(failing_at({1}, GATEWAYS_TEXT), "--reuse", "study")) == [1, 1]


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_a_server_that_never_counts_is_believed_and_reused(study, usage):
    assert scores(study(lambda request: right(request) | {"usage": usage})) == [1, 1]
    assert scores(study(None, "--reuse", "study")) == [1, 1]
    assert len(study.server.requests) == 12


def ended_upstream(native):
    whole = completion("FINAL ANSWER: de")
    return whole | {"choices": [whole["choices"][0] | {"native_finish_reason": native}]}


@pytest.mark.parametrize(("native", "failed"), [("network_error", 1), ("ERROR", 1), ("end_turn", 0), (None, 0)])
def test_a_reply_whose_upstream_failed_is_asked_for_again(study, native, failed):
    assert len(study(failing_at({3}, ended_upstream(native))).json["failed_tries"]) == failed


@pytest.mark.parametrize("fault", [GATEWAYS_TEXT, counting(2), counting(30), ended_upstream("error")])
def test_what_an_earlier_release_took_for_an_answer_replays_but_is_not_reused(study, cli, monkeypatch, fault):
    with monkeypatch.context() as earlier:
        earlier.setattr(Sender, "_is_no_answer", lambda *_: None)
        assert study(failing_at({3}, fault)).json["failed_tries"] == []
    assert cli("replay").code == 0
    paid = len(study.server.requests)
    assert scores(study(right, "--reuse", "study")) == [1, 1]
    assert len(study.server.requests) > paid


PAGES = [Response(b"<html>Just a moment</html>", status) for status in (302, 403, 404)]


@pytest.mark.parametrize("fault", [error(498), error(499), *PAGES])
def test_a_gateways_passing_refusal_is_waited_out(study, fault):
    assert scores(study(failing_at(range(3, 13), fault))) == [1, 1]


@pytest.mark.parametrize(("fault", "at"), [(PAGES[2], 1), (error(403), 3), (error(404), 3), (Response(b"No", 401), 3)])
def test_a_page_before_any_answer_or_the_apis_own_refusal_stops_the_run_at_once(study, fault, at):
    assert study(failing_at({at}, fault)).code == 3
    assert len(study.server.requests) == at


def test_a_model_that_stops_at_once_on_one_task_fails_that_task(study, cli):
    def silent_on_one(request):
        return ONLY_THE_STOP_TOKEN if "Case n3" in request["messages"][-1]["content"] else right(request)

    done = study(silent_on_one, methods="none")
    assert done.code == 0
    assert done.json["arms"]["study"]["methods"]["none"]["causes"] == {"unusable_replies": 1}
    assert cli("replay").code == 0


def test_one_empty_reply_with_billed_tokens_is_sent_again(study):
    done = study(failing_at({3}, completion("")), methods="none")
    assert (done.code, scores(done), len(done.json["failed_tries"])) == (0, [1], 1)


def test_an_empty_reply_that_an_earlier_release_took_for_an_answer_is_not_reused(study, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("xplearn.providers.sending.wrote_nothing", lambda reply: False, raising=False)
        assert scores(study(failing_at(range(2, 8), NOTHING)))[0] < 1
    done = study(right, "--reuse", "study")
    assert (done.code, scores(done)) == (0, [1, 1])
    assert done.json["reuse"]["reused"]["calls"] > 0


@pytest.mark.parametrize("fault", ONLY_FOR_LONG_PROMPTS)
@pytest.mark.slow
def test_a_fault_that_only_long_prompts_meet_stops_the_run(study, cli, fault):
    stopped = study(lambda r: ONLY_FOR_LONG_PROMPTS[fault] if len(json.dumps(r).split("Case n")) > 4 else right(r))
    assert (stopped.code, causes(stopped), "--count-as-failed" in stopped.err) == (3, [], True)
    study.server.answer = right
    assert scores(cli("resume", only_run(), "--json")) == [1, 1]


@pytest.mark.parametrize("fault", ONLY_FOR_LONG_PROMPTS)
def test_a_fault_that_passes_within_a_minute_is_waited_out(study, clock, fault):
    count = itertools.count(1)
    done = study(lambda request: ONLY_FOR_LONG_PROMPTS[fault] if next(count) > 8 and clock.now < 60 else right(request))
    assert (done.code, scores(done)) == (0, [1, 1])
