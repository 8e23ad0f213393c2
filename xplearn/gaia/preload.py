"""Experiences made from the steps that each task's author wrote down."""

import re

from xplearn.gaia.experience import DataKind, Experience
from xplearn.gaia.task import Annotation, Task

MOST_STEPS = 100
STRUCK = "[answer]"
_NUMBER = re.compile(r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?")


def preloaded(task: Task, annotation: Annotation, data: DataKind) -> Experience:
    """The steps often spell out the answer, which is struck out."""
    steps = [_without(task.answer or "", step) for step in annotation.steps[:MOST_STEPS]]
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


def _without(answer: str, step: str) -> str:
    if _NUMBER.fullmatch(bare := answer.strip().lstrip("-$").rstrip("%")):  # however the number is written
        value = float(bare.replace(",", ""))
        return _NUMBER.sub(lambda found: STRUCK if float(found[0].replace(",", "")) == value else found[0], step)
    words = re.findall(r"\w+", answer)
    pattern = r"(?<![A-Za-z0-9])" + r"[\W_]{0,4}".join(map(re.escape, words)) + "(?![A-Za-z0-9])"
    return re.sub(pattern, STRUCK, step, flags=re.IGNORECASE) if words else step
