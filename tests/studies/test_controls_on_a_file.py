"""Repeats, the placebo, slices, a store on disk, the gates on leaks and the summary work on a user's own file."""

import json
from pathlib import Path

import pytest

from tests.support.gaia import trials_of
from tests.support.runs import failed_gates, lines, only_run, read
from tests.support.study import advice_in, is_attempt, pupil, rows, task_of, write_tasks

FROZEN = ["--in-order", "--learn", 4]
ONLY_THE_TOPIC = ["--set", "arms.study.settings.summaries.threshold=0.4"]
"""All tasks share some words, and only those of one topic are this similar."""
STORE = Path("store.jsonl")

COUNTING = """
import xplearn

@xplearn.method
class Counting(xplearn.Method):
    def __init__(self):
        self.seen = 0

    def learn(self, episode):
        self.seen += 1

    def advice(self, task):
        self.seen += {step}
        return "Think."
"""


@pytest.fixture(autouse=True)
def twelve_tasks():
    write_tasks(rows(12))


@pytest.fixture
def knows_the_first_four():
    return pupil(knows=lambda request: task_of(request) < 4)


def gates(*names):
    return ["--set", f"gates={json.dumps(names)}"]


def settings(*changes):
    return [f"--set=arms.study.{change}" for change in changes]


def test_repeats_add_trials_but_no_tasks(study):
    done = study("none,examples", *FROZEN, "--repeats", 3)
    assert [method["scored"] for method in done.methods.values()] == [24, 24]
    assert done.methods["examples"]["learning"]["ended"] == 4
    assert done.methods["examples"]["comparison"]["units"] == 8
    assert done.methods["examples"]["comparison"]["p"] == 2 / 2**8


def test_in_a_stream_no_repeat_sees_its_own_answer(study, cli):
    done = study("none,examples", "--in-order", "--repeats", 2)
    wrong = [trial.task.id for trial in trials_of(done) if trial.method == "examples" and not trial.victory]
    assert wrong == ["t0", "t0", "t1", "t1", "t2", "t2", "t3", "t3"]
    assert done.methods["examples"]["memory_entries"] == 12
    assert cli("replay").code == 0


@pytest.mark.parametrize("design", [FROZEN, ["--in-order"]], ids=["frozen", "stream"])
def test_the_placebo_gets_as_much_advice_but_from_other_topics(study, cli, knows_the_first_four, design):
    done = study("none,summaries,placebo", *design, *ONLY_THE_TOPIC, model=knows_the_first_four)
    given = {(trial.task.id, trial.method): trial.retrieved for trial in trials_of(done)}
    for task in (f"t{number}" for number in range(4, 12)):
        assert len(given[task, "placebo"]) == len(given[task, "summaries"]) > 0
        assert set(given[task, "placebo"]).isdisjoint(given[task, "summaries"])
    assert done.methods["placebo"]["correct"] == done.methods["none"]["correct"]
    assert done.methods["placebo"]["own_usage"]["calls"] == 0
    assert done.methods["summaries"]["over_placebo"]["shown"]
    assert done.code == 0
    assert cli("replay").code == 0


def test_slices_and_leave_out_choose_the_tasks(study, cli):
    done = study("none,examples", *settings("learn={end=3}", "evaluate={start=8}", 'leave_out=["t1", "t9"]'))
    taken = [(trial.phase, trial.task.id) for trial in trials_of(done) if trial.method == "examples"]
    assert [task for phase, task in taken if phase == "training"] == ["t0", "t2"]
    assert [task for phase, task in taken if phase == "evaluation"] == ["t8", "t10", "t11"]
    assert cli("audit", only_run(), "--dataset", "tasks.csv").code == 0


@pytest.mark.parametrize("change", ['leave_out=["t99"]', 'evaluate={ids=["t99"]}'])
def test_an_id_of_no_task_is_refused(study, change):
    assert "t99" in study("none", *settings(change)).refusal()


def test_a_store_is_refused_for_the_tasks_that_it_learned_from_and_serves_others(study, knows_the_first_four):
    write_tasks(rows(4))
    assert study("summaries", "--experience-db", STORE, model=knows_the_first_four).code == 0
    assert len(lines(STORE)) == 4

    again = study("none,summaries", "--experience-db", STORE)
    assert "no_task_in_store" in again.refusal()
    assert again.requests == []

    others = [task | {"id": f"t{number}"} for number, task in enumerate(rows(8)[4:])]  # the same ids, by chance
    done = study("none,summaries", "--experience-db", STORE, on=write_tasks(others, "others.csv"))
    assert done.code == 0
    assert done.methods["summaries"]["figures"]["at_start"] == 4
    assert done.methods["summaries"]["advised"] == 4
    assert "none is a source of the store as it was when the run began" in str(done.json["gates"])


def test_a_store_takes_the_lessons_of_the_first_seed_only(study):
    write_tasks(rows(4))
    done = study("summaries", "--experience-db", STORE, "--seeds", 3, "--jobs", 3, model=pupil(knows=bool))
    savers = [path.stem for path in only_run().glob("*.jsonl") if '"saved"' in path.read_text()]
    assert done.code == 0
    assert len(lines(STORE)) == 4
    assert savers == ["study-summaries-0"]


def test_the_summariser_of_a_store_is_never_shown_an_answer(study):
    done = study("summaries", "--experience-db", STORE, model=pupil(knows=bool))
    assert len(lines(STORE)) == 12
    assert not any("desk-" in request["messages"][-1]["content"] for request in done.requests)


def test_the_gates_on_leaks_pass_a_fair_study(study):
    done = study("none,examples", *FROZEN, *gates("no_task_in_store", "store_unchanged", "only_experience_differs"))
    passed = {gate["name"] for gate in done.json["gates"] if gate["passed"]}
    assert passed >= {"no_task_in_store", "store_unchanged", "only_experience_differs"}


@pytest.mark.parametrize("design", [FROZEN, ["--in-order"]], ids=["frozen", "stream"])
def test_no_task_in_store_refuses_nearly_the_question_of_an_earlier_task(study, design):
    tasks = rows(12)
    tasks[1]["question"] += " in the long hall behind the old town library last winter"
    tasks[9]["question"] = tasks[1]["question"] + " please"
    write_tasks(tasks)
    assert "t9 has nearly the question of t1" in study("none,examples", *design, *gates("no_task_in_store")).refusal()


@pytest.mark.parametrize(("step", "failed"), [(0, []), (1, ["store_unchanged"])])
@pytest.mark.slow
def test_store_unchanged_rejects_a_method_that_changes_itself_while_it_advises(study, cli, step, failed):
    Path("mine.py").write_text(COUNTING.format(step=step))
    done = study("none,Counting", "--code", "mine.py", *FROZEN, *gates("store_unchanged"))
    assert list(failed_gates(done.json)) == failed
    assert done.code == len(failed)
    assert cli("replay", "--code", "mine.py").code == 0


def test_only_experience_differs_rejects_a_method_that_another_snapshot_answered(study, monkeypatch):
    """The client would stop the run at the second snapshot. The gate must catch it on the record all the same."""
    monkeypatch.setattr("xplearn.providers.connection.ModelVersions.change_in", lambda *arguments: None)

    def model(request):
        is_advised = is_attempt(request) and "desk-" in advice_in(request)
        return pupil()(request) | {"model": "m-2026-02-02" if is_advised else "m"}

    done = study("none,examples", *FROZEN, *gates("only_experience_differs"), model=model)
    assert "m-2026-02-02" in failed_gates(done.json)["only_experience_differs"]


def test_the_summary_holds_the_figures_and_outcomes_but_no_question_or_answer(study, cli, knows_the_first_four):
    done = study("none,examples,summaries", *FROZEN, model=knows_the_first_four)
    path = Path(cli("export", only_run(), "--summary").out.strip())
    for secret in ("Case n", "tides", "desk-", "no idea"):
        assert secret not in path.read_text()
    shared = read(path)["arms"]["study"]
    assert shared["methods"]["examples"]["comparison"] == done.methods["examples"]["comparison"]
    outcomes = {trial["task"]: trial["correct"] for trial in shared["trials"] if trial["method"] == "none"}
    assert outcomes == {f"t{number}": False for number in range(4, 12)}
