"""When a run begins, its arms copy in data sets, games and memories. Audits and reports look them up here."""

from collections.abc import Sequence

from xplearn.campaign.arm import Arm
from xplearn.campaign.definition import Definition
from xplearn.core.data import Data
from xplearn.study.adventure.arm import JitrlArm
from xplearn.study.adventure.settings import AdventureInputs
from xplearn.study.compare.arm import StudyArm
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.gaia.settings import GaiaSettings
from xplearn.study.in_context import InContextArm
from xplearn.study.q_learning import QLearningArm


def gaia_settings_of(definition: Definition) -> list[GaiaSettings]:
    found = (arm.given.gaia if isinstance(arm, StudyArm) else arm for arm in definition.arms.values())
    return [settings for settings in found if isinstance(settings, GaiaSettings)]


def games_of(definition: Definition) -> dict[str, AdventureInputs]:
    """Return the adventures whose replies are recorded, by the name of their arm."""
    found = {
        name: arm.given.adventure if isinstance(arm, StudyArm) else arm.given
        for name, arm in definition.arms.items()
        if isinstance(arm, StudyArm | JitrlArm)
    }
    return {name: inputs for name, inputs in found.items() if inputs and inputs.is_recorded}


def copied_in(arm: Arm) -> dict[str, Sequence[Data]]:
    """Return what the arm knew before its first step, by what a reader would call it."""
    found: dict[str, Sequence[Data | None]] = {}
    match arm:
        case GaiaArm():
            found = {"experiences": arm.given.store}
        case JitrlArm():
            found = {"remembered episodes": arm.given.memory}
        case InContextArm():
            found = {"saved memories": [arm.start_memory]}
        case QLearningArm():
            found = {"saved Q-tables": [arm.start_table], "sets of demonstrations": [arm.inputs]}
    return {what: kept for what, entries in found.items() if (kept := [entry for entry in entries if entry])}
