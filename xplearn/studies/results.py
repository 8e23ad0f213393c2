"""The logs of a study's conditions are turned into its result."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, permutations
from typing import Literal

from xplearn import stats
from xplearn.campaign.failures import FailureCount, Kind
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.treasure_hunt.solving.shortest import shortest_length
from xplearn.methods.catalog import METHODS, owner_of
from xplearn.methods.method import Method
from xplearn.providers.model import Model
from xplearn.providers.usage import TotalUsage
from xplearn.stats import paired
from xplearn.stats.comparison import Comparison, by_task, corrected, mean_by_task
from xplearn.stats.estimates import Estimate
from xplearn.stats.orders import Scores, Table
from xplearn.stats.race import Race
from xplearn.stats.seeds import Across, SeedResult, paired_comparison, part_width
from xplearn.studies.agent_figures import AgentFigures
from xplearn.studies.broken_agent import sign_of_a_broken_agent
from xplearn.studies.condition import Condition
from xplearn.studies.figures import Fairness, Gain, Learning, MethodResult, StudyResult, Tally, method_of
from xplearn.studies.gaia.inputs import OWN_QUESTION
from xplearn.studies.inputs import MethodPlan, StudyInputs
from xplearn.studies.log import Log, Trials, WrongAnswer, as_wrong_answer, task_means
from xplearn.studies.monitor import FEWEST_TO_BLAME, gave_no_usable_reply, trials_of
from xplearn.studies.recommending import is_recommended_on, recommendation_of
from xplearn.studies.same_agent import sign_of_another_agent
from xplearn.studies.settings import StudySettings

MOST_ENTRIES, LONGEST_ENTRY = 200, 2000
MOST_QUOTED = 3


def result_of(
    study: StudySettings, conditions: Mapping[str, Sequence[Condition]], model: Model | None, race: Race | None
) -> StudyResult:
    inputs, equipment, agent = study.prepared, study.prepared.equipment, study.prepared.own_agent
    logs = {name: [condition.log for condition in of_method] for name, of_method in conditions.items()}
    every_log = list(chain(*logs.values()))
    of_the_agent = AgentFigures.of(agent.label, (log.of_the_agent for log in every_log)) if agent else None
    has_its_own_scores = study.own_scorer or (of_the_agent and of_the_agent.scored_itself)
    is_right_or_wrong = inputs.judge or (inputs.has_expected_answers and not has_its_own_scores)
    measure = "accuracy" if inputs.tasks and is_right_or_wrong else "mean score"
    methods = {plan.key: _method_result(study, plan, conditions[plan.key], model, race) for plan in inputs.methods}
    within = [pair for plans in inputs.by_model for pair in _pairs_of_one_model(plans)]
    comparisons = _comparisons(study, [*within, *_pairs_across_models(inputs.by_model)], logs, methods, measure, race)
    of_one_model = {(name, against) for name, against, _ in within}
    across_models = [one for one in comparisons if (one.method, one.against) not in of_one_model]
    for comparison in (one for one in comparisons if one not in across_models):
        name, against = comparison.method, comparison.against
        is_over_placebo = method_of(against) == "placebo"
        found: dict[str, object] = {"over_placebo" if is_over_placebo else "comparison": comparison}
        is_its_main_comparison = not is_over_placebo or method_of(name) == inputs.methods[0].name
        if inputs.tasks and is_its_main_comparison:
            found["gain"] = _gain(study, logs[name], logs[against])
            found["first_gains"] = _gains(logs[name][0], logs[against][0])
        methods[name] = methods[name].model_copy(update=found)
    if of_the_agent:
        of_the_agent = of_the_agent.model_copy(update={"problem": sign_of_another_agent(study, logs)})
    recommendation, problem = None, ""
    if is_recommended_on(study) and all(of.score and not of.problem for of in methods.values()):
        problem = sign_of_a_broken_agent(study, logs)
        if not (problem or (of_the_agent and of_the_agent.problem)):
            recommendation = race.recommendation if race else recommendation_of(study, logs)
    tries = chain.from_iterable(one.tries for one in chain(*conditions.values()))
    has_setups = any(log.setups for log in every_log)
    waiting = (one.seconds for one in tries if one.reply)
    return StudyResult(
        label=inputs.label,
        is_game=study.is_game,
        measure=measure,
        feedback=study.feedback,
        episodes=inputs.episodes,
        learn=None if study.is_stream else inputs.learn,
        keeps_learning=study.keep_learning,
        stops_early=study.stop_early,
        is_unaided=(study.unaided or not study.learns) and not study.is_stream,
        seeds=len(study.all_seeds),
        repeats=study.repeats,
        batch=study.batch,
        unscored=_why_unscored(inputs),
        duplicates=inputs.duplicates,
        seen_before=inputs.seen_before,
        has_unexplained_codes=inputs.has_unexplained_codes,
        max_score=next((log.max_score for log in every_log if log.max_score is not None), None),
        seconds=stats.total(chain(waiting, (log.seconds for log in every_log))) if study.is_game else None,
        tools=[tool.name for tool in equipment.kit.tools] if equipment else [],
        sandbox=equipment.kit.sandbox if equipment else None,
        withheld_tools=equipment.kit.withheld if equipment else [],
        unreached=next((log.unreached for log in every_log if log.unreached), ""),
        fairness=_fairness(inputs, logs, model.aliases if model else []) if has_setups else None,
        models={plans[0].model.label: [plan.key for plan in plans] for plans in inputs.by_model if plans[0].model},
        across_models=across_models,
        agent=of_the_agent,
        recommendation=recommendation,
        problem=problem,
        methods=methods,
    )


def _why_unscored(inputs: StudyInputs) -> Literal["own_question", "test_split"] | None:
    if inputs.has_answers:
        return None
    return "own_question" if [task.id for task in inputs.tasks] == [OWN_QUESTION] else "test_split"


Pair = tuple[str, str, MethodPlan]
"""The method with the first key is compared with that with the second, at as many attempts as the plan allows."""


def _pairs_of_one_model(plans: Sequence[MethodPlan]) -> Iterator[Pair]:
    """Yield each method with its control. Each pair comes once."""
    first, keys = plans[0], {plan.name: plan.key for plan in plans}
    for plan in plans:
        name, against = plan.name, first.name
        if METHODS.get(name, Method).baseline_method in keys:
            continue  # its baseline yields the pair
        if (owner := plan.follows or owner_of(name)) != name:
            name, against = owner, plan.name
        elif plan.scores_last_attempt and plan.name != "retry":
            against = "retry"
        is_control_of_the_first = name == "retry" and first.scores_last_attempt
        has_the_first_as_control = first.follows == name and not plan.follows
        if not (name == against or is_control_of_the_first or has_the_first_as_control):
            yield keys[name], keys[against], plan


def _pairs_across_models(by_model: Sequence[Sequence[MethodPlan]]) -> Iterator[Pair]:
    """Yield each model's methods with each other model's baseline, if they have as many attempts."""
    for (ours, plans), (theirs, (baseline, *_)) in permutations(enumerate(by_model), 2):
        for plan in plans[1:] if ours < theirs else plans:
            if plan.model and not plan.follows and plan.scores_last_attempt == baseline.scores_last_attempt:
                yield plan.key, baseline.key, plan


def _comparisons(
    study: StudySettings,
    pairs: Sequence[Pair],
    logs: Mapping[str, Sequence[Log]],
    methods: Mapping[str, MethodResult],
    measure: str,
    race: Race | None,
) -> list[Comparison]:
    """Return the comparison of each pair that has ended, corrected for their number."""
    found = []
    for name, against, plan in pairs:
        if not (methods[name].score and methods[against].score):
            continue
        what = f"{measure} within {plan.attempts} attempts" if plan.scores_last_attempt else measure
        if study.is_game:
            comparison = paired_comparison(methods[name].across, methods[against].across, (name, against))
            assert comparison is not None
            found.append(comparison.model_copy(update={"measure": what}))
        else:
            comparison = by_task(name, against, what, *_on_shared_tasks(logs[name], logs[against]))
            found.append(race.widened(comparison) if race else comparison)
    return corrected(found)


def _scored(logs: Sequence[Log]) -> list[list[float]]:
    return [task_means(log.scored) for log in logs]


def _on_shared_tasks(ours: Sequence[Log], theirs: Sequence[Log]) -> tuple[Scores, Scores]:
    """Return the scores of two methods on the tasks that both had. After an early stop, one may have had fewer."""
    shared = min(len(ours[0].scored), len(theirs[0].scored))
    return [row[:shared] for row in _scored(ours)], [row[:shared] for row in _scored(theirs)]


def _gain(study: StudySettings, ours: Sequence[Log], theirs: Sequence[Log]) -> Gain:
    our_scores, their_scores = _on_shared_tasks(ours, theirs)
    differences = Table.of(our_scores).less(Table.of(their_scores)).task_means()
    by_id = list(zip((task.id for task in study.prepared.scored_tasks), differences, strict=False))
    return Gain(
        helped=[task for task, difference in by_id if difference > 0],
        hurt=[task for task, difference in by_id if difference < 0],
        detectable_difference=paired.detectable_difference(differences),
    )


def _gains(method: Log, baseline: Log) -> list[WrongAnswer]:
    won = {position for position, repeats in method.scored.items() if repeats[0].victory}
    gained = [wrong for position, wrong in baseline.free_answers.items() if position in won]
    return list(map(as_wrong_answer, gained[:MOST_QUOTED]))


def _across(study: StudySettings, seeds: Mapping[int, Trials], marked_seed: int) -> Across | None:
    runs = [SeedResult.of_totals(seed, [episode for (episode,) in trials.values()]) for seed, trials in seeds.items()]
    world = study.prepared.adventure.game.world if study.prepared.adventure else None
    return Across.of(runs, marked_seed, shortest_length(world) if world else None)


def _mean(study: StudySettings, seeds: Mapping[int, Trials]) -> Estimate:
    """Return the mean score. The unit is the task; in a game, whose episodes are one task, it is the seed."""
    if not study.is_game:
        return mean_by_task(list(map(task_means, seeds.values())))
    across = _across(study, seeds, study.prepared.seed)
    assert across is not None
    return across.mean_score


def _method_result(
    study: StudySettings, plan: MethodPlan, conditions: Sequence[Condition], model: Model | None, race: Race | None
) -> MethodResult:
    logs = [condition.log for condition in conditions]
    has_ended = all(log.has_ended for log in logs)
    has_score = has_ended and study.prepared.has_answers and not study.only_learns
    ended = {log.seed: log.scored for log in logs if log.has_ended}
    across = _across(study, ended, marked_seed=conditions[0].unit.seed) if study.is_game else None
    trials = [trial for log in logs for repeats in log.scored.values() for trial in repeats]
    kinds = sorted({kind for log in logs for kind in log.tries})
    tries = {kind: FailureCount.total(log.tries[kind] for log in logs if kind in log.tries) for kind in kinds}
    own_tries = [one for each in conditions for one in each.tries if not (one.route or one.call in each.log.step_calls)]
    near_misses = [miss for log in logs for miss in log.near_misses]
    planned_learning, planned_scored = (len(logs) * count for count in trials_of(study, plan))
    curve = _curve(study, logs) if has_ended and study.prepared.has_answers else {}
    figures: Counter[str] = Counter()
    for log in logs:
        figures.update(log.figures)
    score = first_attempts = None
    if has_score:
        score = across.mean_score if across else _mean(study, ended)
    if score and race:
        score = race.widened_mean(score, len(logs[0].scored))
    not_scored = planned_scored - len(trials)
    skipped = not_scored if race and has_ended else 0
    if has_score and plan.scores_last_attempt:
        first_attempts = _mean(study, {log.seed: log.first_attempts for log in logs})
    return MethodResult(
        score=score,
        first_attempts=first_attempts,
        each_seed=[stats.mean(row) or 0.0 for row in _scored(logs)] if has_score else [],
        across=across,
        scored=len(trials),
        unfinished=not_scored - skipped,
        skipped=skipped,
        correct=sum(trial.victory for trial in trials) if study.prepared.has_answers else None,
        levels=_levels(study, logs) if has_score else {},
        learning=_learning(logs, planned_learning) if planned_learning else None,
        attempts=sum(log.attempts for log in logs),
        advised=sum(log.advised for log in logs) if plan.gives_advice else None,
        mean_steps=stats.mean([trial.steps for trial in trials]) if has_ended else None,
        causes=dict(sorted(sum((log.causes for log in logs), Counter[str]()).items())),
        failed_calls=sum(log.failed_calls[True] for log in logs),
        unanswered=sum(log.unanswered for log in logs),
        wrong_answers=sum(log.wrong_answers for log in logs),
        near_misses=len(near_misses),
        first_near_misses=near_misses[:MOST_QUOTED],
        unlisted_answers=sum(log.unlisted_answers for log in logs),
        shortened=sum(log.shortened for log in logs),
        quotes=[quote for log in logs for quote in log.quotes],
        usage=TotalUsage.of([one for condition in conditions for one in condition.tries], model),
        own_usage=TotalUsage.of(own_tries, model),
        searches=sum(log.searches for log in logs),
        tries=tries,
        lost_steps=tries.get("moves", FailureCount()).failures,
        unusable_own_replies=tries.get("replies", FailureCount()).failures,
        problem=next(filter(None, (_problem(plan, log, has_ended) for log in logs)), ""),
        figures=dict(sorted(figures.items())),
        changed_when_frozen=any(log.changed_when_frozen for log in logs),
        curve_episodes=list(curve),
        curve=list(curve.values()),
        memory_entries=len(logs[0].memory),
        memory=[entry[:LONGEST_ENTRY] for entry in logs[0].memory[-MOST_ENTRIES:]],
    )


def _learning(logs: Sequence[Log], planned: int) -> Learning:
    trials = [trial for log in logs for trial in log.learning]
    correct, failed = sum(trial.victory for trial in trials), sum(log.failed_calls[False] for log in logs)
    return Learning(ended=len(trials), correct=correct, planned=planned, failed_calls=failed)


def _levels(study: StudySettings, logs: Sequence[Log]) -> dict[str, Tally]:
    marks: dict[int, list[bool]] = {}
    for position in logs[0].scored if study.prepared.tasks else ():
        if isinstance(task := study.prepared.tasks[position], Assigned):
            marks.setdefault(task.level, []).extend(trial.victory for log in logs for trial in log.scored[position])
    return {str(level): Tally(ended=len(of), correct=sum(of)) for level, of in sorted(marks.items())}


def _curve(study: StudySettings, logs: Sequence[Log]) -> dict[int, float]:
    """Return the mean score in each part of the learning, by its end. A part has ten tasks, or more."""
    seeds = [[trial.reward for trial in log.learning] for log in logs]
    if study.learns_while_scored:
        for scores, log in zip(seeds, logs, strict=True):
            scores += [repeats[0].reward for repeats in log.scored.values()]
    if not (length := len(seeds[0])):
        return {}
    count = math.ceil(length / part_width(length)) if study.is_game else min(max(length // 10, 1), 10)
    parts = [slice(length * part // count, length * (part + 1) // count) for part in range(count)]
    return {part.stop: stats.mean([score for scores in seeds for score in scores[part]]) or 0.0 for part in parts}


def _problem(plan: MethodPlan, log: Log, has_ended: bool) -> str:
    """Return why a seed's replies were of no use, or an empty text. Once all seeds have ended, a few show that."""
    judged: list[tuple[Kind, str, int]] = [("replies", "the method's own", FEWEST_TO_BLAME)]
    if plan.calls_a_step:
        judged.insert(0, ("moves", "the agent's", 1))
    for kind, whose, fewest in judged:
        count = log.tries.get(kind, FailureCount())
        have_all_failed = has_ended and count.failures == count.tries >= fewest
        if gave_no_usable_reply(count) or have_all_failed:
            return f"none of {whose} first calls gave a usable reply, starting with {count.problem}"
    return ""


def _fairness(inputs: StudyInputs, logs: Mapping[str, Sequence[Log]], aliases: Sequence[str]) -> Fairness:
    """Compare the trials of each task under the methods. A declared alias counts as whichever version it stands for."""

    def versions(names: set[str]) -> set[str]:
        return {name.lower() for name in names if name} - {alias.lower() for alias in aliases}

    matched = 0
    of_models = ([logs[plan.key] for plan in plans] for plans in inputs.by_model)
    for of_seed in chain.from_iterable(zip(*of_model, strict=True) for of_model in of_models):
        for trial in sorted({trial for log in of_seed for trial in log.setups}):
            setups = [log.setups[trial] for log in of_seed if trial in log.setups]
            matched += len(setups) > 1
            for first, other in combinations(setups, 2):
                ours, theirs = versions(first.answered_as), versions(other.answered_as)
                if other.prompt != first.prompt:
                    return Fairness(
                        matched=matched, problem=f"{other.trial} differs from {first.trial} beyond the advice"
                    )
                if ours and theirs and ours != theirs:  # a trial may fail before any reply
                    models = [f"{one.trial} by {', '.join(sorted(one.answered_as))}" for one in (other, first)]
                    return Fairness(matched=matched, problem=f"answered by different models: {', but '.join(models)}")
    return Fairness(matched=matched, problem="")
