import json
import threading
from pathlib import Path

import pytest

from tests.support.runs import lines, many_arms, only_run, results
from tests.support.server import DROP, SHORTEST_WIN, completion, error, wanderer

PRICE = ["--set", "model.price={input = 3, output = 15}"]


def greedy(request):
    """Uses as many tokens as the request allows."""
    prompt = sum(len(message["content"]) for message in request["messages"])
    return wanderer(request) | {"usage": {"prompt_tokens": prompt, "completion_tokens": 100}}


@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.parametrize(
    ("limit", "figure", "step"), [("calls", "calls", 7), ("tokens", "total_tokens", 15_000), ("usd", "cost_usd", 0.05)]
)
@pytest.mark.slow
def test_a_limit_covers_all_units_and_restarts_and_is_never_overshot(cli, serve, jobs, limit, figure, step):
    server = serve(greedy)
    campaign = ["run", *many_arms(4, moves=8), "--base-url", server.url, *PRICE, "--json"]
    first = cli(*campaign, "--jobs", jobs, "--set", f"budget.{limit}={step}")
    assert (first.code, f"budget.{limit}" in first.err) == (3, True)
    assert step * 0.8 < first.json["usage"][figure] <= step
    again = cli("resume", only_run(), "--json")
    assert (again.code, len(server.requests)) == (3, again.json["usage"]["calls"])
    assert again.json["usage"][figure] <= step
    if jobs == 1:  # with several, another unit's shorter call may still fit
        assert again.json["usage"] == first.json["usage"]

    second = cli("resume", only_run(), "--jobs", jobs, "--set", f"budget.{limit}={2 * step}", "--json")
    assert (second.code, second.json["budget"][limit]) == (3, 2 * step)
    assert step * 1.7 < second.json["usage"][figure] <= 2 * step
    assert cli("replay").code == 0

    last = cli("resume", only_run(), "--jobs", jobs, "--set", f"budget.{limit}={99 * step}", "--json")
    raised = [record["limits"][limit] for record in lines(only_run() / "journal.jsonl") if record["type"] == "budget"]
    assert (last.code, len(server.requests), raised) == (0, 32, [2 * step, 99 * step])
    assert results(last.json) == results(cli(*campaign, "--root", "unlimited").json)


def test_a_lost_call_is_charged_and_a_refusal_is_not(strict, cli):
    _, server = strict(error(429), error(429), DROP, *SHORTEST_WIN, flags=["--set", "budget.calls=3"])
    done = cli("resume", only_run(), "--json")
    assert (done.code, done.json["usage"]["calls"], len(server.requests)) == (3, 2, 5)


def test_a_reply_that_counts_no_tokens_stays_charged_at_its_worst(strict):
    silent = [completion("ACTION: look around", id=str(number), usage=None) for number in range(9)]
    assert strict(*silent, flags=["--set", "budget.tokens=25000"])[0].json["usage"]["calls"] == 2


def test_a_dollar_limit_without_a_price_is_refused_also_by_resume(strict, cli):
    assert "no price is known" in strict(flags=["--set", "budget.usd=1"])[0].refusal()
    strict(DROP)
    assert "no price is known" in cli("resume", only_run(), "--set", "budget.usd=1").refusal()
    assert "only budget" in cli("resume", only_run(), "--set", "seed=1").refusal()


def test_the_price_used_is_recorded(strict):
    evidence = strict(*SHORTEST_WIN, flags=PRICE)[0].json
    assert evidence["model"]["price"].items() >= {"input": 3, "output": 15}.items()
    assert evidence["usage"]["cost_usd"] == pytest.approx(11 * (100 * 3 + 10 * 15) / 1e6)


def test_a_dry_run_needs_no_key_writes_nothing_and_shows_the_most_that_can_be_spent(cli):
    output = 60 * 8192
    cost = (output * 15 + (600_000 - output) * 3) / 1e6
    assert cli("run", "7-2", "--dry-run", "--json").json["at_most"] == pytest.approx(
        {"calls_needed": 50, "calls": 60, "tokens": 600_000, "cost_usd": cost}
    )
    assert "$2.00" in cli("run", "7-2", "--dry-run", "--set", "budget.usd=2").out
    assert "no price is known" in cli("run", "7-2", "--dry-run", "--provider", "moonshot-cn").out
    assert not list(Path().iterdir())


def test_jobs_really_run_side_by_side_and_change_no_result(cli, serve):
    together = threading.Barrier(4, timeout=30)

    def answer(request):
        together.wait()
        return wanderer(request)

    campaign = ["run", *many_arms(4, moves=5), "--json"]
    alone = cli(*campaign, "--base-url", serve(wanderer).url)
    assert alone.code == 0
    assert results(cli(*campaign, "--base-url", serve(answer).url, "--jobs", 4).json) == results(alone.json)


def test_jobs_share_one_rate_limit(cli, serve, clock):
    rate = ["--set", "model.requests_per_minute=6"]
    assert cli("run", *many_arms(4, moves=5), "--base-url", serve(wanderer).url, "--jobs", 4, *rate).code == 0
    assert clock.now >= 19 * 10


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_breach_in_one_unit_stops_the_spending_of_all(cli, serve, jobs):
    server = serve(lambda request: completion("No.") if len(server.requests) >= 5 else wanderer(request))
    assert cli("run", *many_arms(6), "--base-url", server.url, "--jobs", jobs).code == 1
    assert len(server.requests) < 5 + jobs
    assert cli("replay").code == 0


def test_the_limit_on_tokens_holds_where_the_chat_template_adds_more_than_the_request_has(cli, serve):
    def costly(request):
        prompt = len(json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode()) + 200
        return wanderer(request) | {"usage": {"prompt_tokens": prompt, "completion_tokens": 100}}

    run = ["run", *many_arms(1, moves=1), "--base-url", serve(costly).url, "--json"]
    taken = cli(*run).json["usage"]["total_tokens"]
    done = cli(*run, "--set", f"budget.tokens={taken - 1}")
    assert (done.code, done.json["usage"]["calls"]) == (3, 0)
