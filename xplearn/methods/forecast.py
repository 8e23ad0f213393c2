"""A method says what it will typically add to a task, so that a study's cost can be estimated before any call."""

from typing import NamedTuple

WORDING = 80
"""The wording of a method's own prompt has about this many tokens."""
LINE = 35
"""A lesson or a rule has about this many tokens."""
SUCCESS_RATE = 0.5


class Situation(NamedTuple):
    episode: float
    """An attempt has this many tokens when it is written out."""
    learned: float
    """The method has learned from this many tasks."""
    feedback: str
    small_model: bool


class Forecast(NamedTuple):
    advice: float = 0
    """The advice for a task has this many tokens."""
    calls: float = 0
    prompt: float = 0
    reply: float = 0
    """To learn from a task, the method makes so many calls, each with prompts and replies of so many tokens."""
