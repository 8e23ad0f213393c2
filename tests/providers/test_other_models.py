"""A run's other models at other providers and servers."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from tests.studies.own_agent.conftest import write_agent
from tests.support.gaia import reply
from tests.support.hosts import ANTHROPIC, GEMINI, KEYS, OPENAI
from tests.support.runs import lines, mend_hashes, only_run, read, statuses, write, write_lines
from tests.support.server import DROP, error
from tests.support.study import pupil, rows, write_tasks
from xplearn.agents.solver.agent import Solver
from xplearn.core.errors import BadInput
from xplearn.providers.addresses import address_of, model_labels, model_slugs
from xplearn.studies.arm import StudyArm

ONE, TWO, THREE = (f"http://localhost:{port}/v1" for port in (8001, 8002, 8003))
CLAUDE = "anthropic:claude-opus-5"
SUMMARISER = "arms.study.settings.summaries.summary.model"


def study(cli, other, *flags, model=f"m@{ONE}"):
    settings = ["--retrieval", "keyword", "--set", f"{SUMMARISER}={other}"]
    return cli("study", write_tasks(rows(8)), "--methods", "none,summaries", "--model", model, *settings, *flags)


def expert():
    return pupil(lambda request: True)


def function(*others):
    """Writes a function that puts one question to each model, and scores a row by the length of the reply."""
    Path("mine.py").write_text(f"""import xplearn
@xplearn.experiment(other_models={list(others)})
def mine(run):
    for number, name in enumerate([run.model, *{others}]):
        said = run.client.chat.completions.create(model=name, messages=[{{"role": "user", "content": "Who?"}}])
        run.add_row(number, score=len(said.choices[0].message.content))
""")
    return "mine.py"


def says(text, **fields):
    return lambda request: reply(request, text) | fields


def called(done):
    return [(one["name"], *one["hosts"], one["usage"]["calls"]) for one in done.json["model"]["called"]]


@pytest.mark.parametrize(
    "name", ["qwen3:8b", "qwen:7b", "qwen:chat", "gemini:latest", "vendor/model:free", "@cf/meta/m", "claude@20250101"]
)
def test_a_plain_name_stays_plain(name):
    assert address_of(name) == (name, None, None)


@pytest.mark.parametrize(
    ("spelling", "name", "provider", "url"),
    [
        (CLAUDE, "claude-opus-5", "anthropic", f"https://{ANTHROPIC}/v1"),
        ("openrouter:vendor/m:free", "vendor/m:free", "openrouter", "https://openrouter.ai/api/v1"),
        ("moonshot-cn:kimi-k3", "kimi-k3", "moonshot", "https://api.moonshot.cn/v1"),
        (f"qwen3:8b@{ONE}/", "qwen3:8b", "compatible", ONE),
        ("anthropic:m@http://localhost:8001", "m", "anthropic", ONE),
    ],
)
def test_a_name_can_say_where_its_model_is(spelling, name, provider, url):
    address = address_of(spelling)
    assert (address.name, address.provider.name, address.base_url) == (name, provider, url)


@pytest.mark.parametrize(
    "spelling",
    ["anthropic:", f"@{ONE}", ONE, "m@localhost:8000", "m@http://me:secret@host/v1", f"gemini:m@https://{OPENAI}/v1"],
)
def test_a_bad_address_is_refused_without_its_secret(spelling):
    with pytest.raises(BadInput) as refusal:
        address_of(spelling)
    assert "secret" not in str(refusal.value)


def test_labels_and_slugs_are_short_safe_and_different():
    names = [
        CLAUDE,
        f"m@{ONE}",
        f"m@{TWO}",
        f"anthropic:m@{TWO}",
        "=x\x1b|<b>",
        "a" * 99,
        "a" * 98,
        "模型",
        "A.1",
        "a-1",
    ]
    labels, slugs = model_labels(names), model_slugs(names)
    assert [labels[name] for name in names[:2]] == ["claude-opus-5", "m@localhost:8001"]
    assert len(set(labels.values())) == len(set(slugs.values())) == len(names)
    assert all(re.fullmatch(r"\w[\w.:/@+-]{0,39}", label) for label in labels.values())
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_]{0,19}", slug) for slug in slugs.values())


@pytest.mark.parametrize(("other", "host"), [(CLAUDE, ANTHROPIC), ("gemini:gemini-3.5-flash", GEMINI)])
@pytest.mark.slow
def test_a_local_study_learns_at_a_provider(cli, hosts, env, other, host):
    env(LLM_API_KEY="key-of-the-first-0123456789")
    sent = hosts(expert())
    done = study(cli, other, "--json")
    own, learner = done.json["model"]["called"]
    assert called(done) == [
        ("m", "localhost:8001", len(sent.to("localhost:8001"))),
        (other.partition(":")[2], host, len(sent.to(host))),
    ]
    assert own["usage"]["cost_usd"] is None
    assert learner["usage"]["cost_usd"] == done.json["usage"]["cost_usd"] > 0
    assert sent.keys_at("localhost:8001") == {"Bearer key-of-the-first-0123456789"}
    assert len(sent.keys_at(host)) == 1
    assert cli("audit", only_run().name).code == 0


@pytest.mark.parametrize("second", [{}, {"LLM_LOCALHOST_8002_API_KEY": "key-of-the-second-0123456789"}])
@pytest.mark.slow
def test_a_second_server_gets_only_its_own_key(cli, hosts, env, second):
    env(LLM_API_KEY="key-of-the-first-0123456789", **second)
    sent = hosts(says("key-of-the-second-0123456789"))
    assert cli("run", function(f"m@{TWO}"), "--model", f"m@{ONE}").code == 0
    assert sent.keys_at("localhost:8002") == {f"Bearer {key}" for key in second.values()}
    assert not any(key in path.read_text() for key in second.values() for path in only_run().iterdir())


@pytest.mark.slow
def test_one_name_at_two_servers_is_two_models(cli, hosts):
    uncounted = {"prompt_tokens": 100, "completion_tokens": 0}
    hosts(says("I", model="m-20250101"), {"localhost:8002": says("We", model="m-20260101", usage=uncounted)})
    prices = [
        "--set",
        "model.price={input=1,output=1}",
        "--set",
        f'model.other_prices={{"m@{TWO}"={{input=5,output=5}}}}',
    ]
    done = cli("run", function(f"m@{TWO}"), "--model", f"m@{ONE}", *prices, "--json")
    assert done.code == 0
    assert [one["answered_as"] for one in done.json["model"]["called"]] == [["m-20250101"], ["m-20260101"]]
    assert [one["usage"]["cost_usd"] for one in done.json["model"]["called"]] == [0.00011, 0.0005]


@pytest.mark.slow
def test_a_name_at_the_runs_own_server_is_no_second_server(cli, hosts):
    hosts(says("I"))
    done = cli("run", function("m@http://127.0.0.1:8001/v1", f"n@{ONE}"), "--model", f"m@{ONE}", "--json")
    assert called(done) == [("m", "localhost:8001", 2), ("n", "localhost:8001", 1)]


def test_all_servers_share_the_budget(cli, hosts):
    sent = hosts(says("I"))
    done = cli("run", function(CLAUDE, f"m@{TWO}"), "--model", f"m@{ONE}", "--set", "budget.calls=2")
    assert (done.code, len(sent.sent)) == (3, 2)


def test_one_servers_refusal_of_a_schema_is_not_the_others(cli, hosts):
    def without_schemas(request):
        refuses = "json_schema" in request.get("response_format", {})
        return error(400, "invalid", "json_schema is not supported") if refuses else reply(request, "{}")

    def answers_rightly(request):
        topic = re.search(r"about (\w+)", request["messages"][1]["content"])[1]
        return reply(request, json.dumps({"answer": f"desk-{topic}"}))

    sent = hosts(answers_rightly, {"localhost:8002": without_schemas})
    done = study(cli, f"m@{TWO}", "--small-model", "--json")
    assert done.json["model"]["plain_json_calls"] == called(done)[1][2] > 0
    assert all("json_schema" in request["response_format"] for request in sent.to("localhost:8001"))


def test_the_solver_runs_on_another_models_client_as_it_is(cli, hosts, monkeypatch):
    def on_claude(solver, settings, dialect, client, *rest, make=Solver.__init__):
        make(solver, settings, dialect, client.using(CLAUDE), *rest)

    monkeypatch.setattr(Solver, "__init__", on_claude)
    sent = hosts(expert())
    done = study(cli, CLAUDE, "--json", model="gpt-5.6-luna")  # whose own dialect would be Responses
    assert called(done) == [("claude-opus-5", ANTHROPIC, len(sent.sent))]
    none = done.json["arms"]["study"]["methods"]["none"]["usage"]
    assert none["cost_usd"] == pytest.approx(done.json["usage"]["cost_usd"] * none["calls"] / len(sent.sent))
    assert cli("replay", only_run().name).code == 0


@pytest.mark.parametrize("other", [CLAUDE, "claude-opus-5"])
@pytest.mark.slow
def test_the_study_of_an_agent_may_have_only_other_models(cli, hosts, env, monkeypatch, other):
    def without_its_own(arm, requirements=StudyArm.requirements):
        return replace(requirements(arm), needs_the_runs_model=False)

    monkeypatch.setattr(StudyArm, "requirements", without_its_own)
    env(OPENAI_BASE_URL=ONE)
    write_agent("def solve(task):\n    return {'answer': ask(task['question']), 'score': 1}\n")
    sent = hosts(pupil())
    flags = ["--methods", "summaries", "--retrieval", "keyword", "--set", f"{SUMMARISER}={other}", "--json"]
    done = cli("study", write_tasks(rows(4)), "--agent", "agent.py:solve", *flags)
    assert called(done) == [("claude-opus-5", ANTHROPIC, len(sent.to(ANTHROPIC))), ("m", "localhost:8001", 4)]
    assert [one["usage"]["calls_without_cost"] for one in done.json["model"]["called"]] == [0, 4]
    assert cli("audit", only_run().name).code == 0


def test_the_plan_names_each_host_and_key(cli):
    done = study(cli, CLAUDE, "--dry-run")
    assert done.code == 0
    assert re.search(f"claude-opus-5 at {ANTHROPIC}.*ANTHROPIC_API_KEY", done.out)
    assert "LLM_LOCALHOST_8002_API_KEY" in study(cli, f"m@{TWO}", "--dry-run").out
    assert "ANTHROPIC_API_KEY" in study(cli, CLAUDE).refusal()
    assert not Path("cassettes").exists()


def test_the_most_that_it_can_cost_covers_the_dearest_model(cli):
    def most(other):
        done = study(cli, other, "--dry-run", "--json", "--set", "budget.tokens=1000", model="gpt-4o-mini")
        return done.json["at_most"]["cost_usd"]

    assert most(CLAUDE) > most("gpt-4o") > 0
    assert most(f"m@{TWO}") is None
    assert "other_prices" in study(cli, f"m@{TWO}", "--dry-run", "--set", "budget.usd=1", model="gpt-4o").refusal()


def test_a_bare_name_of_another_provider_is_refused_with_its_spelling(cli):
    assert CLAUDE in study(cli, "claude-opus-5", "--dry-run", model="gpt-4o").refusal()
    assert "qwen3:8b@URL" in study(cli, "qwen3:8b", "--dry-run", model="gpt-4o").refusal()


@pytest.mark.parametrize("flags", [["--provider", "openai"], ["--base-url", TWO]])
def test_the_model_is_placed_only_once(cli, flags):
    assert flags[0] in study(cli, "n", "--dry-run", *flags, model=CLAUDE).refusal()


def test_a_providers_name_means_its_own_host(cli, env):
    env(LLM_PROVIDER="anthropic", LLM_BASE_URL=TWO)
    model = study(cli, "claude-x", "--dry-run", "--json", model=CLAUDE).json["definition"]["model"]
    assert model["base_url"] == f"https://{ANTHROPIC}/v1"


@pytest.mark.slow
def test_resume_calls_no_other_server_unasked(cli, hosts, env, monkeypatch):
    env(LLM_LOCALHOST_8002_API_KEY="key-of-the-second-0123456789")
    hosts(says("I"), {"localhost:8002": lambda request: DROP})
    assert cli("run", function(f"m@{TWO}", CLAUDE), "--model", f"m@{ONE}").code == 3
    sent, resume = hosts(says("I")), ["resume", only_run().name, "--code", "mine.py"]
    assert f"--allow-server anthropic --allow-server {TWO}" in cli(*resume).refusal()
    resume += ["--allow-server", "anthropic", "--allow-server", TWO]
    assert "mixed" in cli(*resume, "--base-url", TWO, "--same-model").refusal()
    assert "does not call" in cli(*resume, "--allow-server", THREE).refusal()
    with monkeypatch.context() as patch:
        patch.delenv("LLM_LOCALHOST_8002_API_KEY")
        assert "LLM_LOCALHOST_8002_API_KEY" in cli(*resume).refusal()
    assert not sent.sent
    assert cli(*resume).code == 0
    assert [request.url.netloc.decode() for request in sent.sent] == ["localhost:8002", ANTHROPIC]


@pytest.mark.slow
def test_a_campaigns_file_cannot_add_a_server_unasked(cli, hosts):
    sent = hosts(says("I"))
    function(f"m@{TWO}")
    arm = f'[arms.a]\nkind = "custom"\nfunction = "mine"\nmore_models = ["m@{TWO}"]\n'
    Path("theirs.toml").write_text(f'name = "theirs"\ngates = ["requested_model"]\n{arm}')
    command = ["run", "theirs.toml", "--code", "mine.py", "--model", f"m@{ONE}"]
    assert f"--allow-server {TWO}" in cli(*command).refusal()
    assert not sent.sent
    assert cli(*command, "--allow-server", TWO).code == 0


@pytest.mark.slow
def test_reuse_keeps_each_servers_answers_apart(cli, hosts):
    hosts(says("I"), {"localhost:8002": says("We")})
    assert cli("run", function(f"m@{TWO}"), "--model", f"m@{ONE}").code == 0
    source, sent = only_run().name, hosts(says("Nobody"))

    def again(model, *others, flags=()):
        return cli("run", function(*others), "--model", model, "--reuse", source, "--json", *flags)

    def scores(done):
        assert done.code == 0
        return [row["score"] for row in next(iter(done.json["arms"].values()))["results"]["rows"]]

    assert scores(again(f"m@{TWO}", f"m@{ONE}")) == [2, 1]
    assert scores(again(f"m@{TWO}")) == [2]
    assert "--same-model" in again(f"m@{ONE}", f"m@{THREE}").refusal()
    moved = again(f"m@{ONE}", f"m@{THREE}", flags=["--same-model"])
    assert (scores(moved), len(moved.json["model"]["same_model"])) == ([1, 2], 2)
    assert not sent.sent
    assert scores(again(f"m@{ONE}", f"m@{TWO}", f"m@{THREE}")) == [1, 2, 6]


def test_a_call_that_is_moved_to_the_other_server_fails_the_audit(cli, hosts):
    hosts(expert())
    assert study(cli, f"m@{TWO}").code == 0
    for path in only_run().glob("*summaries*.jsonl"):
        records = lines(path)
        for record in (record for record in records if "request" in record):
            record["request"]["uri"] = record["request"]["uri"].replace(TWO, ONE)
        write_lines(path, records)
    mend_hashes(only_run())
    done = cli("replay", only_run().name)
    assert done.code == 1
    assert "request.uri" in done.out


@pytest.mark.parametrize("change", [{"name": "claude-haiku-5-5"}, {"server": None}])
def test_a_model_that_is_not_what_its_name_says_fails_the_audit(cli, hosts, change):
    hosts(pupil())  # nothing is solved, so the other model is never called
    assert study(cli, CLAUDE).code != 2
    manifest = read(only_run() / "manifest.json")
    manifest["definition"]["model"]["others"][CLAUDE] |= change
    write(only_run() / "manifest.json", manifest)
    mend_hashes(only_run())
    assert "model.others" in cli("replay", only_run().name).out


def test_the_official_providers_gate_foresees_another_server(cli):
    gates = 'gates=[{name="official_provider",provider="openai"}]'
    done = cli("run", function(CLAUDE), "--model", "gpt-4o", "--set", gates, "--dry-run")
    assert "official_provider" in done.refusal()


def test_reask_sends_a_reviewers_server_only_its_own_models_calls(cli, hosts):
    hosts(expert())
    counts = called(study(cli, f"m@{TWO}", "--json"))
    for flags, (_, _, calls) in zip([[], ["--model", f"m@{TWO}"]], counts, strict=True):
        sent = hosts(expert())
        assert cli("audit", only_run().name, "--reask", 99, "--base-url", THREE, *flags).code == 0
        assert [request["model"] for request in sent.requests] == ["m"] * calls


@pytest.mark.slow
def test_online_asks_a_provider_about_its_own_calls_alone(cli, hosts):
    stored = {}

    def openai(request):
        return stored.setdefault("reply", request and reply(request, "I"))

    hosts(says("We"), {OPENAI: openai})
    assert (
        cli("run", function("openai:gpt-4o"), "--model", f"m@{ONE}", "--set", "model.parameters.store=true").code == 0
    )
    sent = hosts(None, {OPENAI: openai})
    done = cli("audit", only_run().name, "--online", "--code", "mine.py", "--json")
    assert [str(request.url) for request in sent.sent] == [
        f"https://{OPENAI}/v1/chat/completions/{stored['reply']['id']}"
    ]
    assert sent.keys_at(OPENAI) == {f"Bearer {KEYS['OPENAI_API_KEY']}"}
    assert statuses(done)["provider"] == "not checked"
    assert "vouches for 1 of 1" in done.out
