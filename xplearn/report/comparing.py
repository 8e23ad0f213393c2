"""Two runs are compared by their paired scores, and by their definitions, figures, calls and steps."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from xplearn.archive.stored import NEVER_COUNTED
from xplearn.campaign.definition import Definition
from xplearn.campaign.output import RunOutput
from xplearn.campaign.stored import replayed_or_stored
from xplearn.core.data import Data, differences, digest, field_of, parse
from xplearn.core.errors import NotReplayable
from xplearn.core.events import Listener, ignore
from xplearn.core.text import counted
from xplearn.record.folder import RunFolder
from xplearn.report.pairing import PairedRuns, pair_runs
from xplearn.report.step_views import views_of

ByUnit = defaultdict[str, list[tuple[str, Any]]]
"""A value of this type holds each unit's calls or steps in order, each with the name of its place."""
_NO_FIGURES = {"seconds", "sha256", "frozen"}


class FieldChange(Data):
    field: str
    a: str
    b: str


class Divergence(FieldChange):
    unit: str


class RunComparison(Data):
    a: str
    b: str
    paired: PairedRuns
    caveats: list[str]
    """These sentences say which run was not replayed, and how far its stored figures were checked."""
    definition: list[FieldChange]
    figures: list[FieldChange]
    """These changes leave out timings, and lists such as curves."""
    differences_in_form: int
    """So many changes are left out of those two lists, since two releases store or word a field differently."""
    calls: list[Divergence]
    """For each unit that both runs have, this holds the first request or reply that differs."""
    trajectories: list[Divergence]
    """For each unit that both runs have, this holds the first step or episode that differs."""
    trajectories_compared: bool
    """The trajectories are not compared if one of the runs could not be replayed."""
    shared_units: int


def compare(
    a: RunFolder, b: RunFolder, emit: Listener = ignore, pairs: Sequence[str] = (), measure: str | None = None
) -> RunComparison:
    """Replay both runs and compare them. Stored figures serve where a run needs another release, or other code."""
    outputs = [replayed_or_stored(folder, emit, NotReplayable) for folder in (a, b)]
    paired = pair_runs(outputs[0], outputs[1], pairs, measure)
    calls, steps = list(map(_calls, outputs)), list(map(_steps, outputs))
    were_replayed = all(output.not_replayed is None for output in outputs)
    active = [set(of_calls) | set(of_steps) for of_calls, of_steps in zip(calls, steps, strict=True)]
    shared = [unit for unit in outputs[0].record.cassettes if unit in active[0] and unit in active[1]]

    def divergences(sides: list[ByUnit]) -> list[Divergence]:
        found = (_first_divergence(unit, sides[0][unit], sides[1][unit]) for unit in shared)
        return [divergence for divergence in found if divergence]

    settings = _changes(*(_condensed(output.record.definition.plain()) for output in outputs))
    figures = _changes(*map(_figures, outputs))
    all_changes = len(settings) + len(figures)
    if outputs[0].record.release != outputs[1].record.release:
        settings = _chosen_by_the_user(settings, outputs[0].record.definition, outputs[1].record.definition)
        of_another_kind = _arms_of_another_kind(*(output.record.definition for output in outputs))
        figures = [change for change in figures if not _is_a_figure_in_another_form(change, of_another_kind)]
    return RunComparison(
        a=a.id,
        b=b.id,
        paired=paired,
        caveats=[f"{side}: {output.caveat}" for side, output in zip("AB", outputs, strict=True) if output.caveat],
        definition=settings,
        figures=figures,
        differences_in_form=all_changes - len(settings) - len(figures),
        calls=divergences(calls),
        trajectories=divergences(steps) if were_replayed else [],
        trajectories_compared=were_replayed,
        shared_units=len(shared),
    )


def _changes(left: Any, right: Any) -> list[FieldChange]:
    return [FieldChange(field=field, a=a, b=b) for field, a, b in differences(left, right)]


def _condensed(value: Any) -> Any:
    """Return a definition in which one more method, or another order of the tasks, makes only one change."""
    if isinstance(value, dict):
        return {key: _condensed(part) for key, part in value.items()}
    if not (isinstance(value, list) and value):
        return value
    if all(field_of(entry, "id") for entry in value):
        return f"{counted(len(value), 'entry', 'entries')} with the hash {digest(value)[:12]}"
    names = [field_of(entry, "name") for entry in value]
    if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
        return dict(zip(names, map(_condensed, value), strict=True))
    return value


def _chosen_by_the_user(changes: Sequence[FieldChange], a: Definition, b: Definition) -> list[FieldChange]:
    """Return the changes between two releases' definitions, less those that follow from the releases alone."""
    stated = (_condensed(definition.model_dump(mode="json", exclude_defaults=True)) for definition in (a, b))
    not_at_default = {change.field for change in _changes(*stated)}
    of_another_kind = _arms_of_another_kind(a, b)

    def is_chosen(change: FieldChange) -> bool:
        if "absent" not in (change.a, change.b):
            return not change.field.endswith(".protocol")
        if change.field.rpartition(".")[0] == "gates":
            return True
        follows_from_settings = ".inputs." in change.field
        has_no_counterpart = change.field.startswith(of_another_kind)
        return change.field in not_at_default and not (follows_from_settings or has_no_counterpart)

    return list(filter(is_chosen, changes))


def _arms_of_another_kind(a: Definition, b: Definition) -> tuple[str, ...]:
    """Return how the fields of those arms begin."""
    return tuple(f"arms.{name}." for name, arm in a.arms.items() if name in b.arms and arm.kind != b.arms[name].kind)


def _is_a_figure_in_another_form(change: FieldChange, of_another_kind: tuple[str, ...]) -> bool:
    if change.field.startswith(of_another_kind) and change.field.rpartition(".")[2] in NEVER_COUNTED:
        return True
    return "absent" in (change.a, change.b) or change.field.endswith((".detail", ".problem"))


def _without_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kept = [key for key, part in value.items() if key not in _NO_FIGURES and not isinstance(part, list)]
    return {key: _without_lists(value[key]) for key in kept}


def _figures(output: RunOutput) -> Any:
    evidence = output.evidence.in_current_form()
    verdicts = {key: {one.name: one.passed for one in getattr(evidence, key)} for key in ("gates", "claims")}
    shown = evidence.model_dump(mode="json", include={"accepted", "status", "arms", "differences", "usage"})
    return _without_lists(shown | verdicts)


def _calls(output: RunOutput) -> ByUnit:
    found: ByUnit = defaultdict(list)
    for attempt, exchange in output.record.tries():
        if reply := exchange.reply:
            said = {"content": reply.content, "tool_calls": [f"{c.name} {c.arguments}" for c in reply.tool_calls]}
            found[exchange.unit].append((f"call {exchange.call}, request", parse(attempt.intent.request.body)))
            found[exchange.unit].append((f"call {exchange.call}, reply", said))
    return found


def _steps(output: RunOutput) -> ByUnit:
    found: ByUnit = defaultdict(list)
    for episode in output.episodes():
        found[episode.unit] += [(view.episode, view.title) for view in views_of(episode)]
    return found


def _first_divergence(unit: str, ours: list[tuple[str, Any]], theirs: list[tuple[str, Any]]) -> Divergence | None:
    for (place, left), (other_place, right) in zip_longest(ours, theirs, fillvalue=("", "it has ended")):
        if first := next(differences(left, right), None):
            field, a, b = first
            return Divergence(unit=unit, field=", ".join(filter(None, (place or other_place, field))), a=a, b=b)
    return None
