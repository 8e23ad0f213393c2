"""A stream is held back until the model has written something. Until then, a failed try can be sent again unseen."""

from collections.abc import Callable
from typing import Any

from xplearn.core.data import field_of, objects
from xplearn.providers.formats.base import parsed

_EVENTS_WITHOUT_OUTPUT = (
    *("ping", "error", "message_start", "message_delta", "message_stop"),
    *("response.created", "response.queued", "response.in_progress", "response.completed", "response.failed"),
)


class HeldStream:
    def __init__(self, pass_on: Callable[[bytes], None]) -> None:
        self._pass_on = pass_on
        self._held = bytearray()
        self._line_start = 0
        self._is_released = False

    def add(self, chunk: bytes) -> None:
        if self._is_released:
            self._pass_on(chunk)
            return
        self._held += chunk
        if b"\n" not in chunk:
            return
        *lines, unfinished = self._held[self._line_start :].split(b"\n")
        self._line_start = len(self._held) - len(unfinished)
        events = [parsed(line[5:].decode(errors="replace")) for line in lines if line.startswith(b"data:")]
        if any(map(_has_output, objects(events))):
            self._is_released = True
            self._pass_on(bytes(self._held))


def _has_output(event: dict[str, Any]) -> bool:
    if event.get("error") or event.get("type") in _EVENTS_WITHOUT_OUTPUT:
        return False
    if "choices" not in event:
        return True
    choices = objects(event["choices"])
    deltas = objects([field_of(choice, "delta") for choice in choices])
    written = [value for delta in deltas for key, value in delta.items() if key != "role"]
    return any(written) or any(choice.get("text") for choice in choices)
