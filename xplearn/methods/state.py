"""What a method has learned is saved as JSON that a person can read and edit.

A shipped method states its form as a data model. A user's attributes go through `StateCodec`.
"""

import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import JsonValue, TypeAdapter

from xplearn.campaign.episodes import Episode
from xplearn.core.data import Data, brief, canonical, unless_empty
from xplearn.methods.store import Store

_COLLECTIONS: dict[str, type] = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}


class SavedEpisode(Data):
    episode: list[str]
    """The advice shows these lines."""

    @classmethod
    def of(cls, text: str, **more: Any) -> Self:
        return cls(episode=text.split("\n"), **more)

    @property
    def text(self) -> str:
        return "\n".join(self.episode)


class Searched(Data):
    question: str
    """The entry is found by tasks that are like this text."""


class SavedExample(SavedEpisode, Searched):
    """An example is an episode that is found by its question."""


class StoreState(Data):
    forgotten: list[str] = unless_empty([])
    """The store's `limit` has dropped these questions. A search by keyword still counts how common their words are."""


@dataclass(frozen=True)
class StateCodec:
    """A codec knows the usual containers, stores, and the given dataclasses or data models. It imports nothing.

    What JSON has no form for becomes an object whose one key names the type, as in `{"$set": [1, 2]}`.
    """

    types: Sequence[type]
    new_store: Callable[[int | None], Store[Any]]

    def encode(self, value: Any) -> JsonValue:
        """Return the value as JSON, or raise TypeError."""
        kind = type(value)
        if kind in self.types:
            fields = TypeAdapter(kind).dump_python(value, mode="json", exclude_defaults=kind is Episode)
            return {f"${kind.__name__}": fields}
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else {"$float": str(value)}
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, list):
            return list(map(self.encode, value))
        if isinstance(value, Counter):
            return {"$Counter": self._encode_mapping(value)}
        if isinstance(value, dict):
            return self._encode_mapping(value)
        if isinstance(value, Store):
            entries: JsonValue = [{"question": text, "item": self.encode(item)} for text, item in value.entries()]
            return {"$store": {"limit": value.limit, "entries": entries, "forgotten": list(value.forgotten())}}
        if isinstance(value, deque):
            return {"$deque": {"limit": value.maxlen, "entries": list(map(self.encode, value))}}
        if kind in _COLLECTIONS.values():
            items = list(map(self.encode, value))
            return {f"${kind.__name__}": items if kind is tuple else sorted(items, key=canonical)}
        raise TypeError(f"a {kind.__name__} cannot be saved as JSON")

    def _encode_mapping(self, mapping: dict[Any, Any]) -> JsonValue:
        if all(isinstance(key, str) for key in mapping) and type_named_by(mapping) is None:
            return {key: self.encode(part) for key, part in mapping.items()}
        return {"$dict": [[self.encode(key), self.encode(part)] for key, part in mapping.items()]}

    def decode(self, saved: Any) -> Any:
        """Return the value. What `encode` could not have written raises LookupError, TypeError or ValueError."""
        if isinstance(saved, list):
            return list(map(self.decode, saved))
        if not isinstance(saved, dict):
            return saved
        if (name := type_named_by(saved)) is None:
            return {key: self.decode(part) for key, part in saved.items()}
        return self._decode_as(name, saved[name])

    def _decode_as(self, name: str, value: Any) -> Any:
        if name in _COLLECTIONS:
            return _COLLECTIONS[name](self.decode(value))
        match name:
            case "$float":
                return float(value)
            case "$Counter":
                return Counter(self.decode(value))
            case "$dict":
                return {self.decode(key): self.decode(part) for key, part in value}
            case "$deque":
                return deque(self.decode(value["entries"]), value["limit"])
            case "$store":
                store = self.new_store(value["limit"])
                entries = [(str(entry["question"]), self.decode(entry["item"])) for entry in value["entries"]]
                store.restore(entries, map(str, value["forgotten"]))
                return store
        for kind in self.types:
            if name == f"${kind.__name__}":
                return TypeAdapter(kind).validate_json(canonical(value))
        raise ValueError(f"{brief(name)} is no type that the method saves")


def type_named_by(saved: dict[str, Any]) -> str | None:
    """Return the key, such as `$set`, by which an object stands for a value of another type."""
    first = next(iter(saved), "")
    return first if len(saved) == 1 and first.startswith("$") else None


def typed_like(fresh: Any, value: Any) -> Any:
    """Return a dict as the kind of dict that a new instance has in its place, since JSON cannot hold a factory."""
    if isinstance(fresh, OrderedDict):
        return OrderedDict(value)
    if not (isinstance(fresh, defaultdict) and fresh.default_factory and isinstance(value, dict)):
        return value
    inner = fresh.default_factory()
    return defaultdict(fresh.default_factory, {key: typed_like(inner, part) for key, part in value.items()})
