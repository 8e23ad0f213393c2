"""Tuning chooses a learner's settings on seeds that are kept apart from those that test it."""

import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from xplearn.agents.jitrl.rule import RuleSettings
from xplearn.agents.q_learner import QSettings
from xplearn.campaign.seeds import Seeds
from xplearn.core.data import Data
from xplearn.stats.estimates import MedianEpisodes
from xplearn.stats.seeds import SeedResult

CANDIDATE_LIMIT = 1000
TunableSetting = Literal[
    "learning_rate", "discount", "epsilon_decay", "epsilon_min", "beta", "gamma", "explore", "bonus"
]


class _Tunable(QSettings, RuleSettings):
    """These settings can be tuned, within the values that each may take."""


class TuningCandidate(Data):
    """A candidate is one combination of the grid, with how the tuning seeds fared under it."""

    settings: dict[str, float]
    succeeded: int
    mastery: int | None
    """Mastery is given as the median number of episodes that the seeds needed."""

    @classmethod
    def of(cls, settings: dict[str, float], runs: Sequence[SeedResult]) -> Self:
        succeeded = sum(run.winning_steps is not None for run in runs)
        mastery = MedianEpisodes.of([run.mastery for run in runs]).median
        return cls(settings=settings, succeeded=succeeded, mastery=mastery)


class Tuning(Data):
    """Tuning tries a grid of settings on its own seeds, and chooses the best."""

    seeds: Seeds
    grid: dict[TunableSetting, Annotated[list[float], Field(min_length=1)]] = Field(min_length=1)
    by: Literal["succeeded", "mastery"] = "succeeded"
    """The winner has the most seeds that end winning, or the lowest median to mastery. The other breaks ties."""

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        if (count := math.prod(map(len, self.grid.values()))) > CANDIDATE_LIMIT:
            raise ValueError(f"grid: has {count:,} combinations, and the limit is {CANDIDATE_LIMIT:,}")
        for settings in self.candidates():
            _Tunable.model_validate(settings)
        return self

    def candidates(self) -> list[dict[str, float]]:
        keys = sorted(self.grid)
        return [dict(zip(keys, values, strict=True)) for values in itertools.product(*(self.grid[key] for key in keys))]

    def best(self, candidates: Sequence[TuningCandidate]) -> dict[str, float]:
        """Return the settings of the best candidate, or of the first among equals."""

        def rank(candidate: TuningCandidate) -> tuple[float, float]:
            succeeded, mastery = -candidate.succeeded, candidate.mastery or math.inf
            return (mastery, succeeded) if self.by == "mastery" else (succeeded, mastery)

        return min(candidates, key=rank).settings

    def on_edge(self, chosen: dict[str, float]) -> list[str]:
        """Return the settings whose chosen value is the least or the greatest tried, though they could go further."""
        return [
            key
            for key, values in sorted(self.grid.items())
            for end, outwards in ((min(values), -math.inf), (max(values), math.inf))
            if len(set(values)) > 1 and chosen[key] == end and _is_allowed(key, math.nextafter(end, outwards))
        ]


def _is_allowed(key: str, value: float) -> bool:
    try:
        _Tunable.model_validate({key: value})
    except ValidationError:
        return False
    return True
