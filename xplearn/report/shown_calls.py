"""A report shows a call by its new messages and its reply."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from xplearn.campaign.episodes import Note
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import brief, digest, parse
from xplearn.providers.exchange import Exchange

MOST_CHARACTERS = 20_000
"""The report shows at most this much of one message. The cassette has all of it."""

CallId = tuple[str, int]
"""A call is named by its unit and its number."""
Owner = object
"""Calls that are shown together have equal owners."""


class ShownCall(NamedTuple):
    exchange: Exchange
    repeated: int
    """So many leading messages repeat those of the call `repeated_from`. They are not shown again."""
    repeated_from: int
    opened_by: int
    """The first message is shown under this call."""
    messages: list[Note]
    is_first_try: bool


def shown_calls(record: RunRecord, owner_of: Callable[[CallId, str], Owner | None]) -> dict[CallId, list[ShownCall]]:
    """Return the tries of each call that has an owner. `owner_of` takes a call and its tag."""
    calls: defaultdict[CallId, list[ShownCall]] = defaultdict(list)
    earlier: dict[tuple[Owner, str], tuple[int, list[str]]] = {}  # the last call that began with a message
    openers: dict[tuple[Owner, str], int] = {}
    for attempt, exchange in record.tries():
        if (owner := owner_of((exchange.unit, exchange.call), attempt.intent.tag)) is None:
            continue
        # A request repeats its whole conversation, images included, so only its new messages are kept.
        messages = _messages_in(attempt.intent.request.body, exchange)
        hashes = list(map(digest, messages))
        call, before = earlier.get((owner, hashes[0]), (0, []))
        earlier[owner, hashes[0]] = (exchange.call, hashes)
        same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(hashes, before, strict=False)))
        light = replace(exchange, body="", reply=exchange.reply and replace(exchange.reply, items=(), logprobs=None))
        tries = calls[exchange.unit, exchange.call]
        opener = openers.setdefault((owner, hashes[0]), exchange.call)
        tries.append(ShownCall(light, same, call, opener, list(map(_message, messages[same:])), not tries))
    return dict(calls)


def last_message(calls: Iterable[ShownCall]) -> str:
    """Return the last message of the first call, which usually holds the task."""
    return next((str(call.messages[-1].body) for call in calls if call.messages), "")


def _messages_in(body: str, exchange: Exchange) -> list[Any]:
    try:
        request = parse(body)
    except ValueError:
        return [body]
    return (exchange.form.messages(request) if isinstance(request, dict) else []) or [request]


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
