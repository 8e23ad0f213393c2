"""A study of a user's file: its sample, its labels and its scorer."""

import json
import re
from pathlib import Path

import pytest

from tests.support.adventure import player
from tests.support.gaia import reply
from tests.support.runs import evidence_path, lines, only_run
from tests.support.study import is_attempt, pupil, rows, system_of, task_of, told, write_tasks
from xplearn.envs.scoring.exact import exact
from xplearn.envs.scoring.reading import without_remarks
from xplearn.envs.task_file.labels import labels_of
from xplearn.envs.task_file.reading import read_tasks
from xplearn.envs.task_file.task import Columns


def saying(answers):
    return lambda request: reply(request, f"FINAL ANSWER: {answers[task_of(request)]}")


def with_answers(*answers):
    tasks = [{"question": f"Case n{number}", "answer": answer} for number, answer in enumerate(answers)]
    Path("tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    return "tasks.jsonl"


def inputs_of(done):
    return done.json["definition"]["arms"]["study"]["inputs"]


def published(path):
    """Return each question's answer as a model that knows it would write it, without the product's reader."""
    if path.suffix == ".csv":
        import csv

        with path.open(encoding="utf-8", newline="") as file:
            return {row["text"].strip(): row["category"] for row in reversed(list(csv.DictReader(file)))}
    if path.suffix == ".json":
        return {row["input"]: row["target"] for row in json.loads(path.read_bytes())["examples"]}
    return {row["question"].strip(): row["answer"].split("#### ")[1].replace(",", "") for row in lines(path)}


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("banking77-test.csv", 77),
        ("gsm8k-test.jsonl", 0),
        ("bbh/date_understanding.json", 6),
        ("bbh/dyck_languages.json", 0),
        ("bbh/multistep_arithmetic_two.json", 0),
        ("bbh/word_sorting.json", 0),
    ],
)
@pytest.mark.slow
def test_on_a_published_file_every_right_answer_is_right_and_no_other(reference, name, labels):
    path = reference / "tasks" / name
    known = {" ".join(question.split()): answer for question, answer in published(path).items()}
    tasks, reading, *_ = read_tasks(path, Columns())
    assert len(labels_of([task.answer for task in tasks], reading.answer[0])) == labels
    given = [known[" ".join(task.question.split())] for task in tasks]
    for task, right, other in zip(tasks, given, given[97:] + given[:97], strict=True):
        for answer in (right, other):
            read = without_remarks(f"FINAL ANSWER: {answer}", False, task.answer)[1]
            assert exact(read, task.answer, task.question) == (answer == right), (task, answer)


def test_a_model_that_knows_gsm8k_scores_all_with_no_flag(study, reference):
    path = reference / "tasks" / "gsm8k-test.jsonl"
    known = published(path)
    done = study("none", "--episodes", 20, on=path, model=lambda r: reply(r, f"FINAL ANSWER: {known[told(r)]}"))
    assert done.methods["none"]["score"]["mean"] == 1


def test_a_sample_is_drawn_from_the_whole_file_and_so_are_the_labels(study):
    write_tasks(sorted(rows(400), key=lambda row: row["answer"]))
    sample, other = (inputs_of(study("none", "--episodes", 40, "--seed", seed, "--dry-run")) for seed in (0, 1))
    assert len({task["answer"] for task in sample["tasks"]}) == 4
    assert sample["tasks"] != other["tasks"]
    head = inputs_of(study("none", "--episodes", 40, "--in-order", "--dry-run"))
    assert {task["answer"] for task in head["tasks"]} == {"desk-bees"}
    assert len(head["choices"]) == 4


@pytest.mark.parametrize("flags", [[], ["--learn", 8]])
@pytest.mark.slow
def test_a_larger_sample_pays_only_for_its_further_tasks(cli, serve, flags):
    server = serve(pupil())
    command = ["study", write_tasks(rows(100)), "--base-url", server.url, "--model", "m", "--retrieval", "keyword"]
    command += ["--methods", "none,examples"]
    cli(*command, *flags, "--episodes", 12)
    server.requests.clear()
    assert cli(*command, *flags, "--episodes", 15, "--reuse", "study").code == 0
    assert len(server.requests) == 2 * 3


def test_a_repeated_task_does_not_move_the_boundary_of_learn(study):
    tasks = rows(8)
    write_tasks([*tasks[:3], tasks[0] | {"id": "again"}, *tasks[3:]])
    study("none,history", "--in-order", "--learn", 5)
    episodes = lines(evidence_path(only_run()).with_name("episodes.jsonl"))
    assert [one["task"]["id"] for one in episodes if one["method"] == "none"] == ["t4", "t5", "t6", "t7"]
    assert len(inputs_of(study("none", "--episodes", 8, "--dry-run"))["tasks"]) == 8


@pytest.mark.slow
def test_the_baseline_is_told_the_labels_unless_the_user_declines(study):
    def reads_the_list(request):
        return pupil(knows=lambda request: "one of: desk-bees, desk-chess" in system_of(request))(request)

    done = study("none,examples", model=reads_the_list)
    assert done.json["arms"]["study"]["feedback"] == "answer"
    assert done.json["comparisons"][0]["difference"] == 0
    assert study("none", "--choices", "none", model=reads_the_list).methods["none"]["score"]["mean"] == 0


@pytest.mark.parametrize("small", [[], ["--small-model"]])
@pytest.mark.slow
def test_instructions_and_labels_reach_every_call(study, small):
    def model(request):
        if not is_attempt(request):
            return pupil()(request)
        answer = "desk-tides" if task_of(request) % 4 == 0 or "planned" not in system_of(request) else "desk-chess"
        return reply(request, json.dumps({"answer": answer}) if small else f"FINAL ANSWER: {answer}")

    methods = "none,summaries,reflexion,expel,reasoning-bank,ace"
    done = study(methods, "--instructions", "Mind the $gap.", "--episodes", 3, "--in-order", *small, model=model)
    assert all(done.methods[name]["own_usage"]["calls"] for name in methods.split(",")[1:])
    assert {system_of(request).count("Mind the $gap.") for request in done.requests} == {1}
    assert {system_of(request).count("desk-bees, desk-chess") for request in done.requests} == {1}
    (summary,) = [request for request in done.requests if "general_strategy" in system_of(request)]
    assert "desk-tides" in told(summary)


def test_instructions_reach_every_call_of_jitrl(study):
    done = study(
        "jitrl", "--instructions", "Mind the $gap.", "--episodes", 1, "--max-steps", 2, model=player, on="book"
    )
    assert len({system_of(request)[:30] for request in done.requests}) == 3
    assert all(system_of(request).endswith("Mind the $gap.") for request in done.requests)


def test_the_verdict_says_when_the_baselines_wrong_answers_contain_the_right_one(study):
    on = with_answers("Oslo city", "Rome", "Bern", "Riga")
    done = study("none,history", on=on, model=saying(["Oslo", "Rome, in Italy", "Bonn", "Riga"]))
    assert done.methods["none"]["wrong_answers"] == 3
    assert done.methods["none"]["near_misses"] == 2
    first_screen = Path("evidence", done.json["run"], "report.html").read_text().partition("<nav")[0]
    assert "Rome, in Italy" in first_screen


def test_a_recommendation_quotes_what_the_baseline_answered_where_the_method_gained(study):
    def model(request):
        number = re.findall(r"Case n(\d+)", request["messages"][-1]["content"])[-1]
        has_memory = json.dumps(request).count("Case n") > 1
        return reply(request, f"FINAL ANSWER: {'sofa' if has_memory else 'couch'} number {number}")

    done = study("none,history", on=with_answers(*(f"sofa number {n}" for n in range(12))), model=model)
    gains = done.methods["history"]["first_gains"]
    assert [gain["answer"].replace("couch", "sofa") for gain in gains] == [gain["expected"] for gain in gains]
    assert len(gains) == 3
    first_screen = Path("evidence", done.json["run"], "report.html").read_text().partition("<nav")[0]
    assert gains[0]["answer"] in first_screen


def test_the_verdict_says_when_the_baseline_answers_with_no_label(study):
    done = study("none", on=with_answers("ham", "spam", "ham", "spam"), model=saying(["Spam.", "Hello", "Hi", "spam"]))
    assert done.methods["none"]["unlisted_answers"] == 2
    assert "none of the labels" in Path("evidence", done.json["run"], "report.html").read_text()


def test_a_code_may_come_with_the_meaning_that_the_instructions_give_it(study):
    write_tasks([{"text": f"Case n{number}", "label": number % 2} for number in range(4)])
    answers = ["0 (negative)", "1: Positive.", "0 (positive)", "0 (negative)"]
    flags = ("--instructions", "1 is positive, 0 is negative", "--in-order")
    done = study("none", *flags, model=lambda one: reply(one, f"FINAL ANSWER: {answers[int(told(one)[-1])]}"))
    assert done.methods["none"]["correct"] == 2


def test_the_verdict_says_when_the_labels_are_codes_that_nothing_explains(study):
    write_tasks([{"text": f"Case n{number}", "label": number % 3} for number in range(6)])
    assert study("none", model=saying("000000")).json["arms"]["study"]["has_unexplained_codes"]


@pytest.mark.parametrize(
    ("flags", "right", "given", "score"),
    [
        ([], ["-1/2", "$19", "2.5 mg"], ["1/2", "$19.00", "25 mg"], 1 / 3),
        (["--scorer", "gaia"], ["-1/2", "$19", "2.5 mg"], ["1/2", "$19.00", "25 mg"], 2 / 3),
        (["--scorer", "contains"], ["Oslo", "18"], ["Oslo, I think", "180"], 1 / 2),
        (["--answer-list", "any"], [["a1", "b1"], ["c1", "d1"]], ["b1", "c1, b1"], 1 / 2),
        (["--answer-list", "any"], [["a1", "b1"], ["c1", "d1"]], ["b1, a1", "c1 or e1"], 1 / 2),
        (["--answer-list", "all"], [["a1", "b1"], ["c1", "d1"]], ["a1, b1", "d1, c1"], 1 / 2),
        (["--answer-list", "set"], [["a1", "b1"], ["c1", "d1"]], ["B1; a1", "c1, c1"], 1 / 2),
        (["--answer-pattern", r"is (\d+)"], ["It is 4. No, it is 5.", "It is 6."], ["5", "6"], 1),
        (["--answer-list", "set"], [["A", "D"], ["B", "C"]], ["DA", "BD"], 1 / 2),
        ([], ["'aB'", "{'a': 1, 'b': [True]}", "'aB'"], ['"aB"', '`{"b": [true], "a": 1}`', "aB"], 1),
        ([], ["'aB'", "' '", "12", "'12'", "[1]", "(1,)"], ["'ab'", "''", "'12'", "12", "[True]", "[1]"], 0),
        ([], ["fare", "time", "fare", "time"], ["fare (time)", "time (Time)", "Fare", "fare"], 1 / 2),
        ([], ["yes", "true", "yes", "true"], ["yes", "yes", "true", "true"], 1 / 2),
    ],
)
def test_the_flags_decide_what_is_right(study, flags, right, given, score):
    done = study("none", *flags, on=with_answers(*right), model=saying(given))
    assert done.methods["none"]["score"]["mean"] == round(score, 6)


@pytest.mark.slow
def test_math_is_judged_once_and_replayed_from_the_record(study, cli, monkeypatch):
    done = study("none", "--scorer", "math", on=with_answers("1+x", "x-1"), model=saying(["x+1", "x+1"]))
    assert done.methods["none"]["score"]["mean"] == 0.5
    monkeypatch.setattr("xplearn.studies.scoring.same_mathematics", pytest.fail)
    assert cli("replay").code == 0


@pytest.mark.parametrize("name", ["runs", "exact"])
@pytest.mark.slow
def test_a_users_scorer_gets_an_answer_of_several_lines_whole(study, cli, name):
    code = "def f():\n    return 1"
    Path("mine.py").write_text(
        f"import xplearn\n@xplearn.scorer\ndef {name}(answer, _):\n    return answer == {code!r}\n"
    )
    done = study("none", "--code", "mine.py", on=with_answers("one"), model=saying([f"\n```python\n{code}\n```"]))
    assert done.methods["none"]["score"]["mean"] == 1
    assert cli("replay", "--code", "mine.py").code == 0


def test_worked_solutions_are_refused_where_no_reply_could_match_them(study):
    on = with_answers(
        *[f"First we add the {n} apples to the pears. Then we count them all, and get 5." for n in (1, 2)]
    )
    assert "--answer-pattern" in study("none", on=on).refusal()
    assert study("none", "--scorer", "exact", "--dry-run", on=on).code == 0


def test_answers_with_bars_may_be_lists_and_are_refused(study):
    assert "--answer-list" in study("none", on=with_answers("Chile|Peru", "Cuba")).refusal()


def test_the_plan_names_the_columns_that_were_taken_and_ignored(study):
    write_tasks([{"Text": f"Case n{number}", "intent": "ab"[number % 2], "annotator": "secret"} for number in range(4)])
    done = study("none", model=saying("abab"))
    assert re.search('question is "Text".*answer is "intent"', done.err)
    assert re.search('Ignored.*"annotator"', done.err)
    assert "secret" not in json.dumps(done.requests)


def test_an_audit_draws_the_same_sample_from_the_reviewers_copy(study, cli):
    study("none", "--episodes", 5)
    assert cli("audit", only_run(), "--dataset", "tasks.csv").code == 0
    assert cli("audit", only_run(), "--dataset", write_tasks(rows(23), "shorter.csv")).code == 1


def test_options_that_the_question_numbers_explain_their_codes(study):
    write_tasks([{"text": f"Case n{number}\n0. red\n1. green\n2. blue", "label": number % 3} for number in range(6)])
    assert not study("none", model=saying("000000")).json["arms"]["study"].get("has_unexplained_codes")


@pytest.mark.parametrize(("factor", "score"), [(100, 1), (1, 0)])
def test_the_whole_file_shows_that_its_percentages_are_fractions(study, factor, score):
    keys = {f"What percentage of fund {number} is cash?": number / 100 for number in range(11, 17)}
    Path("tasks.json").write_text(json.dumps([{"question": one, "answer": key} for one, key in keys.items()]))
    done = study("none", on="tasks.json", model=lambda r: reply(r, f"FINAL ANSWER: {factor * keys[told(r)]:g}%"))
    assert done.methods["none"]["score"]["mean"] == score


def test_the_common_answers_are_told_where_a_few_others_are_free(study):
    answers = [*["YES", "NO"] * 12, *["DON'T KNOW"] * 5, "neither", "less"]
    tasks = [{"question": f"Case n{number} about bees", "label": answer} for number, answer in enumerate(answers)]
    done = study("none", "--episodes", 2, on=write_tasks(tasks))
    told = done.requests[0]["messages"][0]["content"]
    assert "Most answers, but not all, are one of: DON'T KNOW, NO, YES." in told
    assert "neither" not in told
