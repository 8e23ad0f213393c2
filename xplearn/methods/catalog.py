"""A method is found by its name, among the shipped ones and those in a user's code."""

import re

from xplearn.agents import q_learner
from xplearn.core import plugins
from xplearn.core.data import brief
from xplearn.core.errors import BadInput, NotReplayable
from xplearn.core.files import suggest
from xplearn.methods.ace import Ace
from xplearn.methods.cheatsheet import Cheatsheet
from xplearn.methods.controls import CopyNearest, NoAdvice, Retry
from xplearn.methods.examples import Examples, RandomExamples
from xplearn.methods.expel import Expel
from xplearn.methods.gepa import Gepa
from xplearn.methods.history import History
from xplearn.methods.jitrl import Jitrl, JitrlStatic
from xplearn.methods.labels.methods import Blend, ClassifierAlone
from xplearn.methods.method import ActingMethod, Method
from xplearn.methods.q_learning import QLearning
from xplearn.methods.reasoning_bank import ReasoningBank
from xplearn.methods.reflexion import Reflexion
from xplearn.methods.summaries.method import Placebo, Summaries

METHODS: dict[str, type[Method]] = {
    "none": NoAdvice,
    "retry": Retry,
    "copy-nearest": CopyNearest,
    "classifier": ClassifierAlone,
    "history": History,
    "examples": Examples,
    "random-examples": RandomExamples,
    "blend": Blend,
    "summaries": Summaries,
    "placebo": Placebo,
    "reflexion": Reflexion,
    "expel": Expel,
    "reasoning-bank": ReasoningBank,
    "ace": Ace,
    "cheatsheet": Cheatsheet,
    "gepa": Gepa,
    "jitrl": Jitrl,
    "jitrl-static": JitrlStatic,
    "q-learning": QLearning,
}
DESCRIPTIONS = {
    "none": "The model gets no advice.",
    "retry": "The model gets no advice, but tries a failed task again.",
    "copy-nearest": "No model is asked. The answer is copied from the most similar earlier task.",
    "classifier": "No model is asked. A classifier picks the label, from similar earlier tasks and the labels' names.",
    "history": "The model is shown its latest attempts, whole.",
    "examples": "The model is shown its most similar earlier attempts, with their outcomes.",
    "random-examples": "The model is shown earlier attempts at random, which tests whether their similarity matters.",
    "blend": "The model answers as with examples, and that answer is weighed against a classifier's.",
    "summaries": "The model is shown its own summaries of similar earlier successes.",
    "placebo": "The model is shown summaries of unrelated tasks, which tests whether just a longer prompt helps.",
    "reflexion": "Reflexion: after a failure the model writes a plan, and tries the task again with it.",
    "expel": "ExpeL: the model keeps a list of rules, and is shown that list and similar successes.",
    "reasoning-bank": "ReasoningBank: the model writes lessons, and is shown those of the most similar earlier task.",
    "ace": "ACE: the model adds what it learns to a playbook, and is shown the whole playbook.",
    "cheatsheet": "Dynamic Cheatsheet: the model rewrites one sheet of notes after each task, and is shown that sheet.",
    "gepa": "GEPA: a prompt is evolved on the tasks to learn from, and the model is shown the best one.",
    "jitrl-static": "JitRL's own agent plays with its memory off.",
    "q-learning": q_learner.DESCRIPTION,
}


def spelling(name: str) -> str:
    """Normalise a method's name, so that LastLesson, last-lesson and last_lesson are equal."""
    return re.sub("[-_]", "", name.lower())


def shipped_name(name: str) -> str | None:
    return next((known for known in METHODS if spelling(known) == spelling(name)), None)


def advises(name: str) -> bool:
    """Return whether the method is meant to give the plain agent advice, as a user's own is."""
    return not issubclass(METHODS.get(name, Method), NoAdvice | ActingMethod)


def learns(name: str) -> bool:
    """Return whether the method has a memory of its own, which tasks can change."""
    kind = METHODS.get(name, Method)
    return not (issubclass(kind, NoAdvice) or kind.follows)


def owner_of(name: str) -> str:
    """Return the method whose settings this one has: the one whose control it is, or else itself."""
    with_it_as_baseline = (other for other, kind in METHODS.items() if kind.baseline_method == name)
    return METHODS.get(name, Method).follows or next(with_it_as_baseline, name)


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
