"""Experiences made from the steps that each task's author wrote down."""

import re

from xplearn.gaia.experience import DataKind, Experience
from xplearn.gaia.task import Annotation, Task

MOST_STEPS = 100


def preloaded(task: Task, annotation: Annotation, data: DataKind) -> Experience:
    """The steps often spell out the answer, which is struck out."""
    steps = annotation.steps[:MOST_STEPS]
    if task.answer and (words := task.answer.split()):
        answer = re.compile(r"(?<![A-Za-z0-9])" + r"\s*".join(map(re.escape, words)) + "(?![A-Za-z0-9])", re.IGNORECASE)
        steps = [answer.sub("[answer]", step) for step in steps]
    return Experience(
        data=data,
        task=task.id,
        question=task.question,
        level=task.level,
        approach=" ".join(f"({number}) {step}" for number, step in enumerate(steps, 1))[:4000],
        key_insights=[],
        general_strategy="",
        tools=annotation.tools,
        steps=len(annotation.steps),
        run=None,
        learned_at=None,
    )
