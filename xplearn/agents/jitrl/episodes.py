"""A memory is saved as whole episodes with their rewards, so that each run can compute returns with its own gamma."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from xplearn.core.data import Data
from xplearn.core.line_store import StoreEntry

Points = Annotated[float, Field(ge=-1e12, le=1e12)]


class RememberedStep(Data):
    description: str
    inventory: str
    observation: str
    history: str
    """The history is the progress and the location that the summariser wrote."""
    action: str | None
    """The action is null if the move was lost."""
    reward: Points
    """The game gave this reward."""


class RememberedEpisode(StoreEntry):
    schema_version: Literal[1] = 1
    game: str
    restricted: bool
    """An episode is restricted if it holds text from a story file."""
    source: str
    """The source names the run and its start time, the unit, the seed and the episode's number."""
    steps: list[RememberedStep]
    scores: list[Points] | None
    """A model gave the steps these scores. They are null if it gave none."""

    @model_validator(mode="after")
    def _has_a_score_for_each_step(self) -> Self:
        if self.scores is not None and len(self.scores) != len(self.steps):
            raise ValueError("an episode should have one score for each of its steps")
        return self

    @property
    def id(self) -> str:
        return self.source

    @property
    def private(self) -> bool:
        return self.restricted
