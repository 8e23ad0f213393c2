"""Asking for JSON under a schema, and reading what comes back."""

from typing import Any

from xplearn.data import parse


def schema_format(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """For a request's `response_format`."""
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def text_of(limit: int | None) -> dict[str, Any]:
    return {"type": "string"} | ({"maxLength": limit} if limit else {})


def list_of(item: dict[str, Any], count: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": count, "maxItems": count}


def json_object(text: str) -> dict[str, Any] | None:
    """Also within a code fence, which servers that ignore the schema let through."""
    try:
        value = parse(text.strip().removeprefix("```json").strip("`"))
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
