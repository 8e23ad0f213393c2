"""Anthropic holds a reply to only a part of JSON Schema, and refuses a schema with any other keyword."""

import json
from collections.abc import Iterator
from typing import Any

from xplearn.core.data import field_of

_KEPT = ("type", "description", "title", "enum", "const", "required", "default", "$ref")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
_SCHEMAS_BY_NAME = ("properties", "$defs", "definitions")
_LISTS_OF_SCHEMAS = {"anyOf": "anyOf", "oneOf": "anyOf", "allOf": "allOf"}


def with_claude_schema(chat: dict[str, Any]) -> dict[str, Any]:
    """Return a chat request whose schema, if it has one and Claude can keep to it, is one that Anthropic takes."""
    wanted = field_of(chat.get("response_format"), "json_schema")
    if not isinstance(schema := field_of(wanted, "schema"), dict) or not can_be_enforced(schema):
        return chat
    return chat | {"response_format": {"type": "json_schema", "json_schema": wanted | {"schema": _reduced(schema)}}}


def _reduced(schema: Any) -> Any:
    """Return the schema with its objects closed. What cannot be enforced is told to the model in the description."""
    if not isinstance(schema, dict):
        return schema
    reduced: dict[str, Any] = {}
    told = {}
    for key, value in schema.items():
        if key in _SCHEMAS_BY_NAME and isinstance(value, dict):
            reduced[key] = {name: _reduced(inner) for name, inner in value.items()}
        elif key in _LISTS_OF_SCHEMAS and isinstance(value, list):
            reduced[_LISTS_OF_SCHEMAS[key]] = list(map(_reduced, value))
        elif key == "items":
            reduced[key] = _reduced(value)
        elif key in _KEPT or (key == "format" and value in _FORMATS) or (key == "minItems" and value in (0, 1)):
            reduced[key] = value
        elif key != "additionalProperties":
            told[key] = value
    if "minItems" in told:
        reduced["minItems"] = 1
    if _is_an_object(schema):
        reduced["additionalProperties"] = False
    if told:
        reduced["description"] = f"{reduced.get('description', '')} Keep to: {json.dumps(told)}".strip()
    return reduced


def can_be_enforced(schema: dict[str, Any]) -> bool:
    """Return False if the schema is recursive, or has an object with free keys, which would be closed to all keys."""
    has_free_keys = any(map(_has_free_keys, _parts(schema)))
    return not (has_free_keys or _is_recursive(schema))


def _is_an_object(schema: dict[str, Any]) -> bool:
    kind = schema.get("type")
    return "properties" in schema or "object" in (kind if isinstance(kind, list) else [kind])


def _has_free_keys(schema: dict[str, Any]) -> bool:
    return _is_an_object(schema) and schema.get("additionalProperties", "properties" not in schema) is not False


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    """Yield the schema and each schema within it."""
    if not isinstance(schema, dict):
        return
    yield schema
    named = [inner for key in _SCHEMAS_BY_NAME if isinstance(schema.get(key), dict) for inner in schema[key].values()]
    listed = [inner for key in _LISTS_OF_SCHEMAS if isinstance(schema.get(key), list) for inner in schema[key]]
    for inner in (*named, *listed, schema.get("items")):
        yield from _parts(inner)


def _is_recursive(schema: dict[str, Any]) -> bool:
    defined = {"#": schema}
    for key in ("$defs", "definitions"):
        if isinstance(schema.get(key), dict):
            defined |= {f"#/{key}/{name}": inner for name, inner in schema[key].items()}
    refers_to = {name: {str(part.get("$ref")) for part in _parts(inner)} for name, inner in defined.items()}
    while finite := [name for name, others in refers_to.items() if others.isdisjoint(refers_to)]:
        for name in finite:
            del refers_to[name]
    return bool(refers_to)
