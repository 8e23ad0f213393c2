import random
import threading
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from xplearn.core.data import Data, Share
from xplearn.methods.retrieval.embeddings import Embedder
from xplearn.methods.retrieval.search import SearchSettings, TextSearch
from xplearn.methods.summaries.experience import Experience

Filter = Callable[[Experience], bool]


class RetrievalSettings(SearchSettings):
    top_k: int = Field(default=3, ge=1, le=1_000_000)
    """Each of the two searches gives at most this many experiences."""
    threshold: Share = 0.3
    """An experience needs at least this cosine, in either search."""
    per_prompt: int = Field(default=5, ge=1, le=1000)
    level: Literal["any", "same", "same_or_lower"] = "any"
    """An experience must have this level, compared with the task's."""
    tools: list[str] = Field(default=[], max_length=100)
    """If any are named, an experience must have used one of them."""
    max_age_days: float | None = Field(default=None, ge=0, le=100_000)
    """An experience may be at most this old at the start of the run. A preloaded one has no age, and passes."""

    def allows(self, experience: Experience, level: int | None, now: str) -> bool:
        above = 0 if level is None else experience.level - level
        if (self.level == "same" and above != 0) or (self.level == "same_or_lower" and above > 0):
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

    def __str__(self) -> str:
        scores = {"by meaning": self.semantic, "by words": self.keyword}
        return ", ".join(f"{score:.2f} {way}" for way, score in scores.items() if score is not None) or "unrelated"


class Library:
    """A library retrieves the experiences that suit a task. It can only grow."""

    def __init__(self, settings: RetrievalSettings, embedder: Embedder | None) -> None:
        self._settings = settings
        self._embedder = embedder
        self._experiences: list[Experience] = []
        self._search = TextSearch(settings.mode, embedder)
        self._lock = threading.RLock()

    @classmethod
    def open(cls, settings: RetrievalSettings, cache_file: Path | None = None) -> Self:
        return cls(settings, settings.embedder(cache_file))

    def emptied(self) -> Self:
        """Return a library with the same settings and embedding model, and no experiences."""
        return type(self)(self._settings, self._embedder)

    def catch_up(self, experiences: Iterable[Experience]) -> None:
        """Index the experiences that come after as many as the library already holds."""
        with self._lock:
            new = list(islice(experiences, len(self._experiences), None))
            self._search.add([experience.question for experience in new])
            self._experiences += new

    def related(self, question: str, keep: Filter) -> list[Hit]:
        rules, stored = self._settings, self._experiences
        with self._lock:
            found = self._search.nearest(question, rules.top_k, rules.threshold, lambda row: keep(stored[row]))
        return [Hit(id=stored[row].id, **scores) for row, scores in islice(found.items(), rules.per_prompt)]

    def unrelated(self, question: str, keep: Filter, chance: random.Random) -> list[Hit]:
        """Return as many hits as `related` would, drawn from those below the threshold, or fewer if those run out."""
        with self._lock:
            count = len(self.related(question, keep))
            rankings = self._search.rankings(question, self._settings.threshold)
            near = {row for ranking in rankings.values() for row, _ in ranking}
            far = [experience for row, experience in enumerate(self._experiences) if row not in near]
        chance.shuffle(far)
        return [Hit(id=experience.id) for experience in islice(filter(keep, far), count)]
