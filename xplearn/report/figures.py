"""This module lays out the figures of a whole run, whatever its kinds of arm."""

from typing import TypeVar

from xplearn.campaign.evidence import Evidence
from xplearn.core.data import brief
from xplearn.core.text import listed
from xplearn.custom.arm import CustomResult
from xplearn.custom.rows import WithRows
from xplearn.report import gaia, measures, rows, seeds, study
from xplearn.report.blocks import Block
from xplearn.study.adventure.figures import JitrlResult
from xplearn.study.compare.figures import StudyResult
from xplearn.study.figures import EpisodeResult
from xplearn.study.gaia.figures import GaiaResult
from xplearn.study.seeds import SeededResult

R = TypeVar("R")
OTHER_SCALES = "Rewards and scores cannot be compared between games, each of which has its own scale. These were played"


def arms_of(evidence: Evidence, kind: type[R]) -> dict[str, R]:
    return {name: result for name, result in evidence.arms.items() if isinstance(result, kind)}


def blocks(evidence: Evidence) -> list[Block]:
    games = {of.world.name for of in arms_of(evidence, EpisodeResult).values()}
    games |= {of.game for of in arms_of(evidence, JitrlResult).values()}
    found: list[Block] = [f"{OTHER_SCALES}: {listed(sorted(games))}."] if len(games) > 1 else []
    found += measures.blocks(arms_of(evidence, EpisodeResult))
    found += seeds.blocks(arms_of(evidence, SeededResult), evidence)
    for name, result in arms_of(evidence, GaiaResult).items():
        found += [f"Arm {name}"] * (len(evidence.arms) > 1) + gaia.blocks(result)
    for name, of in arms_of(evidence, StudyResult).items():
        found += [f"Arm {name}"] * (len(evidence.arms) > 1) + study.blocks(of)
    for name, own in arms_of(evidence, CustomResult).items():
        if figures := [[key, brief(value, 200)] for key, value in (own.figures or {}).items()]:
            found.append([["", name], *figures])
        elif not own.results:
            found.append(f"{name} has returned no figures.")
    for name, table in ((name, of.results) for name, of in arms_of(evidence, WithRows).items() if of.results):
        found += [f"Arm {name}"] * (len(evidence.arms) > 1) + rows.blocks(table)
    return found + [f"{name}: {label}" for name, label in sorted(evidence.labels.items())]


def memories(evidence: Evidence) -> dict[str, list[str]]:
    return {title: held for of in arms_of(evidence, StudyResult).values() for title, held in study.memories(of).items()}
