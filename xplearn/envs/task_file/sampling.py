"""A study takes no task twice, and draws its sample so that a larger one begins with every smaller one."""

import random
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from xplearn.core.words import in_common_forms
from xplearn.envs.task_file.task import Entry, FileTask

T = TypeVar("T", Entry, FileTask)

_FORM = re.compile(r"""[\s\u00ad\u200b-\u200f\u2060\ufeff.,;:!?¡¿。、„'"‘’“”«»「」]""")
_ASCII_FORM = bytes(code for code in range(128) if _FORM.match(chr(code)))


class Sample(NamedTuple):
    positions: list[int]
    """The tasks come in the order of these positions in the file."""
    duplicates: dict[str, str]
    """Each of these tasks was left out, since it repeats the task of the sample that it maps to."""
    drawn_from: int


def draw(tasks: Sequence[T], count: int | None, seed: int | None, attachments: Mapping[str, object]) -> Sample:
    """Return a sample of `count` different tasks. With no seed, return the different ones among the first `count`."""
    considered = tasks[:count] if seed is None else tasks
    repeats = _repeats(considered, attachments)
    positions = [position for position in range(len(considered)) if position not in repeats]
    different = len(positions)
    if seed is not None:
        random.Random(f"{seed}/order").shuffle(positions)
        positions = positions[:count]
    taken = set(positions)
    duplicates = {tasks[later].id: tasks[first].id for later, first in repeats.items() if first in taken}
    return Sample(positions, duplicates, different)


def _repeats(tasks: Sequence[T], attachments: Mapping[str, object]) -> dict[int, int]:
    """Map the position of each task that repeats an earlier one to the position of that."""
    by_question: dict[object, int] = {}
    by_wording: dict[object, int] = {}
    repeats = {}
    for position, task in enumerate(tasks):
        attachment = attachments.get(task.id)
        question = (attachment, task.question) if attachment else task.question
        wording = (attachment, plain_wording(task.question), plain_wording(task.answer))
        first = by_question.get(question, by_wording.get(wording))
        if first is None:
            by_question[question] = by_wording[wording] = position
        else:
            repeats[position] = first
    return repeats


def plain_wording(text: str) -> bytes:
    """Return a text without its case, its spaces, its invisible characters and the punctuation of prose."""
    if text.isascii():  # this is ten times as fast, which counts in a file of a million
        return text.lower().encode().translate(None, _ASCII_FORM)
    return _FORM.sub("", in_common_forms(unicodedata.normalize("NFKC", text).casefold())).encode()
