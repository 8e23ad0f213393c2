"""A memory that outgrows the model's context costs no task."""

import json

import pytest

from tests.support.gaia import overflow, reply
from tests.support.server import completion
from tests.support.study import is_attempt, pupil, rows, system_of, task_of, teacher, write_tasks

CONTEXT = 1800  # characters


def within(context, model):
    def limited(request):
        return overflow() if sum(len(one["content"]) for one in request["messages"]) > context else model(request)

    return limited


def wordy_teacher(request):
    if "response_format" in request:
        lesson = {"approach": "Look it up. " * 40, "key_insights": [], "general_strategy": "Look."}
        return reply(request, json.dumps(lesson))
    rule = f"Rule {hash_of(request)}: {'think it over, ' * 18}and answer."
    return reply(request, f"ADD: {rule}")


def hash_of(request):
    return sum(map(ord, json.dumps(request["messages"])))


def test_every_shipped_memory_is_bounded_by_the_context(study, cli):
    write_tasks([row | {"question": f"{row['question']} {'and so on ' * 25}"} for row in rows(12)])
    settings = ["settings.reasoning-bank.count=9", "settings.expel.batch=1", "settings.examples.count=9"]
    flags = [word for setting in settings for word in ("--set", f"arms.study.{setting}")]
    methods = "none,history,examples,summaries,expel,reasoning-bank,ace"
    done = study(methods, *flags, model=within(CONTEXT, pupil(knows=bool, teach=wordy_teacher)))
    assert done.code == 0
    for name, of in list(done.methods.items())[1:]:
        assert of["score"]["mean"] == 1, name
        assert of["unusable_own_replies"] == 0, name
        assert 1 <= of["shortened"] <= 3, name
        assert of["advised"] >= (3 if name == "summaries" else 10), name
    assert done.methods["ace"]["memory_entries"] < 6
    assert cli("replay").code == 0


def test_a_memory_that_leaves_no_room_for_the_reply_gives_way(study):
    def model(request):
        is_full = system_of(request).count("Task:") > 3
        return completion("So", finish="length") if is_full else pupil(knows=bool)(request)

    history = study("none,history", "--episodes", 8, model=model).methods["history"]
    assert history["score"]["mean"] == 1
    assert history["shortened"] == 1


def test_a_task_that_is_too_long_by_itself_counts_as_wrong_and_takes_no_memory_from_the_others(study):
    tasks = rows(12)
    tasks[6]["question"] += " and so on" * 400
    write_tasks(tasks)
    done = study("none,history", "--in-order", model=within(CONTEXT, pupil(knows=bool)))
    assert done.methods["history"]["causes"] == done.methods["none"]["causes"] == {"context_length": 1}
    last = next(request for request in reversed(done.requests) if is_attempt(request) and task_of(request) == 11)
    assert system_of(last).count("Task:") >= 4


@pytest.mark.parametrize("method", ["history", "reflexion"])
def test_in_a_game_too_the_advice_gives_way(study, method):
    def model(request):
        is_advised = "Your latest" in system_of(request) or "you planned" in system_of(request)
        return overflow() if is_advised else pupil(teach=teacher)(request)

    done = study(f"none,{method}", "--episodes", 2, "--max-steps", 2, model=model, on="book")
    assert done.methods[method]["lost_steps"] == 0
    assert done.methods[method]["shortened"] > 0
