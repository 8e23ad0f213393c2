"""A game is found and opened by the name that a user gives it."""

import hashlib
import os
import re
from pathlib import Path

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.extras import needs
from xplearn.core.files import read_bytes, suggest, validate
from xplearn.envs.adventure.identity import STORY_LIMIT, Found, GameId, Quest
from xplearn.envs.adventure.protocol import Adventure
from xplearn.envs.treasure_hunt.naming import MADE, load_world
from xplearn.envs.treasure_hunt.world import WORLDS

TREASURE_HUNT = "treasure-hunt"

_SUBFOLDERS = ("", "jericho-game-suite", "z-machine-games-master/jericho-game-suite")
_SUITE = "the folder jericho-game-suite of https://github.com/BYU-PCCL/z-machine-games"
_NUMERALS = {"zorki": "zork1", "zorkii": "zork2", "zorkiii": "zork3"}


class NoSuchGame(BadInput):
    pass


def is_a_world(name: str) -> bool:
    """Return whether the name means a treasure hunt, which needs no emulator."""
    word = name.lower()
    is_shipped = _spelling(name) == "treasurehunt" or word in (path.stem for path in WORLDS.glob("*.toml"))
    return is_shipped or word.endswith(".toml") or word.startswith(MADE)


def is_looked_up(name: str) -> bool:
    """Return whether `identify` looks for this game in the folder of story files."""
    return not (is_a_world(name) or _is_generated(name) or _file_at(name))


def identify(name: str, games: Path | None = None) -> Found:
    """Find a game without starting or generating it. `games` is the folder of story files, by default ./games."""
    word = name.lower()
    if _spelling(name) == "treasurehunt" or word == "book":
        return Found(GameId(kind="treasure_hunt", name=TREASURE_HUNT, world=load_world("book")))
    if is_a_world(name):
        world = load_world(name if word.endswith(".toml") or word.startswith(MADE) else word)
        return Found(GameId(kind="treasure_hunt", name=world.name, world=world))
    if _is_generated(name):
        return _generated(word)
    if path := _file_at(name):
        return _story(path)
    if os.sep in name:
        raise NoSuchGame(f"no game {brief(name)}: no such file; give a story file's path, or its name and --games DIR")
    folder = games or Path("games")
    stories = _stories(folder)
    if story := stories.get(_spelling(name)):
        return _story(story)
    hint = suggest(_spelling(name), [*stories, TREASURE_HUNT, "textworld"])
    raise NoSuchGame(
        f"no game {brief(name)} in {folder}: put its story file there, from {_SUITE}, or name another folder with"
        f" --games; {TREASURE_HUNT} and textworld need no file{hint}"
    )


def open_game(found: Found, *, lists_actions: bool = True) -> Adventure:
    """Open the game, which the caller must close. Generating a TextWorld game takes some seconds the first time."""
    from xplearn.envs.adventure.emulated import EmulatedGame
    from xplearn.envs.adventure.hunt import Hunt

    return Hunt(found.id.world) if found.id.world else EmulatedGame(found, lists_actions=lists_actions)


def games_in(folder: Path) -> list[str]:
    """Return the names of the supported story files in the folder, as `identify` takes them."""
    return sorted(name for name, path in _stories(folder).items() if _is_playable(path))


def offered(names: list[str], games: Path | None) -> dict[str, Found]:
    """Return the games that a server offers: the book's treasure hunt, then those named, or else all that there are."""
    if games and not games.is_dir():
        raise BadInput(f"{games}: no such folder")
    names = names or ["citadel", "textworld", *games_in(games or Path("games"))]
    found = {name: identify(name, games) for name in (TREASURE_HUNT, *names)}
    return {one.id.name: one._replace(asked_as=str(one.path or name)) for name, one in found.items()}


def _is_generated(name: str) -> bool:
    return name.lower().partition(":")[0] == "textworld"


def _file_at(name: str) -> Path | None:
    path = os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises for unknown users)
    return Path(path) if os.path.isfile(path) else None  # noqa: PTH113 (Path.is_file raises for very long names)


def _generated(name: str) -> Found:
    match = re.fullmatch(r"textworld(?::(?P<length>[0-9]{1,12})(?::(?P<seed>[0-9]{1,12}))?)?", name)
    if not match:
        raise BadInput(f"no game {brief(name)}: write textworld, textworld:LENGTH or textworld:LENGTH:SEED")
    quest = validate(Quest, {key: int(value) for key, value in match.groupdict().items() if value}, name)
    return Found(GameId(kind="textworld", name=f"textworld:{quest.length}:{quest.seed}", quest=quest))


def _story(path: Path) -> Found:
    content = read_bytes(path, STORY_LIMIT)
    sha256 = hashlib.sha256(content).hexdigest()
    if name := _jericho_name(content):
        return Found(GameId(kind="jericho", name=name, sha256=sha256), path.absolute())
    if _is_textworld(path):
        return Found(GameId(kind="textworld", name=path.stem, sha256=sha256), path.absolute())
    raise BadInput(
        f"{path}: not a release that Jericho supports, so it would have no score and no valid actions; take the file"
        f" from {_SUITE}, or, for a TextWorld game, keep the .json file beside the .z8 file"
    )


def _jericho_name(content: bytes) -> str | None:
    """Return Jericho's name for the story file, or None if Jericho does not support it.

    Jericho knows a game by its MD5, so a renamed file is recognised, and another release is not.
    """
    with needs("adventure"):
        from jericho.defines import BINDINGS_DICT

    bindings = BINDINGS_DICT.get(hashlib.md5(content, usedforsecurity=False).hexdigest())
    return str(bindings["name"]) if bindings else None


def _is_textworld(path: Path) -> bool:
    return path.suffix == ".z8" and path.with_suffix(".json").is_file()


def _is_playable(path: Path) -> bool:
    return _is_textworld(path) or (path.stat().st_size <= STORY_LIMIT and bool(_jericho_name(path.read_bytes())))


def _stories(folder: Path) -> dict[str, Path]:
    stories: dict[str, Path] = {}
    for subfolder in _SUBFOLDERS:
        for path in sorted((folder / subfolder).glob("*.[zZ][1-8]")):
            if path.is_file():
                stories.setdefault(_spelling(path.name), path)
    return stories


def _spelling(name: str) -> str:
    """Normalise a game's name, so that "Lost Pig", "lostpig" and "LOSTPIG.Z8" are equal."""
    letters = re.sub(r"\.z[1-8]$|[\W_]", "", name.lower())
    return _NUMERALS.get(letters, letters)
