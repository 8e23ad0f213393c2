"""A run asks for each schema in one form, since conditions that were asked in different forms are not comparable."""

import json
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

from xplearn.core.data import field_of, objects
from xplearn.providers.formats.base import parsed, text_in
from xplearn.providers.structured import AS_SCHEMA, AS_TEXT, IN_JSON_MODE, PLAIN_JSON


class JsonForm(NamedTuple):
    """A form is the way in which a request asks for JSON. Its hashes are valid only within this process."""

    level: int
    schema: int
    """This is a hash of the model and the schema."""
    family: int
    """This is a hash of the model and the names of the schema's fields, which all the moves of a game share."""


def json_form_of(request: dict[str, Any]) -> JsonForm | None:
    """Return the form of a request that asks for JSON or that `asking_for_json` made, or else None."""
    wanted, in_messages = request.get("response_format"), field_of(request.get("output_config"), "format")
    level, schema = AS_SCHEMA, field_of(field_of(wanted, "json_schema") or in_messages, "schema")
    if schema is None:
        first = next(iter(objects(request.get("messages"))), {})
        _, is_plain, written = text_in(request.get("system") or first.get("content")).rpartition(PLAIN_JSON)
        if is_plain:
            level, schema = IN_JSON_MODE if wanted else AS_TEXT, parsed(written)
        elif wanted:
            schema = wanted
        else:
            return None
    model, fields = str(request.get("model")), field_of(schema, "properties")
    names = tuple(fields) if isinstance(fields, dict) else ()
    return JsonForm(level, hash((model, json.dumps(schema))), hash((model, names)))


class JsonForms:
    """The first answer to a schema settles its form for every unit. A new schema starts as its family first did."""

    def __init__(self, answered: Iterable[JsonForm | None]) -> None:
        self._of_schema: dict[int, int] = {}
        self._of_family: dict[int, int] = {}
        self._after_refusal: dict[int, int] = {}
        self._lock = threading.Lock()
        for form in filter(None, answered):
            self.settle(form)

    def level_for(self, form: JsonForm) -> int:
        """Return the level at which this form's schema is to be asked for now."""
        with self._lock:
            if form.schema in self._of_schema:
                return self._of_schema[form.schema]
            return self._after_refusal.get(form.schema, self._of_family.get(form.family, AS_SCHEMA))

    def was_answered(self, form: JsonForm) -> bool:
        return self._of_schema.get(form.schema) == form.level

    def settle(self, form: JsonForm) -> bool:
        """Note an answer in this form. Return False if its schema was first answered in another."""
        with self._lock:
            self._of_family.setdefault(form.family, form.level)
            return self._of_schema.setdefault(form.schema, form.level) == form.level

    def note_refusal(self, form: JsonForm, *, has_json_mode: bool = True) -> None:
        level = form.level + 1 if has_json_mode else AS_TEXT
        with self._lock:
            self._after_refusal[form.schema] = max(level, self._after_refusal.get(form.schema, 0))
