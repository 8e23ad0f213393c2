"""A run's findings are the few sentences with which its report opens."""

from xplearn.campaign.evidence import Evidence
from xplearn.core.data import brief
from xplearn.core.text import counted
from xplearn.custom.arm import CustomResult
from xplearn.custom.rows import WithRows
from xplearn.report import gaia, questions, rows, seeds, study
from xplearn.report.blocks import share
from xplearn.study.compare.figures import StudyResult
from xplearn.study.figures import EpisodeResult
from xplearn.study.gaia.figures import GaiaResult
from xplearn.study.seeds import SeededResult

MOST_FINDINGS = 6


def findings(evidence: Evidence) -> list[str]:
    lines = questions.who_won_sooner(evidence) + seeds.findings(evidence)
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
    if len(lines) > MOST_FINDINGS:
        lines[MOST_FINDINGS:] = [f"The section Figures has {len(lines) - MOST_FINDINGS} more results."]
    return lines


def _episodes(name: str, result: EpisodeResult) -> str:
    phases = {"training episode": result.training, "evaluation episode": result.evaluation}
    parts = [f"{of.victories:,} of {counted(of.episodes, noun)}" for noun, of in phases.items() if of.episodes]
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
        f"With {ended.count:,} of {counted(across.seeds, 'seed')}, {name} ends up winning"
        f" (95% interval {share(ended.low)} to {share(ended.high)})."
    )
    if across.episodes >= 100 and across.mastery.median:
        needed = seeds.median_episodes(across.mastery)
        return f"{summary} The median seed needs {needed} episodes until it has won 90 of its last 100."
    why = f", with no interval, since {across.mean_score.detail}" if across.mean_score.detail else ""
    return f"{summary} Its mean score is {seeds.estimate(across.mean_score)}{why}."
