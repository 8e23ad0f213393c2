"""Stored evidence is compared with rebuilt evidence by meaning, so that a run survives a new release."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from xplearn.core.data import differences
from xplearn.core.errors import Mismatch
from xplearn.providers.usage import TotalUsage

SENTENCES = {"detail", "problem", "not_learned", "no_interval"}
"""These fields put a verdict or a figure into words. A release may word them differently."""

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass
class Matcher:
    source: Path
    is_older: bool
    """If true, an earlier release wrote the stored evidence."""
    passed_over: list[str] = field(default_factory=list)
    """The fields that differ without a difference in meaning are collected here."""

    def match(self, stored: Any, rebuilt: Any, typed: Any = None, path: str = "") -> None:
        """Raise Mismatch at the first difference in meaning.

        `rebuilt` is the JSON of `typed`, which tells a model's fields from the keys of a user's own figures.
        """
        if isinstance(stored, dict) and isinstance(rebuilt, dict) and isinstance(typed, BaseModel | dict):
            for key in rebuilt | stored:
                self.match_key(key, stored, rebuilt, typed, path)
        elif isinstance(typed, list) and isinstance(stored, list) and len(stored) == len(rebuilt) == len(typed):
            for index, parts in enumerate(zip(stored, rebuilt, typed, strict=True)):
                self.match(*parts, path=f"{path}[{index}]")
        else:
            self._require_same(stored, rebuilt, path)

    def match_key(self, key: str, stored: dict[str, Any], rebuilt: dict[str, Any], typed: Any, path: str = "") -> None:
        place = f"{path}.{key}" if path else key
        if isinstance(typed, BaseModel) and key in rebuilt and self._means_the_same(key, stored, rebuilt[key], typed):
            if key not in stored or stored[key] != rebuilt[key]:
                self.passed_over.append(place)
        elif key in stored and key in rebuilt:
            part = typed.get(key) if isinstance(typed, dict) else getattr(typed, key, None)
            self.match(stored[key], rebuilt[key], part, place)
        else:
            sides = [{key: side[key]} if key in side else {} for side in (stored, rebuilt)]
            self._require_same(sides[0], sides[1], path)

    def _means_the_same(self, key: str, stored: dict[str, Any], rebuilt: Any, model: BaseModel) -> bool:
        if key not in stored:
            # The field was added later, unless this release leaves it out only where it is empty.
            declared = type(model).model_fields.get(key)
            is_new = key not in ("differences", "labels", "code", "reuse")
            return is_new and (self.is_older or declared is None or declared.exclude_if is None)
        if key in SENTENCES and isinstance(stored[key], str) and isinstance(rebuilt, str):
            # New words may not bring in a figure of their own.
            return self.is_older or set(_NUMBER.findall(stored[key])) <= set(_NUMBER.findall(rebuilt))
        # Where one reply had no usage, 0.1.0 gave null for every total.
        if self.is_older and isinstance(model, TotalUsage) and stored[key] is None:
            return bool(model.calls_without_cost if key == "cost_usd" else model.calls_without_usage)
        return False

    def _require_same(self, stored: Any, rebuilt: Any, path: str) -> None:
        if first := next(differences(stored, rebuilt, path), None):
            raise Mismatch("{}: {}: stored {}, but the record gives {}".format(self.source, *first))
