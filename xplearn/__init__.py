"""Experiments on agents that learn from experience, with results anyone can verify offline."""

from importlib import import_module
from typing import TYPE_CHECKING

from xplearn.core.version import __version__ as __version__

if TYPE_CHECKING:
    from xplearn.agents.player.memory import Memory
    from xplearn.agents.q_learner import QLearner, QSettings
    from xplearn.api import study
    from xplearn.campaign.episodes import Episode, Task
    from xplearn.campaign.loaded import LoadedRun, load
    from xplearn.core.errors import BadInput, Mismatch, Stopped
    from xplearn.custom.arm import Judged
    from xplearn.custom.decorators import CALL_GATES, environment, experiment, gate, method, scorer
    from xplearn.custom.run import Run
    from xplearn.envs.protocol import Game, Step
    from xplearn.envs.treasure_hunt.game import TreasureHuntGame
    from xplearn.gates.claims import Claim
    from xplearn.memories.loaded import LoadedMemory, load_memory
    from xplearn.methods.method import Method
    from xplearn.studies.own_scorer import Attempt

__all__ = [
    "CALL_GATES",
    "Attempt",
    "BadInput",
    "Claim",
    "Episode",
    "Game",
    "Judged",
    "LoadedMemory",
    "LoadedRun",
    "Memory",
    "Method",
    "Mismatch",
    "QLearner",
    "QSettings",
    "Run",
    "Step",
    "Stopped",
    "Task",
    "TreasureHuntGame",
    "environment",
    "experiment",
    "gate",
    "load",
    "load_memory",
    "method",
    "scorer",
    "study",
]

_HOMES = {
    "api": ["study"],
    "agents.player.memory": ["Memory"],
    "agents.q_learner": ["QLearner", "QSettings"],
    "custom.decorators": ["CALL_GATES", "environment", "experiment", "gate", "method", "scorer"],
    "methods.method": ["Method"],
    "campaign.episodes": ["Episode", "Task"],
    "custom.arm": ["Judged"],
    "custom.run": ["Run"],
    "envs.protocol": ["Game", "Step"],
    "envs.treasure_hunt.game": ["TreasureHuntGame"],
    "core.errors": ["BadInput", "Mismatch", "Stopped"],
    "campaign.loaded": ["LoadedRun", "load"],
    "memories.loaded": ["LoadedMemory", "load_memory"],
    "studies.own_scorer": ["Attempt"],
    "gates.claims": ["Claim"],
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `xplearn --help` does not wait for pydantic.
    if home := next((home for home, names in _HOMES.items() if name in names), None):
        return getattr(import_module(f"xplearn.{home}"), name)
    raise AttributeError(f"module 'xplearn' has no attribute {name!r}")
