"""Experiences made from the steps that each task's author wrote down."""

from xplearn.envs.gaia.masking import mask_answer
from xplearn.envs.gaia.task import Annotation, Task
from xplearn.methods.summaries.experience import DataKind, Experience

MOST_STEPS = 100


def preloaded(task: Task, annotation: Annotation, data: DataKind) -> Experience:
    """Return an experience that lists the author's steps, with the answer masked wherever they give it."""
    steps = mask_answer(annotation.steps[:MOST_STEPS], task)
    return Experience(
        data=data,
        task=task.id,
        question=task.question,
        level=task.level,
        approach=" ".join(f"({number}) {step}" for number, step in enumerate(steps, 1))[:4000],
        key_insights=[],
        general_strategy="",
        tools=mask_answer(annotation.tools, task),
        steps=len(annotation.steps),
        run=None,
        learned_at=None,
    )
