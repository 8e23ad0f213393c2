"""This module finds what differs between two runs."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.stored import replayed_or_stored
from xplearn.core.data import Data, differences, parse
from xplearn.core.events import Event, Listener, ignore, to_all
from xplearn.providers.client import Tried
from xplearn.record.folder import RunFolder
from xplearn.report.scenes import scene_of
from xplearn.study.episodes import EpisodesPlayed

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
    """This is false if only an earlier release can replay one of the runs."""
    shared_units: int


def compare(a: RunFolder, b: RunFolder, emit: Listener = ignore) -> RunComparison:
    """Replay both runs and compare them. Stored figures serve only where another release must execute a run."""
    definitions, figures, unit_runs = [], [], []
    were_replayed = True
    for folder in (a, b):
        events: list[Event] = []
        output = replayed_or_stored(folder, to_all(events.append, emit))
        evidence = output.evidence
        were_replayed &= output.not_replayed is None
        definitions.append(RunRecord.open(folder).definition.plain())
        verdicts = {key: {one.name: one.passed for one in getattr(evidence, key)} for key in ("gates", "claims")}
        shown = evidence.model_dump(mode="json", include={"accepted", "status", "arms", "differences", "usage"})
        figures.append(_without_lists(shown | verdicts))
        by_unit: dict[str, list[Event]] = {}
        for event in events:
            by_unit.setdefault(event.unit, []).append(event)
        unit_runs.append(by_unit)
    shared = [unit for unit in unit_runs[0] if unit and unit in unit_runs[1]]

    def divergences(items_of: Any) -> list[Divergence]:
        found = (_first_divergence(unit, items_of(unit_runs[0][unit]), items_of(unit_runs[1][unit])) for unit in shared)
        return [divergence for divergence in found if divergence]

    return RunComparison(
        a=a.id,
        b=b.id,
        definition=[
            FieldChange(field=field, a=was, b=now) for field, was, now in differences(definitions[0], definitions[1])
        ],
        figures=[FieldChange(field=field, a=was, b=now) for field, was, now in differences(figures[0], figures[1])],
        calls=divergences(_calls),
        trajectories=divergences(_steps) if were_replayed else [],
        trajectories_compared=were_replayed,
        shared_units=len(shared),
    )


def _without_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: _without_lists(part)
        for key, part in value.items()
        if key not in _NO_FIGURES and not isinstance(part, list)
    }


def _calls(events: list[Event]) -> Iterator[tuple[str, Any]]:
    for event in events:
        if isinstance(event, Tried) and (reply := event.exchange.reply):
            yield f"call {event.exchange.call}, request", parse(event.body)
            tools = [f"{call.name} {call.arguments}" for call in reply.tool_calls]
            yield f"call {event.exchange.call}, reply", {"content": reply.content, "tool_calls": tools}


def _steps(events: list[Event]) -> Iterator[tuple[str, Any]]:
    for event in events:
        if scene := scene_of(event):
            yield scene.episode or "step", scene.title
        elif isinstance(event, EpisodesPlayed):
            for number, episode in enumerate(event.episodes, 1):
                yield f"{event.phase} episode {number}", episode._asdict()


def _first_divergence(
    unit: str, ours: Iterator[tuple[str, Any]], theirs: Iterator[tuple[str, Any]]
) -> Divergence | None:
    for (place, left), (other_place, right) in zip_longest(ours, theirs, fillvalue=("", "it has ended")):
        if first := next(differences(left, right), None):
            field, a, b = first
            return Divergence(unit=unit, field=", ".join(filter(None, (place or other_place, field))), a=a, b=b)
    return None
