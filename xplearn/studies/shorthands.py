"""A study's table may give a method's settings by shorter keys, as `--set` does for GAIA and for an adventure."""

from typing import Any

from xplearn.core.files import merged, suggest
from xplearn.methods.catalog import METHODS, shipped_name
from xplearn.studies.settings import StudyRetrieval, StudySettings

CONDITIONS = {"baseline": "none", "experience": "summaries", "unrelated": "placebo"}
"""The book's A/B calls the methods by these names."""
_OTHER_NAMES = {"game": "environment", "solver": "agent"}
_OF_RETRIEVAL = {"top_k": "count"} | {key: key for key in ("per_prompt", "threshold", "level", "tools", "max_age_days")}


def short_keys() -> list[str]:
    """Return the keys that a study's table may have beside those of its settings."""
    of_methods = {key for method in METHODS.values() for key in method.Settings.model_fields}
    keys = {*_OTHER_NAMES, "conditions", *of_methods}
    return sorted(keys - set(StudySettings.model_fields))


def written_out(given: dict[str, Any]) -> dict[str, Any]:
    """Return the table with each shorthand in its full place, where it overrules what stands there."""
    table = dict(given)
    for short, key in _OTHER_NAMES.items():
        if short in table:
            table[key] = merged(table.get(key), table.pop(short))
    if isinstance(table.get("conditions"), list):
        table["methods"] = [CONDITIONS.get(str(name), name) for name in table.pop("conditions")]
        if "summaries" not in table["methods"] and isinstance(table.get("settings"), dict):
            table["settings"] = {name: keys for name, keys in table["settings"].items() if name != "summaries"}
    settings = {"summaries": _take_those_of_summaries(table)}
    if method := _only_method(table):
        keys = [key for key in table if key in METHODS[method].Settings.model_fields]
        own = {key: table.pop(key) for key in keys if key not in StudySettings.model_fields}
        settings = merged(settings, {method: own})
    if settings := {name: keys for name, keys in settings.items() if keys}:
        table["settings"] = merged(table.get("settings"), settings)
    return table


def _take_those_of_summaries(table: dict[str, Any]) -> dict[str, Any]:
    """Remove `summary` and the finer keys of `retrieval` from the table, and return them as the method's settings."""
    taken = {"summary": table.pop("summary")} if "summary" in table else {}
    if isinstance(retrieval := table.get("retrieval"), dict):
        _refuse_a_mistyped_shorthand(retrieval)
        taken |= {_OF_RETRIEVAL[key]: value for key, value in retrieval.items() if key in _OF_RETRIEVAL}
        table["retrieval"] = {key: value for key, value in retrieval.items() if key not in _OF_RETRIEVAL}
    return taken


def _refuse_a_mistyped_shorthand(retrieval: dict[str, Any]) -> None:
    for key in retrieval:
        is_known = key in _OF_RETRIEVAL or key in StudyRetrieval.model_fields
        if not is_known and (hint := suggest(key, [*_OF_RETRIEVAL, *StudyRetrieval.model_fields])):
            raise ValueError(f"retrieval.{key}: unknown key{hint}")


def _only_method(table: dict[str, Any]) -> str | None:
    match table.get("methods"):
        case [str(name)]:
            return shipped_name(name)
    return None
