"""Each gate, in a run that it fails."""

from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.runs import QUICK, failed_gates, lines, only_run
from tests.support.server import DROP, SHORTEST_WIN, TOO_LONG, Response, completion, error, script
from xplearn import Memory
from xplearn.agents.player.memory import Transition
from xplearn.campaign import runner
from xplearn.campaign.loading import load_campaign, plan
from xplearn.campaign.run_record import RunRecord
from xplearn.gates.calls import NoApiError, OfficialProvider, RequestedModel, UniqueReplies, WholeReplies
from xplearn.gates.model_names import is_providers_alias, same_model
from xplearn.providers.resolve import Flags
from xplearn.record.folder import RunFolder

LOOK = "ACTION: look around"


@pytest.mark.parametrize(
    ("second", "gate", "detail"),
    [
        (completion(LOOK, model="other"), "requested_model", 'asked for "m", but "other" answered'),
        (completion(LOOK, model=None), "requested_model", 'but "" answered'),
        (completion(LOOK, id=""), "whole_replies", "it has no ID"),
        (completion(None), "whole_replies", "it is empty"),
        (completion(LOOK, finish="length"), "whole_replies", "cut off"),
        (completion(LOOK, finish="content_filter"), "whole_replies", "a content filter stopped it"),
        (completion(LOOK, finish=None), "whole_replies", "finished with null"),
        (completion(LOOK, id="first"), "unique_replies", "repeats the whole reply of llm call 1"),
        (error(401), "no_api_error", "HTTP 401"),
        (error(500), "no_api_error", "HTTP 500"),
        (error(503), "no_api_error", "HTTP 503"),
        (error(429, "insufficient_quota"), "no_api_error", "HTTP 429"),
        ({"hello": "world"}, "no_api_error", "HTTP 200, but no completion"),
        (completion("I give up."), "no_parser_fallback", "no ACTION line"),
        (completion("ACTION: fly"), "one_reply_per_action", "the reply led to no action"),
    ],
)
def test_a_breach_names_its_call_stops_the_spending_and_leaves_evidence(strict, cli, second, gate, detail):
    done, server = strict(completion(LOOK, id="first"), second, *SHORTEST_WIN)
    assert (done.code, done.json["accepted"], done.json["status"], len(server.requests)) == (1, False, "halted", 2)
    assert failed_gates(done.json)[gate].startswith("llm call 2: ")
    assert detail in failed_gates(done.json)[gate]
    assert cli("replay").code == 0
    assert (cli("resume", only_run()).code, len(server.requests)) == (1, 2)


def test_a_breach_in_the_last_reply_rejects_a_won_game(strict):
    done, _ = strict(*SHORTEST_WIN[:-1], completion(f"ACTION: {SHORTEST_WIN[-1]}", model="other"))
    assert (done.code, done.json["status"], list(failed_gates(done.json))) == (1, "complete", ["requested_model"])


def test_a_declared_alias_is_no_substitution(strict):
    first = completion("ACTION: take rusty sword", model="served")
    assert strict(first, *SHORTEST_WIN[1:], flags=["--set", 'model.aliases=["served"]'])[0].code == 0


def test_an_id_may_repeat_only_where_the_provider_promises_nothing(strict, cli, hosted, env):
    replies = [completion(f"{n}\nACTION: {a}", id="chatcmpl-7") for n, a in enumerate(SHORTEST_WIN)]
    assert strict(*replies)[0].code == 0
    env(OPENAI_API_KEY="k")
    hosted(script(*replies))
    done = cli("run", "7-2-any", "--provider", "openai", "--model", "m", *QUICK, "--json")
    assert failed_gates(done.json)["unique_replies"] == "llm call 2: repeats the ID of llm call 1"


def test_with_retries_only_a_call_that_fails_for_good_counts(strict):
    gates = 'gates=[{name = "no_api_error", retry = true}]'
    done, server = strict(error(500), "look around", TOO_LONG, flags=["--set", gates])
    assert (done.code, len(server.requests)) == (1, 3)
    assert failed_gates(done.json)["no_api_error"].startswith("llm call 2: HTTP 400")


def test_a_lost_move_is_an_action_without_a_reply(strict):
    done, server = strict(TOO_LONG, TOO_LONG, *SHORTEST_WIN, flags=["--set", 'gates=["one_reply_per_action"]'])
    assert "without a usable reply" in failed_gates(done.json)["one_reply_per_action"]
    assert len(server.requests) == 2


def test_an_episode_that_did_not_end_fails_the_counts(strict):
    done, _ = strict("go north", DROP)
    assert failed_gates(done.json) == {
        "episode_counts": "llm training 0 of 1",
        "first_attempt": "0 whole episodes, not 1",
    }


FORESEEABLE = [
    ("arms.llm.episodes=2", "first_attempt", "2 whole episodes, not 1"),
    ("arms.llm.eval_episodes=1", "first_attempt", "2 whole episodes, not 1"),
    ("arms.llm.start_memory=memory.json", "first_attempt", "the memory starts with experiences"),
    ("arms.llm.stochastic=true", "same_world", "but llm in book (stochastic"),
    ("arms.q_learning.world=citadel", "same_world", "q_learning is in citadel"),
]


@pytest.mark.parametrize(("setting", "gate", "detail"), FORESEEABLE)
def test_what_can_be_foreseen_is_refused_and_fails_if_it_is_run_all_the_same(cli, serve, setting, gate, detail):
    Memory(experiences=[Transition(state="s", action="a", feedback="f", reward=1.0)]).save("memory.json")
    server = serve(script(*SHORTEST_WIN * 2))
    flags = Flags(base_url=server.url, model="m")
    assert detail in cli("run", "7-2-any", "--base-url", server.url, "--model", "m", "--set", setting).refusal()
    assert not server.requests
    assert not Path("cassettes").exists()

    planned = plan(load_campaign("7-2-any"), flags)
    arms = load_campaign("7-2-any", [*QUICK[1::2], setting]).arms
    folder = runner.create(planned.definition.model_copy(update={"arms": arms}), Path())
    evidence = runner.advance(folder, lambda record: runner.Live(planned.access)).evidence
    assert not evidence.accepted
    assert detail in failed_gates(evidence.plain())[gate]


def test_the_official_provider_is_judged_by_the_host_really_called(won):
    record = RunRecord.open(RunFolder(Path(), won.name))
    declared = record.definition.model.model_copy(
        update={"provider": "moonshot", "base_url": "https://api.moonshot.ai"}
    )
    gate, exchanges = OfficialProvider(provider="moonshot"), record.exchanges()
    assert gate.foresee(declared) is None
    assert "llm call 1: http://127.0.0.1" in gate.judge(exchanges, declared).detail
    assert not gate.judge(exchanges, declared).passed
    assert not gate.judge([], declared).passed
    assert gate.judge([replace(e, url="https://api.moonshot.cn/v1/x") for e in exchanges], declared).passed


@pytest.mark.parametrize(
    ("asked", "answered", "same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-4", "gpt-4-0613", True),
        ("openai/gpt-5.6-luna", "openai/gpt-5.6-luna-20260709", True),
        ("anthropic/claude-sonnet-4.5", "anthropic/claude-4.5-sonnet-20250929", True),
        ("llama3", "llama3:latest", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("gpt-4o-2024-05-13", "gpt-4o", False),
        ("kimi-k3", "kimi-k3-turbo", False),
        ("kimi-k3", "kimi-k2", False),
        ("claude-4-5", "claude-5-4", False),
        ("qwen3:0.6b", "qwen3:32b", False),
        ("a/model", "b/model", False),
        ("", "", False),
    ],
)
def test_a_dated_snapshot_is_the_same_model_and_a_sibling_is_not(asked, answered, same):
    assert same_model(asked, answered) == same


@pytest.mark.parametrize(
    ("asked", "answered", "is_alias"),
    [
        ("gpt-5.6", "gpt-5.6-sol", True),
        ("openai/gpt-5.6", "openai/gpt-5.6-sol-20260709", True),
        ("anthropic/claude-sonnet-4-5", "anthropic/claude-4.5-sonnet-20250929", True),
        ("llama3.3-70b", "llama-3.3-70b", True),
        ("deepseek-reasoner", "deepseek-v4-flash", True),
        ("mistral-large-latest", "mistral-large-2411", True),
        ("gpt-5.6", "gpt-5.6-luna", False),
        ("gpt-5.6-luna", "gpt-5.6-sol", False),
        ("gpt-4o", "gpt-o4", False),
        ("qwen3-1.7b", "qwen3.1-7b", False),
        ("llama3.3-70b", "llama-3.1-70b", False),
        ("gemini-2.5-flash", "gemini-3.5-flash-lite", False),
        ("", "", False),
    ],
)
def test_an_honest_alias_is_no_substitute(asked, answered, is_alias):
    assert is_providers_alias(asked, answered) == is_alias


# By line: the gates that the reply fails, and its tokens.
REAL_REPLIES = [
    ([], 679),
    ([], 400),
    ([], 151),
    ([], 109),
    (["no_api_error"], None),
    ([], 24),
    ([], 80),
    (["no_api_error"], None),
    ([], 21),
    (["no_api_error"], None),
    ([], 18),
    ([], 177),
    (["requested_model"], 927),
    ([], 145),
]


@pytest.mark.parametrize("line", range(14))
def test_real_replies_of_many_providers_are_read_and_judged_rightly(reference, strict, line):
    real = lines(reference / "provider-replies.jsonl")[line]
    done, _ = strict(Response(real["body"], real["status"]), DROP, flags=["--model", real["requested_model"]])
    failed, tokens = REAL_REPLIES[line]
    on_calls = {gate().name for gate in (RequestedModel, WholeReplies, UniqueReplies, NoApiError)}
    assert [name for name in failed_gates(done.json) if name in on_calls] == failed
    assert done.json["usage"]["calls"] == (tokens is not None)
    assert done.json["usage"]["total_tokens"] == (tokens or 0)
    stated = real["body"].get("usage", {})
    upstream = stated["cost_details"]["upstream_inference_cost"] if stated.get("is_byok") else 0
    cost = pytest.approx(stated["cost"] + upstream, abs=1e-9) if "cost" in stated else None
    assert done.json["usage"]["cost_usd"] == (cost if tokens else 0)
    assert done.code == (3 if real["status"] == 429 else 1)  # a rate limit is tried again; none of these plays
    assert "user_EXAMPLE" not in (only_run() / "llm.jsonl").read_text(encoding="utf-8")
