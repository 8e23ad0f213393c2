"""This module states what a run found, in a few sentences."""

from xplearn.campaign.evidence import Evidence
from xplearn.core.data import brief
from xplearn.custom.arm import CustomResult
from xplearn.custom.rows import WithRows
from xplearn.report import gaia, rows, seeds, study
from xplearn.report.blocks import share
from xplearn.study.compare.figures import StudyResult
from xplearn.study.figures import EpisodeResult, Summary
from xplearn.study.gaia.figures import GaiaResult
from xplearn.study.seeds import SeededResult

MOST_FINDINGS = 6


def findings(evidence: Evidence) -> list[str]:
    lines = seeds.findings(evidence)
    paired = {name for ours, found in evidence.differences.items() for name in (ours, found.against)}
    for name, result in evidence.arms.items():
        if isinstance(result, GaiaResult):
            lines += [*gaia.findings(result), f"The data: {result.label}."]
        elif isinstance(result, StudyResult):
            lines += [*study.findings(result), f"The data: {result.label}."]
        elif isinstance(result, EpisodeResult):
            lines.append(_episodes(name, result))
        elif isinstance(result, SeededResult) and (name not in paired or len(paired) == 2):
            lines.append(_seeds(name, result))
        elif isinstance(result, WithRows) and result.results:
            lines += rows.findings(result.results)
        elif isinstance(result, CustomResult):
            lines.append(
                f"{name} returned {brief(result.figures, 300)}."
                if result.figures is not None
                else f"{name} has not returned."
            )
    more = len(lines) - MOST_FINDINGS
    return lines[:MOST_FINDINGS] + [f"{more} more stand under Figures."] * (more > 0)


def _episodes(name: str, result: EpisodeResult) -> str:
    def won(summary: Summary, phase: str) -> str:
        return f"{summary.victories:,} of {summary.episodes:,} {phase} episode{'s' * (summary.episodes != 1)}"

    parts = [
        won(of, phase)
        for phase, of in (("training", result.training), ("evaluation", result.evaluation))
        if of.episodes
    ]
    if not parts:
        return f"{name} ended no episode."
    over, shortest = result.moves_over_shortest, result.shortest_win
    distance = f", in {shortest + over:.3g} moves where {shortest} would do" if over and shortest else ""
    distance = f", in the fewest moves possible, {shortest}" if over == 0 else distance
    return f"{name} won {' and '.join(parts)}{distance}."


def _seeds(name: str, result: SeededResult) -> str:
    if (across := result.across) is None:
        return f"{name} has played no seed to its end."
    ended = across.succeeded
    summary = (
        f"{name}: {ended.count:,} of {across.seeds:,} seeds end winning ({share(ended.low)} to {share(ended.high)})"
    )
    if across.episodes >= 100 and across.mastery.median:
        return f"{summary}; the median seed wins 90 of 100 after {seeds.median_episodes(across.mastery)} episodes."
    why = f", with no interval, since {across.mean_score.detail}" if across.mean_score.detail else ""
    return f"{summary}; the mean score is {seeds.estimate(across.mean_score)}{why}."
