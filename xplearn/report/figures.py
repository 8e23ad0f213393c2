"""The figures of a whole run are laid out here as blocks, for every kind of arm."""

from typing import TypeVar

from xplearn.campaign.arm import Result
from xplearn.campaign.evidence import Evidence
from xplearn.core.data import brief
from xplearn.core.text import listed
from xplearn.custom.arm import CustomResult
from xplearn.custom.rows import WithRows
from xplearn.envs.adventure.catalog import TREASURE_HUNT
from xplearn.report import gaia, measures, rows, seeds, study
from xplearn.report.blocks import Block
from xplearn.study.adventure.figures import JitrlResult
from xplearn.study.compare.figures import StudyResult
from xplearn.study.figures import EpisodeResult
from xplearn.study.gaia.figures import GaiaResult
from xplearn.study.seeds import SeededResult
from xplearn.study.sweep.arm import SweepResult

R = TypeVar("R")
OTHER_SCALES = "Rewards and scores cannot be compared between games, since each has its own scale. This run played"


def arms_of(evidence: Evidence, kind: type[R]) -> dict[str, R]:
    return {name: result for name, result in evidence.arms.items() if isinstance(result, kind)}


def game_names(evidence: Evidence) -> dict[str, str]:
    """Return the name of each arm's game. Arms whose games have the same name have scores on the same scale."""
    games = {
        name: "book" if of.game == TREASURE_HUNT else of.game for name, of in arms_of(evidence, JitrlResult).items()
    }
    worlds = {name: of.world for name, of in evidence.arms.items() if isinstance(of, EpisodeResult | SweepResult)}
    for name, world in worlds.items():
        original = world.name.partition(" scrambled ")[0]  # scrambling changes no reward
        has_namesake = any(other.name == world.name and other.sha256 != world.sha256 for other in worlds.values())
        games[name] = f"{original} ({world.sha256[:6]})" if has_namesake else original
    return games


def blocks(evidence: Evidence) -> list[Block]:
    game_of = game_names(evidence)
    games = sorted(set(game_of.values()))
    found: list[Block] = [f"{OTHER_SCALES}: {listed(games, separator='; ')}."] if len(games) > 1 else []
    found += measures.blocks(arms_of(evidence, EpisodeResult))
    found += seeds.blocks(arms_of(evidence, SeededResult), evidence, game_of if len(games) > 1 else {})
    for name, result in evidence.arms.items():
        if (of_arm := _blocks_of(name, result)) and len(evidence.arms) > 1:
            found.append(f"Arm {name}")
        found += of_arm
    return found + [f"{name}: {label}" for name, label in sorted(evidence.labels.items())]


def _blocks_of(name: str, result: Result) -> list[Block]:
    """Return the figures of an arm that shares no table with other arms."""
    if isinstance(result, GaiaResult):
        return gaia.blocks(result)
    if isinstance(result, StudyResult):
        return study.blocks(result)
    found: list[Block] = []
    if isinstance(result, CustomResult) and result.figures:
        found.append([["", name], *([key, brief(value, 200)] for key, value in result.figures.items())])
    elif isinstance(result, CustomResult) and not result.results:
        found.append(f"{name} has returned no figures.")
    if isinstance(result, WithRows) and result.results:
        found += rows.blocks(result.results)
    return found


def memories(evidence: Evidence) -> dict[str, list[str]]:
    return {title: held for of in arms_of(evidence, StudyResult).values() for title, held in study.memories(of).items()}
