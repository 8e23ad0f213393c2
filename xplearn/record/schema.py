"""A stored file is checked against the JSON Schema of its model, the one that `schemas/` publishes."""

from functools import cache
from typing import Any, TypeVar

from jsonschema_rs import Draft202012Validator
from pydantic import BaseModel

from xplearn.core.data import brief
from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.files import validate

M = TypeVar("M", bound=BaseModel)
VALUE = "<the value>"
"""This stands for the value in a message, since a value may be very long."""


@cache
def _validator(model: type[BaseModel]) -> Draft202012Validator:
    return Draft202012Validator(model.model_json_schema(), mask=VALUE)


def check_schema(model: type[BaseModel], data: Any, source: object) -> None:
    if _validator(model).is_valid(data):
        return
    error = next(_validator(model).iter_errors(data))
    if error.schema_path[-1] in ("oneOf", "anyOf"):  # pydantic knows which kind was meant, and so can name the field
        load(model, data, f"{source}: breaks its schema")
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
    raise Mismatch(
        f"{source}: breaks its schema at ${place}: {error.message.replace(VALUE, brief(error.instance))[:300]}"
    )


def load_checked(model: type[M], data: Any, source: object) -> M:
    check_schema(model, data, source)
    return load(model, data, source)


def load(model: type[M], data: Any, source: object) -> M:
    """Validate data that xplearn wrote. Raise Mismatch if it is invalid, since that is damage and not a typo."""
    try:
        return validate(model, data, source)
    except BadInput as error:
        raise Mismatch(str(error)) from None
