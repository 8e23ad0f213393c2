"""An engine drives one kind of emulator, in the child process."""

import re
from typing import NamedTuple, Protocol


class EngineReply(NamedTuple):
    text: str
    score: float
    done: bool
    victory: bool
    key: str
    """The key names the game's state. Equal keys promise equal answers from `look` and `actions`."""


class Engine(Protocol):
    def about(self) -> tuple[str, float | None, str]:
        """Return the goal, the highest score, and the marks besides the period that end a command."""

    def reset(self, seed: int | None) -> EngineReply:
        """Start the game again. The seed is from 1 to 2**31 - 1."""

    def step(self, command: str) -> EngineReply: ...

    def look(self) -> tuple[str, str]:
        """Return the description and the inventory."""

    def actions(self) -> list[str]: ...


def prose(screen: str) -> str:
    """Return the screen's text without the prompt, and without the padding that lays it out on a terminal."""
    lines = "\n".join(" ".join(line.split()) for line in screen.splitlines())
    return re.sub(r"\n{3,}", "\n\n", lines).strip().removesuffix("\n>").rstrip()
