"""A saved state is listed as entries without its method's code, so that any memory can be browsed."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from xplearn.campaign.episodes import Note, filled
from xplearn.core.data import field_of, objects
from xplearn.methods.state import type_named_by

_BOOKKEEPING = ("schema_version", "forgotten", "pending", "last_number", "settings", "labels", "weights")
"""A shipped method's state has these keys beside its entries."""


class Entry(NamedTuple):
    id: str
    """The id is the key in the state, and the entry's number under that key, as in `rules.1`."""
    value: Any

    @property
    def question(self) -> str | None:
        question = field_of(self.value, "question")
        return question if isinstance(question, str) else None

    @property
    def text(self) -> str:
        """Return the text by which the entry is listed and found."""
        actions = "; ".join(str(step.get("action")) for step in objects(field_of(self.value, "steps")))
        main_part = self.question or field_of(self.value, "text") or field_of(self.value, "episode") or actions
        return _as_text(main_part or self.value)

    def notes(self) -> list[Note]:
        if not isinstance(self.value, dict):
            return [Note(self.id, _as_text(self.value))]
        return [Note(self.id), *filled(*(Note(key, _as_text(part)) for key, part in self.value.items()))]


def entries_of(state: dict[str, Any], *, is_shipped: bool) -> list[Entry]:
    return [
        Entry(f"{key}.{number}", value)
        for key, saved in state.items()
        if not (is_shipped and key in _BOOKKEEPING)
        for number, value in enumerate(_items_of(saved), 1)
    ]


def _items_of(saved: Any) -> Iterator[Any]:
    if isinstance(saved, list):
        yield from saved
    elif not isinstance(saved, dict):
        yield saved
    elif (name := type_named_by(saved)) is None:
        yield from ({key: part} for key, part in saved.items())
    else:
        yield from _items_of(field_of(saved[name], "entries") if name in ("$store", "$deque") else saved[name])


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
