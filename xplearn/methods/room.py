"""A memory must fit the model's context, whose size shows only when the provider refuses a prompt as too long."""

from collections.abc import Iterable
from dataclasses import dataclass

BYTES_A_TOKEN = 4
UNBOUNDED = 1 << 40
SMALL_MEMORY = 1000
"""A small model's playbook or sheet stays under this many tokens."""


@dataclass
class Room:
    """The room is how many tokens a task and the memory beside it may have. Each prompt that is too long narrows it."""

    tokens: int = UNBOUNDED
    overflows: int = 0

    def left_beside(self, text: str) -> int:
        return max(self.tokens - tokens_in(text), 0)

    def narrow(self, beside: str, memory_tokens: int) -> None:
        """Note that a prompt with this text and so much memory was too long. Half as much memory is tried next.

        The text counts as room, so a task that is too long by itself takes no memory from the tasks after it.
        """
        self.tokens = min(self.tokens, tokens_in(beside) + memory_tokens // 2)
        self.overflows += 1


def tokens_in(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_A_TOKEN


def within(texts: Iterable[str], tokens: int) -> list[str]:
    """Return the first texts that fit the limit together. A text that would not fit even alone is passed over."""
    kept, room = [], tokens * BYTES_A_TOKEN
    for text in texts:
        size = len(text.encode(errors="replace"))
        if size <= room:
            kept.append(text)
            room -= size
        elif size <= tokens * BYTES_A_TOKEN:
            break
    return kept
