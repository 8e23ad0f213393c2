"""A study shows its progress, and ends early once one of its gates can no longer pass.

The gates ask the same questions at the end. What is found stays so however the other trials end, so a run that was
halted with several jobs is halted in a replay too.
"""

import itertools
import threading
from collections import Counter

from xplearn.campaign.arm import Context
from xplearn.campaign.episodic import FailureMonitor
from xplearn.campaign.failures import OPENING, FailureCount, Kind
from xplearn.core.events import Progress
from xplearn.methods.catalog import learns
from xplearn.studies.inputs import MethodPlan
from xplearn.studies.settings import StudySettings
from xplearn.studies.trial import Trial

FEWEST_TO_BLAME = 3
"""The gate fails once this many of a method's own replies were unusable, and none was usable."""


def trials_of(study: StudySettings, plan: MethodPlan) -> tuple[int, int]:
    """Return how many trials of one seed the method only learns from, and how many are scored."""
    inputs = study.prepared
    return inputs.learn if learns(plan.name) else 0, (inputs.episodes - inputs.learn) * study.repeats


def most_attempts(study: StudySettings, plan: MethodPlan) -> int:
    learning, scored = trials_of(study, plan)
    return learning * plan.attempts + scored * (plan.attempts if study.learns_while_scored else 1)


def have_too_few_run(failed: int, planned: int, at_least: float) -> bool:
    return planned - failed < round(at_least * planned, 6)


def gave_no_usable_reply(count: FailureCount, in_a_row: int | None = None) -> bool:
    """Return whether the first ten replies were all of no use, or so many in a row."""
    return count.in_opening == OPENING or (in_a_row is not None and count.most_in_a_row >= in_a_row)


def have_all_failed(own_replies: FailureCount, is_strict: bool) -> bool:
    """Return whether none of a method's own replies was of use. One such reply is enough only for a strict gate."""
    fewest = 1 if is_strict else FEWEST_TO_BLAME
    return own_replies.failures == own_replies.tries >= fewest


class StudyMonitor:
    def __init__(self, study: StudySettings, context: Context) -> None:
        seeds, methods = len(study.all_seeds), study.prepared.methods
        self._context, self._what = context, "episodes" if study.is_game else "tasks"
        learning, scored = (
            seeds * sum(column) for column in zip(*(trials_of(study, one) for one in methods), strict=True)
        )
        self._planned = {False: learning, True: scored}
        self._done = itertools.count(1)
        self._failed_calls: Counter[bool] = Counter()
        self._lock = threading.Lock()
        self._failures = {plan.key: FailureMonitor(context, _most_tries(study, plan)) for plan in methods}

    def failed(self, plan: MethodPlan, kind: Kind, of_the_seed: FailureCount, has_gaps: bool) -> None:
        """Note a failure. With gaps, earlier trials are unfinished, so nothing is known of rows of failures."""
        self._failures[plan.key].failed(kind, of_the_seed)
        gate = self._context.gates.get("usable_replies")
        is_of_replies = kind == "replies" or (kind == "moves" and plan.calls_a_step > 0)
        if gate and is_of_replies and not has_gaps:
            in_a_row = gate.failures_in_a_row if kind == "replies" else None
            if gave_no_usable_reply(of_the_seed, in_a_row):
                self._context.broken(gate.name)

    def learned(self, own_replies: FailureCount) -> None:
        """Note that a method has learned all that it will, so that no scoring is paid for if that came to nothing."""
        gate = self._context.gates.get("usable_replies")
        if gate and have_all_failed(own_replies, is_strict=gate.failures_in_a_row is not None):
            self._context.broken(gate.name)

    def ended(self, plan: MethodPlan, trial: Trial, has_failed_call: bool) -> None:
        context, is_scored = self._context, trial.plan.is_scored
        if trial.saw_its_question:
            context.broken("no_question_from_web")
        if has_failed_call and (gate := context.gates.get("trials_ran")):
            with self._lock:
                self._failed_calls[is_scored] += 1
                failed = self._failed_calls[is_scored]
            if have_too_few_run(failed, self._planned[is_scored], gate.at_least):
                context.broken(gate.name)
        self.show_progress(plan)

    def show_progress(self, plan: MethodPlan, trials: int = 1) -> None:
        *_, done = itertools.islice(self._done, trials)
        self._context.emit(Progress(self._context.unit, plan.key, done, sum(self._planned.values()), self._what))


def _most_tries(study: StudySettings, plan: MethodPlan) -> dict[Kind, int]:
    episodes = len(study.all_seeds) * most_attempts(study, plan)
    steps = episodes * study.prepared.max_steps
    replies = 10**9 if plan.own_calls is None else episodes * plan.own_calls  # a user's method may ask at will
    return {"moves": steps, "notes": steps - episodes, "replies": replies, "episodes": episodes}
