"""A store is a method's memory, which is searched by the text of a task."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any, Generic, TypeVar

from xplearn.core.errors import Mismatch
from xplearn.methods.retrieval.search import TextSearch

T = TypeVar("T")

Record = Callable[[str, object, Callable[[], Any]], Any]
"""Such a function computes a value from its name and inputs, or returns the one that the run recorded."""


class Store(Generic[T]):
    """A store holds all items, or the latest `limit`. Searches are recorded, so a replay needs no embedding model."""

    def __init__(self, limit: int | None, open_search: Callable[[], TextSearch], record: Record) -> None:
        self._limit = limit
        self._search = cache(open_search)
        self._record = record
        self._rows: dict[str, int] = {}
        self._unindexed: list[str] = []
        self._items: list[list[T]] = []  # by row, since a game gives one text many times
        self._order: deque[tuple[int, T]] = deque()

    def add(self, text: str, item: T) -> None:
        if text not in self._rows:
            self._rows[text] = len(self._items)
            self._items.append([])
            self._unindexed.append(text)
        row = self._rows[text]
        self._items[row].append(item)
        self._order.append((row, item))
        if self._limit is not None and len(self._order) > self._limit:
            oldest_row, _ = self._order.popleft()
            del self._items[oldest_row][0]

    def nearest(self, text: str, count: int, threshold: float = 0.0) -> list[T]:
        """Return up to `count` items whose texts are most like this one, nearest first, and latest first in a tie."""
        if not self._order:
            return []
        if len(self._rows) == 1 and text in self._rows:  # as in most games, so there is nothing to search
            return list(islice(reversed(self._items[0]), count))

        def search() -> list[int]:
            self._search().add(self._unindexed)
            self._unindexed = []
            return list(self._search().nearest(text, count, threshold, lambda row: bool(self._items[row])))[:count]

        rows = self._record("nearest", [text, count, threshold, len(self._items)], search)
        if not isinstance(rows, list) or not all(type(row) is int and 0 <= row < len(self._items) for row in rows):
            raise Mismatch("a recorded search names an item that the memory does not have")
        return list(islice((item for row in rows for item in reversed(self._items[row])), count))

    def __iter__(self) -> Iterator[T]:
        return (item for _, item in self._order)

    def __len__(self) -> int:
        return len(self._order)
