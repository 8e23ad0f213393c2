"""Retrieving the experiences that suit a task."""

import random
import threading
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field

from xplearn.core.data import Data, Share
from xplearn.methods.summaries.experience import Experience

if TYPE_CHECKING:
    from xplearn.methods.retrieval.embeddings import Embedder
    from xplearn.methods.retrieval.vectors import VectorIndex

Filter = Callable[[Experience], bool]
_RANK_OFFSET = 60  # the constant of reciprocal rank fusion


class RetrievalSettings(Data):
    mode: Literal["semantic", "keyword", "both"] = "both"
    embedding_model: str = Field(default="all-MiniLM-L6-v2", pattern=r"^[\w.-]+(/[\w.-]+)?$", max_length=200)
    top_k: int = Field(default=3, ge=1, le=1_000_000)
    """Each of the two searches gives at most this many experiences."""
    threshold: Share = 0.3
    """An experience needs at least this cosine, in either search."""
    per_prompt: int = Field(default=5, ge=1, le=1000)
    level: Literal["any", "same", "same_or_lower"] = "any"
    """This is the level that an experience must have, compared with the task's."""
    tools: list[str] = Field(default=[], max_length=100)
    """If any are named, an experience must have used one of them."""
    max_age_days: float | None = Field(default=None, ge=0, le=100_000)
    """An experience may be at most this old at the start of the run. A preloaded one has no age, and passes."""

    def allows(self, experience: Experience, level: int | None, now: str) -> bool:
        above = 0 if level is None else experience.level - level
        if not {"any": True, "same": above == 0, "same_or_lower": above <= 0}[self.level]:
            return False
        if self.tools and not {tool.lower() for tool in self.tools} & {tool.lower() for tool in experience.tools}:
            return False
        if self.max_age_days is None or experience.learned_at is None:
            return True
        age = datetime.fromisoformat(now) - datetime.fromisoformat(experience.learned_at)
        return age <= timedelta(days=self.max_age_days)


class Hit(Data):
    id: str
    semantic: float | None = None
    keyword: float | None = None
    """Each score is null if its search did not find the experience. An unrelated experience has neither."""


class Library:
    """The search indexes over a list of experiences, which can only grow."""

    def __init__(self, settings: RetrievalSettings, embedder: "Embedder | None") -> None:
        from xplearn.methods.retrieval.keywords import KeywordIndex

        self._settings = settings
        self._embedder = embedder
        self._experiences: list[Experience] = []
        self._keywords = KeywordIndex()
        self._vectors: VectorIndex | None = None
        self._embedded: list[int] = []
        self._lock = threading.RLock()

    @classmethod
    def open(cls, settings: RetrievalSettings, cache_file: Path | None = None) -> Self:
        from xplearn.methods.retrieval.embeddings import Embedder

        return cls(settings, None if settings.mode == "keyword" else Embedder(settings.embedding_model, cache_file))

    def emptied(self) -> Self:
        """Return a library with the same settings and embedding model, and no experiences."""
        return type(self)(self._settings, self._embedder)

    def catch_up(self, experiences: Iterable[Experience]) -> None:
        """Index the experiences that come after as many as the library already holds."""
        from xplearn.methods.retrieval.vectors import VectorIndex

        with self._lock:
            new = dict(islice(enumerate(experiences), len(self._experiences), None))
            embedder = self._embedder
            if embedder and (rows := [row for row in new if embedder.can_read(new[row].question)]):
                vectors = embedder.embed_kept([new[row].question for row in rows])
                self._vectors = self._vectors or VectorIndex(vectors.shape[1])
                self._vectors.add(vectors)
                self._embedded += rows
            for experience in new.values():
                self._keywords.add(experience.question)
                self._experiences.append(experience)

    def related(self, question: str, keep: Filter) -> list[Hit]:
        scores: dict[int, dict[str, float]] = {}
        fused: dict[int, float] = {}
        with self._lock:
            for way, ranking in self._rankings(question).items():
                kept = ((row, score) for row, score in ranking if keep(self._experiences[row]))
                for rank, (row, score) in enumerate(islice(kept, self._settings.top_k)):
                    scores.setdefault(row, {})[way] = score
                    fused[row] = fused.get(row, 0.0) + 1 / (_RANK_OFFSET + rank)
        best = sorted(fused, key=lambda row: -fused[row])[: self._settings.per_prompt]
        return [Hit(id=self._experiences[row].id, **scores[row]) for row in best]

    def unrelated(self, question: str, keep: Filter, chance: random.Random) -> list[Hit]:
        """Return as many hits as `related` would, drawn from those below the threshold, or fewer if those run out."""
        with self._lock:
            count = len(self.related(question, keep))
            near = {row for ranking in self._rankings(question).values() for row, _ in ranking}
            far = [experience for row, experience in enumerate(self._experiences) if row not in near]
        chance.shuffle(far)
        return [Hit(id=experience.id) for experience in islice(filter(keep, far), count)]

    def _rankings(self, question: str) -> dict[str, Iterator[tuple[int, float]]]:
        threshold, embedder = self._settings.threshold, self._embedder
        readable = embedder is not None and embedder.can_read(question)
        rankings: dict[str, Iterator[tuple[int, float]]] = {}
        if embedder and readable and self._vectors:
            found = self._vectors.similar(embedder.embed([question])[0], threshold)
            rankings["semantic"] = ((self._embedded[row], score) for row, score in found)
        if self._settings.mode != "semantic" or not readable:
            rankings["keyword"] = self._keywords.similar(question, threshold)
        return rankings
