"""A study goes on from an exported memory, and scores no task that the memory has seen."""

import shutil
from pathlib import Path

import pytest

from tests.support.runs import read, statuses, write
from tests.support.study import is_attempt, rows, task_of, write_tasks


@pytest.fixture
def exported(study, cli):
    def export(method="examples", *flags):
        run = study(
            f"none,{method}", "--root", "first", "--set", "name=first", *flags, on=write_tasks(rows(8), "first.csv")
        ).json["run"]
        assert cli("export", run, "--root", "first", "--memory", method, "-o", "memory.json").code == 0
        return run

    return export


def notes(done):
    return {note["kind"]: note["detail"] for note in done.json["notes"]}


@pytest.mark.parametrize("method", ["examples", "ace"])
@pytest.mark.slow
def test_a_frozen_memory_is_scored_only_on_tasks_that_it_has_not_seen(study, exported, method):
    exported(method)
    tasks = [
        row | {"question": row["question"].upper() if at < 8 else row["question"]} for at, row in enumerate(rows(12))
    ]
    done = study(f"none,{method}", "--start-from", "memory.json", "--learn", 0, on=write_tasks(tasks))
    assert {task_of(request) for request in done.requests} == {8, 9, 10, 11}
    assert all(map(is_attempt, done.requests))
    assert [done.methods[name]["correct"] for name in ("none", method)] == [0, 4]
    assert done.json["arms"]["study"]["seen_before"] == 8


@pytest.mark.slow
def test_the_audit_says_where_the_memory_came_from_and_traces_it(study, exported, cli):
    source = exported()
    run = study("none,examples", "--start-from", "memory.json", on=write_tasks(rows(12))).json["run"]
    Path("memory.json").unlink()
    alone = cli("audit", run, "--dataset", "tasks.csv", "--json")
    assert (alone.code, source in notes(alone)["started_from"]) == (0, True)
    assert "store_of_unknown_origin" in notes(alone)
    shutil.copytree("first", ".", dirs_exist_ok=True)
    assert statuses(cli("audit", run, "--json"))["memory"] == "passed"


@pytest.mark.slow
def test_an_edited_memory_is_not_traced(study, exported, cli):
    exported()
    shutil.copytree("first", ".", dirs_exist_ok=True)
    memory = read(Path("memory.json"))
    memory["state"]["examples"][0]["episode"] += " Also desk-bees."
    write(Path("memory.json"), memory)
    run = study("none,examples", "--start-from", "memory.json", on=write_tasks(rows(12))).json["run"]
    assert "store_of_unknown_origin" in notes(cli("audit", run, "--json"))


@pytest.mark.slow
def test_a_second_export_still_knows_the_first_tasks_and_stays_private(study, exported, cli):
    exported("ace")
    run = study("none,ace", "--start-from", "memory.json", "--public", on=write_tasks(rows(12))).json["run"]
    cli("export", run, "--memory", "ace", "-o", "second.json")
    second = read(Path("second.json"))
    assert (len(second["seen"]), second["private"]) == (12, True)


def test_a_memory_keeps_its_numbers_unless_the_user_sets_others(study, exported):
    exported("examples", "--set", "arms.study.settings.examples.count=1")
    plan = study("none,examples", "--start-from", "memory.json", "--dry-run").json["definition"]["arms"]["study"]
    assert plan["inputs"]["methods"][1]["settings"]["count"] == 1


@pytest.mark.parametrize(
    ("methods", "flags", "cause"),
    [
        ("none,ace", ["--start-from", "memory.json"], "--methods"),
        ("none,examples,ace", ["--start-from", "memory.json", "--learn", 0], "ace"),
        ("none,examples", ["--start-from", "first.csv"], "first.csv"),
    ],
)
@pytest.mark.slow
def test_what_does_not_fit_is_refused(study, exported, methods, flags, cause):
    exported()
    assert cause in study(methods, *flags).refusal()


def test_tasks_that_were_all_seen_are_refused(study, exported):
    exported()
    assert "seen" in study("none,examples", "--start-from", "memory.json", on="first.csv").refusal()


def test_a_memory_is_searched_as_it_was_when_it_was_learned(exported, cli):
    exported()
    done = cli("study", write_tasks(), "--start-from", "memory.json", "--provider", "openai", "--dry-run", "--json")
    assert done.json["definition"]["arms"]["study"]["retrieval"]["mode"] == "keyword"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "later"),
    [("{question}", "Q: {question}"), ("Q: {question}", "{question}"), ("{question}", "{note}\\n{question}")],
)
def test_a_seen_task_is_known_under_another_template(study, cli, first, later):
    tasks = [row | {"note": f"Note {number % 2}"} for number, row in enumerate(rows(12))]
    study("examples", "--root", "first", "--question-template", first, on=write_tasks(tasks[:8], "first.csv"))
    assert cli("export", "study", "--root", "first", "--memory", "examples", "-o", "memory.json").code == 0
    done = study("examples", "--start-from", "memory.json", "--question-template", later, on=write_tasks(tasks))
    assert done.json["arms"]["study"]["seen_before"] == 8
