"""A stored file is checked against the JSON Schema of its model, the one that `schemas/` publishes."""

from functools import cache
from typing import Any, TypeVar

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic import BaseModel

from xplearn.core.data import brief
from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.files import validate

M = TypeVar("M", bound=BaseModel)


@cache
def _validator(model: type[BaseModel]) -> Draft202012Validator:
    return Draft202012Validator(model.model_json_schema())


def check_schema(model: type[BaseModel], data: Any, source: object) -> None:
    if error := best_match(_validator(model).iter_errors(data)):
        if error.validator in ("oneOf", "anyOf"):  # pydantic knows which kind was meant, and so can name the field
            load(model, data, f"{source}: breaks its schema")
        problem = error.message.replace(repr(error.instance), brief(error.instance))[:300]
        raise Mismatch(f"{source}: breaks its schema at {error.json_path}: {problem}")


def load_checked(model: type[M], data: Any, source: object) -> M:
    check_schema(model, data, source)
    return load(model, data, source)


def load(model: type[M], data: Any, source: object) -> M:
    """Validate data that xplearn wrote. Raise Mismatch if it is invalid, since that is damage and not a typo."""
    try:
        return validate(model, data, source)
    except BadInput as error:
        raise Mismatch(str(error)) from None
