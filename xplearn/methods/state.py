"""A method's attributes are saved as JSON. What JSON has no form for becomes an object that names its type."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue, TypeAdapter

from xplearn.core.data import canonical
from xplearn.methods.store import Store

TYPE, VALUE = "$type", "value"
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, Callable[[Any], Any]] = {"Counter": Counter, "dict": dict}


@dataclass(frozen=True)
class StateCodec:
    """A codec knows the usual containers, stores, and the given dataclasses or data models. It imports nothing."""

    types: Sequence[type]
    new_store: Callable[[int | None], Store[Any]]

    def encode(self, value: Any) -> JsonValue:
        """Return the value as JSON, or raise TypeError."""
        if type(value) in self.types:
            return _tagged(type(value).__name__, TypeAdapter(type(value)).dump_python(value, mode="json"))
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list):
            return list(map(self.encode, value))
        if isinstance(value, dict):
            return self._encode_mapping(value)
        if isinstance(value, Store):
            return _tagged("store", [value.limit, [[text, self.encode(item)] for text, item in value.entries()]])
        if isinstance(value, deque):
            return _tagged("deque", [value.maxlen, list(map(self.encode, value))])
        if type(value) in _COLLECTIONS.values():
            items = list(map(self.encode, value))
            return _tagged(type(value).__name__, items if isinstance(value, tuple) else sorted(items, key=canonical))
        raise TypeError(f"a {type(value).__name__} cannot be saved as JSON")

    def _encode_mapping(self, mapping: dict[Any, Any]) -> JsonValue:
        # The entries stand in a list, since their order counts and a stored object's keys are sorted.
        pairs = [[self.encode(key), self.encode(part)] for key, part in mapping.items()]
        return _tagged("Counter" if isinstance(mapping, Counter) else "dict", pairs)

    def decode(self, saved: Any) -> Any:
        if isinstance(saved, list):
            return list(map(self.decode, saved))
        if not isinstance(saved, dict):
            return saved
        name, value = saved[TYPE], saved[VALUE]
        if name in _COLLECTIONS:
            return _COLLECTIONS[name](map(self.decode, value))
        if name in _MAPPINGS:
            return _MAPPINGS[name]({self.decode(key): self.decode(part) for key, part in value})
        if name == "deque":
            return deque(map(self.decode, value[1]), value[0])
        if name == "store":
            store = self.new_store(value[0])
            for text, item in value[1]:
                store.add(text, self.decode(item))
            return store
        (kind,) = (known for known in self.types if known.__name__ == name)
        return TypeAdapter(kind).validate_json(canonical(value))


def _tagged(name: str, value: Any) -> JsonValue:
    return {TYPE: name, VALUE: value}
