import json
import shutil
from pathlib import Path

import pytest
from xplearn.studies.gaia.figures import GaiaResult

from tests.support.gaia import TOPICS, is_advised, is_summary, number_of, rows, solver, truth, write_dataset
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
from xplearn.studies.gates import OnlyExperienceDiffers


def needs_advice(number, advised):
    return advised or number < 4


def arm(done):
    return done.json["arms"]["gaia"]


def untimed(done):
    trials = [trial | {"seconds": 0, "store": 0} for trial in arm(done)["trials"]]
    return arm(done) | {"trials": trials, "store": arm(done)["store"] | {"frozen": 0}}


def test_a_planted_gain_is_measured_with_its_interval_and_exact_test(campaign):
    done = campaign(model=solver(lambda number, advised: needs_advice(number, advised) or number == 4))
    gain = arm(done)["gain"]
    assert (done.code, gain["tasks"], gain["accuracy"], gain["accuracy_against"]) == (0, 8, 1, 0.125)
    assert (gain["p"], gain["shows_a_difference"], gain["hurt"]) == (2 / 2**7, True, [])
    assert gain["helped"] == [f"t{number}" for number in range(5, 12)]
    assert 0 < gain["low"] < gain["difference"] == 0.875
    assert [arm(done)[side]["tasks_with_experience"] for side in ("baseline", "experience")] == [0, 8]
    assert arm(done)["baseline"]["levels"]["2"] == {"scored": 3, "correct": 1, "accuracy": 0.333333}
    assert (arm(done)["experience"]["tokens"], arm(done)["experience"]["cost_usd"]) == (880, None)


def test_data_that_cannot_show_a_difference_say_so_and_give_the_smallest_that_they_could(campaign, cli):
    campaign(model=solver(lambda number, advised: advised or number < 10))
    out = cli("finalize", only_run()).out
    assert "100.0% with experience and 75.0% without: +25.0 points" in out
    assert "cannot show a difference" in out
    assert "could have shown reliably, with a chance of 80% or more, is about 93 points" in out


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
    assert arm(done)["experience"]["tasks_with_experience"] == 6


def test_no_answer_enters_a_prompt_or_the_store_not_even_by_preloading(campaign):
    done = campaign("arms.gaia.preload=others", "arms.gaia.learn={end=2}", flags=["--experience-db", "store.jsonl"])
    assert (done.code, arm(done)["store"]["preloaded"], len(arm(done)["store"]["not_preloaded"])) == (0, 4, 8)
    assert "It is [answer]." in json.dumps(campaign.server.requests)
    assert "secret" not in json.dumps(campaign.server.requests) + Path("store.jsonl").read_text()


def test_the_conditions_are_interleaved_and_take_turns_to_go_first(campaign):
    campaign("arms.gaia.repeats=2", "arms.gaia.evaluate={start=4,end=6}")
    order = [(number_of(request), is_advised(request)) for request in campaign.server.requests[8:]]
    assert order == [(task, advised) for task in (4, 5) for advised in (False, True, True, False)]


def test_repeats_do_not_count_as_more_tasks(campaign):
    gain = arm(campaign("arms.gaia.repeats=5", "arms.gaia.evaluate={start=4,end=7}", model=solver(needs_advice)))[
        "gain"
    ]
    assert (gain["tasks"], gain["p"], gain["shows_a_difference"]) == (3, 0.25, False)


def test_the_third_condition_gets_as_many_experiences_from_other_topics(campaign):
    done = campaign('arms.gaia.conditions=["baseline", "experience", "unrelated"]')
    given = {(t["task"], t["condition"]): [hit["id"] for hit in t["experiences"]] for t in arm(done)["trials"]}
    for task in (f"t{number}" for number in range(4, 12)):
        assert len(given[task, "unrelated"]) == len(given[task, "experience"]) == 1
        assert given[task, "unrelated"] != given[task, "experience"]
    assert (done.code, arm(done)["gain_over_unrelated"]["tasks"]) == (0, 8)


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
    done = campaign("arms.gaia.preload=others", "arms.gaia.learn={end=1}")
    assert "t1" in arm(done)["store"]["not_preloaded"]


@pytest.mark.parametrize(
    ("gate", "change"), [("no_task_in_store", "learn={end=5}"), ("store_unchanged", "keep_learning=true")]
)
def test_the_gates_on_the_store_also_fail_on_the_record(campaign, monkeypatch, gate, change):
    for name in ("NoTaskInStore", "StoreUnchanged"):
        monkeypatch.setattr(f"xplearn.studies.gates.{name}.foresee", lambda *arguments: None)
    done = campaign(f"arms.gaia.{change}")
    assert (done.code, list(failed_gates(done.json))) == (1, [gate])


def test_the_gate_on_the_conditions_catches_a_pair_that_two_snapshots_answered(campaign):
    result = GaiaResult.model_validate_json(json.dumps(arm(campaign())))

    def verdict(*names):
        changed = [t.model_copy(update={"answered_as": list(names)}) for t in result.trials[-1:]]
        return OnlyExperienceDiffers().judge(
            {}, {"gaia": result.model_copy(update={"trials": result.trials[:-1] + changed})}
        )

    assert [verdict(*names).passed for names in (["m"], [], ["", "m"], ["m", "m-2026-02-02"])] == [True] * 3 + [False]
    assert "gaia-011-baseline by m-2026-02-02" in verdict("m-2026-02-02").detail


def test_a_prompt_that_differs_beyond_the_experience_rejects_the_run(campaign, monkeypatch):
    from xplearn.agents.solver.agent import Solver

    begin = Solver.begin

    def with_a_hint(self, task):
        task.question += " Hint!" * bool(self.advice)
        begin(self, task)

    monkeypatch.setattr(Solver, "begin", with_a_hint)
    assert "beyond the experience" in failed_gates(campaign().json)["only_experience_differs"]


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
    assert (stopped.code, done.code, arm(done)["gain"]["difference"]) == (3, 0, 1)


def test_replay_needs_no_data_set_and_catches_a_forger_who_mends_the_hashes(campaign, cli, monkeypatch):
    campaign(model=solver(needs_advice))
    shutil.rmtree("gaia")
    monkeypatch.setattr("socket.socket.connect", lambda *arguments: pytest.fail("a connection was opened"))
    assert cli("audit", only_run()).code == 0
    cassette = only_run() / "gaia-005-experience.jsonl"
    original = lines(cassette)
    far = [original[0]["value"]["hits"][0] | {"keyword": 0.1}]
    for hits, caught in (
        ([], "request.body.messages[0].content"),
        ([{"id": "0"}], "not in the store"),
        (7, "hits"),
        (far, "settings allow"),
    ):
        write_lines(cassette, [original[0] | {"value": {"hits": hits}}, *original[1:]])
        mend_hashes(only_run())
        assert caught in failures(cli("audit", only_run(), "--json"))["replay"]
    write_lines(cassette, original)
    manifest = read(only_run() / "manifest.json")
    manifest["definition"]["arms"]["gaia"]["inputs"]["evaluate"][0]["answer"] = truth(99)
    write(only_run() / "manifest.json", manifest)
    mend_hashes(only_run())
    assert "gaia.gain.low" in failures(cli("audit", only_run(), "--json"))["evidence"]


@pytest.mark.parametrize(("dropped", "check"), [(2, "record"), (9, "campaign")])
def test_a_forger_who_drops_a_task_from_the_slice_is_caught(cli, serve, embeddings, dropped, check):
    write_dataset(rows(20))
    cli("run", "gaia-slice", "--dataset", "gaia", "--base-url", serve(solver()).url, "--model", "m")
    assert cli("audit", only_run()).code == 0
    manifest = read(only_run() / "manifest.json")
    del manifest["definition"]["arms"]["gaia"]["inputs"]["evaluate"][dropped]
    write(only_run() / "manifest.json", manifest)
    for path in only_run().glob(f"gaia-01{dropped}-*"):
        path.unlink()
    mend_hashes(only_run())
    assert "evaluate" in failures(cli("audit", only_run(), "--json"))[check]


def test_a_task_without_enough_unrelated_experience_is_compared_all_the_same_and_named(campaign, cli):
    tasks = rows()
    tasks[4]["Question"] += f" {TOPICS['chess']}"  # both learned tasks resemble it
    write_dataset(tasks)
    settings = ["learn={end=2}", 'conditions=["experience", "unrelated"]', "retrieval.threshold=0.2"]
    assert arm(campaign(*(f"arms.gaia.{setting}" for setting in settings)))["gain_over_unrelated"]["tasks"] == 8
    assert "fewer unrelated experiences than related ones: 1 (t4)" in cli("finalize", only_run()).out


def test_a_declared_alias_is_the_same_model(campaign):
    def model(request):
        return solver()(request) | {"model": "other" if not is_summary(request) and is_advised(request) else "m"}

    assert campaign('model.aliases=["other"]', model=model).code == 0


def test_an_unfinished_run_gives_no_accuracy_and_no_comparison(campaign, cli):
    done = campaign("budget.calls=21", model=solver(needs_advice))
    experience = arm(done)["experience"]
    assert (done.code, arm(done)["learning"]["accuracy"], arm(done)["gain"]) == (3, 1, None)
    assert (experience["scored"], experience["unfinished"], experience["accuracy"]) == (6, 2, None)
    assert [level["accuracy"] for level in experience["levels"].values()] == [None] * 3
    assert (failed_gates(done.json), done.json["claims"][0]["passed"]) == ({}, False)
    assert "Experience: no score, since 2 of 8 trials did not end." in cli("finalize", only_run()).out
