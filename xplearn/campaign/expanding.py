"""The keys `grid` and `seeds`, which any arm of a campaign file takes, turned into plain arms."""

import copy
import itertools
import math
from collections import Counter
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.files import validate
from xplearn.study.seeds import Seeds

ARM_LIMIT = 256
_SWEPT = ("q_learning", "in_context")
_OF_THE_SWEEP = ("seeds", "tune", "against")


def expand(data: dict[str, Any], source: str) -> dict[str, Any]:
    """What is not of the right shape passes through, for the campaign's own checks to name."""
    arms: dict[str, Any] = {}
    labels: dict[str, str] = {}
    if not isinstance(data.get("arms"), dict):
        return data
    for name, arm in data["arms"].items():
        variants = _variants(name, arm, f"{source}: arms.{name}") if isinstance(arm, dict) else {name: ("", arm)}
        for new_name, (label, variant) in variants.items():
            if new_name in arms:
                raise BadInput(f"{source}: arms: {new_name} would be the name of two arms")
            arms[new_name] = _swept(variant)
            labels |= {new_name: label} if label else {}
    return data | {"arms": arms} | ({"labels": labels} if labels else {})


def _variants(name: str, arm: dict[str, Any], source: str) -> dict[str, tuple[str, Any]]:
    arm = dict(arm)
    grid = arm.pop("grid", {})
    if not isinstance(grid, dict):
        raise BadInput(f"{source}.grid: should be a table such as {{ learning_rate = [0.1, 0.5] }}")
    grid = _flat(grid)
    for key in (key for key, values in grid.items() if not (isinstance(values, list) and values)):
        raise BadInput(f"{source}.grid.{key}: should be a list of values, not {brief(grid[key])}")
    tuned = arm["tune"].get("grid") if isinstance(arm.get("tune"), dict) else None
    stated = Counter([*_flat(arm), *grid, *(tuned if isinstance(tuned, dict) else ())])
    for key in (
        key for key, times in stated.items() if times > 1 or (key == "seed" and key in grid and "seeds" in arm)
    ):
        raise BadInput(f"{source}: {key} is given in two ways, and one of them would have no effect")
    if _is_swept(arm) and "seeds" not in arm and {"tune", "against"}.intersection(arm):
        raise BadInput(f"{source}: tune and against need seeds, such as seeds = {{ end = 20 }}")
    if "seeds" in arm and arm.get("kind") not in (*_SWEPT, "jitrl", "sweep"):  # these have no figures across seeds
        grid["seed"] = validate(Seeds, arm.pop("seeds"), f"{source}.seeds").all
    if (count := math.prod(map(len, grid.values()))) > ARM_LIMIT:
        raise BadInput(f"{source}: comes to {count:,} arms, and the limit is {ARM_LIMIT}")
    variants = {}
    for number, values in enumerate(itertools.product(*grid.values()), 1):
        variant = copy.deepcopy(arm)
        for key, value in zip(grid, values, strict=True):
            *parents, last = key.split(".")
            table = variant
            for parent in parents:
                if isinstance(table.get(parent), str):  # a world or a prompt, by its name
                    table[parent] = {"like": table[parent]}
                if not isinstance(table := table.setdefault(parent, {}), dict):
                    raise BadInput(f"{source}.grid.{key}: {parent} is not a table of keys")
            table[last] = value
        label = ", ".join(f"{key} = {brief(value)}" for key, value in zip(grid, values, strict=True))
        variants[f"{name}-{number}" if grid else name] = (label, variant)
    return variants


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _is_swept(arm: dict[str, Any]) -> bool:
    """Return whether a sweep runs this arm's seeds. A JitRL arm runs its own, unless it is to be tuned."""
    return arm.get("kind") in _SWEPT or (arm.get("kind") == "jitrl" and "tune" in arm)


def _swept(arm: Any) -> Any:
    if not (isinstance(arm, dict) and _is_swept(arm) and "seeds" in arm):
        return arm
    outer = {key: arm.pop(key) for key in (*_OF_THE_SWEEP, "seed") if key in arm}
    return outer | {"kind": "sweep", "of": arm}
