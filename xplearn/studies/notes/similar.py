"""Where tasks nearly repeat earlier ones, a memory gains by looking the answer up, and need learn nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence

from xplearn.campaign.outline import ScoredTask
from xplearn.envs.nearest_tasks import Match, nearest_earlier
from xplearn.methods.catalog import learns
from xplearn.studies.settings import StudySettings

SIMILARITY = 0.8
SHARE, FEWEST = 0.4, 4
"""At least this share of the scored tasks, and this many, must nearly repeat an earlier task with its answer."""
SHARE_OF_RARE_ANSWERS = 0.05
"""Where most tasks have an answer of their own, this share is enough, since like tasks do not share one by nature."""
SHARE_OF_TWINS = 0.05
MISTAKES = 0.25
"""Copying from a near-duplicate makes at most this share of the mistakes of always giving the commonest answer."""
_MERE_LOOKUP = "A memory can look those answers up, so its gain may not hold on new tasks."


def similar_tasks(study: StudySettings) -> Iterator[str]:
    inputs = study.prepared
    if not (inputs.tasks and study.learns and any(map(learns, study.methods))):
        return
    twins = list(_twins(inputs.tasks))
    if len(twins) >= max(FEWEST, SHARE_OF_TWINS * len(inputs.tasks)):
        yield (
            f"{len(twins):,} of the {len(inputs.tasks):,} tasks repeat another task and its answer, but for a first or"
            f" last line, as {twins[0][0].id} repeats {twins[0][1].id}. {_MERE_LOOKUP}"
        )
        return
    matches = list(nearest_earlier(inputs.tasks, inputs.learn, study.learns_while_scored))
    near = list(filter(_is_a_near_duplicate, matches))
    looked_up = [match for match in near if match.has_same_answer]
    answers_are_rare = 2 * len({task.answer for task in inputs.tasks}) > len(inputs.tasks)
    share = SHARE_OF_RARE_ANSWERS if answers_are_rare else SHARE
    if len(looked_up) < max(FEWEST, share * len(matches)) or not _copying_works(near):
        return
    example = max(looked_up, key=lambda match: match.similarity)
    yield (
        f"About {len(looked_up) / len(matches):.0%} of the scored tasks nearly repeat an earlier task with the same"
        f" answer, as {example.task.id} repeats {example.nearest.id}. {_MERE_LOOKUP}"
    )


def _twins(tasks: Sequence[ScoredTask]) -> Iterator[tuple[ScoredTask, ScoredTask]]:
    """Yield each task that has the lines and the answer of another, and one more line before or after those."""
    lines = [tuple(filter(None, map(str.strip, task.question.splitlines()))) for task in tasks]
    known = {(its_lines, task.answer): task for its_lines, task in zip(lines, tasks, strict=True) if its_lines}
    for its_lines, task in zip(lines, tasks, strict=True):
        if other := known.get((its_lines[1:], task.answer)) or known.get((its_lines[:-1], task.answer)):
            yield task, other


def _is_a_near_duplicate(match: Match) -> bool:
    return match.similarity >= SIMILARITY and match.shared_words > 1  # one word in common is only a topic


def _copying_works(near: list[Match]) -> bool:
    """Tasks from one template look alike too, but their answers agree only by chance."""
    mistakes = sum(not match.has_same_answer for match in near)
    commonest = max(Counter(match.task.answer for match in near).values())
    return mistakes < MISTAKES * (len(near) - commonest)
