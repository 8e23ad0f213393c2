"""What the evidence says of a study."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self

from xplearn import stats
from xplearn.campaign.arm import Context, Result
from xplearn.core.data import Data
from xplearn.methods.method import Feedback
from xplearn.providers.usage import TotalUsage
from xplearn.stats.comparison import Comparison, by_task, corrected, mean_by_task
from xplearn.stats.estimates import Estimate
from xplearn.study.compare.plan import SeedLog
from xplearn.study.compare.settings import MethodPlan, StudySettings
from xplearn.study.figures import EpisodeTotals, part_width
from xplearn.study.seeds import Across, SeedResult, paired_comparison

MOST_ENTRIES, LONGEST_ENTRY = 200, 2000
FEWEST_TO_BLAME = 3
"""So many of a method's own replies must have been unusable, with none usable, for the set-up to be at fault."""


class MethodResult(Data):
    score: Estimate | None
    """This is the mean score, or null until every seed has ended, since the first tasks are no fair sample."""
    first_attempts: Estimate | None
    """This is the mean score of the first attempts, for a method that is scored on its last."""
    each_seed: list[float]
    comparison: Comparison | None = None
    scored: int
    """This counts the scored tasks or episodes, under all seeds."""
    attempts: int
    advised: int | None
    """So many of the scored tasks were given advice. It is null for a method that gives none by design."""
    causes: dict[str, int]
    """This counts the scored tasks that each kind of failure ended. They count with the score that they had."""
    usage: TotalUsage
    own_usage: TotalUsage
    """This is the part of `usage` that the method spent on learning, outside the agent's steps."""
    searches: int
    """This counts the searches and embeddings, which run on this machine and cost nothing."""
    lost_steps: int
    unusable_own_replies: int
    problem: str
    """If the agent or the method got no usable reply at all, this says why the first was of no use."""
    curve_episodes: list[int]
    curve: list[float]
    """The curve holds the mean score over the seeds in each part of the learning, up to `curve_episodes`."""
    memory_entries: int
    memory: list[str]
    """These are the last entries, cut to a length, that the first seed's memory held at the end."""


class StudyResult(Result):
    kind: Literal["study"] = "study"
    label: str
    is_game: bool
    measure: str
    feedback: Feedback
    episodes: int
    """This counts the tasks or episodes for each seed."""
    learn: int | None
    seeds: int
    duplicates: dict[str, str]
    methods: dict[str, MethodResult]

    def comparisons(self) -> list[Comparison]:
        return [method.comparison for method in self.methods.values() if method.comparison]

    @classmethod
    def of(cls, study: StudySettings, runs: Mapping[str, Sequence["FinishedUnit"]]) -> Self:
        inputs = study.given
        measure = "accuracy" if inputs.tasks and not study.scorer else "mean score"
        tables = {name: [unit.log.scored for unit in units] for name, units in runs.items() if _has_ended(units)}
        found = []
        for plan in inputs.methods:
            against = "retry" if plan.scores_last_attempt and plan.name != "retry" else inputs.methods[0].name
            is_reversed = plan.name == "retry" and inputs.methods[0].scores_last_attempt
            if plan.name != against and not is_reversed and {plan.name, against} <= tables.keys():
                what = measure + f" within {plan.attempts} attempts" * plan.scores_last_attempt
                found.append(_compare(study, (plan.name, against), what, tables[plan.name], tables[against]))
        comparisons = {comparison.method: comparison for comparison in corrected(found)}
        return cls(
            label=inputs.label,
            is_game=not inputs.tasks,
            measure=measure,
            feedback=study.feedback,
            episodes=inputs.episodes,
            learn=study.learn,
            seeds=len(study.seeds.all),
            duplicates=inputs.duplicates,
            methods={
                plan.name: _method_result(study, plan, runs[plan.name], comparisons.get(plan.name))
                for plan in inputs.methods
            },
        )


class FinishedUnit(NamedTuple):
    log: SeedLog
    context: Context


Table = Sequence[Mapping[int, EpisodeTotals]]
"""A table holds each seed's scored attempts, by the position of their task."""


def _has_ended(units: Sequence[FinishedUnit]) -> bool:
    return not any(unit.context.stopped for unit in units)


def _scores(table: Table) -> list[list[float]]:
    return [[row[position].reward for position in sorted(row)] for row in table]


def _across(table: Table) -> Across:
    runs = [SeedResult.of(seed, len(row), *zip(*row.values(), strict=True)) for seed, row in enumerate(table)]
    across = Across.of(runs, 0, None)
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


def _method_result(
    study: StudySettings, plan: MethodPlan, units: Sequence[FinishedUnit], comparison: Comparison | None
) -> MethodResult:
    logs, has_ended = [unit.log for unit in units], _has_ended(units)
    model = client.model if (client := units[0].context.client) else None
    tries = [(one, unit.log) for unit in units if unit.context.client for one in unit.context.client.tries]
    length = len(logs[0].learning_scores) if has_ended else 0
    count = min(max(length // 10, 1), 10) if study.given.tasks else -(-length // part_width(length))
    parts = [slice(length * part // count, length * (part + 1) // count) for part in range(count if length else 0)]
    problems = [
        log.of_the_agent.problem("the agent's", 1, has_ended)
        or log.of_the_method.problem("the method's own", FEWEST_TO_BLAME, has_ended)
        for log in logs
    ]
    return MethodResult(
        score=_mean(study, [log.scored for log in logs]) if has_ended else None,
        first_attempts=_mean(study, [log.first_attempts for log in logs])
        if has_ended and plan.scores_last_attempt
        else None,
        each_seed=[stats.mean(row) or 0.0 for row in _scores([log.scored for log in logs])] if has_ended else [],
        comparison=comparison,
        scored=sum(len(log.scored) for log in logs),
        attempts=sum(log.attempts for log in logs),
        advised=sum(log.advised for log in logs) if plan.gives_advice else None,
        causes=dict(sorted(sum((log.causes for log in logs), Counter[str]()).items())),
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
