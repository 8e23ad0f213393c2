"""A campaign file with an arm of a retired kind is shown the same arm as a study."""

import json
import re
from typing import Any

from xplearn.core.files import merged
from xplearn.studies.book_arms import adventure_study, gaia_study
from xplearn.studies.shorthands import CONDITIONS


def new_form(table: dict[str, Any]) -> str:
    """Return the arm's table as a study, in TOML, with a semicolon in place of each line break."""
    keys = {key: value for key, value in table.items() if key not in ("kind", "protocol")}
    study = _of_gaia(keys) if table["kind"] == "gaia" else _of_jitrl(keys)
    return "; ".join(f"{key} = {as_toml(value)}" for key, value in study.items())


def _of_gaia(keys: dict[str, Any]) -> dict[str, Any]:
    conditions = keys.pop("conditions", ["baseline", "experience"])
    methods = [CONDITIONS.get(str(name), str(name)) for name in conditions] if isinstance(conditions, list) else []
    study: dict[str, Any] = merged(gaia_study(methods if "evaluate" in keys else ["summaries"]), keys)
    return study


def _of_jitrl(keys: dict[str, Any]) -> dict[str, Any]:
    return adventure_study(keys.pop("game", "treasure-hunt"), episodes=50, max_steps=60) | keys


def as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_as_a_key(key)} = {as_toml(part)}" for key, part in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _as_a_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False)
