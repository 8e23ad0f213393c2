"""A world is the data of a treasure hunt. Whatever has an order is a list, so that hashes cover the order."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from xplearn.core.data import Data, brief
from xplearn.core.files import suggest
from xplearn.core.text import tidy

WORLDS = Path(__file__).parent / "worlds"


def _name(text: str) -> str:
    name = tidy(text)
    if not re.fullmatch(r"\w[\w '-]*", name):
        raise ValueError(f"the name {brief(text)} may hold only letters, digits, spaces, ' and -")
    return name


Name = Annotated[str, Field(max_length=60), AfterValidator(_name)]
Prose = Annotated[str, Field(max_length=2000)]
Points = Annotated[float, Field(ge=-1e6, le=1e6)]

# An item of one of these kinds must have these keys, and no other item may.
_KEYS_OF_KIND = {"key": ["colour"], "weapon": ["beats"], "potion": ["effect", "lasts"]}


class Item(Data):
    name: Name
    kind: Literal["key", "weapon", "potion", "tool", "treasure"]
    description: Prose = ""
    colour: Name | None = None
    """A key opens the locks of its colour."""
    beats: list[Name] | None = Field(default=None, max_length=100)
    """A weapon beats these kinds of guard."""
    effect: Name | None = None
    """A potion gives this effect. Exits and guards can need it."""
    lasts: int | None = Field(default=None, ge=1)
    """The effect holds for this many moves after drinking."""

    @model_validator(mode="after")
    def _has_the_keys_of_its_kind(self) -> Self:
        for kind, keys in _KEYS_OF_KIND.items():
            for key in keys:
                if kind == self.kind and getattr(self, key) is None:
                    raise ValueError(f"a {kind} needs the key {brief(key)}")
                if kind != self.kind and getattr(self, key) is not None:
                    raise ValueError(f"only a {kind} has {brief(key)}, and this is a {self.kind}")
        return self


class Exit(Data):
    direction: Name
    to: Name
    lock: Name | None = None
    """A key of this colour opens the exit."""
    needs: Name | None = None
    """The player cannot pass without this effect of a potion."""


class RoomGuard(Data):
    kind: Name
    description: Prose = ""
    needs: Name | None = None
    """No weapon beats the guard without this effect of a potion."""


class Room(Data):
    name: Name
    description: Prose = ""
    exits: list[Exit] = Field(default=[], max_length=20)
    items: list[Name] = Field(default=[], max_length=100)
    guard: RoomGuard | None = None


class Recipe(Data):
    ingredients: list[Name] = Field(min_length=2, max_length=10)
    makes: Name


class Rewards(Data):
    """A world sets the rewards for progress. The penalties for moves that fail are fixed by the rules."""

    move: Points = -0.5
    victory: Points = 100.0
    out_of_moves: Points = -10.0
    go: Points = 1.0
    unlock: Points = 5.0
    take_treasure: Points = 100.0
    take_key: Points = 5.0
    take_weapon: Points = 3.0
    take_other: Points = 2.0
    beat_guard: Points = 20.0
    craft: Points = 10.0
    drink: Points = 5.0


class World(Data):
    name: Name
    start: Name
    max_moves: int = Field(default=50, ge=1, le=1000)
    rooms: list[Room] = Field(min_length=1, max_length=1000)
    items: list[Item] = Field(min_length=1, max_length=100)
    recipes: list[Recipe] = Field(default=[], max_length=100)
    rewards: Rewards = Field(default_factory=Rewards)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        self._check_rooms()
        self._check_items()
        self._check_obstacles()
        return self

    def _check_rooms(self) -> None:
        rooms = {room.name: room for room in self.rooms}
        _once((room.name for room in self.rooms), "there are two rooms named {}")
        _known(self.start, rooms, "the start is {}, which is not a room")
        for room in self.rooms:
            _once((way.direction for way in room.exits), f'room "{room.name}" has two exits named {{}}')
            for way in room.exits:
                _known(way.to, rooms, f'room "{room.name}" has an exit to {{}}, which is not a room')
        reached, frontier = {self.start}, [self.start]
        while frontier:
            new = {way.to for way in rooms[frontier.pop()].exits} - reached
            reached |= new
            frontier += new
        for name in rooms:
            _known(name, reached, "no way leads from the start to room {}", hint=False)

    def _check_items(self) -> None:
        items = {item.name for item in self.items}
        _once((item.name for item in self.items), "there are two items named {}")
        for room in self.rooms:
            for name in room.items:
                _known(name, items, f'room "{room.name}" holds {{}}, which is not an item')
        for recipe in self.recipes:
            _once(recipe.ingredients, f'the recipe for "{recipe.makes}" lists {{}} twice')
            for name in [*recipe.ingredients, recipe.makes]:
                _known(name, items, f'the recipe for "{recipe.makes}" names {{}}, which is not an item')
        placed = [name for room in self.rooms for name in room.items]
        _once(placed + [recipe.makes for recipe in self.recipes], "item {} is placed or made twice")
        within_reach = set(placed)
        for _ in self.recipes:
            within_reach |= {r.makes for r in self.recipes if within_reach.issuperset(r.ingredients)}
        for item in self.items:
            _known(item.name, within_reach, "item {} is in no room and cannot be crafted", hint=False)
        if not any(item.kind == "treasure" for item in self.items):
            raise ValueError('no item is of the kind "treasure", so nobody can win')

    def _check_obstacles(self) -> None:
        colours = {item.colour for item in self.items if item.colour}
        effects = {item.effect for item in self.items if item.effect}
        beaten = {kind for item in self.items for kind in item.beats or []}
        for room in self.rooms:
            here = f'room "{room.name}"'
            for way in room.exits:
                _known(way.lock, colours, f"{here} has a lock of colour {{}}, which no key has")
                _known(way.needs, effects, f"{here} has an exit that needs {{}}, which no potion gives")
            if guard := room.guard:
                _known(guard.kind, beaten, f"{here} has a guard of kind {{}}, which no weapon beats")
                _known(guard.needs, effects, f"{here} has a guard that needs {{}}, which no potion gives")


def _once(names: Iterable[str], complaint: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(complaint.format(brief(name)))


def _known(name: str | None, known: Iterable[str], complaint: str, hint: bool = True) -> None:
    if name is not None and name not in known:
        raise ValueError(complaint.format(brief(name)) + suggest(name, sorted(known) if hint else []))
