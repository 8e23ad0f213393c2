"""Every data model derives from `Data`. The functions here parse, hash and compare JSON."""

import hashlib
import json
from collections.abc import Iterator
from itertools import zip_longest
from os.path import commonprefix
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json

from xplearn.core.text import brief as brief

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

# A slug is safe as a file name on every platform, also where letter case is ignored.
Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$", max_length=64)]
Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Data(BaseModel):
    """A data model is immutable, refuses unknown keys and does not coerce types."""

    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def unless_empty(default: Any) -> Any:
    """Return a field with this empty default, which is left out of the JSON while its value is empty or false."""
    return Field(default=default, exclude_if=lambda value: not value)


def parse(text: str | bytes) -> Any:
    """Parse JSON. Raise ValueError if it is invalid, is nested past 200 levels or has a broken surrogate pair."""
    return from_json(text, allow_inf_nan=False)


def objects(value: Any) -> list[dict[str, Any]]:
    """Return the objects in a value that should be a JSON list of objects, but may be anything."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def field_of(value: Any, key: str) -> Any:
    """Return a field of what should be a JSON object but may be anything, or None."""
    return value.get(key) if isinstance(value, dict) else None


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def digest(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def pretty(value: object) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n"


def differences(left: Any, right: Any, path: str = "") -> Iterator[tuple[str, str, str]]:
    """Yield each place where two JSON values differ, as its path and a brief view of both sides."""
    if isinstance(left, dict) and isinstance(right, dict):
        for key in left | right:
            yield from differences(left.get(key, _ABSENT), right.get(key, _ABSENT), f"{path}.{key}" if path else key)
    elif isinstance(left, list) and isinstance(right, list):
        for index, (ours, theirs) in enumerate(zip_longest(left, right, fillvalue=_ABSENT)):
            yield from differences(ours, theirs, f"{path}[{index}]")
    elif left != right or isinstance(left, bool) != isinstance(right, bool):
        yield path, *_views(left, right)


_ABSENT = object()


def _views(left: Any, right: Any) -> tuple[str, str]:
    if isinstance(left, str) and isinstance(right, str):  # long texts are shown from just before their first difference
        same = len(commonprefix([left, right]))  # noqa: RUF071 (these are no paths)
        if same > 40:
            left, right = "..." + left[same - 30 :], "..." + right[same - 30 :]
    return ("absent" if left is _ABSENT else brief(left), "absent" if right is _ABSENT else brief(right))
