import json
from pathlib import Path

import pytest

import xplearn
from tests.support.gaia import reply
from tests.support.runs import evidence_path, only_run
from tests.support.study import advice_in, pupil, rows, task_of, write_tasks

CHOOSER = """
import xplearn

@xplearn.method
class Always(xplearn.Method):
    def choose_answer(self, task, answer):
        return "desk-bees"
"""


def stubborn(request):
    return reply(request, "FINAL ANSWER: desk-tides")


def episodes(method):
    lines = evidence_path(only_run()).with_name("episodes.jsonl").read_text().splitlines()
    return [one for one in map(json.loads, lines) if one["method"] == method]


def test_blend_makes_just_the_calls_of_examples_and_overrules_a_poor_model(study):
    done = study("examples,blend", "--jobs", 1, model=stubborn)
    assert done.methods["examples"]["score"]["mean"] == 0.25
    assert done.methods["blend"]["score"]["mean"] > 0.8
    prompts = sorted(json.dumps(request["messages"]) for request in done.requests)
    assert len(prompts) == 48
    assert prompts[::2] == prompts[1::2]
    overruled = [one for one in episodes("blend") if one["answer"] != "desk-tides"]
    assert {one["replaced_answer"] for one in overruled} == {"desk-tides"}


def test_the_classifier_asks_no_model(cli):
    done = cli("study", write_tasks(), "--methods", "classifier", "--retrieval", "keyword", "--json")
    assert done.json["arms"]["study"]["methods"]["classifier"]["score"]["mean"] == 1
    assert done.json["usage"]["calls"] == 0


@pytest.mark.parametrize("method", ["blend", "classifier"])
def test_a_method_for_labels_is_refused_on_other_answers_before_any_call(study, method):
    done = study(f"none,{method}", "--choices", "none")
    assert done.code == 2
    assert "labels" in done.err
    assert not done.requests


@pytest.mark.parametrize(
    ("flags", "methods"),
    [
        ([], "none, examples, classifier, blend"),
        (["--choices", "none"], "none, examples"),
        (["--feedback", "score"], "none, examples"),
        (["--set", 'arms.study.methods=["none", "history"]'], "none, history"),
        (["--set", "arms.study.settings.blend.count=2"], "none, examples, classifier, blend"),
    ],
)
def test_the_default_methods_depend_on_the_answers(cli, flags, methods):
    done = cli("study", write_tasks(), "--dry-run", "--retrieval", "keyword", "--provider", "openai", *flags)
    assert f"Methods: {methods}\n" in done.out + done.err


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--learn", 8], ["--batch", 4], ["--learn", 8, "--repeats", 2]])
def test_no_result_depends_on_the_jobs_and_the_run_replays(study, cli, flags):
    def scores(jobs):
        done = study("none,blend,classifier,random-examples", "--jobs", jobs, *flags, model=stubborn)
        return {name: (of["score"], of["memory"]) for name, of in done.methods.items()}

    assert scores(1) == scores(8)
    assert cli("replay").code == 0


def test_random_examples_are_earlier_tasks_but_not_the_nearest(study):
    done = study("random-examples", "--in-order", on=write_tasks(rows(20)))
    last = next(request for request in done.requests if task_of(request) == 19)
    assert advice_in(last).count("Task: ") == 4
    assert advice_in(last).count("about trains") < 4
    assert "n19" not in advice_in(last)


@pytest.mark.slow
def test_a_users_method_can_choose_the_answer_and_needs_no_advice(study):
    Path("mine.py").write_text(CHOOSER)
    done = study("none,Always", "--code", "mine.py", model=pupil(lambda request: task_of(request) == 0))
    assert done.code == 0
    assert done.methods["Always"]["score"]["mean"] == 0.25
    assert "Always" in done.json["recommendation"]["contenders"]


@pytest.mark.slow
def test_an_exported_blend_chooses_as_the_study_did(study, cli):
    study("blend", "--learn", 12, model=stubborn)
    assert "memory.choose(" in cli("export", "study", "--memory", "blend", "-o", "memory.json").err
    memory = xplearn.load_memory("memory.json")
    scored = [one for one in episodes("blend") if one.get("phase") == "evaluation"]
    assert [memory.choose(one["task"]["question"], "desk-tides") for one in scored] == [one["answer"] for one in scored]
    assert [memory.advice(one["task"]["question"]) for one in scored] == [one["advice"] for one in scored]


@pytest.mark.slow
def test_a_blend_in_use_never_credits_the_model_with_its_own_choice(study, cli):
    study("blend", model=stubborn)
    cli("export", "study", "--memory", "blend", "-o", "memory.json")
    question, states = "A new case about bees", []
    for passes_on_the_choice in (True, False):
        memory = xplearn.load_memory("memory.json")
        chosen = memory.choose(question, "desk-tides")
        assert chosen == "desk-bees"
        memory.learn(question, chosen if passes_on_the_choice else "desk-tides", expected="desk-bees")
        memory.save("later.json")
        states.append(json.loads(Path("later.json").read_text())["state"])
    assert states[0] == states[1]
