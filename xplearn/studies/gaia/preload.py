"""Preloading makes experiences from the steps that each task's author wrote down."""

from xplearn.campaign.episodes import Task
from xplearn.envs.gaia.masking import mask_answer
from xplearn.envs.gaia.task import Annotation, GaiaTask
from xplearn.methods.summaries.experience import DataKind, Experience

MOST_STEPS = 100


def preloaded(task: GaiaTask, annotation: Annotation, data: DataKind) -> Experience:
    """Return an experience that lists the author's steps, with the answer masked wherever they give it."""
    steps = mask_answer(annotation.steps[:MOST_STEPS], task)
    approach = " ".join(f"({number}) {step}" for number, step in enumerate(steps, 1))[:4000]
    source = Task(task.id, task.question, task.level)
    tools = mask_answer(annotation.tools, task)
    return unlearned(source, data, tools, approach, len(annotation.steps))


def unlearned(task: Task, data: DataKind, tools: list[str], approach: str = "", steps: int = 0) -> Experience:
    """Return an experience of the task that comes from no run."""
    return Experience(
        data=data,
        task=task.id,
        question=task.question,
        level=task.level or 1,
        approach=approach,
        key_insights=[],
        general_strategy="",
        tools=tools,
        steps=steps,
        run=None,
        learned_at=None,
    )
