"""Puts a streamed reply together, as the body that the same call would have had without streaming."""

import json
import re
from typing import Any

from xplearn.core.data import objects, parse


def is_stream(body: str) -> bool:
    return body.lstrip().startswith(("data:", "event:", ":"))


def assemble(body: str) -> str:
    """A stream that breaks off has no finish reason, and so is judged as cut."""
    whole: dict[str, Any] = {}
    choice: dict[str, Any] = {}
    texts: dict[str, list[str]] = {"content": [], "refusal": []}
    tool_calls: dict[str, Any] = {}
    for chunk in _events(body):
        if isinstance(chunk.get("response"), dict):  # the Responses API repeats the whole response as it grows
            whole = chunk["response"]
            continue
        if chunk.get("error") or chunk.get("type") == "error":
            return json.dumps({"error": chunk.get("error") or chunk})
        for key in ("id", "model"):  # one that changes within the stream should fail its gate, so both are kept
            if isinstance(value := chunk.get(key), str) and value and whole.setdefault(key, value) != value:
                whole[key] = f"{whole[key].partition(' then ')[0]} then {value}"
        whole["usage"] = chunk.get("usage") or whole.get("usage")
        for part in objects(chunk.get("choices")):
            if part.get("index"):
                continue
            whole["choices"] = [choice]
            whole["usage"] = part.get("usage") or whole["usage"]  # where Moonshot puts it
            choice |= {key: part[key] for key in ("finish_reason", "error") if part.get(key)}
            for delta in objects([part.get("delta")]):
                for key, pieces in texts.items():
                    pieces += [delta[key]] if isinstance(delta.get(key), str) else []
                tool_calls |= {str(call.get("index")): call for call in objects(delta.get("tool_calls"))}
    choice["message"] = {key: "".join(pieces) for key, pieces in texts.items()} | {"tool_calls": [*tool_calls.values()]}
    return json.dumps(whole)


def _events(body: str) -> list[dict[str, Any]]:
    events = []
    for event in re.sub(r"\r\n?", "\n", body).split("\n\n"):
        data = "\n".join(line[5:] for line in event.split("\n") if line.startswith("data:"))
        try:
            events.append(parse(data))
        except ValueError:
            continue  # comments, [DONE], and a last event that was cut
    return objects(events)
