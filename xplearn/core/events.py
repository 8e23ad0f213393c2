"""The library sends events to a listener as it works. Only the command line prints."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """Higher layers add kinds of event, and a listener ignores those that it does not know."""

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
    """Discard the event. This is the listener for callers that want only the result."""


def to_all(*listeners: Listener) -> Listener:
    def broadcast(event: Event) -> None:
        for listener in listeners:
            listener(event)

    return broadcast
