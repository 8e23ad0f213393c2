"""An archived part keeps its stored JSON whole. Small readers pick out, and check, the fields that are still needed."""

from typing import Any

from pydantic import ConfigDict

from xplearn.core.data import Data
from xplearn.providers.usage import TotalUsage

NO_USAGE = TotalUsage.of([], None)
NO_FIGURES: dict[str, Any] = {
    **dict.fromkeys(("score", "first_attempts", "advised", "own_usage")),
    **dict.fromkeys(("attempts", "searches", "lost_steps", "unusable_own_replies", "memory_entries"), 0),
    **{name: [] for name in ("each_seed", "curve_episodes", "curve", "memory")},
    "causes": {},
    "problem": "",
}
"""An earlier release did not have these figures of a method."""
NEVER_COUNTED = ("attempts", "searches", "memory_entries", "own_usage")
"""Neither GAIA nor JitRL had these before they became studies."""


class Whole(Data):
    """All the fields are kept as they were stored, whether or not this release knows them."""

    model_config = ConfigDict(extra="allow")


class Reader(Data):
    """A reader passes over the fields that it does not name."""

    model_config = ConfigDict(extra="ignore")
