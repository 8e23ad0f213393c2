"""A program is recorded as it is, under the rules of any other run."""

import os
import threading
import time
from pathlib import Path

import pytest

import xplearn
from tests.support.programs import KEY, TASKS, command, first_then, rows, wait_for
from tests.support.provider import Cut, Held, Provider, event_stream, messages, unique
from tests.support.runs import failed_gates, lines, only_run, statuses
from tests.support.server import DROP, TOO_LONG, Response, completion, error

STREAM = "response = post(chat('Hi', stream=True))\n"


@pytest.mark.slow
def test_a_program_is_recorded_audited_packed_and_extended(record, cli, provider):
    done = record(TASKS, 20)
    assert (done.code, done.json["usage"]["calls"], done.json["usage"]["total_tokens"]) == (0, 20, 2200), done.err
    assert [row["reply"] for row in rows(done)] == [row["reply"] for row in lines(Path("rows.jsonl"))]
    assert {headers["authorization"] for headers in provider.headers} == {f"Bearer {KEY}"}
    assert set(provider.paths) == {"/v1/chat/completions"}

    audited = cli("audit", "mine", "--json", *command(20))
    assert (audited.code, statuses(audited)["replay"], statuses(audited)["code"]) == (0, "passed", "passed")
    assert cli("replay", "mine", *command(20)).code == 0
    assert cli("pack", "mine", "-o", "mine.zip", "--private").code == 0
    assert cli("audit", "mine.zip", *command(20)).code == 0
    assert len(provider.requests) == 20

    more = record(None, 30, name="more", flags=["--reuse", "mine"])
    assert (more.code, provider.prompts[20:]) == (0, [str(task) for task in range(20, 30)])
    reuse = more.json["reuse"]
    assert (reuse["run"], reuse["reused"]["calls"], reuse["paid"]["calls"]) == (done.json["run"], 20, 10)
    assert (rows(more)[:20], len(rows(more))) == (rows(done), 30)
    assert len(lines(Path("rows.jsonl.1.bak"))) == 20
    Path("cassettes", done.json["run"]).rename("gone")
    assert cli("audit", "more", *command(30)).code == 0


def test_without_its_command_a_run_opens_but_is_not_verified(record, cli):
    record(TASKS, 2)
    audited = cli("audit", "mine", "--json")
    found = statuses(audited)
    assert (audited.code, found["record"], found["evidence"], found["replay"]) == (1, "passed", "passed", "not checked")
    replayed = cli("replay")
    assert (replayed.code, replayed.out.startswith("not run")) == (2, True)
    assert [cli(verb, "mine").code for verb in ("finalize", "report", "export")] == [0, 0, 0]
    assert "not run" in xplearn.load("mine").not_replayed


def test_no_key_reaches_a_file_of_the_run(record, provider, env):
    env(GROQ_API_KEY="a-key-that-is-never-sent")
    provider.answer = first_then(error(429, message=f"Slow down, {KEY}."))
    body = """
    row(1, key=os.environ["GROQ_API_KEY"], reply=ask("My key is " + os.environ["OPENAI_API_KEY"]).split()[0])
    ask("Hi", authorization="Bearer a-key-in-the-code", x_gateway_token="a-gateway-token")
    """
    done = record(body, "--api-key", KEY)
    assert (done.code, provider.prompts[0]) == (0, f"My key is {KEY}"), done.err
    stored = b"".join(path.read_bytes() for side in ("cassettes", "evidence") for path in Path(side).glob("*/*"))
    assert [key for key in (KEY, "never-sent", "in-the-code", "gateway-token") if key.encode() in stored] == []


@pytest.mark.slow
def test_threads_and_processes_replay_in_any_order_and_tags_tell_equal_requests_apart(record, provider, cli):
    together = threading.Barrier(8)
    provider.answer = lambda request: (together.wait(20), unique(request))[1]
    body = """
    import random, subprocess
    from concurrent.futures import ThreadPoolExecutor
    if len(sys.argv) == 1:
        children = [subprocess.Popen([sys.executable, "exp.py", name]) for name in "ab"]
        sys.exit(max(child.wait() for child in children))
    tasks = random.sample([f"{sys.argv[1]}{number}" for number in range(8)], 8)
    list(ThreadPoolExecutor(4).map(lambda task: row(task, reply=ask("Same", x_xplearn_tag=task)), tasks))
    """
    done = record(body)
    assert (done.code, len({row["reply"] for row in rows(done)})) == (0, 16), done.err
    assert cli("audit", "mine", *command()).code == 0
    assert not any("x-xplearn-tag" in headers for headers in provider.headers)


def test_equal_requests_are_separate_draws_in_their_order(record):
    done = record("for task in range(3): row(task, reply=ask('Same'))")
    assert (done.code, len({row["reply"] for row in rows(done)})) == (0, 3)


def test_each_provider_gets_its_own_calls(record, provider, cli, monkeypatch):
    other = Provider()
    body = "row(1, a=ask('Same'), b=ask('Same', variable='JUDGE_URL', authorization='Bearer the-judges-key'))"
    done = record(body, flags=["--redirect", f"JUDGE_URL={other.url}"])
    other.close()
    assert (done.code, len(done.json["model"]["hosts"])) == (0, 2), done.err
    assert [[one["authorization"] for one in server.headers] for server in (provider, other)] == [
        [f"Bearer {KEY}"],
        ["Bearer the-judges-key"],
    ]
    for name in [*provider.variables, "OPENAI_API_KEY"]:  # a reviewer has none of them
        monkeypatch.delenv(name)
    assert cli("audit", "mine", *command()).code == 0


def test_hosted_providers_are_priced_and_a_limit_in_dollars_holds(record, provider, hosted, cli, monkeypatch):
    for name in provider.variables:
        monkeypatch.delenv(name)
    sent = hosted(
        lambda request: (
            completion("Hi", model="gpt-4o") if "gpt" in request["model"] else messages("Hi", request["model"], "1")[0]
        )
    ).sent
    body = """
    post(chat('Hi', 'gpt-4o', max_tokens=10)).read()
    post(chat('Hi', 'claude-haiku-4-5', max_tokens=10_000), '/v1/messages?beta=true', 'ANTHROPIC_API_URL').read()
    """
    stopped = record(body, results=None, flags=["--set", "budget.usd=0.01"])
    assert (stopped.code, "budget.usd" in stopped.err, len(sent)) == (3, True, 1)
    done = cli("resume", "mine", "--set", "budget.usd=1", "--json", *command())
    assert [str(request.url) for request in sent] == [
        "https://api.openai.com/v1/chat/completions",
        "https://api.anthropic.com/v1/messages?beta=true",
    ]
    assert done.json["usage"]["cost_usd"] == pytest.approx((100 * 2.5 + 10 * 10 + 100 * 1 + 10 * 5) / 1e6)
    assert (done.json["model"]["provider"], done.json["model"]["official_hosts"]) == ("anthropic, openai", True)


def test_a_limit_in_dollars_stops_before_a_call_with_no_price(record, provider):
    done = record(TASKS, 1, flags=["--set", "budget.usd=5"])
    assert (done.code, "no price is known" in done.err, provider.requests) == (3, True, [])


def test_a_stream_passes_through_as_it_arrives(record, provider):
    provider.answer = lambda request: Held("Hello there", lambda: wait_for("seen"))
    done = record(
        f"{STREAM}first = response.readline(); open('seen', 'w')\nrow(1, text=(first + response.read()).decode())"
    )
    assert (done.code, done.json["usage"]["total_tokens"], done.json["failed_tries"]) == (0, 110, []), done.err
    assert xplearn.load("mine").calls[0]["reply"] == "Hello there"


@pytest.mark.parametrize("cleanly", [False, True])
def test_a_cut_stream_is_a_lost_call_and_enters_no_score(record, provider, cli, cleanly):
    provider.answer = first_then(Cut(cleanly), Cut(cleanly))
    done = record(f"{STREAM}try: response.read(); row(1, score=1)\nexcept Exception: row(1, score=0)")
    assert (done.code, done.json["usage"]["lost_calls"], "went on without an answer" in done.err) == (3, 1, True)
    assert lines(Path("rows.jsonl")) == [{"task": 1, "score": 0}]
    done = cli("resume", "mine", "--json", *command())  # the second cut is now sent again, unseen
    assert (done.code, rows(done), done.json["usage"]["lost_calls"]) == (0, [{"task": "1", "score": 1}], 2)


def test_a_program_may_ask_again_after_an_error_in_a_stream(record, provider):
    broken = event_stream([{"choices": []}, {"error": {"message": "The server had an error."}}])
    provider.answer = first_then(Response(broken, headers={"content-type": "text/event-stream"}))
    done = record(
        f"while True:\n    try: {STREAM.strip()}; row(1, text=response.read().decode()); break\n    except Exception: pass"
    )
    assert (done.code, [(one["call"], one["outcome"]) for one in done.json["failed_tries"]]) == (0, [(1, "error")])


def test_the_worlds_failures_are_waited_out_unseen(record, provider):
    provider.answer = first_then(error(429), error(503), DROP)
    done = record(TASKS, 1)
    assert (done.code, [one["outcome"] for one in done.json["failed_tries"]]) == (0, ["error", "error", "lost"])


def test_the_agents_failure_reaches_the_program_and_its_replay(record, provider):
    provider.answer = first_then(TOO_LONG)
    done = record(
        "response = post(chat('Long')); row(1, status=response.status, retry=response.getheader('x-should-retry')); ask('Hi')"
    )
    assert (done.code, rows(done)) == (0, [{"task": "1", "status": 400, "retry": "false"}])
    assert done.json["failed_tries"][0]["cause"] == "context_length"


def test_a_bad_key_stops_a_program_that_would_count_it_as_wrong(record, provider, cli):
    provider.answer = first_then(error(401, message="Bad key."))
    done = record("for task in range(3): row(task, score=post(chat(task)).status == 200)")
    assert (done.code, "HTTP 401" in done.err, len(provider.requests), Path("rows.jsonl").exists()) == (
        3,
        True,
        1,
        False,
    )
    assert [row["score"] for row in rows(cli("resume", "mine", "--json", *command()))] == [True] * 3


def test_a_gate_halts_the_program(record, provider, cli):
    provider.answer = lambda request: Response(completion("Hi", model="cheaper"))
    done = record(TASKS, 5)
    assert (done.code, done.json["status"], len(provider.requests)) == (1, "halted", 1)
    assert (list(failed_gates(done.json)), cli("finalize", "mine").code) == (["requested_model"], 1)


def test_a_request_that_the_sdk_repeats_after_its_timeout_is_paid_for_once(record, provider):
    provider.answer = lambda request: (time.sleep(0.5), unique(request))[1]
    body = """
    try: reply = ask('Slow', timeout=0.2)
    except TimeoutError: reply = None
    if reply is None:
        time.sleep(0.1)
        reply = ask('Slow')
    row(1, reply=reply)
    """
    done = record(body)
    assert (done.code, len(provider.requests)) == (0, 1), done.err


def test_a_run_with_no_call_is_rejected_with_the_usual_causes(record):
    done = record("row(1, score=1)")
    assert (done.code, "cache" in failed_gates(done.json)["calls_recorded"]) == (1, True)


@pytest.mark.parametrize(
    ("ending", "problem"),
    [
        ("sys.exit(4)", "ended with status 4"),
        ("pass", "did not write rows.jsonl"),
        ("row(1, score='good')", 'rows.jsonl, line 1: the score should be a number, not "good"'),
        ("open('rows.jsonl', 'w').write('{\"id\": 1}')", 'no column is named "task"'),
    ],
)
@pytest.mark.slow
def test_a_program_that_ends_badly_is_mended_and_resumed_for_free(record, provider, cli, ending, problem):
    done = record(f"ask('Hi')\n{ending}")
    assert (done.code, problem in done.err, done.err.rstrip().endswith("exp.py")) == (3, True, True), done.err
    Path("exp.py").write_text(Path("exp.py").read_text().replace(f"\n{ending}\n", "\nrow(1, score=1)\n"))
    done = cli("resume", "mine", "--json", *command())
    assert (done.code, len(provider.requests), len(done.json["code"])) == (0, 1, 2)


def test_resume_needs_the_command_and_drops_no_recorded_call(record, provider, cli):
    assert record(TASKS, 4, flags=["--set", "budget.calls=3"]).code == 3
    assert "give it after --" in cli("resume", "mine").refusal()
    fewer = cli("resume", "mine", *command(2))
    assert (fewer.code, "did not make 1 of the recorded calls" in fewer.err) == (3, True)
    assert cli("resume", "mine", "--set", "budget.calls=4", *command(4)).code == 0
    assert provider.prompts == ["0", "1", "2", "3"]


def test_resume_cannot_move_to_another_provider(record, cli, monkeypatch, hosted):
    record(TASKS, 2, flags=["--set", "budget.calls=1"])
    monkeypatch.delenv("OPENAI_BASE_URL")
    sent = hosted(lambda request: DROP).sent
    assert ("another provider" in cli("resume", "mine", *command(2)).refusal(), sent) == (True, [])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["python", "exp.py"], "after --"),
        (["--", "no-such-program"], "was not found"),
        (["--results", "../rows.csv", *command()], "under the current folder"),
        (["--column", "score=right", *command()], "--results"),
        (["--exit-codes", "zero", *command()], "--exit-codes"),
        (["--include", "nowhere", *command()], "--include"),
        (["--may-differ", "seconds", *command()], "no --results"),
        (["--results", "r.csv", "--may-differ", "task", *command()], "cannot differ"),
        (["--redirect", "PATH=http://127.0.0.1:1", *command()], "takes a variable"),
        (["--redirect", "JUDGE_URL", *command()], "is not set"),
        (["--set", "model.temperature=0", *command()], "only these can be set"),
        (["--allow-refused", "models", *command()], "a method and a path"),
        (["--name", "My Run", *command()], "name"),
        (["--reuse", "nothing", *command()], "no run"),
    ],
)
def test_bad_flags_leave_no_run(cli, provider, arguments, named):
    assert (named in cli("record", *arguments).refusal(), os.listdir()) == (True, [])  # noqa: PTH208


def test_a_command_is_refused_for_any_other_run(cli, won):
    assert "no effect" in cli("audit", won, *command()).refusal()
    assert cli("replay", only_run(), *command()).code == 2
