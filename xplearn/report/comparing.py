"""Two runs are compared by their definitions, figures, calls and steps."""

from collections import defaultdict
from itertools import zip_longest
from typing import Any

from xplearn.campaign.output import RunOutput
from xplearn.campaign.stored import replayed_or_stored
from xplearn.core.data import Data, differences, parse
from xplearn.core.events import Listener, ignore
from xplearn.record.folder import RunFolder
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
    definition: list[FieldChange]
    figures: list[FieldChange]
    """These changes leave out timings, and lists such as curves."""
    calls: list[Divergence]
    """For each unit that both runs have, this holds the first request or reply that differs."""
    trajectories: list[Divergence]
    """For each unit that both runs have, this holds the first step or episode that differs."""
    trajectories_compared: bool
    """The trajectories are not compared if only an earlier release can replay one of the runs."""
    shared_units: int


def compare(a: RunFolder, b: RunFolder, emit: Listener = ignore) -> RunComparison:
    """Replay both runs and compare them. Stored figures serve only where another release must execute a run."""
    outputs = [replayed_or_stored(folder, emit) for folder in (a, b)]
    calls, steps = list(map(_calls, outputs)), list(map(_steps, outputs))
    were_replayed = all(output.not_replayed is None for output in outputs)
    active = [set(of_calls) | set(of_steps) for of_calls, of_steps in zip(calls, steps, strict=True)]
    shared = [unit for unit in outputs[0].record.cassettes if unit in active[0] and unit in active[1]]

    def divergences(sides: list[ByUnit]) -> list[Divergence]:
        found = (_first_divergence(unit, sides[0][unit], sides[1][unit]) for unit in shared)
        return [divergence for divergence in found if divergence]

    return RunComparison(
        a=a.id,
        b=b.id,
        definition=_changes(*(output.record.definition.plain() for output in outputs)),
        figures=_changes(*map(_figures, outputs)),
        calls=divergences(calls),
        trajectories=divergences(steps) if were_replayed else [],
        trajectories_compared=were_replayed,
        shared_units=len(shared),
    )


def _changes(left: Any, right: Any) -> list[FieldChange]:
    return [FieldChange(field=field, a=a, b=b) for field, a, b in differences(left, right)]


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
