from pathlib import Path

import pytest

from tests.support.runs import QUICK, failed_gates, read
from tests.support.server import SHORTEST_WIN, completion, error, script


@pytest.fixture
def kimi(reference):
    """The 17 replies of the book's accepted run, in the form in which they came over the wire."""
    replies = []
    for record in read(reference / "book-7-2" / "llm_experiences.json")["api_records"]:
        said = record["response"]
        reply = completion(said["content"], finish=said["finish_reason"])
        reply["choices"][0]["message"]["reasoning_content"] = said["reasoning_content"]
        replies.append(reply | {key: said[key] for key in ("id", "model", "created", "usage")})
    return script(*replies)


def assert_the_books_result(done):
    evidence = done.json
    attempt, learner = evidence["arms"]["llm"]["first_attempt"], evidence["arms"]["q_learning"]
    assert (done.code, evidence["accepted"]) == (0, True)
    assert (attempt["victory"], attempt["steps"], attempt["reward"]) == (True, 17, 241.5)
    assert (evidence["usage"]["calls"], evidence["usage"]["total_tokens"]) == (17, 28_242)
    assert (learner["training"]["victories"], learner["training"]["steps"]) == (4510, 333_304)
    assert (learner["evaluation"]["mean_steps"], learner["evaluation"]["mean_reward"]) == (12, 243)
    assert [claim["passed"] for claim in evidence["claims"]] == [True, True, False, False]


def test_the_real_replies_from_loopback_take_7_2_any_to_an_accepted_win(cli, serve, kimi):
    done = cli("run", "7-2-any", "--base-url", serve(kimi).url, "--model", "kimi-k3", "--json")
    assert_the_books_result(done)
    assert "not the official experiment" in done.json["title"]
    assert (done.json["model"]["official_hosts"], done.json["usage"]["cost_usd"]) == (False, None)


def test_the_real_replies_from_the_official_host_pass_7_2(cli, hosted, env, kimi, reference):
    env(MOONSHOT_API_KEY="k")
    hosted(kimi)
    done = cli("run", "7-2", "--json")
    assert_the_books_result(done)
    usages = [r["response"]["usage"] for r in read(reference / "book-7-2" / "llm_experiences.json")["api_records"]]
    prompt, cached, output = (
        sum(usage.get(key) or 0 for usage in usages) for key in ("prompt_tokens", "cached_tokens", "completion_tokens")
    )
    assert done.json["usage"]["cost_usd"] == pytest.approx(((prompt - cached) * 3 + cached * 0.3 + output * 15) / 1e6)


@pytest.mark.parametrize("region", ["moonshot", "moonshot-cn"])
def test_both_regions_are_official(cli, hosted, env, region):
    Path(".env").write_text(f"MOONSHOT_API_KEY=k\nLLM_PROVIDER={region}\n")
    hosted(script(*SHORTEST_WIN))
    done = cli("run", "7-2", *QUICK, "--json")
    assert (done.code, done.json["gates"][0]["name"]) == (0, "official_provider")


def test_the_other_regions_key_is_rejected_with_advice(cli, hosted, env):
    env(MOONSHOT_API_KEY="k")
    hosted(script(error(401, "invalid_authentication_error")))
    assert "--provider moonshot-cn" in failed_gates(cli("run", "7-2", *QUICK, "--json").json)["no_api_error"]


def test_a_lost_game_is_a_valid_experiment(strict):
    done, _ = strict(*["look around"] * 50)
    assert (done.code, done.json["arms"]["llm"]["first_attempt"]["reward"]) == (0, -35)
    assert not any(claim["passed"] for claim in done.json["claims"])


@pytest.mark.parametrize(
    ("variables", "flags", "complaint"),
    [
        ({"MOONSHOT_API_KEY": ""}, [], "set MOONSHOT_API_KEY"),
        ({"MOONSHOT_API_KEY": "", "OPENROUTER_API_KEY": "k"}, [], "set MOONSHOT_API_KEY"),
        ({}, ["--base-url", "http://127.0.0.1:1/v1"], "http://127.0.0.1:1 is not an official host of moonshot"),
        ({"LLM_PROVIDER": "moonshot", "LLM_BASE_URL": "http://127.0.0.1:1/v1"}, [], "not an official host"),
        ({"LLM_BASE_URL": "http://127.0.0.1:1/v1"}, [], "LLM_BASE_URL names another provider"),
        ({"LLM_PROVIDER": "qwen"}, [], "LLM_PROVIDER names another provider"),
        ({"OPENROUTER_API_KEY": "k"}, ["--provider", "openrouter"], "not an official host"),
        ({"MOONSHOT_MODEL": "kimi-k2"}, [], 'the model is "kimi-k2", not kimi-k3'),
    ],
)
def test_7_2_refuses_a_missing_key_or_a_substitute_before_anything_happens(
    cli, hosted, env, variables, flags, complaint
):
    env(**{"MOONSHOT_API_KEY": "k"} | variables)
    transport = hosted(script())
    assert complaint in cli("run", "7-2", *flags).refusal()
    assert (transport.sent, list(Path().iterdir())) == ([], [])
