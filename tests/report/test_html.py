from pathlib import Path

import pytest

from tests.support import adventure
from tests.support.gaia import solver, write_dataset
from tests.support.runs import evidence_path, only_run, read, write
from tests.support.server import SHORTEST_WIN, completion
from xplearn.core import shipped

HOSTILE = "</pre><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"> {{ 7 * 7 }} \u202e"
OPEN_ALL = """async () => {
    for (const _ of ["entries", "their steps"]) {
        document.querySelectorAll('details').forEach(one => one.open = true);
        await new Promise(done => setTimeout(done, 100));
    }
}"""
LINKS_LEAD_SOMEWHERE = """[...document.links].map(link => link.hash.slice(1))
    .every(anchor => document.getElementById(anchor) || entryWith(anchor))"""
PHONE, LAPTOP = {"width": 375, "height": 844}, {"width": 1280, "height": 720}


@pytest.fixture
def opened(browser):
    def open_report(path=None, viewport=LAPTOP):
        page = browser.new_page(viewport=viewport, offline=True)
        page.asked = []
        page.on("request", lambda request: page.asked.append(request.url))
        page.goto((path or evidence_path(only_run()).with_name("report.html")).resolve().as_uri())
        return page

    return open_report


@pytest.mark.slow
def test_the_first_screen_answers_the_five_questions_on_a_phone_too(cli, opened):
    assert cli("report", "7-2-local").code == 0
    (report,) = Path().glob("7-2-local-*.html")
    for viewport in (PHONE, LAPTOP):
        page = opened(report, viewport)
        for text in (
            "Which wins a game sooner",
            "Accepted.",
            "llm won 0 of 1 training episode",
            "not held",
            "tokens: 21,560",
            "xplearn audit 7-2-local-",
        ):
            box = page.get_by_text(text).first.bounding_box()
            assert box["y"] + box["height"] <= viewport["height"]
        page.evaluate(OPEN_ALL)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        scales = page.evaluate("[...document.images].map(image => image.width / image.naturalWidth)")
        assert (len(scales), min(scales) > 0.55) == (7, True)  # the plots' labels are then at least 10 pixels high
        assert [url for url in page.asked if not url.startswith("data:")] == [report.resolve().as_uri()]
    assert page.pdf().startswith(b"%PDF")


CUT_OFF = """() => {
    return [...document.querySelectorAll('body *')]
        .filter(one => one.getBoundingClientRect().right > innerWidth
            || (one.clientWidth && one.scrollWidth > one.clientWidth + 1))
        .slice(0, 3).map(one => one.outerHTML.slice(0, 200));
}"""


SPLIT_WORDS = """() => [...document.querySelectorAll('td, th')].flatMap(cell => [...cell.childNodes])
    .filter(node => node.nodeType == Node.TEXT_NODE)
    .flatMap(node => [...node.data.matchAll(/[\\w.,]+/g)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(word => word[0]))"""


@pytest.mark.parametrize(
    "run", ["7-2-any", "transfer-local", "routing", "gaia-local", "jitrl-local", "priors-local", "why-slow"]
)
@pytest.mark.slow
def test_nothing_is_cut_off_on_a_phone_and_every_link_leads_somewhere(opened, run):
    (report,) = shipped.ROOT.glob(f"evidence/{run}-2*/report.html")
    page = opened(report, PHONE)
    page.evaluate(OPEN_ALL)
    assert (page.evaluate(CUT_OFF), page.evaluate(SPLIT_WORDS)) == ([], [])
    assert page.evaluate(LINKS_LEAD_SOMEWHERE)
    assert {"Figures", "Gates", "Top"} <= set(page.locator("nav a, .to-top").all_inner_texts())


def test_key_findings_compare_the_two_agents_and_the_system_prompt_is_one_click_away(won, opened):
    page = opened()
    assert "The model first won in episode 1, after 11 moves in all." in page.inner_text("#key-findings + div")
    page.evaluate(OPEN_ALL)
    page.locator("[id='llm.call-11']").get_by_role("link", name="call 1", exact=True).click()
    assert "system" in page.locator(".target pre b").all_inner_texts()


def test_a_failed_gate_links_to_its_call_and_a_models_text_stays_text(strict, opened):
    strict(SHORTEST_WIN[0], completion(HOSTILE, id=HOSTILE[:40]), flags=["--set", f"title={HOSTILE}"])
    page = opened()
    assert "Rejected." in page.inner_text(".verdict")
    page.get_by_role("link", name="llm call 2").first.click()
    shown = page.inner_text(".target")
    assert (page.is_visible(".target"), HOSTILE[:-1] + "\\u202e" in shown, "Available actions:" in shown) == (
        True,
        True,
        True,
    )
    assert (page.locator("script").count(), page.locator("img").count(), "ran" in page.title()) == (2, 0, False)
    assert page.evaluate(LINKS_LEAD_SOMEWHERE)


def test_a_gaia_task_shows_its_conditions_side_by_side_with_what_was_retrieved(cli, serve, opened):
    write_dataset()
    server = serve(solver(lambda number, advised: advised or number < 10))
    quick = ["--set=arms.gaia.retrieval.mode=keyword", "--set=arms.gaia.tools.python=false"]
    cli("run", "gaia-slice", "--dataset", "gaia", "--base-url", server.url, "--model", "m", *quick)
    page = opened()
    task = page.locator("#entries details.task").first
    task.locator("summary").first.click()
    task.locator(".sides").wait_for()
    none, summaries = task.locator(".sides > div").all()
    assert none.bounding_box()["y"] == summaries.bounding_box()["y"]
    assert "Advice 2." in summaries.inner_text()
    assert "Advice" not in none.inner_text()
    assert task.locator(".mark").all_inner_texts() == ["none: wrong", "summaries: correct"]


def test_a_jitrl_report_shows_how_the_advantages_changed_the_choice(cli, serve, opened):
    server = serve(
        adventure.but_for("candidates", lambda r: adventure.candidates(r, ("look around", 80), ("go east", 20)))
    )
    cli("adventure", "--base-url", server.url, "--model", "m", "--seed", 1, "-n", 1, "--episodes", 5)
    page = opened()
    turned = page.locator("h2:text('How the memory changed the choice') ~ .step").first
    rows = [row.inner_text().split("\t") for row in turned.locator("tbody tr").all()]
    assert [row[-2] for row in rows] == ["80.0%", "20.0%"]
    assert 'The model preferred "look around". The memory knew' in turned.inner_text()
    assert "by the model's own scores of those episodes" in turned.inner_text()
    assert float(rows[1][-1].rstrip("%")) > 50
    turned.get_by_role("link").click()
    assert "the game's reward: " in page.inner_text(".target")


def test_no_report_is_made_of_evidence_that_does_not_follow_and_no_other_file_is_replaced(won, cli):
    Path("notes.html").write_text("mine")
    assert "left as it is" in cli("report", won, "-o", "notes.html").refusal()
    write(evidence_path(won), read(evidence_path(won)) | {"title": "Better"})
    assert (cli("report", won, "-o", "new.html").code, Path("new.html").exists()) == (1, False)
