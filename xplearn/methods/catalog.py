"""A method is found by its name, among the shipped ones and those in a user's code."""

import re

from xplearn.core import plugins
from xplearn.core.data import brief
from xplearn.core.errors import BadInput, NotReplayable
from xplearn.core.files import suggest
from xplearn.methods.ace import Ace
from xplearn.methods.controls import CopyNearest, NoAdvice, Retry
from xplearn.methods.examples import Examples
from xplearn.methods.expel import Expel
from xplearn.methods.history import History
from xplearn.methods.jitrl import Jitrl
from xplearn.methods.method import ActingMethod, Method
from xplearn.methods.q_learning import QLearning
from xplearn.methods.reasoning_bank import ReasoningBank
from xplearn.methods.reflexion import Reflexion
from xplearn.methods.summaries.method import Summaries

METHODS: dict[str, type[Method]] = {
    "none": NoAdvice,
    "retry": Retry,
    "copy-nearest": CopyNearest,
    "history": History,
    "examples": Examples,
    "summaries": Summaries,
    "reflexion": Reflexion,
    "expel": Expel,
    "reasoning-bank": ReasoningBank,
    "ace": Ace,
    "jitrl": Jitrl,
    "q-learning": QLearning,
}
SEARCHING = ("copy-nearest", "examples", "summaries", "expel", "reasoning-bank")


def spelling(name: str) -> str:
    """Normalise a method's name, so that LastLesson, last-lesson and last_lesson are equal."""
    return re.sub("[-_]", "", name.lower())


def shipped_name(name: str) -> str | None:
    return next((known for known in METHODS if spelling(known) == spelling(name)), None)


def advises(name: str) -> bool:
    """Return whether the method is meant to give the plain agent advice, as a user's own is."""
    return not issubclass(METHODS.get(name, Method), NoAdvice | ActingMethod)


def calls_a_model(name: str) -> bool:
    kind = METHODS.get(name, Method)
    return not issubclass(kind, ActingMethod) or kind.calls_a_step > 0


def plugin_key(name: str) -> str:
    return f"method {spelling(name)}"


def find_method(name: str) -> type[Method]:
    if known := shipped_name(name):
        return METHODS[known]
    try:
        kind = plugins.find(plugin_key(name)).function
    except NotReplayable:
        own = [plugin.function.__name__ for key, plugin in plugins.registered.items() if key.startswith("method ")]
        raise BadInput(
            f"no method {brief(name)}: the methods are {', '.join([*METHODS, *own])}; for one of your own, mark its"
            f" class with @xplearn.method and give --code FILE{suggest(name, [*METHODS, *own])}"
        ) from None
    assert isinstance(kind, type) and issubclass(kind, Method)
    return kind
