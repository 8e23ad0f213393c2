"""Against loopback servers that follow each provider's documentation."""

import json

import pytest

from tests.support.runs import QUICK, failures, lines, mend_hashes, only_run, statuses, write_lines
from tests.support.server import SHORTEST_WIN, Response, error, script


@pytest.fixture
def provider(serve, cli):
    """Runs a game against a server that remembers what it answered, and gives the command that audits it."""

    def run(name, *flags):
        play, signed, stored = script(*SHORTEST_WIN), [], {}

        def answer(request):
            path = server.paths[-1]
            if server.trouble:
                return server.trouble.pop()
            if path.endswith("/signatures/verify"):
                return {"valid": request in signed}
            if request is None:
                reply = stored.get(path.replace("=", "/").rpartition("/")[2])
                if reply and "/generation?id=" in path:
                    return {"data": {"model": reply["model"], "total_cost": 0.001, "native_tokens_prompt": 100}}
                return reply or error(404)
            reply = play(request)
            reply["usage"]["cost"] = 0.001
            stored[reply["id"]] = reply
            nonce, number = server.headers[-1].get("x-msh-request-nonce"), len(signed)
            signed.append({"nonce": nonce, "timestamp": number, "model": "m", "signature": f"reqsigv1_{number}"})
            return Response(
                reply, headers={"Msh-Request-Timestamp": number, "Msh-Request-Signature": f"reqsigv1_{number}"}
            )

        server = serve(answer)
        server.trouble = []
        endpoint = ["--provider", name, "--base-url", server.url, "--model", "m"]
        assert cli("run", "7-2-any", *endpoint, *QUICK, "--set", "name=mine", *flags).code == 0
        return server, lambda: cli("audit", only_run(), "--online", "--base-url", server.url, "--json")

    return run


STORE = ["--set", "model.parameters.store=true"]


def detail(done):
    return done.json["checks"][-1]["detail"]


def forge(change):
    records = lines(only_run() / "llm.jsonl")
    change(records)
    write_lines(only_run() / "llm.jsonl", records)
    mend_hashes(only_run())


def in_reply(old, new):
    def change(records):
        body = records[3]["response"]["body"]
        assert old in body["string"]
        body["string"] = body["string"].replace(old, new)

    return change


@pytest.mark.parametrize(
    ("name", "flags", "covers"),
    [
        ("moonshot", [], "not the ID, the content"),
        ("openrouter", [], "not the prompt or the content"),
        ("openai", STORE, "the content"),
    ],
)
def test_the_provider_vouches_and_the_audit_says_for_what(provider, name, flags, covers):
    server, audit = provider(name, *flags)
    server.trouble.append(error(429))
    done = audit()
    assert (done.code, statuses(done)["provider"]) == (0, "passed")
    assert "no official host, vouches for 11 of 11 calls" in detail(done)
    assert covers in detail(done)


def borrow_signature(records):
    records[2]["request"]["headers"], records[3]["response"]["headers"] = (
        records[0]["request"]["headers"],
        records[1]["response"]["headers"],
    )


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("moonshot", lambda r: r[3]["response"]["headers"].update({"msh-request-signature": ["made up"]}), "not valid"),
        ("moonshot", borrow_signature, "borrows the proof of llm call 1"),
        ("openrouter", in_reply("0.001", "0.0001"), "total_cost"),
        ("openrouter", in_reply("chatcmpl-1", "../../keys"), "not an ID"),
        ("openai", in_reply("Because.", "I knew it."), "content: recorded"),
    ],
)
@pytest.mark.slow
def test_a_forgery_that_agrees_with_itself_is_caught_by_the_provider(provider, name, change, complaint):
    _, audit = provider(name, *STORE)
    forge(change)
    assert failures(audit())["provider"].startswith("llm call 2: ")
    assert complaint in failures(audit())["provider"]


def test_a_call_that_the_provider_does_not_know_is_not_verified(provider):
    _, audit = provider("openrouter")
    forge(in_reply("chatcmpl-1", "chatcmpl-99"))
    done = audit()
    assert (done.code, statuses(done)["provider"]) == (1, "not checked")
    assert "10 of 11 calls; llm call 2" in detail(done)


def test_openai_stores_nothing_unless_the_author_opts_in(provider):
    server, audit = provider("openai")
    assert "opts in" in detail(audit())
    assert "store" not in json.dumps(list(server.requests[0]))
    assert len(server.requests) == 11


def test_a_refused_key_is_not_a_failed_record(provider):
    server, audit = provider("moonshot")
    server.trouble.append(error(401))
    done = audit()
    assert (done.code, failures(done), "HTTP 401" in detail(done)) == (1, {}, True)


def test_a_record_cannot_choose_where_the_audit_calls(provider, cli, env):
    server, _ = provider("moonshot")
    env(MOONSHOT_API_KEY="mine", LLM_API_KEY="mine too")
    assert "give --base-url" in detail(cli("audit", only_run(), "--online", "--json"))
    assert cli("audit", only_run()).code == 0
    assert len(server.requests) == 11


def test_an_official_run_is_checked_in_its_own_region_with_the_providers_key(cli, hosted, env):
    env(MOONSHOT_API_KEY="mine")
    play = script(*SHORTEST_WIN)
    headers = {"msh-request-timestamp": 1, "msh-request-signature": "reqsigv1_x"}
    hosted(lambda request: Response(play(request), headers=headers))
    cli("run", "7-2", "--provider", "moonshot-cn", *QUICK)
    transport = hosted(lambda request: {"valid": True})
    assert statuses(cli("audit", "7-2", "--online", "--json"))["provider"] == "passed"
    assert {(str(sent.url), sent.headers["authorization"]) for sent in transport.sent} == {
        ("https://api.moonshot.cn/v1/signatures/verify", "Bearer mine")
    }
