"""A campaign file with an arm of a retired kind is shown the same arm as a study."""

import json
from typing import Any

from xplearn.core.files import merged
from xplearn.studies.book_arms import adventure_study, gaia_study
from xplearn.studies.shorthands import CONDITIONS


def new_form(table: dict[str, Any]) -> str:
    """Return the arm's table as a study, in TOML, with a semicolon in place of each line break."""
    keys = {key: value for key, value in table.items() if key not in ("kind", "protocol")}
    study = _of_gaia(keys) if table["kind"] == "gaia" else _of_jitrl(keys)
    return "; ".join(f"{key} = {_toml(value)}" for key, value in study.items())


def _of_gaia(keys: dict[str, Any]) -> dict[str, Any]:
    conditions = keys.pop("conditions", ["baseline", "experience"])
    methods = [CONDITIONS.get(str(name), str(name)) for name in conditions] if isinstance(conditions, list) else []
    study: dict[str, Any] = merged(gaia_study(methods if "evaluate" in keys else ["summaries"]), keys)
    return study


def _of_jitrl(keys: dict[str, Any]) -> dict[str, Any]:
    return adventure_study(keys.pop("game", "treasure-hunt"), episodes=50, max_steps=60) | keys


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(part)}" for key, part in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
