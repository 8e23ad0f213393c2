"""Gathering a run's events into trajectories, each step with the calls behind it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xplearn.arms.jitrl.strand import Chose
from xplearn.data import brief, parse
from xplearn.events import Event
from xplearn.providers.client import Tried
from xplearn.providers.exchange import Exchange
from xplearn.report.scenes import SCENE_EVENTS, scene_of
from xplearn.report.scenes.scene import Part, Scene

MOST_CALLS = 10_000
MOST_CHARACTERS = 20_000
"""Of one message. The cassette has it whole."""


class Call(NamedTuple):
    exchange: Exchange
    repeated: int
    """The messages at its start that the unit's last call like it also had. They are not shown again."""
    repeated_from: int
    messages: list[Part]
    is_first_try: bool


class Step(NamedTuple):
    scene: Scene
    calls: list[Call]
    anchor: str


@dataclass
class Trajectories:
    """A listener. It keeps the first calls of a long run, and the last episode of a unit that calls no model."""

    events: defaultdict[str, list[Event]] = field(default_factory=lambda: defaultdict(list))
    calls: int = 0
    _has_called: set[str] = field(default_factory=set)

    def __call__(self, event: Event) -> None:
        if isinstance(event, Tried):
            self.calls += 1
            self._has_called.add(event.unit)
        if self.calls <= MOST_CALLS and isinstance(event, (Tried, *SCENE_EVENTS)):
            if isinstance(event, Chose) and event.after.moves == 1 and event.unit not in self._has_called:
                self.events[event.unit].clear()
            self.events[event.unit].append(event)

    def calls_no_model(self, unit: str) -> bool:
        return unit not in self._has_called

    def steps(self, unit: str) -> list[Step]:
        steps: list[Step] = []
        calls: list[Call] = []
        earlier: dict[str, tuple[int, list[Any]]] = {}
        last_call = 0

        def add(scene: Scene) -> None:
            steps.append(Step(scene, calls[:], f"{unit}.step-{len(steps) + 1}"))
            calls.clear()

        events = self.events.get(unit, [])
        has_scenes = not all(isinstance(event, Tried) for event in events)
        for event in events:
            if isinstance(event, Tried):
                calls.append(_call(event, earlier, event.exchange.call != last_call))
                last_call = event.exchange.call
                if not has_scenes:
                    add(Scene(unit, "", f"call {last_call}", []))
            elif scene := scene_of(event):
                add(scene)
        if calls:
            add(Scene(unit, steps[-1].scene.episode if steps else "", "the calls before it stopped", []))
        return steps


def _call(event: Tried, earlier: dict[str, tuple[int, list[Any]]], is_first_try: bool) -> Call:
    request = parse(event.body)
    messages = request.get("messages") or request.get("input") or [request]
    messages = messages if isinstance(messages, list) else [messages]
    call, before = earlier.get(opening := str(messages[0]), (0, []))
    earlier[opening] = (event.exchange.call, messages)
    same = next((at for at, pair in enumerate(zip(messages, before, strict=False)) if pair[0] != pair[1]), None)
    same = min(len(messages), len(before)) if same is None else same
    return Call(event.exchange, same, call, [_message(message) for message in messages[same:]], is_first_try)


def _message(message: Any) -> Part:
    fields = message if isinstance(message, dict) else {"content": message}
    text = "\n".join(_texts(fields))
    cut = f"\n[{len(text) - MOST_CHARACTERS:,} more characters are in the cassette]" * (len(text) > MOST_CHARACTERS)
    return Part(str(fields.get("role") or fields.get("type") or "request"), text[:MOST_CHARACTERS] + cut)


def _texts(fields: dict[str, Any]) -> Iterator[str]:
    for key, value in fields.items():
        if key in ("content", "text", "output") and isinstance(value, str):
            yield value
        elif key == "content" and isinstance(value, list):
            for part in value:
                yield from _texts(part) if isinstance(part, dict) else [str(part)]
        elif key in ("image_url", "encrypted_content"):
            yield f"[{key}]"
        elif key not in ("role", "type") and value:
            yield f"{key}: {brief(value, MOST_CHARACTERS)}"
