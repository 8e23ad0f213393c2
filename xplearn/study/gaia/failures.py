"""After some failures a run cannot be accepted. Each is put in words that say what to change.

The arm asks as its trials end, in order to halt early, and the gates ask at the end. A problem that is found stays one
however the other trials end, so a run that was halted with several jobs is halted in replay too.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from xplearn.methods.summaries.library import RetrievalSettings
from xplearn.study.gaia.figures import Trial
from xplearn.study.gaia.settings import Condition
from xplearn.study.gaia.trials import TrialPlan

FIRST_TASKS = 5
"""A model that gives no usable reply to this many tasks at the start of a phase is given no more."""


def by_phase(plans: Mapping[str, TrialPlan], trials: Iterable[Trial]) -> dict[str, list[Trial | None]]:
    """Return each phase's trials in their planned order, with None for each that has not ended."""
    ended = {trial.unit: trial for trial in trials if trial.ended}
    phases: dict[str, list[Trial | None]] = {}
    for unit, plan in plans.items():
        phases.setdefault("learning" if plan.condition == "learning" else "evaluation", []).append(ended.get(unit))
    return phases


def failed_calls(trials: Sequence[Trial | None]) -> list[Trial]:
    return [trial for trial in trials if trial and trial.ending == "failed_call"]


def count_causes(trials: Sequence[Trial]) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in sorted(Counter(str(t.cause) for t in trials).items()))


def phase_problem(phase: str, trials: Sequence[Trial | None], at_least: float) -> str | None:
    """Return why the learning or evaluation trials can give no result, or None if they still can."""
    failed = failed_calls(trials)
    if len(trials) - len(failed) < round(at_least * len(trials), 6):
        return (
            f"{len(failed):,} of {len(trials):,} {phase} trials ended in a failed call ({count_causes(failed)}),"
            f" and at least {100 * at_least:g}% must end without one"
        )
    first = [trial for trial in takewhile(lambda trial: trial and trial.cause, trials) if trial]
    unusable = [trial for trial in first if trial.cause == "unusable_replies"]
    if len(first) == len(trials) or (unusable and len({trial.task for trial in first}) >= FIRST_TASKS):
        example = (unusable or first)[0]
        return (
            f"none of the first {len(first):,} {phase} trials came to a usable reply"
            f" ({example.unit} {example.problem}); try another model, a higher model.max_tokens or --small-model"
        )
    return None


def summary_problem(plans: Mapping[str, TrialPlan], so_far: Iterable[Trial], failures_in_a_row: int) -> str | None:
    """Return why the summaries of the trials that learn, in either phase, are of no use, or None if they may be."""
    ended = {trial.unit: trial for trial in so_far if trial.ended and not trial.awaits_summary}
    trials = [ended.get(unit) for unit, plan in plans.items() if plan.learns]
    row: list[Trial] = []
    for trial in trials:
        if trial is None or trial.learned:
            row = []
        elif trial.summary_failed:
            row.append(trial)
            if len(row) == failures_in_a_row:
                return _advice(f"{len(row):,} summaries in a row failed", trial)
    if row and all(trial and not trial.learned for trial in trials):
        return _advice(f"every summary failed, {len(row):,} in all", row[-1])
    return None


def why_unreached(condition: Condition, stored: int, retrieval: RetrievalSettings) -> str:
    """Return what to tell a user whose store of `stored` experiences reaches no task in this condition."""
    if not stored:
        return (
            "the store is empty, since no task was both solved and summarised;"
            " learn from more or easier tasks, use a stronger model, or name a store with --experience-db"
        )
    if condition == "unrelated":
        return (
            f"no task would be given unrelated experience, since the store ({stored:,} in all) has none below the"
            " threshold for a task that retrieves any; learn from more varied tasks, or drop the condition unrelated"
        )
    return (
        f"no task would be given any experience, since none in the store ({stored:,} in all) passes the filters with a"
        f" similarity of {retrieval.threshold:g}; lower retrieval.threshold (--threshold), loosen the filters, or learn"
        " from tasks that are more like the evaluated ones"
    )


def _advice(problem: str, last: Trial) -> str:
    return (
        f"{problem} ({last.unit} {last.not_learned});"
        " change summary.model or summary.prompt, or raise model.max_tokens if the replies were cut off"
    )
