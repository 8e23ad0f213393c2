"""What only a browser shows. These tests share one app, one browser and one page, since each takes seconds to start."""

import re
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect

from tests.support.adventure import but_for
from tests.support.app import PATIENCE, Cable, running_app, wait_until
from tests.support.browser import chromium
from tests.support.gaia import reply
from tests.support.server import Server
from tests.support.study import pupil, write_tasks

HOSTILE = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"
ALLOWED = 8
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def shared():
    with ExitStack() as stack:
        yield SimpleNamespace(stack=stack, page=None, elsewhere=[], may_answer=threading.Event())


@pytest.fixture
def app(shared, cli, serve):
    """The first test starts everything, so that the app sees none of the developer's variables."""

    def notes(request):
        return reply(request, f"[SUMMARY] {HOSTILE} [PROGRESS] p [LOCATION] l")

    def moves(request):
        shared.may_answer.wait(PATIENCE)
        return but_for("notes", notes)(request)

    if shared.page is None:
        shared.root, shared.model = Path.cwd(), shared.stack.enter_context(closing(Server(moves)))
        study = ["--methods", "none,examples", "--retrieval", "keyword", "--base-url", serve(pupil()).url]
        assert cli("study", write_tasks(), *study, "--model", "m").code == 0
        (shared.study,) = (path.name for path in Path("evidence").iterdir())
        flags = ["--run", shared.study, "--allow-calls", ALLOWED, "--base-url", shared.model.url, "--model", "m"]
        shared.url = shared.stack.enter_context(running_app("-m", "xplearn", "app", "treasure-hunt", *flags))
        shared.context = shared.stack.enter_context(chromium()).new_context(viewport={"width": 375, "height": 800})
        shared.context.set_default_timeout(PATIENCE * 1000)
        shared.context.route(
            lambda asked: not asked.startswith(shared.url),
            lambda route: (shared.elsewhere.append(route.request.url), route.abort()),
        )
        shared.page = visit(shared)
    yield shared
    assert (shared.elsewhere, shared.page.title()) == ([], "xplearn")
    assert shared.page.evaluate("document.documentElement.scrollWidth") <= 375


def visit(app):
    page = app.context.new_page()
    page.goto(app.url)
    return page


def tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def shows(page, label, pattern):
    expect(page.get_by_label(label, exact=True)).to_have_value(re.compile(pattern, re.DOTALL))


def watch_the_model(page):
    tab(page, "Watch").get_by_label("A language model").click()
    expect(page.get_by_label("Steps each")).to_have_value("20")
    press(page, "Let it play")


@pytest.mark.slow
def test_commands_typed_ahead_are_kept_and_played_in_order_and_the_latest_text_is_in_view(app):
    page, held = tab(app.page, "Play"), []
    command = page.get_by_label("Command", exact=True)
    page.route(
        "**/queue/join*",
        lambda route: route.continue_(post_data=route.request.post_data.replace("treasure-hunt", "no such game")),
        times=1,
    )
    for typed in ("this one fails", "help"):
        command.fill(typed)
        command.press("Enter")
    shows(page, "Story", "> help")
    press(page, "New game")
    shows(page, "Story", r"You hold: nothing\.$")
    page.get_by_label("take rusty sword").click()
    shows(page, "Where you stand", "You hold: rusty sword")
    page.route("**/queue/join*", lambda route: held.append(route), times=1)
    for typed in ("help", "e", "take key", "i"):
        command.fill(typed)
        command.press("Enter")
    command.fill("half a comm")
    wait_until(lambda: page.evaluate("0") or held)
    held[0].continue_()
    shows(page, "Story", r"> help\nFind the.*> go east.*> take red key.*\nYou hold: rusty sword, red key\.$")
    shows(page, "Where you stand", "at move 4")
    expect(command).to_have_value("half a comm")
    page.wait_for_function(
        "box => box.scrollTop > 0 && box.scrollTop + box.clientHeight > box.scrollHeight - 2",
        arg=page.get_by_label("Story").element_handle(),
    )


@pytest.mark.slow
def test_watching_charts_the_score_of_each_episode(app):
    tab(app.page, "Watch").get_by_label("Episodes").fill("4")
    app.page.get_by_label("Steps each").fill("5")
    press(app.page, "Let it play")
    shows(app.page, "Status", "Finished. The agent won 0 of 4 episodes")
    expect(app.page.locator("#watched-step")).to_contain_text("episode 4, step 1:")
    expect(app.page.locator("#scores [aria-roledescription=bar]")).to_have_count(4)
    app.page.reload()
    expect(tab(app.page, "Watch").get_by_label("Steps each")).to_have_value("5")
    shows(app.page, "Status", "Finished. The agent won 0 of 4 episodes")


@pytest.mark.slow
def test_no_call_follows_stop_or_leaving_and_the_limit_is_explained(app):
    def stop_reasons():
        return "".join(path.read_text() for path in app.root.glob("cassettes/adventure-*/journal*"))

    page, requests, leaver = app.page, app.model.requests, visit(app)
    watch_the_model(leaver)
    wait_until(lambda: leaver.evaluate("0") or requests)
    leaver.close()
    watch_the_model(page)
    shows(page, "Status", "Another visitor's run is using the model calls")
    app.may_answer.set()
    app.may_answer.clear()
    wait_until(lambda: page.evaluate("0") or len(requests) == 2)
    assert "the page was closed" in stop_reasons()

    press(page, "Stop")
    shows(page, "Status", "No new model call will be made")
    app.may_answer.set()
    shows(page, "Status", f"since you pressed Stop. It made 1 model call. 6 of the {ALLOWED} model calls")
    assert len(requests) == 2

    press(page, "Let it play")
    shows(page, "Status", f"allows its visitors {ALLOWED} model calls in all, and they are used up. You can still play")
    press(page, "Next")
    expect(page.locator("#watched-step")).to_contain_text(HOSTILE)
    assert len(requests) == ALLOWED
    page.get_by_label("Random moves").click()
    expect(page.get_by_label("Steps each")).to_have_value("50")


@pytest.mark.slow
def test_the_slider_of_a_recorded_run_shows_the_step_with_its_number(app):
    page = tab(app.page, "Replay")
    page.get_by_label("Recorded run").click()
    expect(page.locator("#recorded-controls")).to_be_hidden()
    page.get_by_role("option", name="The treasure hunt").click()
    press(page, "Replay it")
    shows(page, "What the replay showed", "gave the same results")
    slider, step = page.locator("#recorded-controls input[type=range]"), page.locator("#recorded-step")
    slider.scroll_into_view_if_needed()
    box, last = slider.bounding_box(), int(slider.get_attribute("max"))
    page.mouse.move(box["x"] + 5, box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in (0.9, 0.5):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=6)
    page.mouse.up()
    number = int(slider.input_value())
    assert abs(number - (last + 1) / 2) <= 1
    expect(step).to_contain_text(f"episode 1, step {number}:")
    expect(slider).to_have_value(str(number))
    slider.press("End")
    expect(step).to_contain_text(f"episode 1, step {last}:")
    press(page, "Previous")
    expect(slider).to_have_value(str(last - 1))
    expect(step).to_contain_text(f"episode 1, step {last - 1}:")


@pytest.mark.slow
def test_a_game_survives_a_double_click_a_reload_and_a_cut(app):
    with closing(Cable(urlsplit(app.url).port)) as cable, closing(app.context.browser.new_page()) as page:
        page.goto(cable.url)
        press(page, "New game")
        page.get_by_label("take rusty sword").dblclick(delay=500)
        page.reload()
        shows(page, "Where you stand", "at move 1.*You hold: rusty sword")
        cable.cut()
        page.wait_for_timeout(2000)
        cable.mend()

        def has_gone_east():
            """Gradio may load the page again at any moment, which loses a click."""
            with suppress(PlaywrightError):
                page.get_by_label("go east").click(timeout=2000)
            with suppress(PlaywrightError):
                page.wait_for_timeout(1000)
                return "> go east" in page.get_by_label("Story", exact=True).input_value(timeout=2000)
            return False

        wait_until(has_gone_east)
        shows(page, "Story", r"> take rusty sword\n[^>]*> go east")


@pytest.mark.slow
def test_the_attempts_of_a_run_can_be_searched_and_another_run_clears_the_verdict(app):
    page = tab(app.page, "Replay")
    page.get_by_label("Recorded run").click()
    page.get_by_role("option", name=app.study).click()
    press(page, "Replay it")
    shows(page, "What the replay showed", "gave the same results")
    expect(page.locator("#recorded-controls")).to_contain_text("48 of 48 match")
    page.locator("#recorded-controls").get_by_label("Search").press_sequentially("examples n17", delay=20)
    expect(page.locator("#recorded-step")).to_contain_text("study-examples-0, task t17")
    expect(page.locator("#recorded-controls")).to_contain_text("1 of 48 match")
    page.locator("#recorded-controls").get_by_label("Search").fill("")
    expect(page.locator("#recorded-controls")).to_contain_text("48 of 48 match")
    page.get_by_label("Recorded run").click()
    page.get_by_role("option", name="The treasure hunt").click()
    shows(page, "What the replay showed", "^$")
    expect(page.locator("#recorded-step")).not_to_contain_text("task")
    expect(page.locator("#recorded-controls")).to_be_hidden()
    press(page, "Replay it")
    expect(page.locator("#recorded-controls")).to_be_visible()


def test_a_study_shows_its_findings_tables_and_plot_within_a_phone(app):
    results = tab(app.page, "Results").locator(".results")
    expect(results).to_contain_text(f"xplearn replay {app.study}")
    expect(results.locator("tbody th", has_text="examples").first).to_be_visible()
    assert results.locator("img").first.evaluate("picture => picture.decode().then(() => picture.naturalWidth)") > 0
    assert results.locator("td").evaluate_all("cells => cells.every(cell => cell.getBoundingClientRect().right <= 375)")
