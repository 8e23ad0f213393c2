"""A stream is held back until the model has written something. Until then, a failed try can be sent again unseen."""

from collections.abc import Callable
from typing import Any

from xplearn.core.data import objects
from xplearn.providers.formats.base import WireFormat, parsed

_EVENTS_WITHOUT_OUTPUT = (
    *("ping", "error", "message_start", "message_delta", "message_stop"),
    *("response.created", "response.queued", "response.in_progress", "response.completed", "response.failed"),
    "response.incomplete",
)
_LABELS = ("type", "role", "id", "item_id", "status", "phase", "obfuscation", "signature", "encrypted_content")
"""These fields only frame the output. An event that opens an empty block has no others."""


class HeldStream:
    def __init__(self, pass_on: Callable[[bytes], None], form: WireFormat) -> None:
        self._pass_on = pass_on
        self._form = form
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
        if any(_has_output(event, self._form) for event in objects(events)):
            self._is_released = True
            self._pass_on(bytes(self._held))


def _has_output(event: dict[str, Any], form: WireFormat) -> bool:
    if event.get("error") or event.get("type") in _EVENTS_WITHOUT_OUTPUT:
        return False
    return _holds_text(form.output_in(event))


def _holds_text(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_text(inner) for key, inner in value.items() if key not in _LABELS)
    if isinstance(value, list):
        return any(map(_holds_text, value))
    return isinstance(value, str) and bool(value.strip())
