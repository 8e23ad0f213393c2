"""A bad night at the provider ends in the right figures, a resumable stop or a rejection."""

import contextlib
import itertools
import json
import random
import socket
import threading
import time
from pathlib import Path

import pytest

from tests.support.runs import QUICK, failed_gates, lines, many_arms, mend_hashes, only_run, write_lines
from tests.support.server import (
    DROP,
    GONE,
    SHORTEST_WIN,
    TOO_LONG,
    Response,
    completion,
    error,
    script,
    wanderer,
)
from xplearn.providers.access import Access
from xplearn.providers.transport import Transport
from xplearn.record.cassette import HttpRequest
from xplearn.record.recorder import NoResponse

CAMPAIGN = """
name = "night"
seed = 1
gates = ["requested_model", "unique_replies", "episode_counts", { name = "no_api_error", retry = true, tolerate = 10 }]
[arms.llm]
kind = "in_context"
world = { like = "book", max_moves = 12 }
prompt = "short"
"""
JUNK = {
    "dropped": DROP,
    "only keep-alive": Response(b"\n \n"),
    "cut": Response(b'{"id": "chatcmpl', headers={"content-length": 999}),
    "html": Response(b"<html>Please wait</html>"),
    "no choices": completion("", choices=[]),
    "no model": completion("ACTION: go north", model=None),
    "partial": Response(completion("ACTION: go north"), headers={"x-dashscope-partialresponse": "true"}),
    "nothing read": completion("", usage={"prompt_tokens": 0, "completion_tokens": 0}),
    "aborted": completion("ACTION: go north", finish="insufficient_system_resource"),
}


@pytest.fixture
def night(cli, serve):
    """Runs a campaign that is not strict. The server of the last run is `.server`."""
    Path("night.toml").write_text(CAMPAIGN)

    def run(answer, *flags):
        run.server = serve(answer)
        return cli("run", "night.toml", "--base-url", run.server.url, "--model", "m", "--json", *flags)

    return run


def play(done):
    """What the agent did, and what its answered calls took."""
    return done.json["arms"]["llm"] | {"seconds": None}, done.json["usage"]["calls"], done.json["usage"]["total_tokens"]


def failing_at(numbers, fault):
    count = itertools.count(1)
    return lambda request: fault if next(count) in numbers else wanderer(request)


def failing_for_the_third_move(fault):
    seen = []

    def answer(request):
        if request not in seen:
            seen.append(request)
        return fault if seen[2:3] == [request] else wanderer(request)

    return answer


@pytest.mark.parametrize("fault", JUNK)
@pytest.mark.slow
def test_a_lost_or_useless_reply_is_sent_again_three_times_and_each_is_listed(night, cli, fault):
    calm, done = night(wanderer), night(failing_at({3, 4, 5}, JUNK[fault]))
    assert (done.code, play(done)) == (0, play(calm))
    assert [(failed["call"], failed["cause"]) for failed in done.json["failed_tries"]] == [(3, None)] * 3
    assert cli("replay").code == 0


@pytest.mark.parametrize("fault", ["dropped", "html", "no model"])
def test_after_the_fourth_try_the_run_stops_and_resumes_to_the_same_figures(night, cli, fault):
    calm, done = night(wanderer), night(failing_at({3, 4, 5, 6}, JUNK[fault]))
    assert (done.code, len(night.server.requests), done.json["arms"]["llm"]["failed_calls"]) == (3, 6, 0)
    assert cli("replay").code == 0
    assert play(cli("resume", done.json["run"], "--json")) == play(calm)


@pytest.mark.parametrize("fault", ["dropped", "html", "no model"])
def test_each_try_that_may_have_been_billed_is_charged(night, fault):
    done = night(failing_at({1, 2}, JUNK[fault]), "--set", "budget.calls=13")
    assert (done.code, len(night.server.requests), done.json["usage"]["calls"]) == (3, 13, 11)


def test_the_strict_protocol_sends_a_lost_call_again_and_waits_out_an_overload(strict):
    done, _ = strict(DROP, error(429, "engine_overloaded_error"), *SHORTEST_WIN)
    assert (done.code, done.json["usage"]["lost_calls"], done.json["usage"]["failed_tries"]) == (0, 1, 1)


@pytest.mark.parametrize("seconds", [10, 600])
def test_an_outage_is_waited_out_and_costs_no_move(night, cli, clock, seconds):
    calm, count = night(wanderer), itertools.count(1)
    done = night(lambda request: error(503) if next(count) > 2 and clock.now < seconds else wanderer(request))
    assert (done.code, play(done)) == (0, play(calm))
    assert cli("replay").code == 0


def test_a_limit_on_replies_that_fills_the_context_is_the_set_ups_failure(night):
    said = "maximum context length is 8192 tokens. However, you requested (200 in the messages, 8192 in the completion)"
    done = night(lambda request: error(400, message=said))
    assert (done.code, "model.max_tokens" in done.err, done.json["arms"]["llm"]["failed_calls"]) == (3, True, 0)


def test_a_server_that_goes_away_and_comes_back_is_waited_for(night, clock, monkeypatch):
    calm, send, count = night(wanderer), Transport.send, itertools.count(1)

    def refuse_for_a_minute(*arguments, **keywords):
        if next(count) > 2 and clock.now < 60:
            raise NoResponse("could not connect", sent=False)
        return send(*arguments, **keywords)

    monkeypatch.setattr(Transport, "send", refuse_for_a_minute)
    assert play(night(wanderer)) == play(calm)
    assert clock.now >= 60


def test_an_outage_that_does_not_end_stops_the_run_with_no_result(night, cli):
    done = night(failing_at(range(3, 1000), error(500)))
    assert (done.code, done.json["arms"]["llm"]["failed_calls"]) == (3, 0)
    assert "within 15 minutes: HTTP 500" in done.err
    assert cli("replay").code == 0


def test_random_faults_leave_the_figures_as_they_are(night):
    longer = ["--set", "arms.llm.episodes=8"]
    calm, chance = night(wanderer, *longer), random.Random(1)
    faults = [*JUNK.values(), error(500), error(503), error(429)]
    done = night(lambda request: chance.choice(faults) if chance.random() < 0.15 else wanderer(request), *longer)
    assert (done.code, play(done)) == (0, play(calm))
    assert len(done.json["failed_tries"]) > 10


@pytest.mark.parametrize(
    ("fault", "cause"), [(TOO_LONG, "context_length"), (error(400, "content_filter"), "content_filter")]
)
def test_an_error_that_says_what_is_wrong_with_the_request_is_the_agents_failure(night, cli, fault, cause):
    done = night(failing_for_the_third_move(fault), "--set", "arms.llm.world.max_moves=3")
    assert (done.code, done.json["arms"]["llm"]["lost_moves"]) == (0, 1)
    assert [failed["cause"] for failed in done.json["failed_tries"]] == [cause] * 2
    assert cli("replay").code == 0


@pytest.mark.parametrize(("times", "causes"), [(3, []), (8, ["context_length"])])
def test_an_overflow_of_a_shared_context_is_the_agents_only_if_it_lasts(night, times, causes):
    done = night(failing_at(range(3, 3 + times), error(500, message="Context size has been exceeded.")))
    assert [failed["cause"] for failed in done.json["failed_tries"] if failed["cause"]] == causes


@pytest.mark.parametrize("fault", [DROP, error(500), error(400, message="Bad image.")])
@pytest.mark.slow
def test_a_request_that_always_fails_costs_no_move_however_often_the_run_is_resumed(night, cli, fault):
    done = night(failing_for_the_third_move(fault))
    resumed = [cli("resume", done.json["run"], "--json") for _ in range(3)]
    assert (resumed[-1].code, resumed[-1].json["arms"]["llm"]["lost_moves"]) == (3, 0)


def test_a_refusal_of_the_first_request_stops_the_run_within_seconds(night, clock):
    done = night(lambda request: error(400, message="Unknown field: colour"))
    assert (done.code, done.json["arms"]["llm"]["failed_calls"], "parameters" in done.err) == (3, 0, True)
    assert clock.now < 10


def test_a_changed_snapshot_stops_the_run_at_its_first_reply_which_is_not_used(night, cli):
    def serving(*names):
        ahead = itertools.chain(names, itertools.repeat(names[-1]))
        return lambda request: wanderer(request) | {"model": next(ahead)}

    calm = night(serving("m-2026-01-01"))
    done = night(serving("m-2026-01-01", "m-2026-01-01", "m-2026-02-02", "m-2026-02-02", "m-2026-01-01"))
    assert (done.code, len(night.server.requests)) == (3, 3)
    assert 'changed from "m-2026-01-01" to "m-2026-02-02"' in done.err
    assert cli("resume", done.json["run"]).code == 3
    resumed = cli("resume", done.json["run"], "--json")
    assert (play(resumed), resumed.json["model"]["answered_as"]) == (play(calm), ["m-2026-01-01"])
    assert cli("replay").code == 0


def test_a_substitute_still_rejects_the_run(night):
    done = night(failing_at({3}, completion("ACTION: go north", model="other")))
    assert (done.code, "requested_model" in failed_gates(done.json)) == (1, True)


@pytest.mark.parametrize(
    ("refused", "refusal", "form"),
    [
        (["json_schema"], "This response_format type is unavailable now", {"type": "json_object"}),
        (["json_schema"], "Request contains an invalid argument", {"type": "json_object"}),
        (["json_schema", "json_object"], "response_format is not supported", None),
    ],
)
def test_where_a_schema_is_refused_the_run_goes_on_with_plain_json_and_says_so(night, cli, refused, refusal, form):
    def answer(request):
        if request.get("response_format", {}).get("type") in refused:
            return error(400, "invalid_request_error", refusal)
        return completion(json.dumps({"action": "look around"}), id=str(len(night.server.requests)))

    done, last = night(answer, "--set", "arms.llm.replies=schema"), night.server.requests[-1]
    assert (done.code, done.json["arms"]["llm"]["lost_moves"], done.json["model"]["plain_json_calls"]) == (0, 0, 12)
    assert (last.get("response_format"), '"enum": [' in last["messages"][0]["content"]) == (form, True)
    assert len(night.server.requests) <= 22
    assert "calls asked for plain JSON: 12" in cli("audit", only_run()).out


def test_with_the_users_own_key_at_openrouter_the_limit_in_dollars_holds(cli, hosted, env):
    env(OPENROUTER_API_KEY="k")
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0, "is_byok": True}
    usage["cost_details"] = {"upstream_inference_cost": 0.01}
    transport = hosted(lambda request: wanderer(request) | {"usage": usage})
    done = cli("run", "7-2-any", "--provider", "openrouter", *QUICK, "--set", "budget.usd=0.05", "--json")
    assert (done.code, len(transport.sent), done.json["usage"]["cost_usd"]) == (3, 4, 0.04)


def test_resume_checks_the_whole_record_before_it_pays(cli, serve):
    server = serve(script("go north", *GONE))
    cli("run", *many_arms(2, moves=2), "--base-url", server.url)
    first, second = only_run() / "a0.jsonl", only_run() / "a1.jsonl"
    write_lines(second, lines(first)[:2])  # the later arm gets a call that is not its own
    mend_hashes(only_run())
    server.answer, before = wanderer, len(server.requests)
    assert (cli("resume", only_run()).code, len(server.requests)) == (1, before)


@contextlib.contextmanager
def trickling(opening):
    """Gives the URL of a server that sends `opening`, and then one byte at a time for as long as anyone listens."""

    def serve_once():
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            connection.recv(65536)
            connection.sendall(opening)
            for _ in range(500):
                connection.sendall(b"x")
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve_once, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


@pytest.mark.parametrize(
    "opening",
    [b"HTTP/1.1 200 OK\r\nx-slow: ", b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 200 OK\r\ncontent-length: 500\r\n\r\n"],
    ids=["headers", "body of no stated length", "body"],
)
def test_a_response_that_trickles_in_meets_the_timeout(opening):
    with trickling(opening) as url, pytest.raises(NoResponse, match=r"within 0\.3 s"):
        Transport(Access(url, None, []), 0.3).send(HttpRequest(method="POST", uri=url, headers={}, body="{}"))


def test_a_connection_has_tcp_keepalive_while_it_waits(serve, monkeypatch):
    opened, connect, kept_alive = [], socket.create_connection, []

    def answer(request):
        kept_alive.append(opened[0].getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        return completion("Hello")

    monkeypatch.setattr(socket, "create_connection", lambda *a, **k: opened.append(connect(*a, **k)) or opened[0])
    url = serve(answer).url
    Transport(Access(url, None, []), 9).send(HttpRequest(method="POST", uri=url, headers={}, body="{}"))
    assert kept_alive[0]


def test_12_jobs_meet_few_refusals_from_a_provider_that_takes_three_calls_at_once(cli, serve):
    room, refused, first_wave = threading.Semaphore(3), [], threading.Event()

    def answer(request):
        if not room.acquire(blocking=False):
            refused.append(request)
            if len(refused) >= 9:
                first_wave.set()
            return error(429)
        first_wave.wait(0.3)
        time.sleep(0.01)
        room.release()
        return wanderer(request) | {"id": f"chatcmpl-{next(numbers)}"}

    numbers = itertools.count()
    done = cli("run", *many_arms(12, moves=4), "--base-url", serve(answer).url, "--jobs", 12, "--json")
    assert done.json["usage"]["calls"] == 48
    assert 0 < len(refused) < 24
