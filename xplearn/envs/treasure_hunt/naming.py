import re
from pathlib import Path
from typing import Annotated

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import by_name, locate, read_model
from xplearn.envs.treasure_hunt.generating import MOST_DIFFICULTY, generate
from xplearn.envs.treasure_hunt.scrambling import scramble
from xplearn.envs.treasure_hunt.world import WORLDS, World

MADE = ("generated:", "scrambled:")


def load_world(name: str | Path, folder: Path = Path()) -> World:
    """Load a world from a shipped name, a TOML file, `generated:DIFFICULTY:SEED`, or `scrambled:SEED:` before those."""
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
