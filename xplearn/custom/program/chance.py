"""A Python or Node program gets the run's seed, and in a resume or a replay the clock of the run's first start."""

from pathlib import Path

from xplearn.proxy.tolerance import Tolerance


def repeatable(seed: int, tolerance: Tolerance, scratch: Path) -> dict[str, str]:
    """Return the variables that `in_program/chance.py` and `chance.cjs` read. `scratch` lasts for this one start."""
    return {}
