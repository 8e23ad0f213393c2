"""A request may ask for JSON under a schema. These functions build such requests, and read the JSON in replies."""

import json
import re
from typing import Any

from xplearn.core.data import parse
from xplearn.providers.reply import without_thinking

PLAIN_JSON = "This server takes no schema, so reply with one JSON object, and nothing else, that fits this JSON Schema:"
FORMS_OF_JSON = 3
AS_SCHEMA, IN_JSON_MODE, AS_TEXT = range(FORMS_OF_JSON)
"""These are the levels of asking for JSON. Each asks less of the server than the one before."""
_OPENING = re.compile(r'\{\s*["}]')
_DECODER = json.JSONDecoder()


def schema_format(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Return the `response_format` of a request that asks for this schema."""
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def text_of(limit: int | None) -> dict[str, Any]:
    return {"type": "string"} | ({"maxLength": limit} if limit else {})


def list_of(item: dict[str, Any], count: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": count, "maxItems": count}


def asking_for_json(request: dict[str, Any], level: int) -> dict[str, Any]:
    """Return a request that has a schema, as it is or with the schema moved into its prompt."""
    if level == AS_SCHEMA:
        return request
    schema = json.dumps(request["response_format"]["json_schema"]["schema"], ensure_ascii=False)
    first, *rest = request["messages"]
    plain = {key: value for key, value in request.items() if key != "response_format"}
    plain["messages"] = [first | {"content": f"{first['content']}\n\n{PLAIN_JSON}\n{schema}"}, *rest]
    return plain | ({"response_format": {"type": "json_object"}} if level == IN_JSON_MODE else {})


def json_object(text: str) -> dict[str, Any] | None:
    """Return the last JSON object in a reply, whatever thinking, prose or code fence is around it, or None."""
    found, position = None, 0
    if not text.lstrip().startswith("{"):
        text = without_thinking(text)
    while opening := _OPENING.search(text, position):
        try:
            position = _DECODER.raw_decode(text, opening.start())[1]
            found = parse(text[opening.start() : position])
        except (ValueError, RecursionError):
            return None  # a part of a broken object, or a draft before it, must not pass for the answer
    return found
