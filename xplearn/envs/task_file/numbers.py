"""Where a key is a number, the rest of its file or of its question may have to say what that number is."""

import re
from collections.abc import Sequence
from decimal import Decimal

from xplearn.envs.scoring.percentages import asks_for_a_percentage
from xplearn.envs.scoring.variables import variables_offered
from xplearn.envs.task_file.task import Entry

FEWEST_PERCENTAGES = 5
MOSTLY = 0.75
LARGEST_FRACTION = 5
"""Even among fractions, a larger key is likelier to be in percent already."""
GIVE_THE_VALUE = "Answer with the value, and not with a letter."


def with_clear_numbers(tasks: Sequence[Entry], of_the_file: Sequence[Entry]) -> list[Entry]:
    """Return the tasks with a percent sign where the file gives percentages as fractions.

    A question that offers a variable asks for the value, since the key does not say which variable that belongs to.
    """
    if _percentages_are_fractions(of_the_file):
        tasks = [_in_percent(task) if _is_a_percentage(task) else task for task in tasks]
    return [_asking_for_the_value(task) for task in tasks]


def _is_bare_number(key: str) -> bool:
    return re.fullmatch(r"-?[0-9]{1,20}(?:\.[0-9]{1,20})?", key) is not None


def _is_a_percentage(task: Entry) -> bool:
    return _is_bare_number(task.answer) and asks_for_a_percentage(task.question)


def _percentages_are_fractions(tasks: Sequence[Entry]) -> bool:
    """Return whether most percentages are below 1, and some have two decimals. Rates such as 0.2 are in percent."""
    sizes = [abs(Decimal(task.answer)) for task in tasks if _is_a_percentage(task)]
    below_one = [size for size in sizes if 0 < size < 1]
    are_mostly_below_one = len(below_one) >= max(FEWEST_PERCENTAGES, MOSTLY * len(sizes))
    return are_mostly_below_one and any(size.as_tuple().exponent != -1 for size in below_one)


def _in_percent(task: Entry) -> Entry:
    if abs(Decimal(task.answer)) > LARGEST_FRACTION:
        return task
    keys = [
        f"{Decimal(key).scaleb(2):f}%" if _is_bare_number(key) else key for key in (task.answer, *task.alternatives)
    ]
    return task._replace(answer=keys[0], alternatives=tuple(keys[1:]))


def _asking_for_the_value(task: Entry) -> Entry:
    if _is_bare_number(task.answer) and variables_offered(task.question):
        return task._replace(question=f"{task.question}\n\n{GIVE_THE_VALUE}")
    return task
