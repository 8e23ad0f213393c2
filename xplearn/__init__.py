"""Experiments on agents that learn from experience, with results anyone can verify offline."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xplearn.agents.memory import Memory
    from xplearn.agents.q_learning import QLearner, QSettings
    from xplearn.api import CALL_GATES, environment, experiment, gate
    from xplearn.arms.custom.arm import Judged
    from xplearn.arms.custom.run import Run
    from xplearn.envs.protocol import Game, Step
    from xplearn.envs.treasure_hunt import TreasureHuntGame
    from xplearn.errors import BadInput
    from xplearn.gates.claims import Claim

__version__ = "0.2.0"
__all__ = [
    "CALL_GATES",
    "BadInput",
    "Claim",
    "Game",
    "Judged",
    "Memory",
    "QLearner",
    "QSettings",
    "Run",
    "Step",
    "TreasureHuntGame",
    "environment",
    "experiment",
    "gate",
]

_HOMES = {
    "agents.memory": ["Memory"],
    "agents.q_learning": ["QLearner", "QSettings"],
    "api": ["CALL_GATES", "environment", "experiment", "gate"],
    "arms.custom.arm": ["Judged"],
    "arms.custom.run": ["Run"],
    "envs.protocol": ["Game", "Step"],
    "envs.treasure_hunt": ["TreasureHuntGame"],
    "errors": ["BadInput"],
    "gates.claims": ["Claim"],
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `xplearn --help` does not wait for pydantic.
    for home in (home for home, names in _HOMES.items() if name in names):
        return getattr(import_module(f"xplearn.{home}"), name)
    raise AttributeError(f"module 'xplearn' has no attribute {name!r}")
