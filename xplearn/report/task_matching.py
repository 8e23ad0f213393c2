"""Two runs' tasks are matched by their questions and files, and by their ids where nothing speaks against those."""

from collections import Counter
from collections.abc import Sequence

from xplearn.report.run_scores import MethodScores, TaskScores

TaskPair = tuple[TaskScores, TaskScores]
MOST_OTHER_ANSWERS = 0.1
"""If a larger share of the reworded tasks expect another answer, they are other tasks under the same ids."""


def match_tasks(a: MethodScores, b: MethodScores) -> list[TaskPair]:
    """Return the tasks that both have, in the order of the first."""
    have_files = all(any(task.file_hash for task in of.tasks) for of in (a, b))  # one run may have gone without them
    ours, theirs = _by_unique_question(a.tasks, have_files), _by_unique_question(b.tasks, have_files)
    partners = {task: theirs[question] for question, task in ours.items() if question in theirs}
    were_renumbered = any(task.id != partner.id for task, partner in partners.items())
    if not were_renumbered:
        by_id = {task.id: task for task in b.tasks}
        same_id = [(task, by_id[task.id]) for task in a.tasks if task.id in by_id and task not in partners]
        are_row_numbers = a.ids_are_row_numbers or b.ids_are_row_numbers
        partners.update(_by_row_number(same_id) if are_row_numbers else _by_real_id(same_id))
    return [(task, partners[task]) for task in a.tasks if task in partners]


def is_reworded(pair: TaskPair) -> bool:
    a, b = pair
    pairs = (a.question, b.question), (a.file_hash, b.file_hash)
    return any(ours and theirs and ours != theirs for ours, theirs in pairs)


def expects_another_answer(pair: TaskPair) -> bool:
    a, b = pair
    return a.expected is not None and b.expected is not None and a.expected != b.expected


def _by_unique_question(tasks: Sequence[TaskScores], with_files: bool) -> dict[tuple[str, str], TaskScores]:
    """Tasks may share a question, as when each has its own context. Such a question names none of them."""
    keys = [(task.question, task.file_hash if with_files else "") for task in tasks]
    counts = Counter(keys)
    return {key: task for key, task in zip(keys, tasks, strict=True) if any(key) and counts[key] == 1}


def _by_row_number(same_id: Sequence[TaskPair]) -> list[TaskPair]:
    """Row numbers only tell apart tasks that share a question, and only if the answers show no row to have moved."""
    same_question = [(a, b) for a, b in same_id if a.question and b.question and not is_reworded((a, b))]
    return [] if any(map(expects_another_answer, same_question)) else same_question


def _by_real_id(same_id: Sequence[TaskPair]) -> list[TaskPair]:
    reworded = list(filter(is_reworded, same_id))
    same_answer = [pair for pair in reworded if not expects_another_answer(pair)]
    are_other_tasks = len(reworded) - len(same_answer) > MOST_OTHER_ANSWERS * len(reworded)
    return [pair for pair in same_id if not is_reworded(pair)] + ([] if are_other_tasks else same_answer)
