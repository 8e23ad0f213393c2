"""The figures of a whole run, whatever its kinds of arm."""

from typing import TypeVar

from xplearn.arms.episodes import EpisodeResult
from xplearn.arms.gaia.figures import GaiaResult
from xplearn.campaign.evidence import Evidence
from xplearn.report import gaia, measures
from xplearn.report.blocks import Block

R = TypeVar("R")


def arms_of(evidence: Evidence, kind: type[R]) -> dict[str, R]:
    return {name: result for name, result in evidence.arms.items() if isinstance(result, kind)}


def blocks(evidence: Evidence) -> list[Block]:
    found = measures.blocks(arms_of(evidence, EpisodeResult))
    for name, result in arms_of(evidence, GaiaResult).items():
        found += [f"Arm {name}"] * (len(evidence.arms) > 1) + gaia.blocks(result)
    return found
