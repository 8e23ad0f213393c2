"""The report's list of attempts, in a real browser."""

import json
import re
from pathlib import Path

import pytest

from tests.support.gaia import reply
from tests.support.programs import command, environment_for, write_program
from tests.support.provider import Provider
from tests.support.runs import evidence_path, only_run
from tests.support.study import advice_in, is_attempt, pupil, rows, task_of, write_tasks
from xplearn.report import trajectories, viewer
from xplearn.report.text_pool import TextPool

HOSTILE = "</script><!--<script><img src=x onerror=\"document.title='ran'\">"


def forgetful(request):
    """Without advice it sends bees to chess. With advice it knows all but tasks 9 and 10."""
    if not is_attempt(request):
        return reply(request, "Think again.")
    number = task_of(request)
    topic = re.search(r"about (\w+)", request["messages"][1]["content"])[1]
    is_wrong = number in (9, 10) if "Task:" in advice_in(request) else topic == "bees"
    mistake = "tides" if topic == "chess" else "chess"
    mistake = mistake.upper() if number == 6 else mistake  # another spelling is the same label
    return reply(request, f"FINAL ANSWER: desk-{mistake if is_wrong else topic}")


@pytest.fixture
def studied(cli, serve):
    def run(*flags, tasks=None, model=forgetful, methods="none,examples", order=("--in-order",)):
        shared = ["--base-url", serve(model).url, "--model", "m", "--retrieval", "keyword", *order]
        assert cli("study", write_tasks(tasks), "--methods", methods, *shared, *flags).code == 0
        return evidence_path(only_run()).with_name("report.html")

    return run


def data_of(report):
    return json.loads(re.search(r'id="data">(.*?)</script>', report.read_text(encoding="utf-8"))[1])


def opened(browser, report, anchor="", **options):
    page = browser.new_page(offline=True, **options)
    page.on("pageerror", lambda error: pytest.fail(str(error)))
    page.goto(report.resolve().as_uri() + anchor)
    return page


def names(page):
    return page.locator("#entries > details > summary b").all_inner_texts()


@pytest.mark.slow
def test_a_reader_can_search_filter_and_find_disagreements_and_confusions(studied, browser):
    page = opened(browser, studied())
    assert names(page) == [f"t{number}" for number in range(24)]

    page.get_by_label("Search").fill("N13 ABOUT")
    assert names(page) == ["t13"]
    page.get_by_label("also in advice").check()
    assert {"t13", "t17", "t21"} <= set(names(page)) - {"t12"}  # the later ones have it as an example
    page.get_by_role("button", name="Show all").click()

    page.get_by_label("Method").select_option("examples")
    page.get_by_label("Outcome").select_option("wrong")
    assert names(page) == ["t9", "t10"]
    page.get_by_label("Outcome").select_option("")
    page.get_by_label("Where it disagrees").select_option("none")
    assert names(page) == ["t2", "t6", "t9", "t14", "t18", "t22"]
    assert "“examples” scored higher on 5, and “none” on 1." in page.inner_text("#found")
    page.get_by_role("button", name="Show all").click()

    page.get_by_label("Method").select_option("none")
    page.locator("#confusions summary").click()
    assert page.locator("#confusions tbody tr").all_inner_texts() == ["desk-bees\tdesk-chess\tShow 6"]
    page.get_by_role("button", name="Show 6").click()
    assert names(page) == [f"t{number}" for number in range(2, 24, 4)]


@pytest.mark.slow
def test_a_link_opens_an_attempt_far_down_the_list_and_its_text_stays_text(studied, browser):
    tasks = rows(130)
    tasks[120]["question"] += f" {HOSTILE}"
    report = studied(tasks=tasks)
    page = opened(browser, report, "#study-examples-0.training-121")
    shown = page.inner_text(".target")
    assert all(part in shown for part in (HOSTILE, "Earlier tasks like this one", "Call 121"))
    assert (page.locator("#entries img").count(), "ran" in page.title()) == (0, False)

    first_screen = opened(browser, report, java_script_enabled=False).inner_text(".answers")
    assert f"xplearn export {only_run().name} --memory examples" in first_screen
    assert re.search(r"examples\t98.5%\t\d+\t[\d,]+\tyes\nnone\t75.4%", first_screen)


def test_only_the_attempt_that_is_scored_counts_in_the_filters(studied):
    all_but_the_first = pupil(lambda request: task_of(request) > 0)
    report = studied("--feedback", "score", "--episodes", 4, methods="none,retry,expel", model=all_but_the_first)
    scores = {side["label"]: side["score"] for side in data_of(report)["entries"][0]["sides"]}
    assert {label for label, score in scores.items() if score is not None} == {"none", "retry, attempt 3", "expel"}


def test_seeds_are_named_and_tasks_that_were_only_learned_from_do_not_count(studied):
    entries = data_of(studied("--learn", 8, "--seeds", 2, order=()))["entries"]
    assert [side["label"] for side in entries[0]["sides"]][:2] == ["none, seed 0", "none, seed 1"]
    counted = {entry["group"] for entry in entries for side in entry["sides"] if side["score"] is not None}
    assert (counted, entries[-1]["group"]) == ({"Evaluated tasks"}, "Learning tasks")


@pytest.mark.parametrize("limit", [(trajectories, "MOST_CALLS", 21), (viewer, "MOST_BYTES", 9000)])
def test_past_its_limit_a_report_leaves_out_whole_tasks_and_says_so(studied, monkeypatch, limit):
    monkeypatch.setattr(*limit)
    report = studied()
    entries = data_of(report)["entries"]
    assert 1 < len(entries) < 24
    assert all([side["method"] for side in entry["sides"]] == ["none", "examples"] for entry in entries)
    assert f"leaves out the last {24 - len(entries)} of" in report.read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_programs_rows_lead_to_the_calls_with_their_tags(cli, env, browser):
    """The browser's event loop runs meanwhile, as a notebook's would."""
    provider = Provider()
    env(**{name: value for name, value in environment_for(provider).items() if "OPENAI" in name})
    write_program("""
        ask("warm up")
        for task in ("a/1", "a/10"):
            for arm in ("plain", "memory"):
                said = ask(f"solve {task}", x_xplearn_tag=f"{task}/{arm}")
                row(task, arm=arm, reply=said, score=int(arm == "memory"))
    """)
    assert cli("record", "--results", "rows.jsonl", *command()).code == 0
    provider.close()
    page = opened(browser, next(Path("evidence").rglob("report.html")))
    found = page.locator(".found").inner_text()
    assert "4 rows on 2 tasks" in found
    assert "verified in full: rows.jsonl" in found
    assert names(page) == ["a/1", "a/10", "program, call 1"]
    page.locator("#entries summary").first.click()
    page.locator("#entries .call summary").first.click()
    shown = page.locator("#entries > details").first.inner_text()
    assert all(part in shown for part in ("plain: wrong", "memory: correct", "calls tagged a/1/plain", "solve a/1 ->"))
    assert "a/10" not in shown


def test_a_pool_gives_each_text_back_and_holds_a_growing_playbook_in_little_room():
    def joined(number):
        return parts[number] if isinstance(parts[number], str) else "".join(map(joined, parts[number]))

    bullets, pool, texts = [], TextPool(), {}
    for task in range(400):
        bullets.insert(task * 7 % (task + 1), f"[{task}] A rule about the task with the number {task}.\n")
        text = f"<pre>{''.join(bullets)}</pre>"
        texts[pool.add(text)] = text
    parts = pool.parts()
    assert all(joined(number) == text for number, text in texts.items())
    assert len(json.dumps(parts)) < sum(map(len, texts.values())) / 15
