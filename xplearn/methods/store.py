"""A store is a method's memory, which is searched by the text of a task."""

import copy
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any, Generic, NamedTuple, Self, TypeVar

from xplearn.core.errors import Mismatch
from xplearn.methods.retrieval.search import TextSearch

T = TypeVar("T")

Record = Callable[[str, object, Callable[[], Any]], Any]
"""Such a function computes a value from its name and inputs, or returns the one that the run recorded."""


def unrecorded(name: str, inputs: object, compute: Callable[[], Any]) -> Any:
    """Compute a value outside any run."""
    return compute()


class Hit(NamedTuple, Generic[T]):
    item: T
    similarities: dict[str, float]
    """Each way of searching that found the item, `semantic` or `keyword`, gave it this cosine."""

    def how_similar(self) -> str:
        ways = {"semantic": "by meaning", "keyword": "by words"}
        found = [f"{self.similarities[way]:.2f} {words}" for way, words in ways.items() if way in self.similarities]
        return ", ".join(found) or "unrelated"


@dataclass
class _Contents(Generic[T]):
    """Items are numbered as they are added. Each distinct text has a row in the index."""

    items: dict[int, tuple[str, T]] = field(default_factory=dict)
    added: int = 0
    rows: dict[str, int] = field(default_factory=dict)
    numbers: list[list[int]] = field(default_factory=list)
    """Each row has the numbers of its items, since a game gives one text many times."""
    unindexed: list[str] = field(default_factory=list)
    forgotten: dict[str, None] = field(default_factory=dict)
    """The limit has dropped an item of each of these texts. Their rows stay in the index."""


class Store(Generic[T]):
    """A store holds all items, or the latest `limit`. Searches are recorded, so a replay needs no embedding model."""

    def __init__(self, limit: int | None, open_search: Callable[[], TextSearch], record: Record = unrecorded) -> None:
        self.limit = limit
        self._open_search = cache(open_search)
        self._record = record
        self._held = _Contents[T]()

    def shared(self, record: Record) -> Self:
        """Return a store with these very items, now and later, whose searches are recorded elsewhere."""
        other = copy.copy(self)
        other._record = record
        return other

    def add(self, text: str, item: T) -> None:
        held = self._held
        self._add_row(text)
        held.items[held.added] = text, item
        held.numbers[held.rows[text]].append(held.added)
        held.added += 1
        if self.limit is not None and len(held.items) > self.limit:
            oldest_text, _ = held.items.pop(held.added - len(held.items))
            del held.numbers[held.rows[oldest_text]][0]
            held.forgotten[oldest_text] = None

    def _add_row(self, text: str) -> None:
        held = self._held
        if text not in held.rows:
            held.rows[text] = len(held.numbers)
            held.numbers.append([])
            held.unindexed.append(text)

    def restore(self, entries: Iterable[tuple[str, T]], forgotten: Iterable[str]) -> None:
        """Give an empty store what another's `entries` and `forgotten` returned, so that it finds the same items."""
        for text in forgotten:
            self._add_row(text)
            self._held.forgotten[text] = None
        for text, item in entries:
            self.add(text, item)

    def prepare(self) -> None:
        """Index what has been added, so that the next search does not have to."""
        self._index()

    def nearest(self, text: str, count: int, threshold: float = 0.0) -> list[T]:
        """Return up to `count` items whose texts are most like this one, nearest first, and latest first in a tie."""
        return [hit.item for hit in self.search(text, count, threshold)]

    def search(
        self, text: str, count: int, threshold: float, most: int | None = None, keep: Callable[[T], bool] | None = None
    ) -> list[Hit[T]]:
        """Return `count` hits from each way of searching, merged and cut to `most`, among the items to `keep`."""
        held, most = self._held, most or count
        if not held.items:
            return []
        if len(held.rows) == 1 and text in held.rows and keep is None:  # as in most games, so nothing is searched
            return [Hit(held.items[number][1], {}) for number in islice(reversed(held.numbers[0]), most)]

        def has_an_item(row: int) -> bool:
            return next(self._kept(row, keep), None) is not None

        def find() -> list[Any]:
            rows = self._index().nearest(text, count, threshold, has_an_item)
            found = ([number, similarities] for row, similarities in rows.items() for number in self._kept(row, keep))
            return list(islice(found, most))

        hits = self._recorded_hits("nearest", [text, count, threshold], find, most)
        if not all(hit.similarities and min(hit.similarities.values()) >= threshold for hit in hits):
            raise Mismatch("a recorded search gives an item that is less similar than the threshold")
        return hits

    def unrelated(
        self, text: str, count: int, threshold: float, chance: random.Random, keep: Callable[[T], bool] | None = None
    ) -> list[Hit[T]]:
        """Return `count` items that are drawn from those below the threshold, or fewer if those run out."""

        def draw() -> list[Any]:
            near = {row for ranking in self._index().rankings(text, threshold).values() for row, _ in ranking}
            far = [row for row in range(len(self._held.numbers)) if row not in near]
            chance.shuffle(far)
            numbers = (number for row in far for number in self._kept(row, keep))
            return [[number, {}] for number in islice(numbers, count)]

        return self._recorded_hits("unrelated", [text, count, threshold], draw, count) if count else []

    def sample(self, count: int, chance: random.Random) -> list[T]:
        """Return `count` items that are drawn from all, or fewer if there are no more."""
        held = self._held
        numbers = range(held.added - len(held.items), held.added)
        return [held.items[number][1] for number in chance.sample(numbers, min(count, len(numbers)))]

    def _kept(self, row: int, keep: Callable[[T], bool] | None) -> Iterator[int]:
        """Return the numbers of a row's items that may be given, the latest first."""
        held = self._held
        return (number for number in reversed(held.numbers[row]) if keep is None or keep(held.items[number][1]))

    def _index(self) -> TextSearch:
        index = self._open_search()
        index.add(self._held.unindexed)
        self._held.unindexed = []
        return index

    def _recorded_hits(self, name: str, query: list[object], find: Callable[[], list[Any]], most: int) -> list[Hit[T]]:
        found = self._record(name, [*query, self._held.added], find)
        try:
            hits = [Hit(self._held.items[number][1], _as_similarities(ways)) for number, ways in found]
        except (LookupError, TypeError, ValueError, AttributeError):
            raise Mismatch("a recorded search names an item that the memory does not have") from None
        if len(hits) > most:
            raise Mismatch("a recorded search gives more items than its settings allow")
        return hits

    def entries(self) -> list[tuple[str, T]]:
        """Return each item with the text under which it was added, the oldest first."""
        return list(self._held.items.values())

    def forgotten(self) -> list[str]:
        return list(self._held.forgotten)

    def __iter__(self) -> Iterator[T]:
        return (item for _, item in self._held.items.values())

    def __len__(self) -> int:
        return len(self._held.items)


def _as_similarities(recorded: Any) -> dict[str, float]:
    return {way: float(cosine) for way, cosine in recorded.items()}
