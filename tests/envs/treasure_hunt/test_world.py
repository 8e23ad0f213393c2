from pathlib import Path

import pytest

from xplearn import BadInput, TreasureHuntGame
from xplearn.envs.treasure_hunt.naming import load_world
from xplearn.envs.treasure_hunt.world import WORLDS

BOOK = (WORLDS / "book.toml").read_text(encoding="utf-8")


def saved(content):
    Path("mine.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return "mine.toml"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('to = "storage"', 'to = "storeage"', 'room "entrance" has an exit to "storeage", which is not a room; did'),
        ('["rusty sword"]', '["rusty swore"]', 'room "entrance" holds "rusty swore", which is not an item'),
        ('lock = "red"', 'lock = "green"', 'room "hallway" has a lock of colour "green", which no key has'),
        ('lock = "red"', 'lock = "red", needs = "luck"', 'room "hallway" has an exit that needs "luck"'),
        ('lock = "red"', 'lok = "red"', 'rooms["hallway"].exits[1].lok: unknown key; did you mean "lock"?'),
        ('kind = "strong"', 'kind = "ghost"', 'room "guard room" has a guard of kind "ghost", which no weapon'),
        ('kind = "tool"', 'kind = "gem"', 'items["magic crystal"].kind: should be'),
        ('colour = "red"', "", 'items["red key"]: a key needs the key "colour"'),
        ('kind = "tool"', 'kind = "tool"\nlasts = 3', 'items["magic crystal"]: only a potion has "lasts"'),
        ('kind = "treasure"', 'kind = "tool"', "nobody can win"),
        ('start = "entrance"', 'start = "porch"', 'the start is "porch", which is not a room'),
        ('name = "storage"', 'name = "Hallway"', 'two rooms named "hallway"'),
        ('"east", to = "storage"', '"north", to = "storage"', 'room "entrance" has two exits named "north"'),
        ('"east", to = "storage"', '"east", to = "hallway"', 'no way leads from the start to room "storage"'),
        ('["rusty sword"]', '["rusty sword", "red key"]', 'item "red key" is placed or made twice'),
        ('["red key", "magic crystal"]', '["red key"]', 'item "magic crystal" is in no room'),
        ('makes = "silver sword"', 'makes = "gold sword"', 'names "gold sword", which is not an item'),
        ('name = "red key"', 'name = "red\\u001b[2J"', 'items["red\\u001b[2J"].name: the name'),
        ("max_moves = 50", "max_moves = 0", "max_moves: should be greater than or equal to 1, not 0"),
        ("max_moves = 50", "max_moves = ", "not valid TOML: Invalid value (at line 5"),
    ],
)
def test_a_broken_world_gets_one_line_that_names_the_place(old, new, complaint):
    assert old in BOOK
    with pytest.raises(BadInput) as caught:
        TreasureHuntGame(saved(BOOK.replace(old, new, 1)))
    assert str(caught.value).startswith("mine.toml: ")
    assert complaint in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "content",
    ["\ufeff" + BOOK, BOOK.replace("\n", "\r\n"), BOOK.replace('name = "red key"', 'name = " Red  Key"')],
    ids=["bom", "crlf", "capitals"],
)
def test_a_world_as_people_save_it_is_the_same_world(content):
    assert load_world(saved(content)) == load_world("book")


def test_names_may_be_chinese():
    game = TreasureHuntGame(saved(BOOK.replace("rusty sword", "生锈的剑")))
    assert game.execute_action("take 生锈的剑").reward == 2.5


def test_another_encoding_is_named_as_the_cause():
    with pytest.raises(BadInput, match="save it as UTF-8"):
        load_world(saved(BOOK.encode("utf-16")))


def test_a_missing_world_lists_the_shipped_ones():
    with pytest.raises(BadInput, match="the shipped ones are book, citadel"):
        load_world("castle")
