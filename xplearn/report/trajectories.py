"""This module gathers a run's events into trajectories, each step with the calls behind it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple

from xplearn.core.data import brief, digest, parse
from xplearn.core.events import Event
from xplearn.providers.client import Tried
from xplearn.providers.exchange import Exchange
from xplearn.report.scenes import SCENE_EVENTS, scene_of
from xplearn.report.scenes.scene import Part, Scene
from xplearn.study.adventure.seed_run import Chose

MOST_CALLS = 10_000
MOST_CHARACTERS = 20_000
"""The report shows at most this much of one message. The cassette has all of it."""


class ShownCall(NamedTuple):
    exchange: Exchange
    repeated: int
    """This counts the leading messages that repeat those of the call `repeated_from`. They are not shown again."""
    repeated_from: int
    messages: list[Part]
    is_first_try: bool


class ShownStep(NamedTuple):
    scene: Scene
    calls: list[ShownCall]
    anchor: str


@dataclass
class Trajectories:
    """This listener keeps the first calls of a long run, and the last episode of a unit that calls no model."""

    events: defaultdict[str, list[Event | ShownCall]] = field(default_factory=lambda: defaultdict(list))
    calls: int = 0
    _last_call: dict[str, int] = field(default_factory=dict)
    _earlier: dict[tuple[str, str], tuple[int, list[str]]] = field(default_factory=dict)
    """This maps a unit and a first message to the last call that began so, with the hashes of its messages."""

    def __call__(self, event: Event) -> None:
        if isinstance(event, Tried):
            self.calls += 1
            if self.calls <= MOST_CALLS:
                self.events[event.unit].append(self._shortened(event))
            self._last_call[event.unit] = event.exchange.call
        elif self.calls <= MOST_CALLS and isinstance(event, SCENE_EVENTS):
            if isinstance(event, Chose) and event.after.moves == 1 and self.calls_no_model(event.unit):
                self.events[event.unit].clear()
            self.events[event.unit].append(event)

    def _shortened(self, event: Tried) -> ShownCall:
        """Keep only what the page shows, since a request repeats its whole conversation, images included."""
        try:
            request = parse(event.body)
        except ValueError:
            request = event.body
        messages = (event.exchange.form.messages(request) if isinstance(request, dict) else []) or [request]
        hashes, exchange = list(map(digest, messages)), event.exchange
        call, before = self._earlier.get((event.unit, hashes[0]), (0, []))
        self._earlier[event.unit, hashes[0]] = (exchange.call, hashes)
        same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(hashes, before, strict=False)))
        shown = replace(exchange, body="", reply=exchange.reply and replace(exchange.reply, items=(), logprobs=None))
        is_first_try = exchange.call != self._last_call.get(event.unit)
        return ShownCall(shown, same, call, [_message(message) for message in messages[same:]], is_first_try)

    def calls_no_model(self, unit: str) -> bool:
        return unit not in self._last_call

    def steps(self, unit: str) -> list[ShownStep]:
        steps: list[ShownStep] = []
        calls: list[ShownCall] = []

        def add(scene: Scene) -> None:
            steps.append(ShownStep(scene, calls[:], f"{unit}.step-{len(steps) + 1}"))
            calls.clear()

        events = self.events.get(unit, [])
        has_scenes = not all(isinstance(event, ShownCall) for event in events)
        for event in events:
            if isinstance(event, ShownCall):
                calls.append(event)
                if not has_scenes:
                    add(Scene(unit, "", f"call {event.exchange.call}", []))
            elif scene := scene_of(event):
                add(scene)
        if calls:
            add(Scene(unit, steps[-1].scene.episode if steps else "", "the calls before it stopped", []))
        return steps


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
