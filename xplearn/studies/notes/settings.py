"""An author can make one method look good by weakening the others."""

from collections.abc import Iterator, Mapping
from typing import Any

from xplearn.core.data import brief, field_of
from xplearn.core.text import listed
from xplearn.methods.catalog import learns, shipped_name
from xplearn.studies.book_arms import gaia_study
from xplearn.studies.planning_methods import plan_method
from xplearn.studies.settings import StudySettings
from xplearn.studies.starting import with_their_settings


def changed_settings(study: StudySettings) -> Iterator[str]:
    """Yield a sentence for each change to a shipped method that is compared with another method."""
    if len(study.methods) < 2:
        return
    changes = [*_of_methods(study), *_of_the_plain_agent(study)]
    yield from changes
    if changes:
        yield "A changed setting can weaken a rival or a baseline, so the comparison may not hold for the defaults."


def _of_methods(study: StudySettings) -> Iterator[str]:
    """Only the stated settings are compared, since a later release may have other defaults than the run had."""
    inputs = study.prepared
    if inputs.gaia and list(filter(learns, study.methods)) == ["summaries"]:
        return  # the book's A/B tests this one method, whose settings have flags of their own
    started = {name: memory for name, memory in inputs.start_from.items() if shipped_name(name)}
    stated = {shipped_name(name): table for name, table in with_their_settings(study, started).items()}
    as_shipped = study.model_copy(update={"settings": gaia_study(["summaries"])["settings"] if inputs.gaia else {}})
    for name, plan in {plan.name: plan for plan in inputs.methods}.items():
        if table := stated.get(name):
            usual = plan_method(name, as_shipped).settings
            for key, default, value in _changes(table, usual, plan.settings):
                yield _describe(name, key, default, value)


def _changes(stated: Mapping[str, Any], usual: Any, actual: Any) -> Iterator[tuple[str, Any, Any]]:
    """Yield the name, the default and the value of each stated setting that differs from its default."""
    for key, part in stated.items():
        default, value = field_of(usual, key), field_of(actual, key)
        if isinstance(part, dict) and isinstance(default, dict):
            for inner, inner_default, inner_value in _changes(part, default, value):
                yield f"{key}.{inner}", inner_default, inner_value
        elif default != value:
            yield key, default, value


def _describe(method: str, key: str, default: object, value: object) -> str:
    before, after = _in_words(default), _in_words(value)
    if before is None or after is None:
        return f"The author replaced the default {key} of the method {method}."
    return f"The method {method} ran with its setting {key} changed from {before} to {after}."


def _in_words(value: object) -> str | None:
    """Return a short value as a sentence has it, or None for one such as a prompt."""
    match value:
        case None:
            return "unset"
        case bool():
            return "on" if value else "off"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:g}"
        case str() if len(value) <= 40:
            return brief(value)
    return None


def _of_the_plain_agent(study: StudySettings) -> Iterator[str]:
    """The plain agent's settings touch all methods alike, unless some have an agent of their own."""
    plans = study.prepared.methods
    touched = list(dict.fromkeys(plan.name for plan in plans if not plan.has_own_agent))
    spared = list(dict.fromkeys(plan.name for plan in plans if plan.has_own_agent))
    if study.agent and touched and spared:
        yield (
            f"The author set the {listed(sorted(study.agent))} of the agent behind {listed(touched)}."
            f" That does not apply to {listed(spared)}."
        )
