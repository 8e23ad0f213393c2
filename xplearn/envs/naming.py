"""From what a user calls a world to the world."""

import re
from pathlib import Path
from typing import Annotated

from xplearn.data import brief
from xplearn.envs.generating import MOST_DIFFICULTY, generate
from xplearn.envs.scrambling import scramble
from xplearn.envs.world import WORLDS, World
from xplearn.errors import BadInput
from xplearn.files import by_name, locate, read_model

MADE = ("generated:", "scrambled:")


def load_world(name: str | Path, folder: Path = Path()) -> World:
    """A shipped name, a TOML file, `generated:DIFFICULTY:SEED`, or `scrambled:SEED:` before any of those."""
    if isinstance(name, Path):
        return read_model(World, name)
    if found := re.fullmatch(rf"generated:([1-{MOST_DIFFICULTY}]):([0-9]{{1,12}})", name):
        return generate(int(found[1]), int(found[2]))
    if found := re.fullmatch(r"scrambled:([0-9]{1,12}):(?!scrambled:)(.+)", name):
        return scramble(load_world(found[2], folder), int(found[1]))
    if name.startswith(MADE):
        forms = f"generated:DIFFICULTY:SEED, with a difficulty of 1 to {MOST_DIFFICULTY}, or scrambled:SEED:WORLD"
        raise BadInput(f"no world {brief(name)}: write {forms}")
    return read_model(World, locate(name, WORLDS, "world", folder))


WorldOrName = Annotated[World, by_name(World, load_world)]
