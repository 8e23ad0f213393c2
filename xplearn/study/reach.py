"""`--dry-run` shows how far retrieval could reach: how similar each task is to its nearest source of experience."""

from collections.abc import Sequence
from typing import Any

from xplearn.campaign.arm import Arm
from xplearn.core.data import Data
from xplearn.methods.retrieval.search import SearchSettings, TextSearch
from xplearn.study.compare.arm import StudyArm
from xplearn.study.gaia.arm import GaiaArm

THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6)
MOST_TASKS = 2000
"""A study's reach is shown for its first so many tasks, so that a dry run stays quick."""

Text = tuple[str, str]
"""A text is a task's id and its question."""


class NearestTask(Data):
    task: str
    question: str
    nearest: str | None
    nearest_question: str | None
    similarity: float


class Reach(Data):
    """The figures are upper bounds: they take every source to teach something, and apply no filter."""

    mode: str
    threshold: float | None
    """The run uses this threshold, if it has one."""
    reached: dict[str, int]
    """For each threshold, this counts the tasks whose nearest source is at least so similar."""
    tasks: list[NearestTask]


def reach_of(arm: Arm) -> Reach | None:
    """Return the reach of an arm that retrieves by the text of tasks, or None for any other."""
    if isinstance(arm, GaiaArm) and arm.retrieves:
        inputs = arm.given
        sources = [(one.task, one.question) for one in inputs.store] + [(t.id, t.question) for t in inputs.learn]
        tasks = [(task.id, task.question) for task in inputs.evaluate]
        return _reach(arm.retrieval, arm.retrieval.threshold, sources, tasks, arm.keep_learning)
    if isinstance(arm, StudyArm) and arm.searches:
        texts = [(task.id, task.question) for task in arm.given.tasks]
        learning, frozen = ([texts[at] for at in part[:MOST_TASKS]] for part in arm.order(arm.seeds.start))
        summaries: dict[str, Any] = next((plan.settings for plan in arm.given.methods if plan.name == "summaries"), {})
        sources, tasks = (learning, frozen) if frozen else ([], learning)
        return _reach(arm.retrieval, summaries.get("threshold"), sources, tasks, is_stream=not frozen)
    return None


def _reach(
    settings: SearchSettings, threshold: float | None, sources: list[Text], tasks: Sequence[Text], is_stream: bool
) -> Reach:
    search, found = TextSearch(settings.mode, settings.embedder()), []
    search.add([question for _, question in sources])
    for task, question in tasks:
        best = [(max(scores.values()), row) for row, scores in search.nearest(question, 1, 0.0).items()]
        similarity, row = max(best, default=(0.0, None))
        nearest, its_question = (None, None) if row is None else sources[row]
        found.append(
            NearestTask(
                task=task, question=question, nearest=nearest, nearest_question=its_question, similarity=similarity
            )
        )
        if is_stream:
            search.add([question])
            sources.append((task, question))
    reached = {
        f"{least:g}": sum(one.nearest is not None and one.similarity >= least for one in found)
        for least in sorted({0.0, *THRESHOLDS, threshold or 0.0})
    }
    return Reach(mode=settings.mode, threshold=threshold, reached=reached, tasks=found)
