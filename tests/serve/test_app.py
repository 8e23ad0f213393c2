import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.adventure import but_for, player
from tests.support.gaia import reply
from xplearn.core.errors import BadInput, Stopped
from xplearn.envs.adventure.catalog import offered
from xplearn.providers.resolve import Flags
from xplearn.serve.visits import Host, Sponsor

expect.set_options(timeout=60_000)
HOSTILE = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"


@pytest.fixture
def app():
    processes = []

    def start(*command):
        processes.append(subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True))
        return processes[-1].stdout.readline().split()[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def test_visitors_play_their_own_games_watch_the_agent_and_step_through_a_run(app, browser, serve):
    server = serve(but_for("notes", lambda request: reply(request, f"[SUMMARY] {HOSTILE} [PROGRESS] p [LOCATION] l")))
    url = app("-m", "xplearn", "app", "treasure-hunt", "--allow-calls", 4, "--base-url", server.url, "--model", "m")
    assert url.startswith("http://127.0.0.1:")
    ann, bob, elsewhere = browser.new_page(), browser.new_page(), []
    for page in (ann, bob):
        page.route(
            lambda asked: not asked.startswith(url), lambda route: (elsewhere.append(route.request.url), route.abort())
        )
        page.goto(url)
        page.get_by_role("button", name="New game").click()
    ann.get_by_label("take rusty sword").click()
    expect(ann.get_by_label("Where you stand")).to_have_value(re.compile("You hold: rusty sword"))
    expect(bob.get_by_label("Where you stand")).to_have_value(re.compile("Score 0 at move 0"))
    bob.get_by_label("Command").fill("take rusty sword")
    bob.keyboard.press("Enter")
    expect(bob.get_by_label("Story")).to_have_value(re.compile("You pick up the rusty sword"))

    ann.get_by_role("tab", name="Watch the agent").click()
    ann.get_by_role("button", name="Let it play").click()
    expect(ann.get_by_label("Episodes so far")).to_have_value(re.compile("episode 3: score"))
    expect(ann.locator(".scene:visible")).to_contain_text("Chance before")
    assert server.requests == []
    ann.get_by_label("A model, with the memory").click()
    ann.get_by_label("Episodes", exact=True).fill("1")
    ann.get_by_label("Steps each").fill("2")
    ann.get_by_role("button", name="Let it play").click()
    expect(ann.locator(".scene:visible")).to_contain_text(HOSTILE)
    expect(ann.get_by_label("Episodes so far")).to_have_value(re.compile(r"^episode 1: score \S+ in 2 steps$"))
    ann.get_by_role("button", name="Let it play").click()
    expect(ann.get_by_text("has not allowed visitors any more")).to_be_visible()
    assert (len(server.requests), ann.title()) == (4, "xplearn")

    bob.get_by_role("tab", name="Recorded runs").click()
    bob.get_by_role("button", name="Replay it").click()
    expect(bob.get_by_label("Verdict")).to_have_value(re.compile("the evidence follows from the record"))
    bob.locator("button:visible", has_text="Next").click()
    expect(bob.locator(".scene:visible h3")).to_contain_text("step 2")
    assert elsewhere == []


def test_a_key_is_not_spent_unless_the_host_allows_it_whatever_the_browser_sends(env, hosted):
    env(MOONSHOT_API_KEY="sk-a-long-enough-key")
    provider, host = hosted(player), Host(offered(["book"], None), [], None)
    for work, named in (
        (lambda: next(host.watch("treasure-hunt", True, 1, 1, 0)), "not allowed"),
        (lambda: next(host.watch("treasure-hunt", False, 10**6, 1, 0)), "1 to 50"),
        (lambda: host.open("citadel"), "listed games"),
        (lambda: host.recorded("../x"), "listed runs"),
    ):
        with pytest.raises(BadInput, match=named):
            work()
    assert provider.sent == []


def test_the_allowance_covers_all_visitors_and_those_who_leave_early(serve):
    server = serve(player)
    host = Host(offered(["book"], None), [], Sponsor(10, Flags(None, server.url, "m"), False, Path()))
    assert len(list(host.watch("treasure-hunt", True, 1, 1, 0))) == 2
    with closing(host.watch("treasure-hunt", True, 1, 2, 0)) as watching:
        next(watching)
    assert host.calls_left == 10 - len(server.requests)
    with pytest.raises(Stopped):
        list(host.watch("treasure-hunt", True, 5, 5, 0))
    assert (len(server.requests), host.calls_left) == (10, 0)


def test_a_space_runs_from_its_own_folder(cli, app, monkeypatch):
    assert cli("app", "--space", "space").code == 0
    assert "not empty" in cli("app", "--space", "space").refusal()
    monkeypatch.chdir("space")
    assert "sdk: gradio" in Path("README.md").read_text()
    assert "xplearn" not in Path("requirements.txt").read_text()
    Path("app.py").write_text(
        Path("app.py")
        .read_text()
        .replace("0.0.0.0", "127.0.0.1")
        .replace("import sys", "import sys, xplearn\nassert 'space' in xplearn.__file__")
    )
    assert app("app.py").startswith("http://127.0.0.1:")
