"""A keyword search scores the cosine of two sets of terms, with a query's rare terms weighing more (lnc.ltc)."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from xplearn.core.words import terms

_FIRST_BATCH = 32


class KeywordIndex:
    def __init__(self) -> None:
        self._rows: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._lengths = array("d")

    def add(self, text: str) -> None:
        found = terms(text)
        for term in found:
            self._rows[term].append(len(self._lengths))
        self._lengths.append(math.sqrt(len(found)) or 1.0)

    def similar(self, text: str, threshold: float) -> Iterator[tuple[int, float]]:
        """Yield each row that shares a term with the text and scores at least `threshold`, best first."""
        size = len(self._lengths)
        scores, weights = np.zeros(size), []
        for term in sorted(terms(text)):
            rows = self._rows.get(term, array("i"))
            weights.append(1 + math.log((size + 1) / (len(rows) + 1)))
            scores[np.array(rows, dtype=np.intp)] += weights[-1]
        scores = (scores / np.array(self._lengths) / (math.hypot(*weights) or 1.0)).round(6)
        found = np.flatnonzero((scores >= threshold) & (scores > 0))
        # A search seldom reads past the first few rows, so the others are sorted only on demand.
        least = np.partition(scores[found], -_FIRST_BATCH)[-_FIRST_BATCH] if len(found) > _FIRST_BATCH else 0.0
        for batch in (found[scores[found] >= least], found[scores[found] < least]):
            for row in batch[np.argsort(-scores[batch], kind="stable")]:
                yield int(row), float(scores[row])
