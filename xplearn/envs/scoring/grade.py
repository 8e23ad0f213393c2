"""A grader takes what an agent gave for one task, and returns a grade."""

from collections.abc import Callable
from typing import NamedTuple


class Grade(NamedTuple):
    score: float
    reason: str = ""
    """Methods see the reason as feedback."""
    cause: str | None = None
    """The answer got no verdict, and the user had it counted as failed."""


Grader = Callable[[str, str], Grade]
"""A grader takes the answer, and the whole reply that held it."""
