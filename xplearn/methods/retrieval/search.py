"""A growing list of texts is searched by meaning, by words, or by both."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import Field

from xplearn.core.data import Data
from xplearn.methods.retrieval import DEFAULT_EMBEDDING_MODEL
from xplearn.methods.retrieval.embeddings import Embedder
from xplearn.methods.retrieval.keywords import KeywordIndex
from xplearn.methods.retrieval.vectors import VectorIndex

SearchMode = Literal["semantic", "keyword", "both"]
_RANK_OFFSET = 60  # the constant of reciprocal rank fusion


class SearchSettings(Data):
    mode: SearchMode = "both"
    embedding_model: str = Field(default=DEFAULT_EMBEDDING_MODEL, pattern=r"^[\w.-]+(/[\w.-]+)?$", max_length=200)

    def embedder(self, cache_file: Path | None = None) -> Embedder | None:
        return None if self.mode == "keyword" else Embedder(self.embedding_model, cache_file)

    def open(self, cache_file: Path | None = None) -> "TextSearch":
        return TextSearch(self.mode, self.embedder(cache_file))


class TextSearch:
    """A text is known by its row, which is its position among those that were added."""

    def __init__(self, mode: SearchMode, embedder: Embedder | None) -> None:
        self.size = 0
        self._mode = mode
        self._embedder = embedder
        self._keywords = KeywordIndex()
        self._vectors: VectorIndex | None = None
        self._embedded: list[int] = []

    def add(self, texts: Sequence[str]) -> None:
        embedder = self._embedder
        if embedder and (rows := [row for row, text in enumerate(texts) if embedder.can_read(text)]):
            vectors = embedder.embed_kept([texts[row] for row in rows])
            self._vectors = self._vectors or VectorIndex(vectors.shape[1])
            self._vectors.add(vectors)
            self._embedded += [self.size + row for row in rows]
        for text in texts:
            self._keywords.add(text)
        self.size += len(texts)

    def nearest(
        self, text: str, count: int, threshold: float, keep: Callable[[int], bool] = lambda row: True
    ) -> dict[int, dict[str, float]]:
        """Return up to `count` rows from each way of searching, best first, with their similarity in each way."""
        scores: dict[int, dict[str, float]] = {}
        fused: dict[int, float] = {}
        for way, ranking in self.rankings(text, threshold).items():
            for rank, (row, score) in enumerate(islice((found for found in ranking if keep(found[0])), count)):
                scores.setdefault(row, {})[way] = score
                fused[row] = fused.get(row, 0.0) + 1 / (_RANK_OFFSET + rank)
        return {row: scores[row] for row in sorted(fused, key=lambda row: -fused[row])}

    def rankings(self, text: str, threshold: float) -> dict[str, Iterator[tuple[int, float]]]:
        embedder = self._embedder
        readable = embedder is not None and embedder.can_read(text)
        rankings: dict[str, Iterator[tuple[int, float]]] = {}
        if embedder and readable and self._vectors:
            found = self._vectors.similar(embedder.embed([text])[0], threshold)
            rankings["semantic"] = ((self._embedded[row], score) for row, score in found)
        if self._mode != "semantic" or not readable:
            rankings["keyword"] = self._keywords.similar(text, threshold)
        return rankings
