import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.gaia import (
    TOPICS,
    is_advised,
    is_summary,
    methods_of,
    number_of,
    rows,
    solver,
    trials_of,
    truth,
    user_of,
    write_dataset,
)
from tests.support.runs import (
    evidence_path,
    failed_gates,
    failures,
    lines,
    mend_hashes,
    only_run,
    read,
    write,
    write_lines,
)


def needs_advice(number, advised):
    return advised or number < 4


def summaries(done):
    return methods_of(done)["summaries"]


def not_preloaded():
    inputs = read(only_run() / "manifest.json")["definition"]["arms"]["gaia"]["inputs"]
    return inputs["memories"]["summaries"]["not_preloaded"]


def untimed(done):
    """Calls are numbered in the order in which they are sent, and the notes on what was learned name the run."""
    trials = [
        replace(trial, seconds=0, learned=[], calls=[], steps=[replace(step, calls=[]) for step in trial.steps])
        for trial in trials_of(done)
    ]
    return done.json["arms"], trials


def test_a_planted_gain_is_measured_with_its_interval_and_exact_test(campaign):
    done = campaign(model=solver(lambda number, advised: needs_advice(number, advised) or number == 4))
    none, ours = methods_of(done).values()
    comparison = ours["comparison"]
    assert done.code == 0
    assert ours["score"]["mean"] == 1
    assert none["score"]["mean"] == 0.125
    assert comparison["units"] == 8
    assert comparison["p"] == 2 / 2**7
    assert comparison["shown"]
    assert 0 < comparison["low"] < comparison["difference"] == 0.875
    assert ours["gain"]["helped"] == [f"t{number}" for number in range(5, 12)]
    assert ours["gain"]["hurt"] == []
    assert ours["advised"] == 8
    assert not any(trial.advice for trial in trials_of(done) if trial.method == "none")
    assert none["levels"]["2"] == {"ended": 3, "correct": 1}
    scored = [trial for trial in trials_of(done) if (trial.method, trial.phase) == ("summaries", "evaluation")]
    assert sum(trial.tokens for trial in scored) == 880
    assert ours["usage"]["cost_usd"] is None


def test_data_that_cannot_show_a_difference_say_so_and_give_the_smallest_that_they_could(campaign, cli):
    done = campaign(model=solver(lambda number, advised: advised or number < 10))
    assert [method["score"]["mean"] for method in methods_of(done).values()] == [0.75, 1]
    assert not summaries(done)["comparison"]["shown"]
    assert summaries(done)["gain"]["detectable_difference"] == pytest.approx(0.93, abs=0.005)
    out = cli("finalize", only_run()).out
    assert "+25.0 points" in out
    assert "No method is shown" in out
    assert "93 points" in out


def test_only_correct_trajectories_are_learned_and_each_task_gets_its_own_topic(campaign):
    done = campaign(model=solver(lambda number, advised: number != 1))
    learned = read(evidence_path(only_run()).with_name("gaia.learned.json"))["experiences"]
    assert [(e["task"], e["run"]) for e in learned] == [(task, only_run().name) for task in ("t0", "t2", "t3")]
    advised = {
        number_of(r): r["messages"][0]["content"]
        for r in campaign.server.requests
        if not is_summary(r) and is_advised(r)
    }
    assert sorted(advised) == [4, 6, 7, 8, 10, 11]
    assert all(f"Advice {number % 4}." in prompt and prompt.count("Advice") == 1 for number, prompt in advised.items())
    assert summaries(done)["advised"] == 6


def test_no_answer_enters_a_prompt_or_the_store_not_even_by_preloading(campaign):
    done = campaign("arms.gaia.preload=others", "arms.gaia.learn={end=2}", flags=["--experience-db", "store.jsonl"])
    assert done.code == 0
    assert summaries(done)["figures"]["preloaded"] == 4
    assert len(not_preloaded()) == 8
    assert "It is [answer]." in json.dumps(campaign.server.requests)
    assert "secret" not in json.dumps(campaign.server.requests) + Path("store.jsonl").read_text()


def test_the_conditions_are_interleaved_and_take_turns_to_go_first(campaign):
    campaign("arms.gaia.repeats=2", "arms.gaia.evaluate={start=4,end=6}")
    order = [(number_of(request), is_advised(request)) for request in campaign.server.requests[8:]]
    assert order == [(task, advised) for task in (4, 5) for advised in (False, True, True, False)]


def test_repeats_do_not_count_as_more_tasks(campaign):
    done = campaign("arms.gaia.repeats=5", "arms.gaia.evaluate={start=4,end=7}", model=solver(needs_advice))
    comparison = summaries(done)["comparison"]
    assert comparison["units"] == 3
    assert comparison["p"] == 0.25
    assert not comparison["shown"]


def test_the_third_condition_gets_as_many_experiences_from_other_topics(campaign):
    done = campaign('arms.gaia.conditions=["baseline", "experience", "unrelated"]')
    given = {(trial.task.id, trial.method): trial.retrieved for trial in trials_of(done)}
    for task in (f"t{number}" for number in range(4, 12)):
        assert len(given[task, "placebo"]) == len(given[task, "summaries"]) == 1
        assert given[task, "placebo"] != given[task, "summaries"]
    assert done.code == 0
    assert summaries(done)["over_placebo"]["units"] == 8


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("arms.gaia.learn={end=5}", "task t4 is in the store or to be learned"),
        ("arms.gaia.preload=all", "task t4 is in the store"),
        ("arms.gaia.keep_learning=true", "store_unchanged would fail"),
    ],
)
def test_an_unfair_comparison_is_refused_before_any_call(campaign, change, named):
    assert named in campaign(change).refusal()
    assert (campaign.server.requests, Path("cassettes").exists()) == ([], False)


def test_a_near_identical_question_under_another_id_is_refused_and_not_preloaded(campaign):
    tasks = rows()
    tasks[1]["Question"] = "CASE " + tasks[9]["Question"][5:].replace("?", ", please!")
    write_dataset(tasks)
    assert "t9 has nearly the question of t1" in campaign().refusal()
    campaign("arms.gaia.preload=others", "arms.gaia.learn={end=1}")
    assert "t1" in not_preloaded()


@pytest.mark.parametrize(
    ("gate", "change"), [("no_task_in_store", "learn={end=5}"), ("store_unchanged", "keep_learning=true")]
)
def test_the_gates_on_the_store_also_fail_on_the_record(campaign, monkeypatch, gate, change):
    for name in ("NoTaskInStore", "StoreUnchanged"):
        monkeypatch.setattr(f"xplearn.studies.gates.{name}.foresee", lambda *arguments: None)
    done = campaign(f"arms.gaia.{change}")
    assert (done.code, list(failed_gates(done.json))) == (1, [gate])


@pytest.mark.parametrize(
    ("names", "passes"),
    [(["m", "m"], True), (["", ""], True), (["", "m"], True), (["m", "m-2026-02-02"], False)],
)
def test_the_gate_on_the_conditions_catches_a_pair_that_two_snapshots_answered(campaign, monkeypatch, names, passes):
    """The client would stop the run at the second snapshot. The gate must catch it on the record all the same."""
    monkeypatch.setattr("xplearn.providers.connection.ModelVersions.change_in", lambda *arguments: None)

    def model(request):
        if is_summary(request) or number_of(request) == 0 or is_advised(request):
            return solver()(request)
        is_first_step = len(request["messages"]) == 2
        return user_of(("fly", "{}"))(request) | {"model": names[0] if is_first_step else names[1]}

    slices = ["arms.gaia.learn={end=1}", "arms.gaia.evaluate={start=4,end=5}"]
    done = campaign(*slices, 'gates=["only_experience_differs"]', model=model)
    assert done.code == (0 if passes else 1)
    assert passes or "gaia-none-1 task t4 by m, m-2026-02-02" in failed_gates(done.json)["only_experience_differs"]


def test_a_prompt_that_differs_beyond_the_experience_rejects_the_run(campaign, monkeypatch):
    from xplearn.agents.solver.agent import Solver

    begin = Solver.begin

    def with_a_hint(self, task):
        task.question += " Hint!" * bool(self.advice)
        begin(self, task)

    monkeypatch.setattr(Solver, "begin", with_a_hint)
    assert "beyond the advice" in failed_gates(campaign().json)["only_experience_differs"]


def test_results_are_the_same_for_any_jobs_and_across_stops(campaign, cli):
    whole = untimed(campaign(model=solver(needs_advice)))
    assert untimed(campaign(model=solver(needs_advice), flags=["--jobs", 5])) == whole
    shutil.rmtree("cassettes"), shutil.rmtree("evidence")
    done = campaign("budget.calls=3", model=solver(needs_advice), flags=["--experience-db", "my store.jsonl"])
    assert (done.code, "--dataset gaia --experience-db 'my store.jsonl'" in done.err) == (3, True)
    assert len(lines(Path("my store.jsonl"))) == 1
    assert "give --experience-db" in cli("resume", only_run()).err
    for calls, code in ((13, 3), (99, 0)):
        assert cli("replay").code == 0
        flags = ["--experience-db", "my store.jsonl", "--jobs", 3, "--json"]
        done = cli("resume", only_run(), "--set", f"budget.calls={calls}", *flags)
        assert done.code == code
    assert (untimed(done), len(campaign.server.requests), len(lines(Path("my store.jsonl")))) == (whole, 24, 4)


def test_a_store_that_changes_on_disk_cannot_reach_a_comparison(gaia, cli):
    gaia("--learning-mode", "--end", 4)
    stopped = gaia("--compare", "--start", 4, "--set", "budget.calls=1", model=solver(needs_advice))
    Path("knowledge/gaia/experiences.jsonl").write_text("")
    done = cli("resume", stopped.json["run"], "--set", "budget.calls=99", "--json")
    assert (stopped.code, done.code, summaries(done)["comparison"]["difference"]) == (3, 0, 1)


def test_replay_needs_no_data_set_and_catches_a_forger_who_mends_the_hashes(campaign, cli, monkeypatch):
    campaign(model=solver(needs_advice))
    shutil.rmtree("gaia")
    monkeypatch.setattr("socket.socket.connect", lambda *arguments: pytest.fail("a connection was opened"))
    assert cli("audit", only_run()).code == 0
    cassette = only_run() / "gaia-summaries-1.jsonl"
    original = lines(cassette)
    at = next(at for at, record in enumerate(original) if record.get("name") == "nearest")
    ((number, similarities),) = original[at]["value"]
    for hits, caught in (
        ([], "request.body.messages[0].content"),
        ([[99, similarities]], "does not have"),
        (7, "does not have"),
        ([[number, {"keyword": 0.1}]], "threshold"),
        ([[number, similarities]] * 6, "more items"),
    ):
        write_lines(cassette, [*original[:at], original[at] | {"value": hits}, *original[at + 1 :]])
        mend_hashes(only_run())
        assert caught in failures(cli("audit", only_run(), "--json"))["replay"]
    write_lines(cassette, original)
    manifest = read(only_run() / "manifest.json")
    manifest["definition"]["arms"]["gaia"]["inputs"]["tasks"][4]["answer"] = truth(99)
    write(only_run() / "manifest.json", manifest)
    mend_hashes(only_run())
    assert "summaries.comparison.low" in failures(cli("audit", only_run(), "--json"))["evidence"]


@pytest.mark.parametrize(("dropped", "check"), [(2, "record"), (9, "campaign")])
@pytest.mark.slow
def test_a_forger_who_drops_a_task_from_the_slice_is_caught(cli, serve, embeddings, dropped, check):
    write_dataset(rows(20))
    cli("run", "gaia-slice", "--dataset", "gaia", "--base-url", serve(solver()).url, "--model", "m")
    assert cli("audit", only_run()).code == 0
    manifest = read(only_run() / "manifest.json")
    inputs = manifest["definition"]["arms"]["gaia"]["inputs"]
    task = inputs["tasks"].pop(inputs["learn"] + dropped)["id"]
    inputs["episodes"] -= 1
    write(only_run() / "manifest.json", manifest)
    for path in only_run().glob("gaia-*"):
        of_the_task = [record for record in lines(path) if task in record.get("tag", "").split()]
        calls = {record["call"] for record in of_the_task if "call" in record}
        write_lines(path, [one for one in lines(path) if one not in of_the_task and one.get("call") not in calls])
    mend_hashes(only_run())
    assert "evaluate" in failures(cli("audit", only_run(), "--json"))[check]


def test_a_task_without_enough_unrelated_experience_is_compared_all_the_same_and_named(campaign, cli):
    tasks = rows()
    tasks[4]["Question"] += f" {TOPICS['chess']}"  # both learned tasks resemble it
    write_dataset(tasks)
    settings = ["learn={end=2}", 'conditions=["experience", "unrelated"]', "retrieval.threshold=0.2"]
    done = campaign(*(f"arms.gaia.{setting}" for setting in settings))
    assert summaries(done)["over_placebo"]["units"] == 8
    assert methods_of(done)["placebo"]["figures"] == {"tasks_given_fewer_experiences": 1}
    named = [trial.task.id for trial in trials_of(done) if any("fewer" in note.label for note in trial.advice_notes)]
    assert named == ["t4"]
    assert "fewer experiences: 1" in cli("finalize", only_run()).out


def test_a_declared_alias_is_the_same_model(campaign):
    def model(request):
        return solver()(request) | {"model": "other" if not is_summary(request) and is_advised(request) else "m"}

    assert campaign('model.aliases=["other"]', model=model).code == 0


def test_an_unfinished_run_gives_no_accuracy_and_no_comparison(campaign, cli):
    done = campaign("budget.calls=21", model=solver(needs_advice))
    ours = summaries(done)
    assert done.code == 3
    assert ours["learning"]["correct"] == ours["learning"]["ended"] == 4
    assert ours["comparison"] is None
    assert "gain" not in ours
    assert (ours["scored"], ours["unfinished"]) == (6, 2)
    assert ours["score"] is None
    assert "levels" not in ours
    assert failed_gates(done.json) == {}
    assert not done.json["claims"][0]["passed"]
    out = cli("finalize", only_run()).out
    assert "no verdict" in out
    assert "6 of 8" in out
