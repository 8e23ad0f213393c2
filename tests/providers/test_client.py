import pytest

from tests.support.runs import QUICK, failed_gates, lines, only_run
from tests.support.server import SHORTEST_WIN, Response, completion, error, script
from xplearn.providers.table import sees_images

RPM_3 = "Your account org-1a<ak-2b> request reached organization max RPM: 3, please try again after 1 seconds"
EXPLORE = ["experiment", "--mode", "llm", "--llm-episodes", 1, "--eval-episodes", 0, "--json"]
ROUTING = {"only": ["openai"], "allow_fallbacks": False, "require_parameters": True}


@pytest.mark.parametrize(
    ("provider", "host", "parameters"),
    [
        ("moonshot", "api.moonshot.ai", {"model": "kimi-k3"}),
        ("moonshot-cn", "api.moonshot.cn", {"model": "kimi-k3"}),
        ("qwen", "dashscope.aliyuncs.com", {"model": "qwen3.7-plus", "temperature": 0.7}),
        ("openai", "api.openai.com", {"model": "gpt-5.6-luna"}),
        ("openrouter", "openrouter.ai", {"model": "openai/gpt-5.6-luna", "provider": ROUTING}),
    ],
)
def test_each_provider_gets_its_own_key_and_parameters(cli, hosted, env, provider, host, parameters):
    env(LLM_PROVIDER=provider, LLM_API_KEY="the-key", OPENAI_CUSTOM_HEADERS="Authorization: other", OPENAI_ORG_ID="o")
    transport = hosted(script(*SHORTEST_WIN))
    assert cli("run", "7-2-any", *QUICK).code == 0
    sent, body = transport.sent[0], transport.requests[0]
    seeds = {request.get("seed") for request in transport.requests}
    assert (sent.url.host, sent.headers["authorization"]) == (host, "Bearer the-key")
    assert "openai-organization" not in sent.headers
    assert len(seeds) == (11 if provider == "qwen" else 1)
    del body["messages"]
    body.pop("seed", None)
    assert body == parameters | {"max_tokens" if provider == "openrouter" else "max_completion_tokens": 8192}
    assert cli("replay").code == 0


def test_any_other_url_gets_max_tokens_and_no_providers_key(strict, env):
    env(OPENAI_API_KEY="open", MOONSHOT_API_KEY="moon")
    _, server = strict(*SHORTEST_WIN, flags=["--set", "model.parameters.reasoning_effort=low"])
    assert "authorization" not in server.headers[0]
    del server.requests[0]["messages"]
    assert server.requests[0] == {"model": "m", "max_tokens": 8192, "temperature": 0.7, "reasoning_effort": "low"}


def test_a_redirect_is_not_followed(strict, serve):
    elsewhere = serve(script("go north"))
    done, _ = strict(Response(b"", 307, {"location": f"{elsewhere.url}/chat/completions"}))
    assert (done.code, elsewhere.requests) == (1, [])


def test_a_proxy_never_sees_a_call_to_this_machine(strict, serve, env):
    proxy = serve(script("go north"))
    env(HTTP_PROXY=proxy.url, ALL_PROXY=proxy.url)
    assert (strict(*SHORTEST_WIN)[0].code, proxy.requests) == (0, [])


@pytest.mark.parametrize("refusals_count", [False, True])
def test_a_key_limited_to_three_requests_a_minute_finishes(cli, hosted, env, clock, refusals_count):
    env(MOONSHOT_API_KEY="k")
    play, window = script(*SHORTEST_WIN), []

    def limited(request):
        full = sum(clock.now - at < 60 for at in window) >= 3
        if refusals_count or not full:
            window.append(clock.now)
        return error(429, "rate_limit_reached_error", RPM_3, retry_after=1) if full else play(request)

    transport = hosted(limited)
    done = cli("run", "7-2", *QUICK, "--json")
    assert (done.code, done.json["usage"]["calls"]) == (0, 11)
    assert len(done.json["failed_tries"]) == done.json["usage"]["failed_tries"] == len(transport.sent) - 11 > 0
    waited = clock.now
    assert 180 <= waited < 420
    assert (cli("replay").code, clock.now) == (0, waited)


def test_a_stated_rate_spaces_the_calls(strict, clock):
    strict(*SHORTEST_WIN, flags=["--set", "model.requests_per_minute=3"])
    assert clock.now == 200


def test_a_longer_advised_wait_is_kept(strict, clock):
    done, _ = strict(error(429, retry_after=30), *SHORTEST_WIN)
    assert (done.code, clock.now) == (0, 30)


@pytest.mark.parametrize(
    "limit", [[error(429)] * 20, [error(429, retry_after=7200)], [error(429, message="reached TPD rate limit")]]
)
def test_a_limit_that_does_not_lift_stops_the_run_and_can_be_waited_out_later(strict, cli, limit):
    done, server = strict(*limit, *SHORTEST_WIN)
    assert done.code == 3
    assert "no answer followed" in failed_gates(done.json)["no_api_error"]
    server.answer = script(*SHORTEST_WIN)
    assert cli("resume", only_run()).code == 0


def test_other_campaigns_retry_a_server_error_and_list_it(cli, serve):
    server = serve(script(error(500), error(503), *SHORTEST_WIN))
    done = cli(*EXPLORE, "--base-url", server.url, "--model", "m")
    assert (done.code, done.json["arms"]["llm"]["failed_calls"]) == (0, 0)
    assert [(failed["call"], failed["status"]) for failed in done.json["failed_tries"]] == [(1, 500), (1, 503)]


def test_other_campaigns_stop_at_a_refused_key_and_go_on_once_it_is_mended(cli, serve):
    server = serve(script("take rusty sword", error(401), *SHORTEST_WIN[1:]))
    assert (cli(*EXPLORE, "--base-url", server.url, "--model", "m").code, len(server.requests)) == (3, 2)
    assert cli("resume", only_run()).code == 0


def test_a_server_that_is_not_there_loses_no_call_and_may_come_back_on_another_port(cli, serve):
    gone = serve(None)
    gone.close()
    done = cli("run", "7-2-any", "--base-url", gone.url, "--model", "m", *QUICK, "--json")
    assert (done.code, done.json["usage"]["lost_calls"]) == (3, 0)
    assert "could not connect" in done.err
    assert cli("resume", only_run(), "--base-url", serve(script(*SHORTEST_WIN)).url).code == 0
    assert cli("replay").code == 0


def test_a_reply_is_on_disk_as_readable_text_even_if_it_cannot_be_used(strict):
    strict(Response("<html>登录</html>".encode()))
    assert "<html>登录</html>" in (only_run() / "llm.jsonl").read_text(encoding="utf-8")
    assert lines(only_run() / "llm.jsonl")[1]["response"]["status"] == {"code": 200, "message": "OK"}


def test_a_reply_without_usage_leaves_the_known_total_and_is_counted(strict, cli):
    price = ["--set", "model.price={input=1000, output=0}"]
    done, _ = strict(completion("ACTION: take rusty sword", usage=None), *SHORTEST_WIN[1:], flags=price)
    keys = ("total_tokens", "cost_usd", "calls_without_usage", "calls_without_cost")
    assert [done.json["usage"][key] for key in keys] == [1100, 1.0, 1, 1]
    assert "tokens: 1,100 (1 call not counted)" in cli("audit", only_run()).out
    assert "1,100+" in cli("list").out


@pytest.mark.parametrize(
    ("model", "flags", "sent"),
    [
        ("anthropic/claude-sonnet-5", [], False),
        ("anthropic/claude-opus-4.7", [], False),
        ("anthropic/claude-opus-4.8", [], False),
        ("anthropic/claude-sonnet-4.5", [], True),
        ("other/model", ["--set", "model.temperature=0"], True),
        ("other/model", ["--set", "model.temperature=false"], False),
    ],
)
def test_openrouter_gets_no_temperature_for_a_model_that_refuses_it(cli, env, model, flags, sent):
    env(OPENROUTER_API_KEY="k")
    planned = cli("run", "7-2-any", "--provider", "openrouter", "--model", model, *flags, "--dry-run", "--json")
    assert ("temperature" in planned.json["definition"]["model"]["parameters"]) == sent


def test_qwen_is_shown_images():
    assert [sees_images(name) for name in ("qwen3.7-plus", "qwen/qwen3.7-plus", "qwen3-32b")] == [True, True, False]


def test_half_an_emoji_does_not_cost_a_paid_reply(strict):
    done, _ = strict(completion("\ud83d, \\ud83d, 🎉\nACTION: take rusty sword", id="x"), *SHORTEST_WIN[1:])
    assert (done.code, done.json["usage"]["calls"]) == (0, 11)
