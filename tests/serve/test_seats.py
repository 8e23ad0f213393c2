import pytest

from xplearn.envs.adventure.catalog import identify
from xplearn.envs.adventure.hunt import Hunt
from xplearn.envs.adventure.protocol import GameFault
from xplearn.serve import seats
from xplearn.serve.seats import ResumableGame, Seats


@pytest.mark.parametrize("name", ["treasure-hunt", "textworld"])
@pytest.mark.slow
def test_a_game_that_lost_its_seat_goes_on_as_if_it_had_kept_it(name, cache_home, env):
    env(XDG_CACHE_HOME=str(cache_home))
    one_seat = Seats(1)
    evicted, undisturbed = ResumableGame(identify(name), one_seat), ResumableGame(identify(name), Seats(1))
    for game in (evicted, undisturbed):
        game.play(game.reset(5).actions[0])
        game.play(None)
    ResumableGame(identify("citadel"), one_seat).state()
    assert (evicted.opened, one_seat.taken) == (None, 1)
    assert evicted.play("look") == undisturbed.play("look")
    for game in (evicted, undisturbed):
        game.free_seat()
    assert one_seat.taken == 0


def test_a_game_is_closed_after_an_idle_hour_though_seats_are_free(monkeypatch):
    now, many = [0.0], Seats(5)
    monkeypatch.setattr(seats, "monotonic", lambda: now[0])
    idle, other = ResumableGame(identify("book"), many), ResumableGame(identify("book"), many)
    idle.state()
    other.state()
    assert many.taken == 2
    now[0] += seats.IDLE_SECONDS + 1
    other.state()
    assert (idle.opened, many.taken) == (None, 1)


def test_a_fault_lasts_until_the_next_reset_even_without_a_seat(monkeypatch):
    def crash(game, action):
        raise GameFault("it crashed")

    monkeypatch.setattr(Hunt, "execute_action", crash)
    game = ResumableGame(identify("book"), Seats(1))
    for work in (lambda: game.play("go east"), game.state):
        with pytest.raises(GameFault, match="it crashed"):
            work()
        game.free_seat()
    assert game.reset().moves == 0
