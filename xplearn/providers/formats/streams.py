"""This module joins a streamed reply into the body that the same call would have had without streaming."""

import json
import re
from typing import Any

from xplearn.core.data import objects, parse
from xplearn.providers.formats.base import WireFormat


def is_stream(body: str) -> bool:
    return body.lstrip().startswith(("data:", "event:", ":"))


def assemble(body: str, form: WireFormat) -> str:
    events = _events(body)
    failed = next((event for event in events if event.get("error") or event.get("type") == "error"), None)
    return json.dumps({"error": failed.get("error") or failed} if failed else form.assemble(events))


def _events(body: str) -> list[dict[str, Any]]:
    events = []
    for event in re.sub(r"\r\n?", "\n", body).split("\n\n"):
        data = "\n".join(line[5:] for line in event.split("\n") if line.startswith("data:"))
        try:
            events.append(parse(data))
        except ValueError:
            continue  # comments, [DONE], and a last event that was cut
    return objects(events)
