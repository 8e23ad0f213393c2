"""A study scores the answers to a file's tasks with a built-in scorer, a judge, or the user's own scorer."""

import re
from functools import partial

from xplearn.campaign.arm import Context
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
from xplearn.envs.scoring.grade import Grade
from xplearn.envs.scoring.lists import is_list_of
from xplearn.envs.scoring.mathematics import same_mathematics
from xplearn.envs.scoring.spelling import label_key
from xplearn.envs.task_file.task import FileTask
from xplearn.record.recorder import Recorder
from xplearn.studies.judge import Judge
from xplearn.studies.own_scorer import grade_the_answer, grade_the_attempt
from xplearn.studies.settings import StudySettings

_CODE_WITH_A_MEANING = re.compile(r"(\d{1,3}) ?[(:=-] ?([^\W\d][^()]{0,50}?)\)?\.?")


class Scoring:
    def __init__(self, study: StudySettings, judge: Judge | None = None) -> None:
        self._judge, self._scores_the_attempt = judge, study.prepared.scores_the_attempt
        self._own = study.own_scorer
        self._built_in = study.prepared.scorer or "gaia"
        self._in_any_order = study.columns.answer_list == "set"
        self._instructions = study.instructions
        self._choices = study.prepared.choices
        self._labels = set(map(label_key, study.prepared.choices))
        self.has_labels = bool(self._labels)
        self.reader = reading.whole if self._own or study.has_a_judge else SCORERS[self._built_in].read
        if study.own_agent and (self._own or study.has_a_judge or self._built_in == "contains"):
            self.reader = reading.as_prose
        if study.rubric or self._scores_the_attempt:
            self.reader = reading.open_ended
        # A judge should see the answer alone, so the agent is asked once more to mark it.
        self.reminders = 0 if self._scores_the_attempt else None
        if judge:
            self.reminders = 0 if study.own_agent or study.prepared.max_steps == 1 else 1

    def grade(self, task: FileTask, context: Context, answer: str, reply: str) -> Grade:
        if self._judge:
            return self._judge.grade(task, answer)
        if self._own and self._scores_the_attempt:
            return grade_the_attempt(self._own, task, context, answer, reply)
        if not task.answer:
            return Grade(0.0)
        if self._own:
            return grade_the_answer(self._own, task, answer)
        return Grade(self._score(task, context.recorder, answer))

    def _score(self, task: FileTask, recorder: Recorder, answer: str) -> float:
        """Return the best score that the answer gets against the right one or its alternatives."""
        right = [task.answer, *task.alternatives]
        is_same = partial(self._is_right, recorder)
        if self._built_in == "gaia":  # the official rule, with nothing added
            return float(any(is_same(answer, one, task.question) for one in right))
        answer = self._without_its_meaning(answer)
        if self._is_another_label(answer, right, task.question):
            return 0.0
        is_right: IsRight = partial(same_items, is_right=is_same) if self._in_any_order else is_same

        def is_one_of_them(given: str) -> bool:
            return any(is_right(given, one, task.question) for one in right)

        # Naming several of the right answers, and nothing else, is right too.
        names_several = bool(task.alternatives) and is_list_of(answer, is_one_of_them)
        return float(names_several or is_one_of_them(answer))

    def _without_its_meaning(self, answer: str) -> str:
        """Return 1 for "1 (positive)", if 1 is a label, and the instructions say that it stands for that."""
        found = _CODE_WITH_A_MEANING.fullmatch(answer)
        if not found or label_key(found[1]) not in self._labels:
            return answer
        code, meaning = found[1], re.escape(found[2])
        explained = rf"(?<!\w){code}(?: is| means| for| ?[=:(-]) ?{meaning}\b|\b{meaning}(?: is| ?[=:(]) ?{code}(?!\w)"
        return code if re.search(explained, self._instructions, re.IGNORECASE) else answer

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
