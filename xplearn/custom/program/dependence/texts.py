"""What a model wrote is changed within a response of any wire format, and where a later request quotes it."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from xplearn.core.data import field_of
from xplearn.providers.formats.base import parse_reply
from xplearn.providers.formats.streams import is_stream

Change = Callable[[str], str]

NO_ANSWER = "Sorry, that is beyond me."
SHORTEST_QUOTE = 12
"""A shorter text, such as a number, may stand in a later prompt by chance."""

_TEXT_FIELDS = ("content", "text", "delta", "arguments", "partial_json")
_OBJECTS_OF_ARGUMENTS = ("input", "args", "arguments")
_PLACE_IN_A_STREAM = ("type", "index", "output_index", "content_index")
_EVENT = re.compile(r"(?<=^data:)[^\r\n]+", re.MULTILINE)
_NEXT_DIGIT = str.maketrans("0123456789", "1234567890")
_NEXT_LETTER = str.maketrans(ascii_lowercase + ascii_uppercase, f"{ascii_lowercase[1:]}a{ascii_uppercase[1:]}A")
_WORD_START = re.compile(r"(?<!\w)\S")


def garbled(text: str) -> str:
    """Return a text that says something else in the same form, so that a program can still parse it."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.dumps(_garbled_value(parse_reply(text)))
    if re.search("[0-9]", text):
        return text.translate(_NEXT_DIGIT)
    return re.sub(r"[^\W\x00-\x7f]", "x", text.translate(_NEXT_LETTER))


def _garbled_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _garbled_value(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_garbled_value, value))
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value - 1 if value > 0 else value + 1
    return garbled(value) if isinstance(value, str) else value


def without_an_answer(text: str) -> str:
    return NO_ANSWER


def with_changed_text(body: str, change: Change) -> str:
    """Return a response's body with each text changed. The arguments of a tool call are garbled, and so stay JSON."""
    if not is_stream(body):
        whole = parse_reply(body)
        _change_events(whole if isinstance(whole, list) else [whole], change)
        return json.dumps(whole)
    events = {}
    for found in _EVENT.finditer(body):
        with suppress(ValueError):  # [DONE]
            events[found.start()] = parse_reply(found[0])
    _change_events(list(events.values()), change)
    return _EVENT.sub(lambda found: f" {json.dumps(events[at])}" if (at := found.start()) in events else found[0], body)


def _change_events(events: list[Any], change: Change) -> None:
    """Join the pieces of each text, and put the changed text in the first piece's place."""
    pieces: defaultdict[str, list[tuple[dict[str, Any], str]]] = defaultdict(list)
    for event in events:
        for place, holder, key in _fields(event, str([field_of(event, key) for key in _PLACE_IN_A_STREAM])):
            if isinstance(holder[key], str):
                pieces[place].append((holder, key))
            else:
                holder[key] = _garbled_value(holder[key])
    for place, fields in pieces.items():
        text = "".join(holder[key] for holder, key in fields)
        for holder, key in fields:
            holder[key] = ""
        holder, key = fields[0]
        holder[key] = garbled(text) if "arguments" in place or "partial_json" in place else change(text)


def _fields(value: Any, place: str) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Yield each field with the model's words, after a name for its place that the pieces of one text share."""
    if isinstance(value, list):
        for position, part in enumerate(value):
            index = field_of(part, "index")
            yield from _fields(part, f"{place}[{position if index is None else index}]")
    elif isinstance(value, dict) and not value.get("thought"):
        for key, part in value.items():
            is_text = key in _TEXT_FIELDS and isinstance(part, str)
            if part and (is_text or (key in _OBJECTS_OF_ARGUMENTS and isinstance(part, dict))):
                yield f"{place}.{key}", value, key
            else:
                yield from _fields(part, f"{place}.{key}")


class Quotes:
    """A program that quotes a reply in a later request will quote the altered reply there."""

    def __init__(self) -> None:
        self._altered: dict[str, str] = {}
        self._lengths_by_start: defaultdict[str, set[int]] = defaultdict(set)

    def add(self, text: str, altered: str) -> None:
        for old, new in ((text, altered), (text.strip(), altered.strip())):
            if old:
                self._altered[old] = new
            if len(old) >= SHORTEST_QUOTE:
                self._lengths_by_start[old[:SHORTEST_QUOTE]].add(len(old))

    def in_request(self, body: str) -> str:
        fields = parse_reply(body)
        altered = self._in_value(fields, by_the_model=False)
        return body if altered == fields else json.dumps(altered)

    def _in_value(self, value: Any, by_the_model: bool) -> Any:
        if isinstance(value, dict):
            by_the_model = by_the_model or value.get("role") in ("assistant", "model")
            return {key: self._in_value(part, by_the_model) for key, part in value.items()}
        if isinstance(value, list):
            return [self._in_value(part, by_the_model) for part in value]
        if not isinstance(value, str):
            return value
        return self._altered[value] if by_the_model and value in self._altered else self._in_text(value)

    def _in_text(self, text: str) -> str:
        parts, done = [], 0
        for word in _WORD_START.finditer(text):
            start = word.start()
            lengths = self._lengths_by_start.get(text[start : start + SHORTEST_QUOTE], ()) if start >= done else ()
            if length := max((one for one in lengths if text[start : start + one] in self._altered), default=0):
                parts += [text[done:start], self._altered[text[start : start + length]]]
                done = start + length
        return "".join([*parts, text[done:]])
