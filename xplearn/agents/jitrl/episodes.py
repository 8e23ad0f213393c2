"""A memory is saved as whole episodes with their rewards, so that each run can compute returns with its own gamma."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from xplearn.core.data import Data
from xplearn.core.line_store import StoreEntry

Points = Annotated[float, Field(ge=-1e12, le=1e12)]


class RememberedStep(Data):
    """A memory's file keeps this of a step: the state by which it is found again, the action and the reward."""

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


def in_a_fixed_order(episodes: Sequence[RememberedEpisode]) -> list[RememberedEpisode]:
    """Return the episodes run by run, and within a run unit by unit.

    Units that run side by side write in the order in which they happen to end, and the memory breaks ties by order.
    """
    runs: dict[tuple[str, ...], list[RememberedEpisode]] = {}
    for episode in episodes:
        run_and_start = tuple(episode.source.split()[:2])
        runs.setdefault(run_and_start, []).append(episode)
    return [episode for of_a_run in runs.values() for episode in sorted(of_a_run, key=_unit_and_seed)]


def _unit_and_seed(episode: RememberedEpisode) -> list[str]:
    return episode.source.split()[2:4]
