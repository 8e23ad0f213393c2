"""What a family of tasks is, and the words from which families draw their data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

READ = "Attachment reader"
PYTHON = "Python"

FIRST_NAMES = ("Amara", "Bruno", "Chiara", "Dmitri", "Esme", "Farid", "Greta", "Hana", "Ivo", "Jonas", "Keiko", "Luis")
SURNAMES = ("Okafor", "Lindqvist", "Moreau", "Tanaka", "Petrov", "Haddad", "Novak", "Quinlan", "Varga", "Whitlock")
TREES = ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Juniper", "Larch", "Maple", "Rowan", "Spruce", "Willow", "Yew")


@dataclass(frozen=True)
class Draft:
    question: str
    answer: str | int
    attachment: bytes | None = None


@dataclass(frozen=True)
class Family:
    """Six tasks that one method solves. Only the last two may be in another language than English."""

    drafts: Callable[[Random], Iterator[Draft]]
    level: int
    extension: str | None
    steps: tuple[str, ...]
    """They can reach a prompt by preloading, so they give the method and nothing of any one task."""
    tools: tuple[str, ...]
