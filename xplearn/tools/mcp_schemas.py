"""An MCP tool's JSON Schema is rewritten into one that providers accept. The server still checks calls by its own."""

import json
from typing import Any

_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_NESTED_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def portable(parameters: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": {}} | dict(_rewritten(parameters))


def _rewritten(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_rewritten, schema))
    if not isinstance(schema, dict):
        return schema
    schema = {key: _rewritten(value) if key in _NESTED_SCHEMAS else value for key, value in schema.items()}
    schema.pop("$schema", None)
    for key in _NAMED_SCHEMAS:
        if isinstance(schema.get(key), dict):
            schema[key] = {name: _rewritten(one) for name, one in schema[key].items()}
    if schema.get("type") == "array":
        schema.setdefault("items", {})  # OpenAI refuses an array without it
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(choices, list) and not all(map(_is_portable_choice, choices)):
        return _with_choices_in_words(schema, choices)
    return schema


def _is_portable_choice(value: object) -> bool:
    """Return whether every provider accepts this value in an enum.

    Gemini takes only strings, and OpenAI's strict mode takes none with a newline or a double quote.
    """
    return isinstance(value, str) and "\n" not in value and '"' not in value


def _with_choices_in_words(schema: dict[str, Any], choices: list[Any]) -> dict[str, Any]:
    rest = {key: value for key, value in schema.items() if key not in ("enum", "const")}
    kinds = {_TYPES.get(type(choice)) for choice in choices}
    if kinds == {"integer", "number"}:
        rest.setdefault("type", "number")
    elif len(kinds) == 1 and None not in kinds:
        rest.setdefault("type", kinds.pop())
    listed = ", ".join(json.dumps(choice, ensure_ascii=False) for choice in choices)
    return rest | {"description": f"{schema.get('description') or ''} Must be one of: {listed}.".lstrip()}
