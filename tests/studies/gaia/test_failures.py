"""No failure bends a score, and a run that can give no result ends before more is paid for."""

import json
from pathlib import Path

import pytest

from tests.support.gaia import (
    failing,
    is_advised,
    is_summary,
    lesson,
    methods_of,
    number_of,
    overflow,
    reply,
    rows,
    silent,
    solver,
    tasks_run,
    trials_of,
    truth,
    write_dataset,
)
from tests.support.runs import failed_gates, only_run, read
from tests.support.server import completion, error

ONLY_ONE_GATE = 'gates=["requested_model"]'


def tasks_asked(server):
    return sorted({number_of(request) for request in server.requests if not is_summary(request)})


def filtered(request):
    return error(400, "content_filter", "The content filter refused this.")


def bad_summaries(numbers=range(100)):
    def answer(request):
        fails = is_summary(request) and any(f"Case n{n}:" in request["messages"][1]["content"] for n in numbers)
        return reply(request, "{}") if fails else solver()(request)

    return answer


def test_two_of_ten_overflowing_tasks_give_eighty_percent_with_the_cause_listed(gaia, cli):
    done = gaia("--end", 10, model=failing(lambda number, advised: number in (3, 7)))
    baseline, trial = methods_of(done)["none"], trials_of(done)[3]
    assert done.code == 0
    assert baseline["score"]["mean"] == 0.8
    assert baseline["causes"] == {"context_length": 2}
    assert trial.ending == "failed_call"
    assert trial.cause == "context_length"
    assert trial.victory is False
    assert "task t3: no answer, context_length" in done.err
    assert "context_length: 2" in cli("finalize", only_run()).out
    assert "context_length: 2" in next(Path("evidence").glob("*/report.html")).read_text()
    summary = read(Path(cli("export", only_run(), "--summary").out.strip()))
    assert summary["arms"]["gaia"]["trials"][7]["cause"] == "context_length"


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (overflow, "context_length"),
        (filtered, "content_filter"),
        (lambda request: completion("FINAL ANSWER: x", finish="content_filter"), "content_filter"),
        (silent, "unusable_replies"),
    ],
)
def test_a_failure_in_one_condition_is_wrong_and_drops_no_pair(campaign, failure, cause):
    def fails(number, advised):  # an overflow is asked again without the advice, and must fail then too
        return number == 4 and any(is_advised(request) for request in campaign.server.requests)

    done = campaign("arms.gaia.solver.max_steps=2", model=failing(fails, failure))
    none, ours = methods_of(done).values()
    assert done.code == 0
    assert ours["causes"] == {cause: 1}
    assert (ours["correct"], ours["scored"]) == (7, 8)
    assert none["scored"] == ours["comparison"]["units"] == 8
    assert ours["comparison"]["difference"] == -0.125
    assert ours["gain"]["hurt"] == ["t4"]


def test_advice_that_overflows_the_context_is_left_out_and_counted(campaign):
    done = campaign(model=failing(lambda number, advised: (number, advised) == (5, True)))
    ours = methods_of(done)["summaries"]
    assert ours["shortened"] == 1
    assert ours["correct"] == 8
    assert ours["advised"] == 7
    assert sum(bool(trial.retrieved) for trial in trials_of(done)) == 7


def test_a_failed_trial_is_wrong_even_where_the_answer_is_the_word_none(gaia):
    write_dataset([rows(1)[0] | {"Final answer": "None"}])
    assert methods_of(gaia(model=overflow))["none"]["correct"] == 0


@pytest.mark.parametrize(
    ("failed", "problem", "last_task"),
    [([1], "1 of 4 learning trials", 1), ([5, 7], "4 of 16 evaluation trials", 7)],
)
def test_each_phase_is_judged_on_its_own_and_halts_as_soon_as_it_cannot_pass(campaign, cli, failed, problem, last_task):
    done = campaign(model=failing(lambda number, advised: number in failed))
    (detail,) = failed_gates(done.json).values()
    assert (done.code, done.json["status"], detail.startswith(problem)) == (1, "halted", True)
    assert tasks_asked(campaign.server)[-1] == last_task
    assert methods_of(done)["summaries"]["comparison"] is None
    assert cli("replay").code == 0


def test_a_model_that_never_gives_a_usable_reply_is_rejected_after_five_tasks(gaia, cli):
    done = gaia("--set", "arms.gaia.solver.max_steps=2", model=lambda request: reply(request, "I would rather not."))
    assert (done.code, tasks_asked(gaia.server), cli("replay").code) == (1, [0, 1, 2, 3, 4], 0)
    assert list(failed_gates(done.json)) == ["usable_replies"]


def test_a_comparison_whose_summaries_all_fail_pays_for_no_trial_whatever_its_gates(campaign, cli):
    done = campaign(ONLY_ONE_GATE, model=bad_summaries())
    assert (done.code, tasks_asked(campaign.server), cli("replay").code) == (1, [0, 1, 2, 3], 0)
    assert "4 in all" in failed_gates(done.json)["usable_replies"]


def test_a_preloaded_store_does_not_hide_that_every_summary_failed(campaign):
    model = failing(lambda number, advised: number == 1, lambda r: reply(r, "FINAL ANSWER: no"), bad_summaries())
    done = campaign("arms.gaia.learn={end=2}", "arms.gaia.preload=others", model=model)
    assert (list(failed_gates(done.json)), tasks_asked(campaign.server)) == (["usable_replies"], [0, 1])


@pytest.mark.parametrize(
    ("solved", "problem"), [([], "the store is empty"), ([0], "no task would be given any experience")]
)
def test_a_comparison_that_would_reach_no_task_pays_for_no_trial_whatever_its_gates(campaign, cli, solved, problem):
    model = solver(lambda number, advised: number in solved)
    done = campaign(ONLY_ONE_GATE, "arms.gaia.evaluate={start=5,end=8}", model=model)
    assert (done.code, done.json["status"], tasks_asked(campaign.server)) == (1, "halted", [0, 1, 2, 3])
    assert failed_gates(done.json)["advice_reaches_tasks"].startswith(problem)
    assert (cli("replay").code, cli("resume", only_run()).code) == (0, 1)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (["retrieval.threshold=0.99"], "even if every task to learn from were solved, no task would be given any"),
        (["learn={end=1}", 'conditions=["experience", "unrelated"]'], "no task would be given unrelated experience"),
        (["learn={end=1}", "evaluate={start=1,end=4}", "keep_learning=true"], "no task would be given any"),
    ],
)
def test_a_comparison_that_cannot_reach_a_task_is_refused_before_the_first_call(campaign, settings, problem):
    assert problem in campaign(ONLY_ONE_GATE, *(f"arms.gaia.{setting}" for setting in settings)).refusal()
    assert (campaign.server.requests, Path("cassettes").exists()) == ([], False)


def test_a_comparison_that_learns_as_it_goes_is_rejected_if_it_reached_no_task(campaign):
    done = campaign(ONLY_ONE_GATE, "arms.gaia.keep_learning=true", model=solver(lambda number, advised: False))
    assert (done.code, list(failed_gates(done.json))) == (1, ["advice_reaches_tasks"])


def test_a_stored_experience_that_suits_no_task_is_refused_before_the_first_call(gaia):
    gaia("--learning-mode", "--end", 1)
    assert "lower retrieval.threshold" in gaia("--compare", "--start", 5, "--end", 8).refusal()


@pytest.mark.parametrize("jobs", [1, 3])
def test_learning_halts_when_five_summaries_in_a_row_fail_and_skip_leaves_those_tasks_to_do(gaia, cli, jobs):
    done = gaia("--learning-mode", "--jobs", jobs, model=bad_summaries(range(1, 12)))
    assert "in a row" in failed_gates(done.json)["usable_replies"]
    assert methods_of(done)["summaries"]["tries"]["replies"]["most_in_a_row"] >= 5
    assert (done.code, cli("replay").code) == (1, 0)
    assert jobs > 1 or tasks_asked(gaia.server) == [0, 1, 2, 3, 4, 5]
    again = gaia("--learning-mode", "--skip", "--end", 3)
    assert tasks_run(again) == ["t1", "t2"]


def test_some_failed_summaries_are_counted_but_only_failed_ones_reject_the_run(gaia):
    done = gaia("--learning-mode", "--end", 6, model=bad_summaries([0, 1, 2, 3, 5]))
    assert done.code == 0
    assert methods_of(done)["summaries"]["figures"]["learned"] == 1
    assert methods_of(done)["summaries"]["unusable_own_replies"] == 5
    assert sum(bool(trial.not_learned) for trial in trials_of(done)) == 5
    assert gaia("--learning-mode", "--q", "t0", model=bad_summaries()).code == 1


def test_skip_tries_a_failed_task_again_only_if_a_rejected_runs_set_up_may_have_been_at_fault(gaia):
    assert gaia("--end", 5, model=failing(lambda number, advised: number == 2)).code == 0
    assert gaia("--q", "t5", model=overflow).code == 1
    assert gaia("--q", "t6", model=lambda request: reply(request, "I would rather not.")).code == 1
    assert tasks_run(gaia("--skip", "--end", 8)) == ["t6", "t7"]


def test_a_slow_provider_uses_up_none_of_a_tasks_time(gaia, monkeypatch):
    monkeypatch.setattr("xplearn.record.recorder._since", lambda started: 900.0)

    def model(request):
        return solver()(request) if request["messages"][8:] else reply(request, "", ("fly", "{}"))

    (trial,) = trials_of(gaia("--end", 1, model=model))
    assert trial.victory
    assert trial.seconds == 4500
    assert "tool_choice" not in json.dumps(gaia.server.requests)


@pytest.mark.slow
def test_twenty_failures_in_one_condition_of_110_pairs_are_accepted_and_drop_no_pair(campaign):
    write_dataset(rows(114))
    helped = solver(lambda number, advised: advised or number < 82)
    done = campaign(model=failing(lambda number, advised: advised and number < 24, filtered, helped))
    ours = methods_of(done)["summaries"]
    assert done.code == 0
    assert ours["comparison"]["units"] == 110
    assert (len(ours["gain"]["helped"]), len(ours["gain"]["hurt"])) == (32, 20)
    assert ours["comparison"]["difference"] == 0.109091
    assert not ours["comparison"]["shown"]


def test_an_outage_and_a_reply_without_usage_change_no_score(campaign, cli):
    def model(request):
        if len(campaign.server.requests) in (10, 11, 12):
            return error(503)
        return solver()(request) | ({"usage": None} if len(campaign.server.requests) == 9 else {})

    done = campaign("arms.gaia.solver.seconds=1", model=model)
    assert done.code == 0
    assert [method["score"]["mean"] for method in methods_of(done).values()] == [1, 1]
    usage = methods_of(done)["none"]["usage"]
    assert usage["total_tokens"] == 770
    assert usage["calls_without_usage"] == 1
    assert usage["cost_usd"] is None
    assert "770 (1 call not counted)" in cli("finalize", only_run()).out


def test_a_server_that_refuses_schemas_still_teaches_within_the_calls_that_were_foreseen(gaia):
    def model(request):
        if "response_format" in request:
            return error(400, "invalid_request_error", "response_format is not supported.")
        if request["messages"][0]["content"].startswith("An agent solved"):
            return lesson(request)
        return reply(request, json.dumps({"tool": "final_answer", "arguments": {"answer": truth(0)}}))

    flags = ["--learning-mode", "--small-model", "--end", 1, "--set", "arms.gaia.solver.max_steps=1"]
    foreseen = gaia(*flags, "--dry-run").json["at_most"]["calls_needed"]
    done = gaia(*flags, model=model)
    calls = {json.dumps(request) for request in gaia.server.requests}  # a refused one is sent several times
    assert done.code == 0
    assert methods_of(done)["summaries"]["figures"]["learned"] == 1
    assert len(calls) == 6
    assert foreseen == 8  # the bound allows for the summariser's other forms of JSON twice
