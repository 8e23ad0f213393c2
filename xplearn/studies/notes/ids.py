"""A user's own agent or method is given each task's id, which may hold the label or a code for it."""

import re
from collections.abc import Iterator, Sequence

from xplearn.campaign.outline import ScoredTask
from xplearn.core.data import brief
from xplearn.core.text import listed
from xplearn.core.words import tokens
from xplearn.envs.task_file.leaks import determines
from xplearn.methods.catalog import shipped_name
from xplearn.stats.guesses import Guesses
from xplearn.studies.notes.labels import Labels
from xplearn.studies.settings import StudySettings

SAMPLE = 5000
PARTS = 4
"""So many parts at each end of an id are tried as a code."""
SHARE, ACCURACY = 0.1, 0.8
"""At least this share of the ids must name their answer, and those that name an answer must be right this often."""
FEWEST_FOR_A_CODE = 12
_JOINT = re.compile(r"(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)|(?<=[a-z])(?=[A-Z])")


def answers_in_ids(study: StudySettings) -> Iterator[str]:
    inputs = study.prepared
    own_methods = [f"the method {name}" for name in study.methods if not shipped_name(name)]
    readers = ["the author's agent", *own_methods] if study.own_agent else own_methods
    if not (readers and inputs.reading and inputs.reading.id and inputs.has_expected_answers):
        return
    scored = inputs.scored_tasks
    sample = scored[:: len(scored) // SAMPLE + 1]
    if task := _named_by_its_id(sample) or _coded_in_its_id(sample):
        yield (
            f"The tasks' ids give their answers away: {brief(task.id)} has the answer {brief(task.answer)}."
            f" Each id was shown to {listed(readers)}."
        )


def _in_parts(text: str | None) -> str:
    return _JOINT.sub(" ", text or "")


def _named_by_its_id(tasks: Sequence[ScoredTask]) -> ScoredTask | None:
    """Return a task whose id names its answer, if too many do."""
    labels = Labels(_in_parts(task.answer) for task in tasks)
    guesses, example = Guesses(), None
    for task in tasks:
        # A row's number is no answer, though a few of them may equal one.
        named = set() if task.id.isdecimal() else labels.singled_out_in(_in_parts(task.id))
        if named:
            is_right = labels.spelled(_in_parts(task.answer)) in named
            guesses.add(is_right, len(named) / len(labels))
            example = example or (task if is_right else None)
    is_common = guesses.right >= SHARE * len(tasks) and guesses.accuracy >= ACCURACY
    return example if is_common and guesses.beats_luck else None


def _coded_in_its_id(tasks: Sequence[ScoredTask]) -> ScoredTask | None:
    """Return a task, if one part of the ids tells the labels apart, as the start of `bil-17` and `sec-18` does."""
    if len(tasks) < FEWEST_FOR_A_CODE:
        return None
    answers = [task.answer or "" for task in tasks]
    parts = [tokens(_in_parts(task.id)) for task in tasks]
    codes = [[" ".join(part for part in of_id if not part.isdigit()) for of_id in parts]]
    for place in range(-PARTS, PARTS):
        codes.append([of_id[place] if -len(of_id) <= place < len(of_id) else "" for of_id in parts])
    return tasks[0] if any(determines(code, answers) for code in codes) else None
