import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jericho.defines import BINDINGS_DICT

from xplearn.core.errors import BadInput
from xplearn.envs.adventure.catalog import games_in, identify
from xplearn.envs.adventure.identity import GameId, Quest
from xplearn.envs.treasure_hunt.naming import load_world
from xplearn.envs.treasure_hunt.world import WORLDS


@pytest.fixture
def shelve(monkeypatch):
    """Writes a file that Jericho takes for the game of that name."""

    def write(path, name):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
        monkeypatch.setitem(BINDINGS_DICT, hashlib.md5(name.encode()).hexdigest(), {"name": name})
        return path.absolute()

    return write


def test_worlds_are_found_by_name_or_path_and_held_whole():
    assert identify("book") == identify("Treasure Hunt") == identify("treasure-hunt")
    shutil.copy(WORLDS / "citadel.toml", "mine.toml")
    assert identify("mine.toml") == identify("citadel")
    assert GameId.model_validate(identify("citadel").id.plain()).world == load_world("citadel")


@pytest.mark.parametrize("folder", ["", "jericho-game-suite", "z-machine-games-master/jericho-game-suite"])
@pytest.mark.parametrize("name", ["zork1", "Zork I", "ZORK1.z5"])
def test_a_story_is_found_however_its_name_is_spelled(shelve, folder, name):
    path = shelve(Path("games", folder, "Zork1.Z5"), "zork1")
    assert identify(name)[:2] == (
        GameId(kind="jericho", name="zork1", sha256=hashlib.sha256(b"zork1").hexdigest()),
        path,
    )


def test_a_renamed_story_is_the_same_game(shelve):
    shelve("shelf/lostpig.z8", "lostpig")
    assert identify(str(shelve("other.bin", "lostpig"))).id == identify("Lost Pig", Path("shelf")).id


def test_only_supported_stories_are_listed(shelve):
    shelve("shelf/library.z5", "library")
    Path("shelf/other.z5").write_text("unknown")
    assert (games_in(Path("shelf")), games_in(Path("absent"))) == (["library"], [])


def test_naming_a_generated_game_generates_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert identify("textworld") == identify("TextWorld:3") == identify("textworld:3:1")
    assert identify("textworld:5:0").id.quest == Quest(length=5, seed=0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("lostpig", "put its story file there"),
        ("librery", 'did you mean "library"'),
        ("other", "not a release that Jericho supports"),
        ("absent/zork1.z5", "no such file"),
        ("absent.toml", "no such file"),
        ("textworld:x", "textworld:LENGTH:SEED"),
        ("textworld:99", "less than or equal to 10"),
        ("", "no game"),
        ("a\0b\n" * 200, "no game"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_game_that_cannot_be_played_gets_one_line_of_advice(shelve, name, advice):
    shelve("games/library.z5", "library")
    Path("games/other.z5").write_text("unknown")
    with pytest.raises(BadInput, match=advice) as refusal:
        identify(name)
    assert "\n" not in str(refusal.value)


def test_an_id_without_its_source_is_refused():
    with pytest.raises(ValueError, match="needs the key sha256, and no other"):
        GameId(kind="jericho", name="zork1", quest=Quest())


def test_replay_and_the_treasure_hunt_need_no_extra():
    program = """
import sys
sys.modules.update(jericho=None, textworld=None, fastmcp=None)
from xplearn.envs.adventure import catalog, remote
catalog.identify("textworld")
print(catalog.open_game(catalog.identify("book")).state().moves)
"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"0"
