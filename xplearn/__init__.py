"""Experiments on agents that learn from experience, with results anyone can verify offline."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xplearn.agents.memory import Memory
    from xplearn.agents.q_learning import QLearner, QSettings
    from xplearn.envs.treasure_hunt import TreasureHuntGame
    from xplearn.errors import BadInput

__version__ = "0.1.0"
__all__ = ["BadInput", "Memory", "QLearner", "QSettings", "TreasureHuntGame"]

_HOMES = {
    "BadInput": "errors",
    "Memory": "agents.memory",
    "QLearner": "agents.q_learning",
    "QSettings": "agents.q_learning",
    "TreasureHuntGame": "envs.treasure_hunt",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `xplearn --help` does not wait for pydantic.
    if name not in _HOMES:
        raise AttributeError(f"module 'xplearn' has no attribute {name!r}")
    return getattr(import_module(f"xplearn.{_HOMES[name]}"), name)
