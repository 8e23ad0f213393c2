"""A scrambled world has meaningless names, so that a model can neither recall it nor guess its rules from its words."""

import random
from functools import cache
from typing import Any

from xplearn.envs.treasure_hunt.world import World


def scramble(world: World, seed: int) -> World:
    chance = random.Random(f"scramble/{seed}")
    used: set[str] = set()

    def word() -> str:
        while (made := "".join(chance.choice("bdfgkpvxz") + chance.choice("aeiou") for _ in range(3))) in used:
            pass
        used.add(made)
        return made

    @cache
    def new(kind: str, name: str) -> str:
        """Return the same new word for each use of a name."""
        return word()

    def rename(table: dict[str, Any], **kinds: str) -> None:
        for key, kind in kinds.items():
            if old := table[key]:
                table[key] = [new(kind, name) for name in old] if isinstance(old, list) else new(kind, old)
        if table.get("description"):
            table["description"] = " ".join(word() for _ in range(3))

    rules = world.plain()
    rename(rules, start="room")
    for room in rules["rooms"]:
        rename(room, name="room", items="item")
        for way in room["exits"]:
            rename(way, direction="direction", to="room", lock="colour", needs="effect")
        if room["guard"]:
            rename(room["guard"], kind="guard", needs="effect")
    for item in rules["items"]:
        rename(item, name="item", colour="colour", beats="guard", effect="effect")
    for recipe in rules["recipes"]:
        rename(recipe, ingredients="item", makes="item")
    return World.model_validate(rules | {"name": f"{world.name[:35]} scrambled {seed}"})
