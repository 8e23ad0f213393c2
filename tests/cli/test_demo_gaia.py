import io
import re
from pathlib import Path

import pytest

from tests.support.gaia import episodes_of, is_advised, reply, rows, solver, write_dataset
from tests.support.server import error

OFFLINE = [f"--set=arms.gaia.{key}" for key in ("retrieval.mode=keyword", "tools.python=false", "tools.web=false")]


@pytest.fixture
def taught(cli, serve):
    """The id of a run that learned from two tasks, and compared on three, of which the last retrieved something."""
    write_dataset()
    changes = ["--set=name=mine", "--set=arms.gaia.learn={end=2}", "--set=arms.gaia.evaluate={start=2,end=5}"]
    endpoint = ["--base-url", serve(solver()).url, "--model", "m", "--dataset", "gaia"]
    return cli("run", "gaia-slice", *endpoint, *changes, *OFFLINE, "--json").json["run"]


@pytest.fixture
def ask(cli, serve, monkeypatch, taught):
    def run(*typed, model=lambda request: reply(request, "Easy.\nFINAL ANSWER: 42"), flags=()):
        run.server = serve(model)
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
        return cli("demo", taught, "--interactive", "--base-url", run.server.url, "--model", "m", *OFFLINE, *flags)

    return run


def test_each_flag_shows_its_own_part(cli, taught):
    def shown(*flags):
        out = cli("demo", taught, *flags).out
        return re.findall(r"(?m)^== (\w+)", out), out

    titles, out = shown("--kb")
    assert (titles, "in the store: 2\n" in out, "Advice 1." in out) == (["Experiences", "What"], True, True)
    assert re.findall(r"Retrieved (?:\w+, from task )?(\w+)", out) == ["nothing", "nothing", "t0"]
    titles, out = shown("--summarize")
    assert (titles, "General strategy\n    | Advice 0." in out) == (["Solving"], True)
    assert shown("--agent")[0] == ["Retrieving", "The"]
    assert shown("--agent", "--summarize")[0] + ["The"] == shown()[0] == ["Solving", "Retrieving", "The", "The"]


def test_flags_that_do_not_fit_are_refused(cli, won):
    assert "--kb is for GAIA runs" in cli("demo", won, "--kb").refusal()
    assert "--agent would have no effect" in cli("demo", "gaia", "--interactive", "--agent").refusal()
    assert "--experience-db would have no effect" in cli("demo", "gaia", "--experience-db", "x").refusal()


def test_each_question_is_answered_in_a_private_run_that_replays(ask, cli):
    done = ask(rows()[1]["Question"], "天空为什么是蓝色的？", "quit", "never asked")
    related, unrelated = ask.server.requests
    assert ("Advice 1." in related["messages"][0]["content"], is_advised(unrelated)) == (True, False)
    assert "天空为什么是蓝色的？" in unrelated["messages"][1]["content"]
    assert (done.code, done.out.count("answer: 42 (not scored)"), done.out.count("No experience is similar")) == (
        0,
        2,
        1,
    )
    runs = sorted(Path("cassettes").glob("question-*"))
    assert [((run / ".gitignore").exists(), cli("audit", run).code) for run in runs] == [(True, 0)] * 2
    assert all(Path("evidence", run.name, "report.html").exists() for run in runs)
    assert "answer: 42" in cli("demo", runs[0].name).out
    assert not Path("knowledge").exists()


def test_questions_can_retrieve_from_a_store_of_the_user(ask, cli, serve):
    endpoint = ["--base-url", serve(solver()).url, "--model", "m", "--dataset", "gaia"]
    cli("gaia", *endpoint, *OFFLINE, "--learning-mode", "--q", "t2")
    store = Path("knowledge/gaia/experiences.jsonl")
    assert f"there is a store at {store}" in ask(flags=["--experience-db", "mine.json"]).refusal()
    before = store.read_bytes()
    ask("apiary honey harvest?", flags=["--experience-db", store])
    assert ("Advice 2." in ask.server.requests[0]["messages"][0]["content"], store.read_bytes()) == (True, before)


def test_a_question_that_an_outage_stopped_can_be_resumed(ask, cli):
    replies = [lambda request: error(503, "unavailable", "Down.")]
    done = ask(rows()[1]["Question"], "never asked", model=lambda request: replies[-1](request))
    (run,) = Path("cassettes").glob("question-*")
    assert (done.code, done.err.splitlines()[-1]) == (3, f"Go on with: xplearn resume {run.name}")
    replies.append(lambda request: reply(request, "FINAL ANSWER: 42"))
    assert cli("resume", run.name).code == 0
    assert episodes_of(run.name)[0].answer == "42"


def test_a_missing_key_is_named_before_any_question_is_typed(cli, taught):
    done = cli("demo", taught, "--interactive")
    assert (done.code, "OPENAI_API_KEY" in done.err, "Type a question" in done.err) == (2, True, False)
