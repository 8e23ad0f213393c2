"""Each method is checked against the study, and its plan is fixed, before anything is paid for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from xplearn.agents.player.agent import ASKS_PER_MOVE
from xplearn.campaign.outline import ScoredTask
from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import merged, validate
from xplearn.envs.task_file.answers import SAMPLE
from xplearn.envs.task_file.labels import only_point_to_options
from xplearn.methods.catalog import advises, find_method, learns, owner_of, spelling
from xplearn.methods.context import FEEDBACK
from xplearn.methods.method import ActingMethod, Method, chooses_answers
from xplearn.providers.addresses import address_of, model_labels, model_slugs
from xplearn.studies.inputs import MethodPlan, OneModel
from xplearn.studies.settings import StudySettings

Study = TypeVar("Study", bound=StudySettings)


def plan_methods(study: StudySettings) -> list[MethodPlan]:
    known = set(map(spelling, study.methods + study.methods_for_labels))
    if unused := [name for name in study.settings if spelling(name) not in known]:
        raise BadInput(f"settings.{unused[0]} would have no effect, since that is none of the study's methods")
    plans = [plan_method(name, study) for name in study.methods]
    for plan in plans:
        _refuse_what_does_not_fit(find_method(plan.name), plan, study)
    if plans[0].scores_last_attempt and (once := [plan.name for plan in plans if not plan.scores_last_attempt]):
        raise BadInput(
            f"{once[0]} has one attempt at a task and {plans[0].name} has several, so {plans[0].name} is no fair"
            " control; start --methods with none"
        )
    if study.batch > 1 and not (any(map(learns, study.methods)) and study.learns):
        raise BadInput("--batch would have no effect, since no memory changes in this study")
    if any(plan.scores_last_attempt for plan in plans) and "retry" not in study.methods:
        plans.append(plan_method("retry", study))
    for plan in plans[:] if len(plans) > 1 else ():
        if (
            (baseline := find_method(plan.name).baseline_method)
            and plan.keeps_entries
            and baseline not in study.methods
        ):
            plans.append(plan_method(baseline, study))
    if study.learner_model and not (study.learns and any(map(asks_a_learner, plans))):
        raise BadInput("--learner-model would have no effect, since no method here asks a model in order to learn")
    return _on_each_model(plans, study) if study.models else plans


def with_methods_for_labels(study: Study, labels: Sequence[str], tasks: Sequence[ScoredTask]) -> Study:
    """Return the study with the methods that it runs on these tasks, or refuse one that needs labels in vain."""
    problem = "" if labels else "if these are, list them with --choices"
    if labels and only_point_to_options(labels, [task.question for task in tasks[:SAMPLE]]):
        problem = "these are the letters of options, which mean something else in each task"
    more = study.methods_for_labels if not problem and study.feedback == "answer" else []
    methods = [*study.methods, *(name for name in more if name not in study.methods)]
    for name in methods if problem else ():
        if find_method(name).needs_labels:
            raise BadInput(f"{name} needs answers that are labels; {problem}")
    return study.model_copy(update={"methods": methods, "methods_for_labels": []})


def asks_a_learner(plan: MethodPlan) -> bool:
    return plan.own_calls != 0 and not plan.has_own_agent


def model_to_call(study: StudySettings, plan: MethodPlan) -> str | None:
    """Return which of several models xplearn itself calls for the method. A user's agent makes its own calls."""
    return plan.model.name if plan.model and not study.own_agent else None


def _on_each_model(plans: list[MethodPlan], study: StudySettings) -> list[MethodPlan]:
    if not plans[0].calls_a_step:
        raise BadInput(f"{plans[0].name} asks no model, so it is no baseline for --models; start --methods with none")
    if study.own_agent and (elsewhere := [name for name in study.models if address_of(name).base_url]):
        name = brief(address_of(elsewhere[0]).name)
        raise BadInput(f"--models changes only the name in your agent's calls, and not their server; write just {name}")
    labels, slugs = model_labels(study.models), model_slugs(study.models)
    models = [OneModel(name=name, label=labels[name], slug=slugs[name]) for name in study.models]
    return [
        plan.model_copy(update={"model": model}) if plan.calls_a_model else plan
        for model in models
        for plan in plans
        if plan.calls_a_model or model is models[0]
    ]


def plan_method(name: str, study: StudySettings) -> MethodPlan:
    kind = find_method(name)
    usual: dict[str, Any] = dict(kind.for_small_models) if study.small_model else {}
    usual |= kind.for_games if study.is_game else {}
    owner = kind.follows or owner_of(name)
    own = next((table for key, table in study.settings.items() if spelling(key) == spelling(owner)), {})
    settings = validate(kind.Settings, merged(usual, own), f"settings.{owner}", Path())
    needs = kind.needs(settings)
    plain_calls = ASKS_PER_MOVE if study.is_game else 1
    tries_again = kind.retries or (study.feedback in kind.retries_to_learn and study.learns)
    attempts = study.attempts if needs.retries is None else 1 + needs.retries
    return MethodPlan(
        name=name,
        version=kind.version,
        settings=settings.plain(),
        attempts=attempts if tries_again else 1,
        scores_last_attempt=kind.retries,
        gives_advice=advises(name),
        has_own_agent=needs.calls_a_step is not None,
        calls_a_step=plain_calls if needs.calls_a_step is None else needs.calls_a_step,
        own_calls=needs.own_calls,
        searches=needs.searches,
        keeps_entries=needs.keeps_entries,
        other_models=list(needs.other_models) if study.learns else [],
        follows=kind.follows,
    )


def _refuse_what_does_not_fit(kind: type[Method], plan: MethodPlan, study: StudySettings) -> None:
    name = plan.name
    needs_a_game = issubclass(kind, ActingMethod) and kind.plays_games
    answers_itself = issubclass(kind, ActingMethod) and not kind.plays_games
    needs_tasks = bool(kind.follows) or answers_itself or chooses_answers(kind) or kind.practises
    if needs_tasks if study.is_game else needs_a_game:
        needs = "a game, which lists its actions" if needs_a_game else "tasks with answers"
        raise BadInput(f"{name} needs {needs}, so it does not fit {brief(study.environment)}")
    owner = kind.follows or owner_of(name)
    if owner not in study.methods:
        raise BadInput(f"{name} is a control for {owner}, so add that to the methods")
    if owner != name and name in study.settings:
        raise BadInput(f"settings.{name} would have no effect, since {name} has the settings of {owner}")
    if kind.practises and (study.learns_while_scored or study.unaided):
        raise BadInput(f"{name} searches on a fixed set of tasks, before any is scored; give --learn N or --stop-early")
    needed = max(kind.needs_feedback, "score" if kind.retries else "none", key=FEEDBACK.index)
    if FEEDBACK.index(study.feedback) < FEEDBACK.index(needed):
        what = "the right answers" if needed == "answer" else "whether an attempt succeeded"
        raise BadInput(f"{name} must be told {what}; give --feedback {needed}")
    if kind.retries and not study.is_stream:
        flag = "--stop-early" if study.stop_early else "--learn"
        raise BadInput(
            f"{name} tries a task again after feedback, but the tasks that {flag} scores give none; leave out {flag}"
        )
    is_one_by_one = needs_a_game or (plan.attempts > 1 and learns(name))
    is_repeated = study.repeats > 1 and study.learns_while_scored
    for flag, is_given in {"--batch": study.batch > 1, "unaided": study.unaided, "--repeats": is_repeated}.items():
        if is_one_by_one and is_given:
            raise BadInput(f"{name} must learn from each attempt before it makes the next; leave out {flag}")
    if study.unaided and plan.has_own_agent:
        raise BadInput(f"{name} has an agent of its own, which cannot play unaided")
