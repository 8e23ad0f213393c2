"""A report's legend says what each arm or method is, for a reader who has nothing but the report."""

from typing import Any

from xplearn.campaign.arm import Arm
from xplearn.campaign.definition import Definition
from xplearn.report.changes import between_arms


def legend(definition: Definition) -> dict[str, str]:
    entries: dict[str, str] = {}
    first_of_its_kind: dict[str, tuple[str, dict[str, Any]]] = {}
    for name in definition.order:
        arm = definition.arms[name]
        outline = arm.outline()
        entries |= outline.methods
        if agent := outline.agent:
            settings = _settings(arm)
            first, its_settings = first_of_its_kind.setdefault(agent, (name, settings))
            changes = between_arms(its_settings, settings)
            entries[name] = " ".join([f"This is {first}, with a change.", *changes]) if changes else agent
    return entries


def _settings(arm: Arm) -> dict[str, Any]:
    """Return the settings that the author chose, with those of an inner arm and of each method."""
    settings = arm.model_dump(mode="json", exclude={"kind", "protocol", "inputs", "against", "of"})
    if inner := arm.requirements().inner:
        return _settings(inner) | settings
    of_methods = settings.pop("settings", {}).values()
    return settings | {key: value for table in of_methods for key, value in table.items()}
