"""Advice is of use only if it reaches some task. A dry run shows how far retrieval could reach, and a run checks it."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from xplearn.campaign.arm import Context, DryRun
from xplearn.campaign.blocks import Block
from xplearn.campaign.episodes import Task
from xplearn.core.data import Data, brief
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.text import counted
from xplearn.methods.catalog import advises
from xplearn.methods.retrieval.search import SearchSettings
from xplearn.methods.store import Store, unrecorded
from xplearn.methods.summaries.experience import Experience
from xplearn.methods.summaries.method import Summaries, SummariesSettings
from xplearn.record.chain import now
from xplearn.studies.condition import Condition
from xplearn.studies.gaia.preload import unlearned
from xplearn.studies.saved_memories import MemoryFiles, stored_experiences
from xplearn.studies.settings import StudySettings
from xplearn.studies.sources import TaskSource

THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6)
MOST_TASKS = 5000
"""The reach is found beforehand for at most so many tasks, so that it takes little time."""

Text = tuple[str, str]
"""A text is a task's id and its question."""
Unreached = Literal["summaries", "placebo"]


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


class ReachCheck(Data):
    unreached: Unreached | None


def needs_reach(study: StudySettings) -> bool:
    """Return whether the study is of no use unless some task is given advice. Learning as it goes is a use."""
    is_compared = len(study.methods) > 1 or study.against is not None
    has_advice = study.gives_advice and not study.only_learns and any(map(advises, study.methods))
    return has_advice and (is_compared or not study.learns_while_scored)


def summaries_settings(study: StudySettings) -> SummariesSettings | None:
    plan = next((plan for plan in study.prepared.methods if plan.name == "summaries"), None)
    return SummariesSettings.model_validate(plan.settings) if plan else None


def _rests_on_summaries(study: StudySettings) -> bool:
    """Return whether the gate on advice must fail if `summaries` or `placebo` reaches no task."""
    advising = set(filter(advises, study.methods))
    return bool(study.prepared.tasks) and needs_reach(study) and ("placebo" in advising or advising == {"summaries"})


def refuse_if_unreachable(study: StudySettings, files: MemoryFiles) -> None:
    """Raise BadInput if the experiences could reach no task, whatever is learned."""
    inputs, settings = study.prepared, summaries_settings(study)
    if not (settings and _rests_on_summaries(study)) or inputs.learn > MOST_TASKS or inputs.start_from:
        return
    if study.learns and inputs.memories["summaries"].filter:  # a filter may read lessons that are not yet written
        return
    store = Store[Experience](None, partial(study.retrieval.open, files.vector_cache))
    source = TaskSource(study)

    # Retrieval compares questions, so an experience without a lesson can stand in for what a task may teach.
    def learn(task: Task) -> None:
        store.add(task.question, unlearned(task, "gaia", settings.tools))

    for experience in stored_experiences(inputs):
        store.add(experience.question, experience)
    for position in range(inputs.learn):
        learn(source.task(position))
    try:
        unreached = _unreached(study, store, files, now(), learn if study.learns_while_scored else None)
    except Stopped as problem:
        raise BadInput(str(problem)) from None
    if unreached:
        even_if = "even if every task to learn from were solved, " if study.learns else ""
        raise BadInput(even_if + why_unreached(unreached, len(store), settings))


def halt_if_unreached(study: StudySettings, summaries: Condition, context: Context) -> None:
    """End the run before its scoring if what has been learned would reach no task."""
    if not _rests_on_summaries(study) or context.stopped:
        return
    method = summaries.learner.method
    assert isinstance(method, Summaries)

    def check() -> ReachCheck:
        store = method.store.shared(unrecorded)
        return ReachCheck(unreached=_unreached(study, store, context.live.files, context.started_at, None))

    with context.until_stopped():
        found = context.recorder.model(ReachCheck, "reach", [summaries.log.seed, len(method.store)], check)
        if found.unreached:
            summaries.log.unreached = why_unreached(found.unreached, len(method.store), method.settings)
            context.broken("advice_reaches_tasks")
            context.stopped = True


def _unreached(
    study: StudySettings, store: Store[Experience], files: MemoryFiles, today: str, learn: Callable[[Task], None] | None
) -> Unreached | None:
    """Return a method that would give no task any experience. With `learn`, each task teaches those after it."""
    settings, source = summaries_settings(study), TaskSource(study)
    assert settings is not None
    waiting: list[Unreached] = ["summaries", "placebo"] if "placebo" in study.methods else ["summaries"]

    def keep(task: Task, experience: Experience) -> bool:
        return settings.allows(experience, task.level, today) and files.allows(task, experience)

    for task in map(source.task, range(study.prepared.learn, study.prepared.episodes)):
        unrelated, related = settings.unrelated(store, task.question, partial(keep, task), random.Random(0))
        is_reached = {"summaries": related > 0, "placebo": len(unrelated) > 0}
        waiting = [name for name in waiting if not is_reached[name]]
        if not waiting:
            return None
        if learn:
            learn(task)
    return waiting[0]


def why_unreached(method: Unreached, stored: int, settings: SummariesSettings) -> str:
    """Return what to tell a user whose store of `stored` experiences reaches no task under this method."""
    if not stored:
        return (
            "the store is empty, since no task was both solved and summarised;"
            " learn from more or easier tasks, use a stronger model, or name a store with --experience-db"
        )
    if method == "placebo":
        return (
            f"no task would be given unrelated experience, since the store ({stored:,} in all) has none below the"
            " threshold for a task that retrieves any; learn from more varied tasks, or leave out placebo (--unrelated)"
        )
    return (
        f"no task would be given any experience, since none in the store ({stored:,} in all) passes the filters with a"
        f" similarity of {settings.threshold:g}; lower retrieval.threshold (--threshold), loosen the filters, or learn"
        " from tasks that are more like the scored ones. `xplearn study` takes the threshold as"
        " --set arms.study.settings.summaries.threshold=N"
    )


def show_reach(study: StudySettings) -> DryRun | None:
    """Return how similar each task is to its nearest source of experience, if any method searches among tasks."""
    inputs = study.prepared
    if inputs.start_from or not (inputs.scored_tasks and any(plan.searches for plan in inputs.methods)):
        return None
    texts = [(task.id, task.question) for task in inputs.tasks]
    sources = [(experience.task, experience.question) for experience in stored_experiences(inputs)]
    sources += texts[: inputs.learn][:MOST_TASKS]
    tasks = _nearest(study.retrieval, sources, texts[inputs.learn :][:MOST_TASKS], study.learns_while_scored)
    settings = summaries_settings(study)
    threshold = settings.threshold if settings else None
    similarities = [task.similarity for task in tasks if task.nearest is not None]
    reached = {
        f"{least:g}": sum(similarity >= least for similarity in similarities)
        for least in sorted({0.0, *THRESHOLDS, threshold or 0.0})
    }
    reach = Reach(mode=study.retrieval.mode, threshold=threshold, reached=reached, tasks=tasks)
    return DryRun(_describe(reach), reach)


def _nearest(
    settings: SearchSettings, sources: list[Text], tasks: Sequence[Text], is_stream: bool
) -> list[NearestTask]:
    search, found = settings.open(), []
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
    return found


def _describe(reach: Reach) -> list[Block]:
    """Return how many tasks retrieval could reach at each threshold, and pairs from which to judge the similarities."""
    way = {"keyword": "words", "semantic": "meaning", "both": "meaning or words"}[reach.mode]
    in_use = f"{reach.threshold:g}" if reach.threshold is not None else None
    header = ["Similarity threshold", *(f"{least} (in use)" if least == in_use else least for least in reach.reached)]
    blocks: list[Block] = [
        f"Of {counted(len(reach.tasks), 'task')}, at most this many can retrieve an experience by {way}:",
        [header, ["Tasks", *(f"{count:,}" for count in reach.reached.values())]],
    ]
    if ranked := sorted((one for one in reach.tasks if one.nearest), key=lambda one: -one.similarity):
        blocks.append("To show what these similarities mean, here are some tasks, each with its most similar source:")
        quartiles = {(len(ranked) - 1) * quarter // 4 for quarter in range(5)}
        for at in sorted(quartiles):
            one = ranked[at]
            blocks.append(f"  {one.similarity:.2f}  {brief(one.question, 100)}")
            blocks.append(f"        {brief(one.nearest_question, 100)}")
    return blocks
