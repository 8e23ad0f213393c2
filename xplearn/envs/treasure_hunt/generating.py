"""A generated world is a row of rooms with obstacles between them, and side rooms for the items needed."""

import random
from typing import Any

from xplearn.envs.treasure_hunt.solving.shortest import shortest_length
from xplearn.envs.treasure_hunt.world import World

MOST_DIFFICULTY = 5

_OPPOSITE = {"north": "south", "south": "north", "east": "west", "west": "east", "up": "down", "down": "up"}
_ROOMS = "armoury attic cellar chapel cloister crypt gallery garden kitchen library stable tower well workshop"
_COLOURS = "black blue brass green red white"
_TOOLS = "candle feather mirror rope shell whistle"
_WEAPONS = "axe club dagger mace spear sword"
_GUARDS = "ghost knight ogre serpent troll wolf"
_EFFECTS = "courage lightness night-sight warmth"
_TREASURES = "chalice crown jewel sceptre"


def generate(difficulty: int, seed: int) -> World:
    """Return a world with `difficulty` obstacles. It is proved winnable, and allows four times the moves needed."""
    draft = _WorldBuilder(random.Random(f"{difficulty}/{seed}"))
    here = draft.start
    sides = draft.chance.sample(range(difficulty), difficulty, counts=[2] * difficulty)  # where the side rooms go
    kinds = ["lock", *draft.chance.sample(["lock", "guard", "craft", "potion"], difficulty - 1)]
    for number, kind in enumerate(kinds):
        if kind in ("guard", "craft"):  # a guard blocks every exit, so the weapon must lie before this room
            draft.guard(here, crafted=kind == "craft")
        draft.open += [here, *(draft.beside(here) for _ in range(sides.count(number)))]
        if kind == "lock":
            here = draft.beside(here, lock=draft.place_key())
        elif kind == "potion":
            here = draft.beside(here, needs=draft.place_potion())
        else:
            here = draft.beside(here)
    for _ in range(difficulty // 2):
        draft.place(draft.word(_TOOLS), "tool")
    draft.open = [here]
    draft.place(draft.word(_TREASURES), "treasure")

    fields = {"name": f"generated-{difficulty}-{seed}", "start": draft.start["name"], "max_moves": 1000}
    world = World.model_validate(fields | {"rooms": draft.rooms, "items": draft.items, "recipes": draft.recipes})
    shortest = shortest_length(world)
    assert shortest is not None, f"{world.name} cannot be won"
    return world.model_copy(update={"max_moves": 4 * shortest})


class _WorldBuilder:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.rooms: list[dict[str, Any]] = []
        self.items: list[dict[str, Any]] = []
        self.recipes: list[dict[str, Any]] = []
        self.open: list[dict[str, Any]] = []
        """The player can reach these rooms so far."""
        self._used: set[str] = set()
        self.start = self._room()

    def word(self, words: str) -> str:
        word = self.chance.choice([word for word in words.split() if word not in self._used])
        self._used.add(word)
        return word

    def beside(self, room: dict[str, Any], **obstacle: str) -> dict[str, Any]:
        taken, new = {way["direction"] for way in room["exits"]}, self._room()
        direction = self.chance.choice([direction for direction in _OPPOSITE if direction not in taken])
        room["exits"].append({"direction": direction, "to": new["name"], **obstacle})
        new["exits"].append({"direction": _OPPOSITE[direction], "to": room["name"]})
        return new

    def place(self, name: str, kind: str, **keys: object) -> str:
        self.items.append({"name": name, "kind": kind, **keys})
        self.chance.choice(self.open)["items"].append(name)
        return name

    def place_key(self) -> str:
        colour = self.word(_COLOURS)
        self.place(f"{colour} key", "key", colour=colour)
        return colour

    def place_potion(self) -> str:
        effect = self.word(_EFFECTS)
        self.place(f"potion of {effect}", "potion", effect=effect, lasts=self.chance.randint(2, 5))
        return effect

    def guard(self, room: dict[str, Any], crafted: bool) -> None:
        kind, weapon = self.word(_GUARDS), self.word(_WEAPONS)
        room["guard"] = {"kind": kind}
        if crafted:
            parts = [self.place(f"blunt {weapon}", "weapon", beats=[]), self.place("whetstone", "tool")]
            self.items.append({"name": f"keen {weapon}", "kind": "weapon", "beats": [kind]})
            self.recipes.append({"ingredients": parts, "makes": f"keen {weapon}"})
        else:
            self.place(weapon, "weapon", beats=[kind])

    def _room(self) -> dict[str, Any]:
        self.rooms.append({"name": self.word(_ROOMS), "exits": [], "items": []})
        return self.rooms[-1]
