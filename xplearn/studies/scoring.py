"""A study scores the answers to a file's tasks with a built-in scorer, or with the user's own."""

import re
from functools import partial
from numbers import Real

from xplearn.core import plugins
from xplearn.core.data import brief
from xplearn.core.user_code.failures import CodeFailed
from xplearn.envs.scoring import reading
from xplearn.envs.scoring.catalog import SCORERS
from xplearn.envs.scoring.exact import (
    IsRight,
    exact,
    may_differ_in_form,
    names_a_wrong_option,
    options_of_the_key,
    same_items,
)
from xplearn.envs.scoring.lists import items_of
from xplearn.envs.scoring.mathematics import same_mathematics
from xplearn.envs.scoring.spelling import label_key
from xplearn.envs.task_file.task import FileTask
from xplearn.record.recorder import Recorder
from xplearn.studies.settings import StudySettings


class Scoring:
    def __init__(self, study: StudySettings) -> None:
        self._own = study.own_scorer
        self._built_in = study.prepared.scorer or "gaia"
        self._in_any_order = study.columns.answer_list == "set"
        self._choices = study.prepared.choices
        self._labels = set(map(label_key, study.prepared.choices))
        self.has_labels = bool(self._labels)
        self.reader = reading.whole if self._own else SCORERS[self._built_in].read

    def score(self, task: FileTask, recorder: Recorder, answer: str, expected: str) -> float:
        """Return the best score that the answer gets against the right one or its alternatives."""
        right = [expected, *task.alternatives]
        if self._own:
            return max(_users_score(self._own, answer, one) for one in right)
        is_same = partial(self._is_right, recorder)
        if self._built_in == "gaia":  # the official rule, with nothing added
            return float(any(is_same(answer, one, task.question) for one in right))
        if self._is_another_label(answer, right, task.question):
            return 0.0
        is_right: IsRight = partial(same_items, is_right=is_same) if self._in_any_order else is_same

        def is_one_of_them(given: str) -> bool:
            return any(is_right(given, one, task.question) for one in right)

        # Naming several of the right answers, and nothing else, is right too.
        names_several = bool(task.alternatives) and all(map(is_one_of_them, items_of(answer)))
        return float(names_several or is_one_of_them(answer))

    def is_near_miss(self, task: FileTask, wrong_answer: str) -> bool:
        """Return whether a wrong answer may be wrong only in its form."""
        right = [task.answer, *task.alternatives]
        if self._is_another_label(wrong_answer, right, task.question):
            return False
        return any(may_differ_in_form(wrong_answer, one, task.question) for one in right)

    def is_no_label(self, task: FileTask, answer: str) -> bool:
        """Return whether labels were listed, and the answer is none of them."""
        if not self._labels or label_key(answer) in self._labels:
            return False
        return not any(exact(answer, label, task.question) for label in self._choices)

    def _is_another_label(self, answer: str, right: list[str], question: str) -> bool:
        """Return whether the answer names another listed label than the right one, also in brackets after that."""
        keys = set(map(label_key, right))
        if label_key(answer) in keys or not keys <= self._labels or options_of_the_key(right[0], question):
            return False
        named = [answer, *re.findall(r"\(([^()]{3,})\)", answer)]
        return any(label_key(one) in self._labels - keys for one in named)

    def _is_right(self, recorder: Recorder, answer: str, expected: str, question: str) -> bool:
        if SCORERS[self._built_in].is_right(answer, expected, question):
            return True
        if self._built_in != "math" or names_a_wrong_option(answer, expected, question):
            return False
        # The verdict depends on the library's version and on a time limit, so a replay takes it from the record.
        return recorder.value("math", [answer, expected], partial(same_mathematics, answer, expected)) is True


def _users_score(name: str, answer: str, expected: str) -> float:
    plugin = plugins.find(f"scorer {name}")
    score = plugin.new_guard(allow_programs=False).call(plugin.function, answer, expected)
    if not ((isinstance(score, Real) or type(score).__name__ == "bool") and 0 <= float(score) <= 1):  # NumPy's too
        problem = f"the scorer {name} should return True, False or a number from 0 to 1"
        raise CodeFailed(f"{plugin.path.name}: {problem}", f"it returned {brief(score)}")
    return float(score)
