"""A memory as it is saved: whole episodes with their rewards. Returns follow from those and a run's own gamma."""

from typing import Annotated, Literal

from pydantic import Field

from xplearn.core.data import Data
from xplearn.core.line_store import StoreEntry

Points = Annotated[float, Field(ge=-1e12, le=1e12)]


class Situation(Data):
    description: str
    inventory: str
    observation: str
    history: str
    """The progress and the location that the summariser wrote."""


class RememberedStep(Situation):
    action: str | None
    """Null where the move was lost."""
    reward: Points
    """The game's."""


class RememberedEpisode(StoreEntry):
    schema_version: Literal[1] = 1
    game: str
    restricted: bool
    """It holds the text of a story file."""
    source: str
    """The run and its start, the unit, the seed and the episode."""
    steps: list[RememberedStep]
    scores: list[Points] | None
    """A model's, for each step."""

    @property
    def id(self) -> str:
        return self.source

    @property
    def private(self) -> bool:
        return self.restricted
