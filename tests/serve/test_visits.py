import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.adventure import player
from tests.support.app import PATIENCE, wait_until
from tests.support.server import Response, error
from xplearn.core.errors import BadInput
from xplearn.envs.adventure.catalog import TREASURE_HUNT, offered
from xplearn.envs.adventure.hunt import Hunt
from xplearn.providers.resolve import Flags
from xplearn.serve import seats, visits, watching
from xplearn.serve.visits import Host
from xplearn.serve.watching import Allowance, WatchSettings


def host_of(server=None, calls=0, tell_host=pytest.fail):
    allowance = server and Allowance(calls, Flags(None, server.url, "m"), False, Path())
    return Host(offered(["book"], None), [], allowance, tell_host)


def watch(host, page, episodes, steps, pressed_at=1):
    host.visit(page).watch(WatchSettings(host.game(TREASURE_HUNT), episodes, steps, 1), True, pressed_at)
    return host.visit(page).watched


def ending(run):
    wait_until(lambda: run.status() and run.has_ended)
    return run.status()


@pytest.fixture
def slow(serve):
    """A model that answers only once it is allowed to."""
    may_answer = threading.Event()
    server = serve(lambda request: may_answer.wait(PATIENCE) and player(request))
    server.may_answer = may_answer
    return server


def test_a_key_is_not_spent_unless_the_host_allows_it_whatever_the_browser_sends(env, hosted):
    env(MOONSHOT_API_KEY="sk-a-long-enough-key")
    provider, host = hosted(player), host_of()
    for work, named in (
        (lambda: watch(host, "ann", 1, 1), "no model calls"),
        (lambda: watch(host, "ann", 10**6, 1), "1 to 50"),
        (lambda: host.game("citadel"), "listed games"),
        (lambda: host.run("../x"), "listed runs"),
    ):
        with pytest.raises(BadInput, match=named):
            work()
    assert provider.sent == []


def test_no_call_follows_the_one_under_way_when_the_visitor_stops(slow):
    host = host_of(slow, 200)
    run = watch(host, "ann", 3, 20)
    wait_until(lambda: run.status() and slow.requests)
    host.visit("ann").stop(2)
    slow.may_answer.set()
    assert "It made 1 model call. 199 of the 200" in ending(run)
    assert len(slow.requests) == 1


def test_no_call_follows_leaving_and_the_run_goes_on_after_a_reload(slow, monkeypatch):
    pauses = []
    monkeypatch.setattr(watching, "sleep", lambda seconds: pauses.append(threading.Event().wait(0.01)))
    host = host_of(slow, 200)
    host.arrive("first page", "ann's tab")
    run = watch(host, "first page", 1, 2)
    wait_until(lambda: run.status() and slow.requests)
    host.leave("first page")
    pauses.clear()
    slow.may_answer.set()
    wait_until(lambda: len(pauses) > 3)
    assert len(slow.requests) == 1
    host.arrive("second page", "ann's tab")
    assert ending(host.visit("second page").watched).startswith("Finished.")
    assert host.visit("a stranger's page").watched is None


def test_a_stop_that_overtakes_its_start_still_stops_it_and_a_late_one_spares_the_next_run(serve):
    server = serve(player)
    host = host_of(server, 200)
    host.visit("ann").stop(2)
    assert "you pressed Stop" in ending(watch(host, "ann", 3, 20, pressed_at=1))
    assert server.requests == []
    run = watch(host, "ann", 1, 1, pressed_at=4)
    host.visit("ann").stop(3)
    assert ending(run).startswith("Finished.")


def test_a_page_that_falls_silent_gets_no_more_calls(slow, monkeypatch):
    now, pauses = [0.0], []
    monkeypatch.setattr(watching, "monotonic", lambda: now[0])
    monkeypatch.setattr(watching, "sleep", lambda seconds: pauses.append(threading.Event().wait(0.01)))
    run = watch(host_of(slow, 200), "ann", 3, 20)
    wait_until(lambda: run.status() and slow.requests)
    now[0] += watching.PAUSE_AFTER_SECONDS
    pauses.clear()
    slow.may_answer.set()
    wait_until(lambda: pauses)
    now[0] += watching.STOP_AFTER_SECONDS
    wait_until(lambda: run.has_ended)
    assert ("out of view" in run.status(), len(slow.requests)) == (True, 1)


def test_visitors_share_the_allowance_and_hear_of_its_end_only_when_it_is_used_up(slow):
    host = host_of(slow, 10)
    ann = watch(host, "ann", 1, 2)
    wait_until(lambda: ann.status() and slow.requests)
    bob = watch(host, "bob", 5, 5)
    wait_until(lambda: "Yours starts when that one ends" in bob.status())
    slow.may_answer.set()
    assert ending(ann).startswith("Finished. The agent won 0 of 1 episode. It made 4 model calls. 6 of the 10")
    used_up = "10 model calls in all, and they are used up. You can still play"
    assert used_up in ending(bob)
    assert used_up in ending(watch(host, "cy", 1, 1))
    assert len(slow.requests) == 10


def test_a_call_that_is_sent_again_counts_against_the_allowance(serve, clock):
    server = serve(lambda request: Response(b"<html>") if len(server.requests) == 1 else player(request))
    host = host_of(server, 10)
    ending(watch(host, "ann", 1, 2))
    assert (len(server.requests), host.allowance.left) == (5, 5)


def test_a_failing_provider_is_not_blamed_on_the_limit_and_only_the_host_reads_its_error(serve, clock):
    told = []
    status = ending(watch(host_of(serve(lambda request: error(401, message="Secret.")), 10, told.append), "ann", 1, 2))
    assert ("server or the game failed" in status, "10 of the 10" in status, "Secret" in status) == (True, True, False)
    assert "Secret" in told[0]


def test_visitors_have_their_own_games_and_those_who_left_hold_no_seat(monkeypatch):
    monkeypatch.setattr(visits, "MOST_VISITS", 40)
    host = host_of()
    first = host.visit("first").new_game(TREASURE_HUNT)
    first.play("take sword")
    for page in map(str, range(visits.MOST_GAMES + 1)):
        assert host.visit(page).new_game(TREASURE_HUNT).state.moves == 0
    assert host.seats.taken == visits.MOST_GAMES
    for page in map(str, range(visits.MOST_GAMES + 1)):
        host.leave(page)
    assert host.seats.taken == 0
    host.visit("first").player.play("i")
    assert first.story[-1] == "> check inventory\nYou hold: rusty sword."
    for page in range(100, 140):
        host.visit(str(page))
    assert (host.seats.taken, host.visit("first").player) == (0, None)


def test_a_story_answers_without_waiting_for_its_suggestions(monkeypatch):
    """A treasure hunt stands in for the story file, and has its suggestions only where they are asked for."""
    searching, may_end = threading.Event(), threading.Event()

    def open_game(found, lists_actions):
        game = Hunt(world)
        state = game.state

        def slow_state():
            if not lists_actions:
                return state().model_copy(update={"actions": []})
            searching.set()
            assert may_end.wait(PATIENCE)
            return state()

        game.state = slow_state
        return game

    found = host_of().game(TREASURE_HUNT)
    world = found.id.world
    monkeypatch.setattr(seats, "open_game", open_game)
    player = visits.Player(found._replace(id=found.id.model_copy(update={"kind": "jericho"})), seats.Seats(2))
    with ThreadPoolExecutor() as pool:
        stale = pool.submit(player.find_suggestions)
        assert searching.wait(PATIENCE)
        player.play("take rusty sword")
        assert (player.state.moves, player.awaits_suggestions) == (1, True)
        may_end.set()
        assert not stale.result()
    assert player.find_suggestions()
    assert "drop rusty sword" in player.state.actions
