"""Dynamic Cheatsheet, GEPA, and the baseline that JitRL is held against."""

import json
import re
import sys
from pathlib import Path

import pytest

import xplearn
from tests.support.gaia import reply
from tests.support.runs import only_run, read, statuses
from tests.support.study import advice_in, is_attempt, pupil, task_of, told, write_tasks


def summing_up(request):
    """Writes down every right answer that it is shown, with those of its old notes."""
    return reply(request, "```\n" + "\n".join(sorted(set(re.findall(r"desk-\w+", told(request))))) + "\n```")


def test_the_cheatsheet_is_rewritten_after_each_task(study):
    done = study("cheatsheet", "--in-order", model=pupil(teach=summing_up))
    assert done.methods["cheatsheet"]["correct"] == 20
    assert done.methods["cheatsheet"]["own_usage"]["calls"] == 24
    assert sum(line.startswith("desk-") for line in done.methods["cheatsheet"]["memory"]) == 4


def test_a_sheet_that_is_cut_off_does_not_replace_the_old_one(study):
    def teach(request):
        written = summing_up(request)
        if "Case n0 " not in told(request):
            written["choices"][0]["finish_reason"] = "length"
        return written

    done = study("cheatsheet", "--in-order", "--episodes", 5, model=pupil(teach=teach))
    assert "desk-tides" in done.methods["cheatsheet"]["memory"]


def test_a_small_models_sheet_stays_under_a_thousand_tokens(study):
    def model(request):
        written = {"answer": "desk-bees"} if is_attempt(request) else {"lines": ["ä" * 160] * 16}
        return reply(request, json.dumps(written))

    found = study("cheatsheet", "--small-model", "--episodes", 3, model=model).methods["cheatsheet"]
    assert 0 < len("".join(found["memory"]).encode()) <= 4000
    assert found["figures"] == {"sheets_shortened": 3}


@pytest.mark.slow
def test_gepa_evolves_a_prompt_on_the_tasks_to_learn_from_alone(study, cli):
    done = study("none,gepa", "--learn", 16, "--in-order", model=pupil(teach=summing_up))
    found = done.methods["gepa"]
    assert found["score"]["mean"] == 1
    assert found["figures"]["practice_attempts"] > 0
    scored = [task_of(request) for request in done.requests if is_attempt(request) and task_of(request) >= 16]
    assert len(scored) == 2 * 8
    assert found["own_usage"]["calls"] == found["usage"]["calls"] - 24
    assert cli("replay").code == 0
    cli("export", "study", "--memory", "gepa", "-o", "memory.json")
    last = next(request for request in reversed(done.requests) if "desk-" in advice_in(request))
    assert advice_in(last).endswith(xplearn.load_memory("memory.json").advice("Anything"))


@pytest.mark.slow
@pytest.mark.parametrize("calls", [16, 17, 21])
def test_gepa_stops_with_the_budget_and_pays_nothing_twice(study, cli, calls):
    whole = study("gepa", "--learn", 16, model=pupil(teach=summing_up))
    stopped = study("gepa", "--learn", 16, "--set", f"budget.calls={calls}", model=pupil(teach=summing_up))
    assert stopped.code == 3
    resumed = cli("resume", stopped.json["run"], "--set", "budget.calls=500", "--json")
    assert resumed.json["arms"]["study"]["methods"]["gepa"]["memory"] == whole.methods["gepa"]["memory"]
    assert len(stopped.requests) == len(whole.requests)


@pytest.mark.slow
def test_a_search_that_finds_no_better_prompt_is_a_result(study):
    done = study(
        "none,gepa",
        "--learn",
        16,
        model=pupil(lambda request: task_of(request) % 2, lambda request: reply(request, "```\nBe kind.\n```")),
    )
    assert (done.code, done.methods["gepa"]["advised"]) == (0, 0)
    assert done.json["recommendation"]["method"] == "none"


def test_gepa_is_refused_on_a_stream(study):
    done = study("none,gepa")
    assert done.code == 2
    assert "--learn" in done.err


@pytest.mark.slow
def test_without_its_package_gepa_is_refused_and_its_run_is_not_called_forged(study, cli, monkeypatch):
    study("gepa", "--learn", 8, model=pupil(teach=summing_up))
    monkeypatch.setitem(sys.modules, "gepa", None)
    assert statuses(cli("audit", "study", "--json"))["replay"] == "not checked"
    refused = study("gepa", "--learn", 8)
    assert "extra" in refused.err
    assert not refused.requests


@pytest.mark.parametrize("methods", ["none,jitrl", "jitrl,none"])
@pytest.mark.slow
def test_jitrl_is_held_against_its_own_agent_with_the_memory_off(study, methods):
    flat = [
        f"--set=arms.study.settings.jitrl.{one}" for one in ("priors=flat", "rewards=game", "neighbours.match=exact")
    ]
    done = study(methods, "--episodes", 3, "--max-steps", 4, "--seeds", 2, *flat, on="book")
    assert done.methods["jitrl"]["comparison"]["against"] == "jitrl-static"
    assert done.methods["jitrl"]["memory_entries"] > 0
    assert done.methods["jitrl-static"]["memory_entries"] == 0
    assert done.methods["jitrl-static"]["usage"]["calls"] == 0


@pytest.mark.parametrize(("on", "count"), [(None, 6), ("book", 2)])
def test_expel_shows_as_many_examples_as_its_paper(study, on, count):
    study("expel", "--episodes", 2, "--max-steps", 1, on=on)
    (plan,) = read(only_run() / "manifest.json")["definition"]["arms"]["study"]["inputs"]["methods"]
    assert plan["settings"]["count"] == count


@pytest.mark.parametrize(("flags", "attempts"), [((), [1, 3, 4, 4]), (("--attempts", 2), [1, 2, 2, 2])])
def test_expel_and_ace_retry_as_often_as_their_authors_code_unless_told_otherwise(study, flags, attempts):
    study("none,retry,expel,ace", "--episodes", 2, "--feedback", "score", *flags)
    plans = read(only_run() / "manifest.json")["definition"]["arms"]["study"]["inputs"]["methods"]
    assert [plan["attempts"] for plan in plans] == attempts


def test_a_learner_that_writes_nothing_of_use_is_pointed_out(study):
    sorry = pupil(lambda request: task_of(request) % 2, teach=lambda request: reply(request, "I cannot help."))
    done = study("none,expel,reasoning-bank", model=sorry)
    assert done.methods["expel"]["unusable_own_replies"] == 1  # one revision, after eight successes
    page = (Path("evidence") / only_run().name / "report.html").read_text(encoding="utf-8")
    assert "Every entry of the memory of reasoning-bank is the same" in page


@pytest.mark.parametrize(("own", "is_refused"), [("{0}", True), ("", False)])
def test_the_letters_of_options_are_labels_only_if_all_tasks_share_the_options(study, own, is_refused):
    question = f"Case {{0}}?\n(A) red {own}\n(B) blue {own}"
    write_tasks([{"question": question.format(number), "answer": f"({'AB'[number % 2]})"} for number in range(12)])
    planned = study("none", "--dry-run").json["definition"]["arms"]["study"]
    assert planned["inputs"]["choices"] == ["(A)", "(B)"]
    refused = study("none,blend", "--dry-run")
    assert ("letters of options" in refused.err) == is_refused
