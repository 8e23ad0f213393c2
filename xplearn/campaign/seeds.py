from typing import Self

from pydantic import model_validator

from xplearn.core.data import Count, Data

SEED_LIMIT = 100_000


class Seeds(Data):
    """The seeds run from `start` up to `end`, which is left out."""

    start: Count = 0
    end: Count

    @model_validator(mode="after")
    def _has_some(self) -> Self:
        if not 0 < self.end - self.start <= SEED_LIMIT:
            raise ValueError(f"should hold 1 to {SEED_LIMIT:,} seeds, from start up to end")
        return self

    @property
    def all(self) -> range:
        return range(self.start, self.end)
