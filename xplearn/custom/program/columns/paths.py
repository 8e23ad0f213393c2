"""A dotted path leads to a field of a JSON document. In it, `*` stands for every entry of a list or an object."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.text import listed

EVERY = "*"
MISSING = object()
Key = str | int
Steps = tuple[str, ...]


def steps_of(path: str) -> Steps:
    return tuple(path.split("."))


def dotted(steps: Iterable[Key]) -> str:
    return ".".join(map(str, steps))


def split_at_rows(steps: Steps) -> tuple[Steps, Steps]:
    """Return the steps up to the last `*`, and those after it."""
    end = max((number for number, step in enumerate(steps, 1) if step == EVERY), default=0)
    return steps[:end], steps[end:]


def entries(value: Any) -> Iterable[tuple[Key, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def value_at(value: Any, steps: Steps) -> Any:
    """Return the value at a path with no `*`, or MISSING. A key may hold dots itself, as "gpt-4.1" does."""
    if not steps:
        return value
    if isinstance(value, list):
        is_an_index = steps[0].isdecimal() and int(steps[0]) < len(value)
        return value_at(value[int(steps[0])], steps[1:]) if is_an_index else MISSING
    if not isinstance(value, dict):
        return MISSING
    if len(steps) == 1:
        return value.get(steps[0], MISSING)
    ends = [end for end in range(1, len(steps) + 1) if dotted(steps[:end]) in value]
    found = [value_at(value[dotted(steps[:end])], steps[end:]) for end in ends]
    found = [one for one in found if one is not MISSING]
    if any(one != found[0] for one in found[1:]):
        raise BadInput(f"{brief(dotted(steps))} is ambiguous: it names both a nested field and a key with a dot")
    return found[0] if found else MISSING


def objects_in(value: Any, at: tuple[Key, ...] = ()) -> Iterator[tuple[tuple[Key, ...], dict[str, Any]]]:
    """Yield every object in a document, after the keys that lead to it."""
    if isinstance(value, dict):
        yield at, value
    for key, inner in entries(value):
        if isinstance(inner, dict | list):
            yield from objects_in(inner, (*at, key))


def fields_in(value: Any, most: int = 300) -> dict[Steps, Any]:
    """Return the paths to the shallowest plain values, each with an example. The first entry stands for a list."""
    found: dict[Steps, Any] = {}
    level: list[tuple[Steps, Any]] = [((), value)]
    while level and len(found) < most:
        found |= {steps: one for steps, one in level if steps and not isinstance(one, dict | list)}
        deeper = (((*steps, step), inner) for steps, one in level for step, inner in _examples(one))
        level = list(islice(deeper, most))
    return found


def _examples(value: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(value, list):
        return [(EVERY, one) for one in value[:1]]
    if not isinstance(value, dict):
        return ()
    first = next(iter(value.values()), None)
    are_objects = len(value) > 1 and all(isinstance(one, dict) for one in value.values())
    are_alike = are_objects and first and all(2 * len(one.keys() & first.keys()) > len(first) for one in value.values())
    return [(EVERY, first)] if are_alike else value.items()


def what_there_is(value: Any) -> str:
    """Return the part of a message that lists the fields of a value."""
    names = [brief(dotted(steps)) for steps in fields_in(value)]
    return f"the fields are {listed(names, 40)}" if names else f"there is only {brief(value)}"
