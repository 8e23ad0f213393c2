import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, Self

from xplearn import stats
from xplearn.campaign.arm import Result
from xplearn.core.data import Data, unless_empty
from xplearn.methods.method import Feedback
from xplearn.providers.usage import TotalUsage
from xplearn.stats.comparison import Comparison, by_task, corrected, mean_by_task
from xplearn.stats.estimates import Estimate
from xplearn.study.compare.plan import SeedLog, WrongAnswer
from xplearn.study.compare.settings import MethodPlan, StudySettings
from xplearn.study.figures import EpisodeTotals, part_width
from xplearn.study.seeds import Across, SeedResult, SeedUnit, paired_comparison

MOST_ENTRIES, LONGEST_ENTRY = 200, 2000
MOST_QUOTED = 3
FEWEST_TO_BLAME = 3
"""The gate fails once this many of a method's own replies were unusable, and none was usable."""


class MethodResult(Data):
    score: Estimate | None
    """The mean score is null until every seed has ended, since the first tasks are no fair sample."""
    first_attempts: Estimate | None
    """A method that is scored on its last attempts also has the mean score of its first ones."""
    each_seed: list[float]
    comparison: Comparison | None = None
    scored: int
    """The count covers the tasks or episodes of all seeds."""
    attempts: int
    advised: int | None
    """The count of scored tasks that were given advice is null for a method that gives none by design."""
    causes: dict[str, int]
    """Each kind of failure ended this many scored tasks. They count with the score that they had."""
    wrong_answers: int = unless_empty(0)
    near_misses: int = unless_empty(0)
    """So many of the wrong answers may be wrong only in their form, as one that contains the right answer is."""
    first_near_misses: list[WrongAnswer] = unless_empty([])
    first_gains: list[WrongAnswer] = unless_empty([])
    """The baseline gave these wrong answers, which are no labels, to tasks that this method got right."""
    unlisted_answers: int = unless_empty(0)
    """So many of the wrong answers are none of the labels that the agent was told."""
    shortened: int = unless_empty(0)
    """So many prompts were too long for the context, and were sent again with less of the memory."""
    usage: TotalUsage
    own_usage: TotalUsage
    """The method spent this part of `usage` on learning, outside the agent's steps."""
    searches: int
    """Searches and embeddings run on the user's machine, and cost nothing."""
    lost_steps: int
    unusable_own_replies: int
    problem: str
    """If the agent or the method got no usable reply at all, this says why the first was of no use."""
    curve_episodes: list[int]
    curve: list[float]
    """The curve holds the mean score over the seeds in each part of the learning, up to `curve_episodes`."""
    memory_entries: int
    memory: list[str]
    """The first seed's memory ended with these entries. Long ones are cut, and only the last are kept."""


class StudyResult(Result):
    kind: Literal["study"] = "study"
    label: str
    is_game: bool
    measure: str
    feedback: Feedback
    episodes: int
    """Each seed has this many tasks or episodes."""
    learn: int | None
    seeds: int
    duplicates: dict[str, str]
    has_unexplained_codes: bool = unless_empty(False)
    """The labels are bare numbers, and no instructions say what they stand for."""
    methods: dict[str, MethodResult]

    def comparisons(self) -> list[Comparison]:
        return [method.comparison for method in self.methods.values() if method.comparison]

    @classmethod
    def of(cls, study: StudySettings, runs: Mapping[str, Sequence[SeedUnit[SeedLog]]]) -> Self:
        inputs = study.given
        measure = "accuracy" if inputs.tasks and not study.own_scorer else "mean score"
        tables = {name: [unit.log.scored for unit in units] for name, units in runs.items() if _has_ended(units)}
        found = []
        for plan in inputs.methods:
            against = "retry" if plan.scores_last_attempt and plan.name != "retry" else inputs.methods[0].name
            is_reversed = plan.name == "retry" and inputs.methods[0].scores_last_attempt
            if plan.name != against and not is_reversed and {plan.name, against} <= tables.keys():
                what = f"{measure} within {plan.attempts} attempts" if plan.scores_last_attempt else measure
                found.append(_compare(study, (plan.name, against), what, tables[plan.name], tables[against]))
        comparisons = {comparison.method: comparison for comparison in corrected(found)}
        baseline = runs[inputs.methods[0].name][0].log
        return cls(
            label=inputs.label,
            is_game=not inputs.tasks,
            measure=measure,
            feedback=study.feedback,
            episodes=inputs.episodes,
            learn=study.learned_from,
            seeds=len(study.seeds.all),
            duplicates=inputs.duplicates,
            has_unexplained_codes=inputs.has_unexplained_codes,
            methods={
                plan.name: _method_result(study, plan, runs[plan.name], baseline, comparisons.get(plan.name))
                for plan in inputs.methods
            },
        )


Table = Sequence[Mapping[int, EpisodeTotals]]
"""A table holds each seed's scored attempts, by the position of their task."""


def _has_ended(units: Sequence[SeedUnit[SeedLog]]) -> bool:
    return not any(unit.context.stopped for unit in units)


def _scores(table: Table) -> list[list[float]]:
    return [[row[position].reward for position in sorted(row)] for row in table]


def _across(table: Table) -> Across:
    across = Across.of([SeedResult.of_totals(seed, list(row.values())) for seed, row in enumerate(table)], 0, None)
    assert across is not None
    return across


def _mean(study: StudySettings, table: Table) -> Estimate:
    """Return the mean score. The unit is the task; in a game, whose episodes are one task, it is the seed."""
    return mean_by_task(_scores(table)) if study.given.tasks else _across(table).mean_score


def _compare(study: StudySettings, names: tuple[str, str], measure: str, ours: Table, theirs: Table) -> Comparison:
    if study.given.tasks:
        return by_task(*names, measure, _scores(ours), _scores(theirs))
    found = paired_comparison(_across(ours), _across(theirs), names)
    assert found is not None
    return found.model_copy(update={"measure": measure})


def _parts_of_curve(length: int, is_game: bool) -> list[slice]:
    """Return the parts of the learning that each give a point. A part has at least ten tasks, where there are ten."""
    if not length:
        return []
    count = math.ceil(length / part_width(length)) if is_game else min(max(length // 10, 1), 10)
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def _gains(method: SeedLog, baseline: SeedLog) -> list[WrongAnswer]:
    return [wrong for position, wrong in baseline.free_answers.items() if method.scored[position].reward == 1]


def _method_result(
    study: StudySettings,
    plan: MethodPlan,
    units: Sequence[SeedUnit[SeedLog]],
    baseline: SeedLog,
    comparison: Comparison | None,
) -> MethodResult:
    logs, has_ended = [unit.log for unit in units], _has_ended(units)
    scored, first_attempts = [log.scored for log in logs], [log.first_attempts for log in logs]
    model = client.model if (client := units[0].context.client) else None
    tries = [(one, unit.log) for unit in units if unit.context.client for one in unit.context.client.tries]
    parts = _parts_of_curve(len(logs[0].learning_scores), is_game=not study.given.tasks) if has_ended else []
    near_misses = [miss for log in logs for miss in log.near_misses]
    problems = [
        log.of_the_agent.problem("the agent's", 1, has_ended)
        or log.of_the_method.problem("the method's own", FEWEST_TO_BLAME, has_ended)
        for log in logs
    ]
    return MethodResult(
        score=_mean(study, scored) if has_ended else None,
        first_attempts=_mean(study, first_attempts) if has_ended and plan.scores_last_attempt else None,
        each_seed=[stats.mean(row) or 0.0 for row in _scores(scored)] if has_ended else [],
        comparison=comparison,
        scored=sum(map(len, scored)),
        attempts=sum(log.attempts for log in logs),
        advised=sum(log.advised for log in logs) if plan.gives_advice else None,
        causes=dict(sorted(sum((log.causes for log in logs), Counter[str]()).items())),
        wrong_answers=sum(log.wrong_answers for log in logs),
        near_misses=len(near_misses),
        first_near_misses=near_misses[:MOST_QUOTED],
        first_gains=_gains(logs[0], baseline)[:MOST_QUOTED] if has_ended else [],
        unlisted_answers=sum(log.unlisted_answers for log in logs),
        shortened=sum(log.shortened for log in logs),
        usage=TotalUsage.of([one for one, _ in tries], model),
        own_usage=TotalUsage.of([one for one, log in tries if one.call not in log.step_calls], model),
        searches=sum(log.searches for log in logs),
        lost_steps=sum(log.of_the_agent.count.failures for log in logs),
        unusable_own_replies=sum(log.of_the_method.count.failures for log in logs),
        problem=next(filter(None, problems), ""),
        curve_episodes=[part.stop for part in parts],
        curve=[stats.mean([s for log in logs for s in log.learning_scores[part]]) or 0.0 for part in parts],
        memory_entries=len(logs[0].memory),
        memory=[entry[:LONGEST_ENTRY] for entry in logs[0].memory[-MOST_ENTRIES:]],
    )
