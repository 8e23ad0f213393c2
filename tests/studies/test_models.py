"""The model is a part of the condition, and methods may learn with another."""

from pathlib import Path

import pytest

from tests.studies.own_agent.conftest import router, said, write_agent
from tests.support.runs import failures, read
from tests.support.study import is_attempt, pupil, rows, write_tasks

MODEL = pupil(knows=lambda request: request["model"] == "large")


@pytest.fixture
def on(cli, serve):
    def run(*flags, model=MODEL, tasks=24):
        server = serve(model)
        done = cli(
            "study", write_tasks(rows(tasks)), "--base-url", server.url, "--retrieval", "keyword", "--json", *flags
        )
        done.server, done.study = server, done.json["arms"]["study"] if done.out else None
        return done

    return run


def test_each_method_runs_on_each_model_and_is_held_against_both_baselines(on, cli):
    done = on("--models", "small,large", "--methods", "none,examples,copy-nearest", "--learn", 12)
    means = {name: method["score"]["mean"] for name, method in done.study["methods"].items()}
    assert means == {"none@small": 0, "examples@small": 1, "copy-nearest": 1, "none@large": 1, "examples@large": 1}
    differences = {(one["method"], one["against"]): one["difference"] for one in done.json["comparisons"]}
    assert differences == {
        ("examples@small", "none@small"): 1,
        ("copy-nearest", "none@small"): 1,
        ("examples@large", "none@large"): 0,
        ("examples@small", "none@large"): 0,
        ("none@large", "none@small"): 1,
        ("examples@large", "none@small"): 1,
    }
    audit = cli("audit", "study")
    assert audit.code == 0
    assert "none@small against none@large: -100.0 points" in audit.out
    assert "examples@small against none@large: +0.0 points" in audit.out


def test_the_memory_of_one_model_is_exported_by_its_name(on, cli):
    on("--models", "small,vendor/large:8b", tasks=4)
    assert "examples@small" in cli("export", "study", "--memory", "examples").refusal()
    assert cli("export", "study", "--memory", "examples@vendor/large:8b", "-o", "memory.json").code == 0
    assert read(Path("memory.json"))["source"]["model"] == "vendor/large:8b"


@pytest.mark.parametrize("methods", ["none,reflexion", "none,summaries,placebo"])
@pytest.mark.slow
def test_a_control_is_that_of_the_same_model(on, methods):
    done = on("--models", "small,large", "--methods", methods, "--set", "arms.study.retrieval.mode=keyword", tasks=12)
    of_controls = [one for one in done.json["comparisons"] if one["against"].startswith(("retry", "placebo"))]
    assert [one["method"].partition("@")[2] for one in of_controls] == ["small", "large"]
    assert [one["against"].partition("@")[2] for one in of_controls] == ["small", "large"]


@pytest.mark.slow
def test_methods_learn_with_a_model_at_another_server_that_has_its_own_key(on, serve, env, cli):
    other = serve(MODEL)
    env(LLM_API_KEY="the-key-of-the-run", **{f"LLM_127_0_0_1_{other.server_port}_API_KEY": "the-key-of-the-other"})
    done = on("--model", "small", "--methods", "none,ace,summaries", "--learner-model", f"large@{other.url}", tasks=8)
    assert done.code == 0, done.err
    assert all(map(is_attempt, done.server.requests))
    assert {(one["model"], is_attempt(one)) for one in other.requests} == {("large", False)}
    assert {one["authorization"] for one in other.headers} == {"Bearer the-key-of-the-other"}
    assert cli("replay").code == 0


def test_without_a_learner_each_method_learns_with_the_model_that_answers(on):
    done = on("--models", "small,large", "--methods", "none,ace", tasks=4)
    assert {one["model"] for one in done.server.requests if not is_attempt(one)} == {"small", "large"}


@pytest.mark.slow
def test_a_users_agent_is_studied_on_each_model(on, cli):
    def model(request):
        return said("desk-tides", "large") if request["model"] == "large" else router(request)

    write_agent()
    done = on("--models", "small,large", "--methods", "none", "--agent", "agent.py:solve", model=model, tasks=4)
    assert {name: one["correct"] for name, one in done.study["methods"].items()} == {"none@small": 0, "none@large": 1}
    assert failures(cli("audit", "study", "--agent", "agent.py:solve", "--json")) == {}


@pytest.mark.parametrize(
    "flags",
    [
        ["--models", "a"],
        ["--models", "a,a"],
        ["--models", "a,b", "--model", "c"],
        ["--models", "a,b", "--methods", "copy-nearest,none"],
        ["--model", "a", "--learner-model", "b"],
    ],
)
def test_what_would_have_no_effect_is_refused(on, flags):
    assert "model" in on(*flags).refusal()
