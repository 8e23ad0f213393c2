"""A report's legend says what each arm, method or condition is, for a reader who has nothing but the report."""

from typing import Any

from xplearn.campaign.arm import Arm
from xplearn.campaign.definition import Definition
from xplearn.core.text import listed
from xplearn.study.adventure.arm import JitrlArm
from xplearn.study.compare.arm import StudyArm
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.sweep.arm import SweepArm

METHODS = {
    "none": "The model gets no advice.",
    "retry": "The model gets no advice, but tries a failed task again.",
    "copy-nearest": "No model is asked. The answer is copied from the most similar earlier task.",
    "history": "The model is shown its latest attempts, whole.",
    "examples": "The model is shown its most similar earlier attempts, with their outcomes.",
    "summaries": "The model is shown its own summaries of similar earlier successes.",
    "reflexion": "Reflexion: after a failure the model writes a plan, and tries the task again with it.",
    "expel": "ExpeL: the model keeps a list of rules, and is shown that list and similar successes.",
    "reasoning-bank": "ReasoningBank: the model writes lessons, and is shown those of the most similar earlier task.",
    "ace": "ACE: the model adds what it learns to a playbook, and is shown the whole playbook.",
    "jitrl": "JitRL: a memory of what past moves earned corrects the model's choices.",
    "q-learning": "No model is asked. A table of the value of each move is learned by trial and error.",
}
_CONDITIONS = {
    "learning": "The model solves a first set of tasks, and summarises each success as an experience.",
    "baseline": "The model solves the evaluated tasks with no advice.",
    "experience": "The model solves the evaluated tasks, and is shown the experiences of the most similar ones.",
    "unrelated": "The model is shown unrelated experiences, which tests whether just a longer prompt helps.",
}
_KINDS = {
    "q_learning": METHODS["q-learning"],
    "in_context": "A language model plays, and can be shown its own past moves and their results.",
}
_OWN_CODE = "This is the author's own code."


def legend(definition: Definition) -> dict[str, str]:
    entries: dict[str, str] = {}
    first_of_its_kind: dict[str, tuple[str, dict[str, Any]]] = {}
    for name in definition.order:
        arm = definition.arms[name]
        if isinstance(arm, StudyArm):
            entries |= {plan.name: METHODS.get(plan.name, _OWN_CODE) for plan in arm.given.methods}
        elif isinstance(arm, GaiaArm):
            used = [*(["learning"] if arm.learn else []), *(arm.conditions if arm.evaluate else [])]
            entries |= {condition: _CONDITIONS[condition] for condition in used}
        elif agent := _agent(arm):
            settings = _settings(arm)
            first, its_settings = first_of_its_kind.setdefault(agent, (name, settings))
            changed = [key for key in its_settings | settings if settings.get(key) != its_settings.get(key)]
            entries[name] = f"This is {first} with a change to: {listed(changed)}." if changed else agent
    return entries


def _agent(arm: Arm) -> str | None:
    if isinstance(arm, SweepArm):
        return _agent(arm.of)
    if not isinstance(arm, JitrlArm):
        return _KINDS.get(arm.kind)
    if arm.priors == "flat":
        guided = ", guided by a memory of what past moves earned" if arm.memory else ""
        return f"No model is asked. The moves are random{guided}."
    return METHODS["jitrl"] if arm.memory else "The model chooses each move, with no memory of earlier episodes."


def _settings(arm: Arm) -> dict[str, Any]:
    """Return the settings that the author chose. Those of a sweep include those of the arm that it runs."""
    settings = arm.model_dump(mode="json", exclude={"kind", "protocol", "inputs", "against", "of"})
    return _settings(arm.of) | settings if isinstance(arm, SweepArm) else settings
