"""Small vcrpy cassettes, as other projects' test suites store them."""

import json
from pathlib import Path

import yaml

from tests.support.provider import event_stream

OPENAI = "https://api.openai.com/v1"
CHAT = f"{OPENAI}/chat/completions"


def interaction(reply, uri=CHAT, *, request=None, method="POST", status=200, headers=None):
    """A list is stored as a stream of those events, a text as it is, and anything else as JSON."""
    body = event_stream(reply).decode() if isinstance(reply, list) else reply
    asked = json.dumps({"model": "m"} if request is None else request)
    return {
        "request": {"method": method, "uri": uri, "headers": headers or {}, "body": asked},
        "response": {
            "status": {"code": status},
            "headers": {},
            "body": {"string": body if isinstance(body, str) else json.dumps(body)},
        },
    }


def write(path, *interactions):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    dump = json.dumps if path.suffix == ".json" else yaml.safe_dump
    path.write_text(dump({"version": 1, "interactions": list(interactions)}))
    return path
