"""The client sends what the user wrote, or refuses with the reason."""

import pytest

from tests.support.runs import only_run
from tests.support.server import DROP, completion

HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}


def test_only_a_missing_limit_is_added_and_a_limit_takes_the_providers_name(own):
    done = own("ask(run); ask(run, max_completion_tokens=10**6); ask(run, max_tokens=5, temperature=0)\nreturn {}")
    sent = [{"max_tokens": 8192}, {"max_tokens": 10**6}, {"max_tokens": 5, "temperature": 0}]
    assert (done.code, own.server.requests) == (0, [HELLO | more for more in sent])
    assert "temperature" not in (only_run() / "manifest.json").read_text().replace('"temperature": null', "")


@pytest.mark.parametrize("key", ["temperature", "parameters.temperature"])
def test_what_the_campaign_states_goes_where_the_function_is_silent(own, key):
    flags = [f"--set=model.{key}=0.7", "--set=model.parameters.top_p=0.5", "--set=model.max_tokens=9"]
    own("ask(run); ask(run, temperature=0, top_p=1, max_tokens=99)\nreturn {}", flags=flags)
    sent = [{"temperature": 0.7, "top_p": 0.5, "max_tokens": 9}, {"temperature": 0, "top_p": 1, "max_tokens": 99}]
    assert own.server.requests == [HELLO | more for more in sent]


def test_the_budget_reserves_by_the_functions_own_limit(own):
    done = own("ask(run, max_tokens=10**6)", flags=["--set=budget.tokens=100_000"])
    assert (done.code, "budget.tokens" in done.err, own.server.requests) == (3, True, [])


def test_headers_are_sent_and_their_values_are_not_recorded(own, cli, env):
    env(OPENAI_ORG_ID="org-from-a-variable")
    body = """
    ask(run, extra_headers={"X-Trial": "a-private-value", "User-Agent": "mine/1"})
    run.client.with_options(default_headers={"X-All": "1"}).chat.completions.create(model="m", messages=[])
    return {}
    """
    assert (own(body).code, cli("replay").code) == (0, 0)
    first, second = own.server.headers
    assert (first["x-trial"], first["user-agent"], second["x-all"]) == ("a-private-value", "mine/1", "1")
    assert [name for name in first | second if name.startswith(("x-stainless", "openai", "authorization"))] == []
    assert "a-private-value" not in (only_run() / "mine.jsonl").read_text()


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("ask(run, extra_query={'version': 1})", "extra_query"),
        ("ask(run, extra_headers={'Authorization': 'Bearer mine'})", "authorization header"),
        ("ask(run, max_tokens=5, max_completion_tokens=6)", "different limits"),
        ("ask(run, max_tokens=-1)", "above 0"),
        ("run.client.with_options(base_url='http://127.0.0.1:1').embeddings.create(model='m', input='')", "base_url"),
    ],
)
def test_what_cannot_be_sent_as_written_is_refused(own, body, named):
    done = own(body)
    assert (done.code, named in done.err, own.server.requests) == (3, True, [])


@pytest.mark.parametrize("is_partial", [False, True])
def test_a_call_that_is_counted_as_failed_raises_the_sdks_own_error(own, cli, is_partial):
    def model(request):
        return completion("Hel", finish="abort") if is_partial else DROP

    body = "try:\n    ask(run)\nexcept openai.APIError:\n    return {'failed': 1}\nreturn {'failed': 0}"
    assert own(body, model, head="import openai").code == 3
    done = cli("resume", only_run(), "--count-as-failed", "--code", "mine.py", "--json")
    assert (done.code, done.json["arms"]["mine"]["figures"]) == (0, {"failed": 1})


def test_a_key_in_a_header_is_not_recorded_even_if_the_server_echoes_it(own):
    body = "ask(run, extra_headers={'Gateway-Auth': 'Bearer a-gateway-secret'})\nreturn {}"
    assert own(body, lambda request: completion("You sent a-gateway-secret.")).code == 0
    assert "You sent [redacted]." in (only_run() / "mine.jsonl").read_text()
