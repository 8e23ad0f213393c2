"""A trajectory holds an episode's views, each with the calls behind it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from xplearn.campaign.episodes import Episode, Note
from xplearn.campaign.output import RunOutput
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import brief, digest, parse
from xplearn.providers.exchange import Exchange
from xplearn.report.step_views import StepView, is_task, views_of

MOST_CALLS = 10_000
FEWEST_CALLS_A_UNIT = 100
MOST_CHARACTERS = 20_000
"""The report shows at most this much of one message. The cassette has all of it."""


class ShownCall(NamedTuple):
    exchange: Exchange
    repeated: int
    """So many leading messages repeat those of the call `repeated_from`. They are not shown again."""
    repeated_from: int
    opened_by: int
    """The first message is shown under this call."""
    messages: list[Note]
    is_first_try: bool


class ViewWithCalls(NamedTuple):
    view: StepView
    calls: list[ShownCall]
    anchor: str


class Trajectory(NamedTuple):
    episode: Episode | None
    """Some calls have no episode, such as those of a user's own function."""
    steps: list[ViewWithCalls]


def trajectories(output: RunOutput) -> tuple[dict[str, list[Trajectory]], int]:
    """Return each unit's trajectories, and the number of calls that they leave out, since a page has room for few."""
    calls, left_out = _shown_calls(output.record)
    found: defaultdict[str, list[Trajectory]] = defaultdict(list)
    counts: defaultdict[str, int] = defaultdict(int)

    def shown(view: StepView) -> ViewWithCalls:
        counts[view.unit] += 1
        tries = [made for number in view.calls for made in calls[view.unit].pop(number, [])]
        return ViewWithCalls(view, tries, f"{view.unit}.step-{counts[view.unit]}")

    for episode in output.episodes():
        numbers = [*episode.calls, *(number for step in episode.steps for number in step.calls)]
        has_room = min(numbers) in calls[episode.unit] if numbers else counts[episode.unit] < 10 * FEWEST_CALLS_A_UNIT
        if (episode.steps or (is_task(episode) and episode.calls)) and has_room:
            found[episode.unit].append(Trajectory(episode, list(map(shown, views_of(episode)))))
    for unit, rest in calls.items():
        if steps := [shown(StepView(unit, "", f"call {number}", [], [number])) for number in list(rest)]:
            found[unit].append(Trajectory(None, steps))
    return {unit: found[unit] for unit in output.record.cassettes if unit in found}, left_out


def _shown_calls(record: RunRecord) -> tuple[defaultdict[str, dict[int, list[ShownCall]]], int]:
    """Return each unit's first calls with their tries, and the number of tries that are left out."""
    calls: defaultdict[str, dict[int, list[ShownCall]]] = defaultdict(dict)
    earlier: dict[tuple[str, str], tuple[int, list[str]]] = {}  # the last call that began with a message
    openers: dict[tuple[str, str], int] = {}
    share = max(MOST_CALLS // max(sum(bool(one.count) for one in record.cassettes.values()), 1), FEWEST_CALLS_A_UNIT)
    kept = left_out = 0
    for attempt, exchange in record.tries():
        if exchange.call > share or kept == MOST_CALLS:
            left_out += 1
            continue
        try:
            request = parse(attempt.intent.request.body)
        except ValueError:
            request = attempt.intent.request.body
        # A request repeats its whole conversation, images included, so only its new messages are kept.
        messages = (exchange.form.messages(request) if isinstance(request, dict) else []) or [request]
        hashes = list(map(digest, messages))
        call, before = earlier.get((exchange.unit, hashes[0]), (0, []))
        earlier[exchange.unit, hashes[0]] = (exchange.call, hashes)
        same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(hashes, before, strict=False)))
        light = replace(exchange, body="", reply=exchange.reply and replace(exchange.reply, items=(), logprobs=None))
        tries = calls[exchange.unit].setdefault(exchange.call, [])
        opener = openers.setdefault((exchange.unit, hashes[0]), exchange.call)
        tries.append(ShownCall(light, same, call, opener, list(map(_message, messages[same:])), not tries))
        kept += 1
    return calls, left_out


def _message(message: Any) -> Note:
    fields = message if isinstance(message, dict) else {"content": message}
    text = "\n".join(_texts(fields))
    if len(text) > MOST_CHARACTERS:
        text = f"{text[:MOST_CHARACTERS]}\n[{len(text) - MOST_CHARACTERS:,} more characters are in the cassette]"
    return Note(str(fields.get("role") or fields.get("type") or "request"), text)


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
