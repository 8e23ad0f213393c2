"""A conditional logit model weighs the features of each label, and learns its weights one task at a time."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from xplearn.core.data import Data
from xplearn.core.errors import BadInput

Features = NDArray[np.float64]
"""Each label has a row, and each feature a column."""
Finite = Annotated[float, Field(ge=-1e12, le=1e12)]
DIGITS = 6
"""Scores and weights are rounded, so that a tie is broken alike on every machine."""


class Prior(NamedTuple):
    weight: float
    deviation: float


class SavedWeights(Data):
    values: dict[str, Finite]
    precision: list[list[Finite]]
    """This is the inverse of the weights' covariance. It grows as they become more certain."""


class Weights:
    """Each task moves the weights by one step of Newton's method, which is smaller the more certain they are."""

    def __init__(self, priors: Mapping[str, Prior]) -> None:
        self._names = list(priors)
        self._values = np.array([prior.weight for prior in priors.values()], dtype=float)
        self._precision = np.diag([prior.deviation**-2 for prior in priors.values()])

    def best(self, features: Features) -> int:
        """Return the row with the highest score, or the first of several."""
        return int(self._scores(features).argmax())

    def learn(self, features: Features, right: int) -> None:
        scores = self._scores(features)
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        centred = features - chances @ features
        self._precision = (self._precision + centred.T @ (centred * chances[:, np.newaxis])).round(DIGITS)
        self._values = (self._values + np.linalg.solve(self._precision, centred[right])).round(DIGITS)

    def _scores(self, features: Features) -> NDArray[np.float64]:
        scores: NDArray[np.float64] = features @ self._values
        return scores.round(DIGITS)

    def saved(self) -> SavedWeights:
        values = dict(zip(self._names, self._values.tolist(), strict=True))
        return SavedWeights(values=values, precision=self._precision.tolist())

    def restore(self, saved: SavedWeights) -> None:
        size = len(self._names)
        is_whole = saved.values.keys() == set(self._names) and list(map(len, saved.precision)) == [size] * size
        if not (is_whole and _is_positive_definite(np.array(saved.precision))):
            raise BadInput("state: weights: not as they were saved; to learn them anew, delete the key")
        self._values = np.array([saved.values[name] for name in self._names])
        self._precision = np.array(saved.precision)


def _is_positive_definite(matrix: NDArray[np.float64]) -> bool:
    return np.allclose(matrix, matrix.T, atol=1e-3) and bool(np.linalg.eigvalsh(matrix).min() > 1e-3)
