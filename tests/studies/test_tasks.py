import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.gaia import overflow, reply, silent
from tests.support.runs import evidence_path, failed_gates, lines, only_run, write_lines
from tests.support.server import completion
from tests.support.study import is_attempt, pupil, rows, system_of, task_of, told, write_tasks
from xplearn.campaign.loading import load_campaign
from xplearn.envs.task_file.sampling import draw
from xplearn.envs.task_file.task import FileTask

ALL = "none,retry,history,examples,summaries,reflexion,expel,reasoning-bank,ace"


def episodes():
    return lines(evidence_path(only_run()).with_name("episodes.jsonl"))


def start_over():
    shutil.rmtree("cassettes"), shutil.rmtree("evidence")


def test_one_command_says_which_method_to_use_and_replays(study, cli):
    done = study("none,examples,ace,copy-nearest", "--feedback", "answer")
    assert (done.code, done.methods["none"]["score"]["mean"]) == (0, 0)
    assert done.methods["examples"]["score"]["mean"] == done.methods["ace"]["score"]["mean"] == round(20 / 24, 6)
    assert [(one["method"], one["against"], one["shown"], one["units"]) for one in done.json["comparisons"]] == [
        (name, "none", True, 24) for name in ("examples", "ace", "copy-nearest")
    ]
    calls = {name: (of["usage"]["calls"], of["own_usage"]["calls"], of["advised"]) for name, of in done.methods.items()}
    assert calls == {"none": (24, 0, None), "examples": (24, 0, 23), "ace": (72, 48, 23), "copy-nearest": (0, 0, None)}
    assert sorted(done.methods["ace"]["memory"])[0] == "Use desk-bees. (helpful 0, harmful 0)"
    page = evidence_path(only_run()).with_name("report.html").read_text(encoding="utf-8")
    assert "Best guess: copy-nearest" in page
    assert "What each method held at the end" in page
    Path("tasks.csv").unlink()
    assert cli("audit", only_run()).code == 0


@pytest.mark.parametrize("feedback", ["score", "answer"])
@pytest.mark.slow
def test_no_answer_reaches_its_own_prompt_under_any_method(study, feedback):
    write_tasks([row | {"answer": f"desk-secret{row['id']}x"} for row in rows(8)])
    done = study(ALL, "--feedback", feedback, "--seeds", 2)
    attempts = [request for request in done.requests if is_attempt(request)]
    assert len(attempts) > 9 * 8 * 2
    assert not any(f"secrett{task_of(request)}x" in json.dumps(request) for request in attempts)
    assert any("secret" in json.dumps(request) for request in done.requests) == (feedback == "answer")


def test_without_feedback_no_prompt_says_how_an_attempt_went(study):
    done = study("none,history,examples,reasoning-bank,ace", "--feedback", "none", "--episodes", 5, "--choices", "none")
    assert done.code == 0
    assert not re.search("Outcome|Right answer|desk-", json.dumps(done.requests))
    assert sum("Did this attempt succeed?" in told(request) for request in done.requests) == 5


def test_all_methods_get_the_same_orders_and_each_seed_another(study):
    study("none,history", "--seeds", 2)
    orders = {}
    for episode in episodes():
        orders.setdefault(episode["unit"], []).append(episode["task"]["id"])
    assert orders["study-none-0"] == orders["study-history-0"] != orders["study-none-1"] == orders["study-history-1"]
    assert sorted(orders["study-none-0"]) == sorted(row["id"] for row in rows())
    start_over()
    study("none", "--in-order", "--episodes", 6)
    assert [episode["task"]["id"] for episode in episodes()] == [f"t{number}" for number in range(6)]


def test_a_frozen_evaluation_scores_only_unseen_tasks_and_teaches_nothing(study):
    done = study("none,history", "--learn", 16, "--feedback", "answer", "--seeds", 2)
    assert [(of["scored"], of["attempts"]) for of in done.methods.values()] == [(16, 16), (16, 48)]
    frozen = [episode for episode in episodes() if episode.get("phase") == "evaluation"]
    held_out = {episode["task"]["question"] for episode in frozen}
    assert (len(held_out), done.json["comparisons"][0]["units"]) == (8, 8)
    assert not any(question in episode.get("advice", "") for episode in episodes() for question in held_out)
    assert len({episode["advice"] for episode in frozen if episode["method"] == "history"}) == 2


def test_a_method_that_retries_is_held_against_retry_with_its_first_attempts_apart(study):
    done = study("none,reflexion", model=pupil(knows=lambda request: "Think again." in system_of(request)))
    reflexion = done.methods["reflexion"]
    assert (reflexion["score"]["mean"], reflexion["first_attempts"]["mean"], reflexion["attempts"]) == (1, 0, 48)
    assert (done.methods["retry"]["attempts"], reflexion["own_usage"]["calls"]) == (72, 24)
    assert [(one["method"], one["against"], one["measure"]) for one in done.json["comparisons"]] == [
        ("reflexion", "retry", "accuracy within 3 attempts"),
        ("retry", "none", "accuracy within 3 attempts"),
    ]


def test_attempts_that_only_teach_do_not_raise_the_score(study):
    model = pupil(knows=lambda request: "Your last attempt" in system_of(request))
    done = study("none,ace", "--feedback", "score", model=model)
    first_attempts = [e["victory"] for e in episodes() if e["method"] == "ace" and "attempt" not in e]
    assert done.methods["ace"]["attempts"] > 24
    assert done.methods["ace"]["score"]["mean"] == round(sum(first_attempts) / 24, 6) < 1


def test_shown_is_corrected_for_the_number_of_methods(study):
    model = pupil(knows=lambda request: task_of(request) in range(1, 7) and "latest episodes" in system_of(request))
    write_tasks([row | {"question": f"Case n{n} about x{n}", "answer": f"desk-x{n}"} for n, row in enumerate(rows())])
    (alone,) = study("none,history", "--in-order", model=model).json["comparisons"]
    among = study("none,history,examples,ace", "--in-order", model=model).json["comparisons"][0]
    assert (alone["p"], alone["shown"], among["p"], among["shown"]) == (0.03125, True, 0.03125, False)


def test_duplicates_are_left_out_beforehand_and_named(study):
    sums = [{"id": sign, "question": f"Case n9: 2 {sign} 2?", "answer": "4"} for sign in "+*"]
    write_tasks([*rows(4), {"id": "again", "question": " CASE n1  about chess.", "answer": "desk-chess"}, *sums])
    done = study("none,examples")
    assert (done.json["arms"]["study"]["duplicates"], done.methods["none"]["scored"]) == ({"again": "t1"}, 6)
    assert "again (as t1)" in done.err


@pytest.mark.parametrize(
    ("first", "second", "is_duplicate"),
    [
        (('Is it "so"?', "yes"), ("Is it “so”?\u200b", "Yes"), True),
        (("你好，北京在哪里？", "中国"), ("你好北京在哪里", "中国"), True),
        (("The value of 5!", "120"), ("The value of 5?", "5"), False),
        (("Name Co", "cobalt"), ("Name CO", "carbon monoxide"), False),
        (("Same?", "yes"), ("Same?", "no"), True),
    ],
)
def test_which_tasks_are_duplicates(first, second, is_duplicate):
    tasks = [FileTask(id=id, question=q, answer=a) for id, (q, a) in zip("ab", (first, second), strict=True)]
    assert draw(tasks, None, None, {}).duplicates == ({"b": "a"} if is_duplicate else {})


def test_punctuation_counts_where_it_alone_tells_answers_apart(study):
    answers = ["A+", "A-", "a.", "St. Louis"]
    write_tasks([{"question": f"Case n{number}", "answer": answer} for number, answer in enumerate(answers)])
    done = study("none", model=lambda r: reply(r, f"FINAL ANSWER: {'St Louis' if task_of(r) == 3 else 'A'}"))
    assert done.methods["none"]["score"]["mean"] == 0.5


def test_the_verdict_says_when_a_gain_may_come_from_unusable_replies(study):
    def model(request):
        return (
            pupil(lambda _: True)(request) if task_of(request) == 0 or "desk" in str(request) else reply(request, "Hm")
        )

    done = study("none,examples", "--in-order", "--choices", "none", model=model)
    report = Path("evidence", done.json["run"], "report.html").read_text()
    assert "ended the attempt for none on 23 of 24" in report.partition("<nav")[0]
    assert done.methods["none"]["curve_episodes"] == [12, 24]


def test_a_path_to_no_file_is_not_taken_for_the_instructions(study):
    assert "prompts/rules" in study("none", "--instructions", "prompts/rules").refusal()


@pytest.mark.slow
def test_the_figures_do_not_depend_on_jobs_or_stops(study, cli):
    flags = [ALL, "--episodes", 6, "--seeds", 2, "--feedback", "answer"]
    model = pupil(knows=lambda request: task_of(request) == 0)
    whole = study(*flags, model=model)
    start_over()
    stopped = study(*flags, "--jobs", 4, "--set", "budget.calls=70", model=model)
    assert (stopped.code, stopped.methods["ace"]["score"], cli("replay").code) == (3, None, 0)
    resumed = cli("resume", only_run(), "--set", "budget.calls=9999", "--jobs", 3, "--json")
    assert (resumed.code, resumed.json["arms"]) == (0, whole.json["arms"])
    assert len(stopped.requests) == len(whole.requests)


@pytest.mark.parametrize("feedback", ["score", "answer"])
@pytest.mark.slow
def test_a_dry_run_bounds_the_calls_and_shows_the_reach(study, feedback):
    flags = [ALL, "--episodes", 9, "--feedback", feedback]
    plan = study(*flags, "--dry-run")
    assert (plan.requests, plan.json["reach"]["study"]["reached"]["0"]) == ([], 8)
    assert len(study(*flags).requests) <= plan.json["at_most"]["calls_needed"]


@pytest.mark.parametrize(
    ("model", "calls"),
    [(lambda request: reply(request, "Hm."), 10), (pupil(teach=silent), 24 + 10 + 10 * (5 + 1))],
)
def test_a_model_whose_replies_are_never_usable_is_stopped_early(study, cli, model, calls):
    done = study("none,reasoning-bank", model=model)
    assert (done.code, list(failed_gates(done.json)), len(done.requests)) == (1, ["usable_replies"], calls)
    assert cli("replay").code == 0


@pytest.mark.parametrize(
    ("model", "flags", "said"),
    [
        (
            lambda request: reply(request, "Hm."),
            [],
            'call 1: it has no final answer, and reads "Hm."; try --small-model',
        ),
        (lambda request: reply(request, "Hm."), ["--small-model"], "; try a stronger model with --model"),
        (lambda request: completion("So", model="m", finish="length"), [], "cut off .*--set model.max_tokens=N"),
        (lambda request: overflow(), [], r"\(context_length\); shorten"),
        (pupil(teach=silent), [], "the method's own .* call 2: it is empty; try"),
    ],
)
def test_the_gate_says_what_was_wrong_with_the_replies_and_what_to_try(study, model, flags, said):
    done = study("reasoning-bank", "--episodes", 3, *flags, model=model)
    assert re.search(said, failed_gates(done.json)["usable_replies"])


def test_a_study_in_which_no_advice_reaches_a_task_is_rejected(study):
    assert (
        "no task was given any advice by summaries"
        in failed_gates(study("none,summaries").json)["advice_reaches_tasks"]
    )
    assert study("none,reflexion", model=pupil(knows=bool)).code == 0


def test_your_tasks_are_private_unless_you_say_otherwise(study, cli):
    study("none")
    assert ((only_run() / ".gitignore").read_text(), cli("pack", only_run()).code) == ("*\n", 2)
    start_over()
    study("none", "--public")
    assert (not (only_run() / ".gitignore").exists(), cli("pack", only_run()).code) == (True, 0)
    assert str(Path.cwd()) not in (only_run() / "manifest.json").read_text()


def test_a_file_as_excel_saves_it_gives_the_same_result(study):
    clean = study("none,examples", "--feedback", "answer")
    text = "ID;Text;Queue\r\n" + "".join(";".join(row.values()) + "\r\n" for row in rows())
    Path("excel.csv").write_bytes(text.encode("utf-8-sig"))
    columns = ["--question-column", "text", "--answer-column", "queue"]
    assert study("none,examples", "--feedback", "answer", *columns, on="excel.csv").methods == clean.methods


def test_instructions_and_choices_reach_every_attempt_and_a_small_model_gets_a_schema(study):
    def model(request):
        return reply(request, '{"answer": "desk-bees"}' if is_attempt(request) else '{"lines": ["Use bees."]}')

    Path("rules.txt").write_bytes("Route it.\r\n".encode("utf-8-sig"))
    choices = ",".join(row["answer"] for row in rows(4))
    done = study("none,ace", "--small-model", "--instructions", "rules.txt", "--choices", choices, model=model)
    assert (done.methods["none"]["score"]["mean"], done.methods["ace"]["memory_entries"]) == (0.25, 1)
    assert all("Route it." in system_of(request) for request in done.requests)
    assert done.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["answer"][
        "enum"
    ] == choices.split(",")


def test_an_edited_episode_fails_the_replay(study, cli):
    study("none", "--episodes", 3)
    path = evidence_path(only_run()).with_name("episodes.jsonl")
    write_lines(path, [episode | {"victory": True} for episode in lines(path)])
    done = cli("replay")
    assert (done.code, "episodes.jsonl, line 1: victory: stored true, but the record gives false" in done.out) == (
        1,
        True,
    )


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["none,exmples"], 'did you mean "examples"?'),
        (["none,none"], "listed twice"),
        (["none,jitrl"], "jitrl needs a game, which lists its actions"),
        (["none,q-learning"], "q-learning needs a game"),
        (["none,reflexion", "--feedback", "none"], "must be told whether an attempt succeeded"),
        (["none,copy-nearest", "--feedback", "score"], "give --feedback answer"),
        (["none,reflexion", "--learn", 4], "the tasks that --learn scores give none"),
        (["retry,examples"], "no fair control"),
        (["none,examples", "--learn", 24], "leaves none of the 24"),
        (["none,examples", "--episodes", 1], "could change nothing"),
        (["none,examples", "--attempts", 5], "none of these methods tries a task again"),
        (["none,examples", "--in-order", "--seeds", 2], "several orders"),
        (["none,examples", "--choices", "a,b"], "is none of the --choices"),
        (["none,examples", "--instructions", "missing.txt"], "missing.txt: No such file"),
        (["none,examples", "--dataset", "gaia"], "--dataset would have no effect"),
        (["none,examples", "--set", "arms.study.settings.examples.cuont=2"], 'did you mean "count"?'),
        (["none,examples", "--set", "arms.study.settings.ace.limit=2"], "none of the study's methods"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_reason(study, arguments, problem):
    assert problem in study(*arguments).refusal()
    assert not Path("cassettes").exists()


@pytest.mark.slow
def test_the_default_retrieval_finds_tasks_by_their_meaning(cli, embeddings):
    done = cli("study", "routing", "--methods", "copy-nearest", "--feedback", "answer", "--json")
    assert done.json["arms"]["study"]["methods"]["copy-nearest"]["score"]["low"] > 0.4


def test_a_mistyped_file_of_tasks_is_not_taken_for_a_game(cli):
    write_tasks()
    done = cli("study", "tasks.cvs", "--dry-run")
    assert (done.code, done.err) == (2, 'xplearn: no file "tasks.cvs"; did you mean "tasks.csv"?\n')


@pytest.mark.parametrize("key", ["text_limit", "settings.jitrl.text_limit"])
def test_set_overrules_a_campaigns_short_key_by_either_name(key):
    campaign = load_campaign("jitrl-local", [f"arms.memory.{key}=55"])
    assert campaign.arms["memory"].settings["jitrl"]["text_limit"] == 55
