"""Apart from the advice, a user's agent should begin a task alike under every method. Its first calls show that."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from xplearn.agents.own.opening import Opening
from xplearn.core.text import counted
from xplearn.studies.log import Log
from xplearn.studies.settings import StudySettings

FEWEST_TASKS = 3


def sign_of_another_agent(study: StudySettings, logs: Mapping[str, Sequence[Log]]) -> str:
    """Return how the agent differed between two methods, or an empty text if nothing shows that it did."""
    for plans in study.prepared.by_model:
        keys = [plan.key for plan in plans if not plan.has_own_agent]
        for other in keys[1:]:
            pairs = list(_on_the_same_tasks(logs[keys[0]], logs[other]))
            for difference, tasks in _differences(pairs).items():
                if tasks >= FEWEST_TASKS:
                    return (
                        f"The methods did not have the same agent. On {counted(tasks, 'task')}, its first call"
                        f" {difference} under {other} than under {keys[0]}. Make it begin each attempt afresh and"
                        " unchanged, and start a new run with --reuse."
                    )
    return ""


def _on_the_same_tasks(ours: Sequence[Log], theirs: Sequence[Log]) -> Iterator[tuple[Opening, Opening]]:
    for our_seed, their_seed in zip(ours, theirs, strict=True):
        shared = our_seed.openings.keys() & their_seed.openings.keys()
        yield from ((our_seed.openings[task], their_seed.openings[task]) for task in sorted(shared))


def _differences(pairs: Sequence[tuple[Opening, Opening]]) -> dict[str, int]:
    """Count the tasks by how the calls differ. A wording counts if one method never had it, and the other often.

    An agent that draws its examples by chance has another wording each time, and favours no method.
    """
    changes = Counter((one.wording, other.wording) for one, other in pairs if one.wording and other.wording)
    ours, theirs = {one for one, _ in changes}, {other for _, other in changes}
    one_way = (count for (one, other), count in changes.items() if one not in theirs or other not in ours)
    return {
        "held another number of earlier replies": sum(one.replies != other.replies for one, other in pairs),
        "asked another model": sum(one.model != other.model for one, other in pairs),
        "had another prompt": max(one_way, default=0),
    }
