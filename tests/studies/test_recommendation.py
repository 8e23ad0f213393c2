import html
import json
import random
from pathlib import Path

import pytest

import xplearn
from tests.support.gaia import reply
from tests.support.runs import evidence_path, failures, only_run, read, write
from tests.support.study import TOPICS, advice_in, is_attempt, pupil, rows, task_of, write_tasks
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.stored import stored_output
from xplearn.core.errors import Mismatch
from xplearn.record.folder import find_run

PRICED = ["--set", "model.price.input=1", "--set", "model.price.output=4"]


def report():
    return evidence_path(only_run()).with_name("report.html").read_text(encoding="utf-8")


def many(count):
    return write_tasks(rows(count))


def test_of_equally_good_methods_one_with_no_model_is_recommended(study):
    found = study("none,examples,copy-nearest", "--learn", 20, on=many(100)).json["recommendation"]
    assert found["method"] == "copy-nearest"
    assert found["firm"]
    assert found["contenders"] == ["examples", "copy-nearest"]
    assert "need no model" in report()


def test_where_the_model_knows_every_answer_no_memory_is_recommended(study):
    found = study("none,examples", "--learn", 8, on=many(80), model=pupil(lambda request: True)).json["recommendation"]
    assert found["method"] == "none"
    assert "no memory helps" in report()


@pytest.mark.slow
def test_the_cost_in_use_leaves_out_the_learning(study):
    done = study("none,examples,ace", "--learn", 8, *PRICED)
    found, ace = done.json["recommendation"], done.methods["ace"]
    assert found["cost_unit"] == "dollars"
    assert found["cost_in_use"]["none"] == pytest.approx(done.methods["none"]["usage"]["cost_usd"] / 16, abs=1e-9)
    assert 0 < found["cost_in_use"]["ace"] * 16 < ace["usage"]["cost_usd"] - ace["own_usage"]["cost_usd"]


@pytest.mark.slow
def test_a_method_never_wins_on_its_best_of_three(study):
    done = study("none,reflexion", model=pupil(lambda request: "Think again" in advice_in(request)), on=many(12))
    assert done.methods["reflexion"]["score"]["mean"] == 1
    assert done.json["recommendation"]["contenders"] == ["none"]


@pytest.mark.slow
def test_an_unfinished_study_recommends_nothing(study):
    assert "recommendation" not in study("none,examples", "--set", "budget.calls=30").json


@pytest.mark.slow
def test_an_edited_recommendation_fails_with_and_without_a_replay(study, cli):
    study("none,examples")
    path, folder = evidence_path(only_run()), find_run(only_run().name, Path())
    evidence = read(path)
    evidence["recommendation"]["method"] = "none"
    write(path, evidence)
    assert "recommendation" in json.dumps(failures(cli("audit", only_run(), "--json")))
    with pytest.raises(Mismatch, match="recommendation"):
        stored_output(RunRecord.open(folder), path, "")


@pytest.mark.slow
def test_a_clear_leader_stops_the_scoring_early(study, cli):
    done = study("none,examples", "--stop-early", on=many(600))
    examples = done.methods["examples"]
    assert done.code == 0
    assert done.json["recommendation"]["firm"]
    assert examples["learning"]["ended"] == 200
    assert examples["scored"] == 50
    assert examples["skipped"] == 350
    assert len(done.requests) == 200 + 2 * 50
    assert cli("audit", only_run()).code == 0


def noisy(request):
    return random.Random(f"{task_of(request)} {advice_in(request)}").random() < 0.1


def mostly_taught(request):
    """With advice, the model still gets a third of the tasks wrong, and not the same under each method."""
    is_careless = is_attempt(request) and random.Random(json.dumps(request["messages"])).random() < 0.33
    careless = request | {"messages": [request["messages"][0], {"role": "user", "content": "Case n0 about none"}]}
    return pupil(noisy)(careless if is_careless else request)


@pytest.mark.slow
def test_a_beaten_method_stops_while_the_others_go_on_whatever_the_jobs_and_stops(study, cli):
    flags = ["none,examples,summaries,placebo", "--stop-early", "--learn", 24]
    whole = study(*flags, "--jobs", 8, on=many(184), model=mostly_taught)
    assert whole.methods["none"]["scored"] < whole.methods["examples"]["scored"]
    assert whole.methods["placebo"]["scored"] == whole.methods["summaries"]["scored"]
    assert whole.methods["examples"]["comparison"]["units"] == whole.methods["none"]["scored"]

    stopped = study(*flags, "--set", "budget.calls=200", model=mostly_taught)
    assert stopped.code == 3
    assert "recommendation" not in stopped.json
    resumed = cli("resume", stopped.json["run"], "--set", "budget.calls=2000", "--json")
    assert resumed.json["recommendation"] == whole.json["recommendation"]
    assert resumed.json["comparisons"] == whole.json["comparisons"]


@pytest.mark.slow
def test_intervals_are_wider_where_the_study_could_stop_early(study):
    flags = ["none,examples", "--learn", 8, "--episodes", 13]
    fixed, raced = (study(*flags, *more).json["comparisons"][0] for more in ([], ["--stop-early"]))
    assert raced["units"] == fixed["units"]
    assert raced["low"] < fixed["low"]
    assert raced["p"] > fixed["p"]


@pytest.mark.parametrize(
    ("methods", "flags", "cause"),
    [("none,examples", ["--in-order"], "random order"), ("none", [], "two methods"), ("none,reflexion", [], "again")],
)
def test_a_study_that_cannot_stop_early_is_refused(study, methods, flags, cause):
    done = study(methods, "--stop-early", *flags)
    assert done.code == 2
    assert cause in done.err


@pytest.mark.parametrize("name", ["routing", "gaia-local", "jitrl-local"])
@pytest.mark.slow
def test_a_shipped_study_is_expected_to_cost_within_a_factor_of_two(cli, name):
    (path,) = (Path(__file__).parents[2] / "evidence").glob(f"{name}-2*/evidence.json")
    usage, expected = read(path)["usage"], cli("run", name, "--dry-run", "--json", *PRICED).json["expected"]
    assert 0.5 < expected["tokens"] / usage["total_tokens"] < 2
    assert 0.5 < expected["cost_usd"] / ((usage["prompt_tokens"] + 4 * usage["completion_tokens"]) / 1e6) < 2


@pytest.mark.parametrize(("calls", "is_short"), [(47, True), (48, False)])
def test_a_budget_that_will_not_finish_the_study_is_named_before_the_first_call(study, calls, is_short):
    done = study("none,examples", "--set", f"budget.calls={calls}")
    assert ("probably not finish" in done.err) is is_short
    assert done.code == (3 if is_short else 0)


def test_a_loaded_run_has_its_recommendation(study):
    done = study("none,examples", on=many(8))
    assert xplearn.load(only_run().name).recommendation == done.json["recommendation"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (lambda task: "Error: no config file", 'the same answer to every task: "Error: no config file".'),
        (lambda task: "desk-tides", 'the same answer to every task: "desk-tides".'),
        (lambda task: f"Error in job {task}", 'scored 0 on every task, under every method. It gave "Error in job'),
    ],
)
def test_a_broken_agent_gets_no_recommendation(study, answer, said):
    def broken(request):
        return reply(request, f"FINAL ANSWER: {answer(task_of(request))}")

    done = study("none,examples,copy-nearest", "--learn", 8, model=broken)
    assert done.json.get("recommendation") is None
    assert said in html.unescape(report())


def test_a_gain_that_is_only_form_is_doubted_beside_the_recommendation(study):
    def wordy(request):
        right = f"desk-{TOPICS[task_of(request) % 4]}"
        is_plain = "Task:" in advice_in(request) or task_of(request) % 2
        return reply(request, f"FINAL ANSWER: {right}{'' if is_plain else ' upstairs'}")

    study("none,examples", "--learn", 8, "--choices", "none", model=wordy)
    assert "much of the gain of examples may be only in the form" in report()


def test_even_a_few_near_misses_are_counted_in_the_verdict(study):
    def mostly_wrong(request):
        number = task_of(request)
        return reply(request, f"FINAL ANSWER: {'desk-tides upstairs' if number == 0 else f'unknown {number}'}")

    study("none", "--choices", "none", model=mostly_wrong)
    assert 'only in their form: 1 of none, such as "desk-tides upstairs" for "desk-tides"' in html.unescape(report())
