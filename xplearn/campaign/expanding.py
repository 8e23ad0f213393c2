"""Any arm of a campaign file may have the keys `grid` and `seeds`, which expand it into several plain arms."""

import copy
import itertools
import math
from collections import Counter
from contextlib import suppress
from typing import Any

from xplearn.campaign import kinds
from xplearn.campaign.arm import Arm
from xplearn.campaign.definition import ARM_LIMIT
from xplearn.campaign.seeds import Seeds
from xplearn.core.data import brief, field_of
from xplearn.core.errors import BadInput
from xplearn.core.files import validate


def expand(data: dict[str, Any], source: str) -> dict[str, Any]:
    """Return a campaign's data with its arms expanded. Data of the wrong shape is left for validation to report."""
    arms: dict[str, Any] = {}
    labels: dict[str, str] = {}
    if not isinstance(data.get("arms"), dict):
        return data
    for name, arm in data["arms"].items():
        variants = _variants(name, arm, f"{source}: arms.{name}") if isinstance(arm, dict) else {name: ("", arm)}
        for new_name, (label, variant) in variants.items():
            if new_name in arms:
                raise BadInput(f"{source}: arms: {new_name} would be the name of two arms")
            try:
                arms[new_name] = _kind_of(variant).from_table(variant)
            except ValueError as problem:
                raise BadInput(f"{source}: arms.{name}: {problem}") from None
            if label:
                labels[new_name] = label
    return data | {"arms": arms} | ({"labels": labels} if labels else {})


def use_full_keys(data: dict[str, Any]) -> None:
    """Write out the arms' short keys, so that `--set` overrules them by either name."""
    arms = data.get("arms")
    if isinstance(arms, dict):
        for name, arm in arms.items():
            with suppress(ValueError):  # `expand` reports it
                arms[name] = _kind_of(arm).with_full_keys(arm)


def _variants(name: str, arm: dict[str, Any], source: str) -> dict[str, tuple[str, Any]]:
    arm = dict(arm)
    grid = arm.pop("grid", {})
    if not isinstance(grid, dict):
        raise BadInput(f"{source}.grid: should be a table such as {{ learning_rate = [0.1, 0.5] }}")
    grid = _flat(grid)
    for key, values in grid.items():
        if not (isinstance(values, list) and values):
            raise BadInput(f"{source}.grid.{key}: should be a list of values, not {brief(values)}")
    tuned = field_of(arm.get("tune"), "grid")
    stated = Counter([*_flat(arm), *grid, *(tuned if isinstance(tuned, dict) else ())])
    for key, times in stated.items():
        if times > 1 or (key == "seed" and key in grid and "seeds" in arm):
            raise BadInput(f"{source}: {key} is given in two ways, and one of them would have no effect")
    if "seeds" in arm and not _kind_of(arm).takes_seeds:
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


def _kind_of(arm: Any) -> type[Arm]:
    """Return the class of an arm's table. The base class stands in for an unknown kind, which validation will name."""
    kind, archive = str(field_of(arm, "kind")), kinds.archive()
    return archive.arm if archive.holds(kind, None) else kinds.arms().get(kind, Arm)
