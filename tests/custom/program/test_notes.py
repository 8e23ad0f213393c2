"""What the audit tells a reviewer about a recorded program."""

import shlex

from tests.support.programs import TASKS, command, write_program

TWO_ARMS = """
for task in range(4):
    row(task, arm="plain", score=1, reply=ask(task))
    if task != 2:
        row(task, arm="mine", score=1)
"""


def notes(cli, done):
    return {note["kind"]: note["detail"] for note in cli("audit", done.json["run"], "--json").json["notes"]}


def test_a_second_run_on_fewer_tasks_names_the_first_and_what_it_dropped(record, cli):
    first = record(TASKS, 4)
    assert notes(cli, first) == {}
    found = notes(cli, record(None, 2, name="other", flags=["--reuse", "mine"]))
    assert f"{first.json['run']} had 2 tasks that this one lacks: 2 (score 0), 3 (score 1)." in found["tasks_left_out"]
    assert "differed: the program's code or arguments. Its report says: The mean score" in found["related_runs"]
    assert found["reused_calls"].startswith("2 answers")


def test_a_task_that_one_arm_lacks_and_scores_that_may_differ_are_pointed_out(record, cli):
    found = notes(cli, record(TWO_ARMS, flags=["--may-differ", "score"]))
    assert found["tasks_left_out"] == "Some arm has no row for 1 task: 2."
    assert "nothing ties the scores to the replies" in found["authors_choice"]


def test_a_run_ends_with_the_command_that_audits_it(cli, provider, isolated):
    write_program(TASKS)
    done = cli("record", "--results", "rows.jsonl", *command(1))
    _, _, *arguments = shlex.split(done.err.splitlines()[-1].partition("as a reviewer would: ")[2])
    assert cli("audit", *arguments).code == 0
