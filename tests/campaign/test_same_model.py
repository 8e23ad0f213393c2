"""Answers of two servers are mixed only if the user declares that both serve the same model."""

from pathlib import Path

import pytest

from tests.support.runs import many_arms, only_run
from tests.support.server import wanderer
from xplearn.campaign.same_model import server_at


@pytest.fixture
def run(cli):
    def start(url, *flags):
        return cli("run", *many_arms(1, moves=3), "--base-url", url, "--json", *flags)

    return start


@pytest.mark.parametrize("other", ["port", "path"])
def test_reuse_from_another_server_is_refused_before_a_run_begins(run, serve, other):
    first, second = serve(wanderer), serve(wanderer)
    run(first.url)
    url = second.url if other == "port" else first.url.replace("/v1", "/large/v1")
    assert "--same-model" in run(url, "--reuse", "many").refusal()
    assert (len(first.requests), second.requests, len(list(Path("cassettes").glob("many*")))) == (3, [], 1)


def test_the_declaration_is_in_the_evidence_and_the_audit_and_holds_when_the_run_is_resumed(run, serve, cli):
    first, second = serve(wanderer), serve(wanderer)
    source = run(first.url, "--set", "budget.calls=2").json["run"]
    name = run(second.url, "--reuse", source, "--same-model", "--set", "budget.calls=0").json["run"]
    done = cli("resume", name, "--set", "budget.calls=1", "--json")
    assert (done.code, done.json["reuse"]["reused"]["calls"]) == (0, 2)
    assert done.json["model"]["same_model"] == sorted([first.url, second.url])
    audited = cli("audit", name)
    assert (audited.code, "--same-model" in audited.out) == (0, True)
    assert "--same-model" in run(second.url, "--reuse", name).refusal()  # its copies are still the first server's


def test_localhost_is_the_same_server(run, serve):
    url = serve(wanderer).url
    run(url)
    done = run(url.replace("127.0.0.1", "localhost"), "--reuse", "many")
    assert (done.json["reuse"]["paid"]["calls"], "same_model" in done.json["model"]) == (0, False)


def test_another_model_needs_no_declaration_and_reuses_nothing(run, serve):
    run(serve(wanderer).url)
    assert run(serve(wanderer).url, "--model", "other", "--reuse", "many").json["reuse"]["reused"]["calls"] == 0


def test_a_run_with_answers_moves_to_another_server_only_with_the_declaration(run, serve, cli):
    run(serve(wanderer).url, "--set", "budget.calls=1")
    moved = serve(wanderer)
    resume = ["resume", only_run(), "--base-url", moved.url, "--set", "budget.calls=3", "--json"]
    refused = cli(*resume)
    assert (refused.code, "--same-model" in refused.err, moved.requests) == (2, True, [])
    assert moved.url in cli(*resume, "--same-model").json["model"]["same_model"]
    assert cli("replay").code == 0


def test_the_declaration_alone_is_refused(run, serve):
    assert "no effect" in run(serve(wanderer).url, "--same-model").refusal()


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("http://Box:80/v1/", "http://box/v1", True),
        ("https://api.moonshot.ai/v1", "https://api.moonshot.cn/v1", True),
        ("https://api.moonshot.ai/v1", "https://openrouter.ai/api/v1", False),
        ("http://localhost.example/v1", "http://127.0.0.1.example/v1", False),
    ],
)
def test_spellings_of_a_server(one, other, is_same):
    assert (server_at(one) == server_at(other)) == is_same
