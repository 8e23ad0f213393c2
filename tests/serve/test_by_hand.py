import io

import pytest

from xplearn.envs.adventure.catalog import identify
from xplearn.serve.by_hand import hunt_action
from xplearn.serve.seats import Seats
from xplearn.serve.visits import Player

ACTIONS = ["go west", "take red key", "take blue key", "take magic crystal", "attack with rusty sword", "try crafting"]


@pytest.mark.parametrize(
    ("typed", "action"),
    [
        ("N", "go north"),
        ("west", "go west"),
        ("go  e", "go east"),
        ("i", "check inventory"),
        ("look", "look around"),
        ("craft", "try crafting"),
        ("get the crystal", "take magic crystal"),
        ("attack", "attack with rusty sword"),
        ("take key", "take key"),
        ("take lamp", "take lamp"),
        ("", ""),
    ],
)
def test_a_short_command_becomes_the_one_action_that_it_names(typed, action):
    assert hunt_action(typed, ACTIONS) == action


def test_the_play_command_has_free_help_and_short_commands(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("help\ntake sword\ne\ni\n"))
    shown = cli("play").out
    for part in ("check inventory, or i", "You enter the storage.", "You hold: rusty sword. (", "You left. Moves: 3."):
        assert part in shown


def test_looking_around_in_the_app_describes_the_room():
    player = Player(identify("treasure-hunt"), Seats(1))
    player.play("l")
    assert player.story[-1].startswith("> look around\nRoom: entrance.")
