"""The part of an experiment that makes its calls in one order."""

from dataclasses import dataclass, field
from random import Random
from typing import Any

from xplearn.core.user_code.guard import Guard
from xplearn.core.user_code.turns import Turns
from xplearn.providers.client import Client
from xplearn.record.recorder import Recorder


@dataclass
class Worker:
    """A worker is the experiment's function, or one item of `run.map`. Its calls and values have one order."""

    guard: Guard
    turns: Turns
    recorder: Recorder
    client: Client | None
    random: Random
    rows: list[dict[str, Any]] = field(default_factory=list)
    maps: int = 0
