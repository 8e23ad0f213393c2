"""What the library tells a listener while it works. Only the command line prints."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """Higher layers add their own kinds. A listener passes over those that it does not know."""

    unit: str


@dataclass(frozen=True)
class Progress(Event):
    phase: str
    done: int
    total: int
    of: str = "episodes"


@dataclass(frozen=True)
class Waiting(Event):
    seconds: float
    reason: str


@dataclass(frozen=True)
class Notice(Event):
    text: str


Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener for callers who want only the result."""


def to_all(*listeners: Listener) -> Listener:
    def tell(event: Event) -> None:
        for listener in listeners:
            listener(event)

    return tell
