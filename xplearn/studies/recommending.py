"""A study's methods compete on their first attempts, and on what they cost in use."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from xplearn import stats
from xplearn.methods.catalog import shipped_name
from xplearn.stats.choosing import Candidate, CostUnit, Recommendation, recommend
from xplearn.stats.race import Race
from xplearn.studies.inputs import MethodPlan
from xplearn.studies.log import Log, task_means
from xplearn.studies.settings import StudySettings

Logs = Mapping[str, Sequence[Log]]
"""Each method has a log for each seed."""


def rivals_in(study: StudySettings) -> list[MethodPlan]:
    """Return the methods that compete. A control does not, nor does one whose first attempt is the baseline's."""

    def only_retries(plan: MethodPlan) -> bool:
        return plan.scores_last_attempt and shipped_name(plan.name) is not None

    of_each_model = ((plans[0], plans[1:]) for plans in study.prepared.by_model)
    found = [plan for first, others in of_each_model for plan in (first, *(o for o in others if not only_retries(o)))]
    return [plan for plan in found if not plan.follows]


def is_recommended_on(study: StudySettings) -> bool:
    """Return whether the study scores several methods on tasks. The episodes of a game are not independent tasks."""
    inputs = study.prepared
    return not study.is_game and inputs.has_answers and not study.only_learns and len(inputs.methods) > 1


def recommendation_of(study: StudySettings, logs: Logs) -> Recommendation:
    return recommend(*_candidates(study, rivals_in(study), logs, len(study.prepared.scored_tasks)))


def race_of(study: StudySettings) -> Race:
    return Race([plan.key for plan in rivals_in(study)], len(study.prepared.scored_tasks))


def look(race: Race, study: StudySettings, logs: Logs, tasks: int) -> None:
    """Let the race see the scores on the first so many tasks."""
    running = [plan for plan in rivals_in(study) if plan.key in race.running]
    race.look(*_candidates(study, running, logs, tasks))


def _candidates(
    study: StudySettings, plans: Sequence[MethodPlan], logs: Logs, tasks: int
) -> tuple[dict[str, Candidate], CostUnit]:
    plans = [plan for plan in plans if not _is_the_baseline_again(study, plan, logs)] or plans
    costs, unit = _costs({plan.key: logs[plan.key] for plan in plans})
    candidates = {}
    for plan in plans:
        seeds = [task_means(log.first_attempts if plan.scores_last_attempt else log.scored) for log in logs[plan.key]]
        thirds = _middle_and_last_third(study, seeds) if study.learns_while_scored else ()
        candidates[plan.key] = Candidate([scores[:tasks] for scores in seeds], costs[plan.key], *thirds)
    return candidates, unit


def _is_the_baseline_again(study: StudySettings, plan: MethodPlan, logs: Logs) -> bool:
    """A method that gave no advice could be ahead of the agent with no memory only by chance."""
    has_a_baseline = plan.beside("none") in logs
    return has_a_baseline and plan.gives_advice and not any(log.advised for log in logs[plan.key])


def _middle_and_last_third(study: StudySettings, seeds: Sequence[Sequence[float]]) -> list[list[float]]:
    """Return the scores in those parts of the stream. A task that is there in several orders has their mean."""
    thirds = []
    for part in study.thirds[1:]:
        by_task: defaultdict[int, list[float]] = defaultdict(list)
        for seed, scores in zip(study.all_seeds, seeds, strict=True):
            for position in study.order(seed)[1][part]:
                by_task[position].append(scores[position - study.prepared.learn])
        thirds.append([stats.mean(by_task[position]) or 0.0 for position in sorted(by_task)])
    return thirds


def _costs(logs: Logs) -> tuple[dict[str, float], CostUnit]:
    """Return what each method costs a task, in the first unit that is known for all and tells them apart."""
    units: tuple[CostUnit, ...] = ("dollars", "tokens")
    for unit in units:
        if not any(unit in log.in_use.unknown for of_method in logs.values() for log in of_method):
            costs = _per_task(logs, unit)
            if any(costs.values()):
                return costs, unit
    return _per_task(logs, "calls"), "calls"


def _per_task(logs: Logs, unit: CostUnit) -> dict[str, float]:
    return {
        key: sum(log.in_use.spent[unit] for log in of_method) / sum(log.in_use.tasks for log in of_method)
        for key, of_method in logs.items()
    }
