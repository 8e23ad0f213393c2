"""Apart from the advice, a user's agent should begin a task alike under every method. Its first calls show that."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from xplearn.agents.own.opening import Opening
from xplearn.core.text import counted
from xplearn.studies.log import Log
from xplearn.studies.settings import StudySettings

FEWEST_TASKS = 3
Openings = Mapping[int, Opening]


def sign_of_another_agent(study: StudySettings, logs: Mapping[str, Sequence[Log]]) -> str:
    """Return how the agent differed between two methods, or an empty text if nothing shows that it did."""
    for plans in study.prepared.by_model:
        keys = [plan.key for plan in plans if not plan.has_own_agent]
        for other in keys[1:]:
            differences: Counter[str] = Counter()
            for ours, theirs in zip(logs[keys[0]], logs[other], strict=True):
                differences.update(_differences(ours.openings, theirs.openings))
            for difference, tasks in differences.items():
                if tasks >= FEWEST_TASKS:
                    return (
                        f"The methods did not have the same agent. On {counted(tasks, 'task')}, its first call"
                        f" {difference} under {other} than under {keys[0]}. Make it begin each attempt afresh and"
                        " unchanged, and start a new run with --reuse."
                    )
    return ""


def _differences(ours: Openings, theirs: Openings) -> dict[str, int]:
    """Count the tasks by how the first calls differ."""
    pairs = [(ours[task], theirs[task]) for task in ours.keys() & theirs.keys()]
    return {
        "held another number of earlier replies": sum(one.replies != other.replies for one, other in pairs),
        "asked another model": sum(one.model != other.model for one, other in pairs),
        "had another prompt": _tasks_with_another_prompt(ours, theirs),
    }


def _tasks_with_another_prompt(ours: Openings, theirs: Openings) -> int:
    """An agent may put words of its own around advice. Those are one edit, so only a second one counts there."""
    if any(one.frames_its_advice for one in theirs.values()) and (usual := _usual(ours)):
        ours = dict.fromkeys(theirs, usual) | dict(ours)  # the tasks to learn from show the words around advice too
    plain, framed = _edits(ours, theirs, framed=False), _edits(ours, theirs, framed=True)
    if len(framed) >= FEWEST_TASKS and len(set(framed)) == 1 and plain and all(plain):
        return len(plain) + len(framed)  # the agent leaves nothing to chance, and differs even with no advice
    of_plain = [tasks for edit, tasks in _lasting(plain).items() if edit]
    of_framed = list(_lasting(framed).values())
    return max([*of_plain, *of_framed[1:]], default=0)


def _usual(openings: Openings) -> Opening | None:
    """Return how the agent began its first tasks, if that does not depend on the task and changed at most once."""
    stretches = [list(alike) for _, alike in groupby(openings[task] for task in sorted(openings))]
    return stretches[0][0] if len(stretches) in (1, 2) and len(stretches[0]) >= FEWEST_TASKS else None


def _edits(ours: Openings, theirs: Openings, *, framed: bool) -> list[int]:
    """Return how their wording differs from ours, task by task."""
    pairs = ((ours[task], theirs[task]) for task in sorted(ours.keys() & theirs.keys()))
    return [
        other.wording - one.wording
        for one, other in pairs
        if one.wording is not None and other.wording is not None
        if framed == (one.frames_its_advice != other.frames_its_advice)
    ]


def _lasting(edits: Sequence[int]) -> dict[int, int]:
    """Count the tasks of each edit that lasts for several tasks in a row, and that is never undone.

    An agent that draws a prompt by chance makes edits both ways, and favours no method.
    """
    tasks = Counter(edits)
    lasting = (edit for edit, in_a_row in groupby(edits) if len(list(in_a_row)) >= FEWEST_TASKS)
    return {edit: tasks[edit] for edit in lasting if not edit or -edit not in tasks}
