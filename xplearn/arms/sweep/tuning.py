"""Choosing the Q-learner's settings on seeds of their own."""

import itertools
import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from xplearn.agents.q_learning import QSettings
from xplearn.arms.seeds import SeedRun, Seeds, Waiting
from xplearn.data import Data

CANDIDATE_LIMIT = 1000
Knob = Literal["learning_rate", "discount", "epsilon_decay", "epsilon_min"]


class Tuning(Data):
    """Of this grid, the settings under which most of these seeds end winning, and then master the game soonest."""

    seeds: Seeds
    grid: dict[Knob, Annotated[list[float], Field(min_length=1)]] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        if (count := math.prod(map(len, self.grid.values()))) > CANDIDATE_LIMIT:
            raise ValueError(f"grid: has {count:,} combinations, and the limit is {CANDIDATE_LIMIT:,}")
        for settings in self.candidates():
            QSettings.model_validate(settings)
        return self

    def candidates(self) -> list[dict[str, float]]:
        keys = sorted(self.grid)
        return [dict(zip(keys, values, strict=True)) for values in itertools.product(*(self.grid[key] for key in keys))]


class Candidate(Data):
    settings: dict[str, float]
    succeeded: int
    mastery: int | None
    """The median episodes."""


def candidate_of(settings: dict[str, float], runs: list[SeedRun]) -> Candidate:
    succeeded = sum(run.winning_steps is not None for run in runs)
    return Candidate(settings=settings, succeeded=succeeded, mastery=Waiting.of([run.mastery for run in runs]).median)
