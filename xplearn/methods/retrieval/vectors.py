"""Unit vectors are kept in a FAISS index, which is searched exhaustively."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_FIRST_BATCH = 32


class VectorIndex:
    def __init__(self, dimensions: int) -> None:
        import faiss

        # Half precision halves the memory that each search reads, and moves a cosine by less than 0.001.
        self._index = faiss.IndexScalarQuantizer(dimensions, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)

    def add(self, vectors: Vectors) -> None:
        self._index.add(vectors)

    def similar(self, vector: Vectors, threshold: float) -> Iterator[tuple[int, float]]:
        """Yield the rows with a cosine of at least `threshold`, best first. The search goes deeper only on demand."""
        given: set[int] = set()
        for depth in (_FIRST_BATCH, self._index.ntotal):
            if len(given) == self._index.ntotal:
                return
            scores, rows = self._search(vector, min(depth, self._index.ntotal))
            for at in np.lexsort((rows[0], -scores[0])):
                row, score = int(rows[0, at]), round(float(scores[0, at]), 3)
                if score < threshold:
                    return
                if row not in given:
                    given.add(row)
                    yield row, score

    def _search(self, vector: Vectors, count: int) -> tuple[Vectors, NDArray[np.int64]]:
        """Search in this thread alone. One query gives the others no work, but on a busy machine it waits for them."""
        import faiss

        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        try:
            scores, rows = self._index.search(vector[np.newaxis], count)
        finally:
            faiss.omp_set_num_threads(threads)  # a user's program may have indexes of its own
        return scores, rows
