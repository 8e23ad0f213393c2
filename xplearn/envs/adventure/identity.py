"""A `GameId` identifies a game on any machine."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from xplearn.core.data import Data, Sha256
from xplearn.core.files import MB
from xplearn.envs.treasure_hunt.world import World

STORY_LIMIT = 2 * MB


class Quest(Data):
    """A TextWorld game is generated from the length of its quest and a seed."""

    length: int = Field(default=3, ge=1, le=10)
    """It takes this many commands to win."""
    seed: int = Field(default=1, ge=0, lt=2**32)


class GameId(Data):
    kind: Literal["treasure_hunt", "jericho", "textworld"]
    name: str
    sha256: Sha256 | None = None
    """A story file is known by its hash. A generated game has none, since its compiler writes the date into it."""
    world: World | None = None
    quest: Quest | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        allowed = {"treasure_hunt": ["world"], "jericho": ["sha256"], "textworld": ["sha256", "quest"]}[self.kind]
        given = [key for key in ("sha256", "world", "quest") if getattr(self, key) is not None]
        if len(given) != 1 or given[0] not in allowed:
            raise ValueError(f"a {self.kind} game needs the key {' or '.join(allowed)}, and no other source")
        return self


class Found(NamedTuple):
    id: GameId
    path: Path | None = None
    """Only a story file has a path. Other games need nothing but their id."""
    asked_as: str = ""
    """`identify` finds the game again by this name."""
