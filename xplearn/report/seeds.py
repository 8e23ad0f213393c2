"""These functions describe arms that ran under several seeds, in sentences and tables."""

from collections.abc import Callable

from xplearn.campaign.evidence import Evidence
from xplearn.report.blocks import Block, count, dollars, nonzero_counts, share, side_by_side, tenths
from xplearn.report.measures import ONE_EPISODE
from xplearn.stats.estimates import Estimate, MedianEpisodes
from xplearn.stats.paired import FEWEST_PAIRS
from xplearn.study.adventure.figures import JitrlResult
from xplearn.study.seeds import Across, SeededResult
from xplearn.study.sweep.arm import SweepResult


def estimate(found: Estimate | None, pattern: str = "{:,.1f}") -> str:
    if found is None:
        return "-"
    interval = f" ({pattern} to {pattern})".format(found.low, found.high) if found.low is not None else ""
    return pattern.format(found.mean) + interval


def median_episodes(found: MedianEpisodes) -> str:
    if found.median is None:
        return "not reached"
    interval = f" ({found.low:,} to {'never' if found.high is None else f'{found.high:,}'})" if found.low else ""
    return f"{found.median:,}{interval}"


_ACROSS: dict[str, Callable[[Across], str]] = {
    "Seeds": lambda of: count(of.seeds),
    "Episodes for each seed": lambda of: count(of.episodes),
    "Mean score": lambda of: estimate(of.mean_score),
    "Final score": lambda of: estimate(of.final_score),
    "Late wins (last 10 episodes)": lambda of: estimate(of.late_victory_rate, "{:.1%}"),
    "Seeds that end winning": lambda of: count(of.succeeded.count),
    "  as a share": lambda of: f"{share(of.succeeded.share)} ({share(of.succeeded.low)} to {share(of.succeeded.high)})",
    "  moves in their wins": lambda of: estimate(of.winning_steps),
    "  moves over the shortest win": lambda of: tenths(
        of.winning_steps.mean - of.shortest_win if of.winning_steps and of.shortest_win else None
    ),
    "Median episodes to first win": lambda of: median_episodes(of.first_victory),
}
_MASTERY: dict[str, Callable[[Across], str]] = {
    "Median episodes to 90 wins in 100": lambda of: median_episodes(of.mastery) if of.episodes >= 100 else "-",
    "  seeds that never get there": lambda of: count(of.mastery.never) if of.episodes >= 100 else "-",
}
_JITRL: dict[str, Callable[[JitrlResult], str]] = {
    "Game": lambda of: of.game,
    "Steps": lambda of: count(of.steps),
    "  with similar past steps": lambda of: count(of.steps_with_neighbours),
    "  changed by the memory": lambda of: count(of.steps_turned) if of.played else "-",
}
_COSTS: dict[str, Callable[[SeededResult], str]] = {
    "Model calls": lambda of: count(of.usage.calls),
    "Tokens": lambda of: count(of.usage.total_tokens),
    "Cost": lambda of: dollars(of.usage.cost_usd),
}


def blocks(results: dict[str, SeededResult], evidence: Evidence, games: dict[str, str]) -> list[Block]:
    """Return the arms' figures side by side. `games` names each arm's game, if they did not all play the same."""
    across = [result.across for result in results.values()]
    rows = _ACROSS | (_MASTERY if any(of and of.episodes >= 100 for of in across) else {})
    cells = {label: [show(of) if of else "-" for of in across] for label, show in rows.items()}
    if any(isinstance(result, JitrlResult) for result in results.values()):
        for label, of_jitrl in _JITRL.items():
            cells[label] = [of_jitrl(of) if isinstance(of, JitrlResult) else "-" for of in results.values()]
    if games:
        cells["Game"] = [games.get(name, "-") for name in results]
    if any(result.usage.calls for result in results.values()):
        cells |= {label: list(map(cost, results.values())) for label, cost in _COSTS.items()}
    tables = side_by_side(list(results), cells, columns=2 if len(results) == 4 else 3)
    found: list[Block] = [[row for row in table if set(row[1:]) != {"-"}] for table in tables]
    found += _about_intervals({name: result.across for name, result in results.items() if result.across})
    found += findings(evidence)
    sweeps = {name: result for name, result in results.items() if isinstance(result, SweepResult)}
    if any(result.evaluation_is_one_episode for result in sweeps.values()):
        found.append(ONE_EPISODE)
    for name, sweep in sweeps.items():
        found += _tuning(name, sweep)
        found += nonzero_counts(name, {"moves lost": sum(run.lost_moves for run in sweep.runs.values())})
    for name, result in results.items():
        found += _event_counts(name, result) if isinstance(result, JitrlResult) else []
    return found


def _about_intervals(arms: dict[str, Across]) -> list[str]:
    """Return what the brackets hold, and why a figure has none."""
    lines = ["Where a figure has brackets, they hold its 95% interval over the seeds."] if arms else []
    if any(of.mean_score.low is not None and of.mean_score.least is None for of in arms.values()):
        lines.append("Release 0.1.0 worked out these intervals. With few seeds, they are too narrow.")
    lacking: dict[tuple[str, str], list[str]] = {}
    for name, of in arms.items():
        figures: dict[str, Estimate | MedianEpisodes | None] = {
            "the mean score": of.mean_score,
            "the final score": of.final_score,
            "the late wins": of.late_victory_rate,
            "the winners' moves": of.winning_steps,
            "the medians": of.first_victory,
        }
        reasons = {label: figure.detail for label, figure in figures.items() if figure and figure.detail}
        for reason in dict.fromkeys(reasons.values()):
            labels = " or ".join(label for label in reasons if reasons[label] == reason)
            lacking.setdefault((labels, reason), []).append(name)
    lines += [f"{', '.join(names)}: no interval for {what}, since {why}." for (what, why), names in lacking.items()]
    return lines


def _tuning(name: str, sweep: SweepResult) -> list[str]:
    """Return the settings that tuning chose, and a warning if they lie on the edge of the grid."""
    if not sweep.tuned:
        return []
    settings = ", ".join(f"{key} = {value:g}" for key, value in sweep.tuned.items())
    lines = [f"{name}: tuning on other seeds tried {len(sweep.candidates)} settings, and chose {settings}."]
    if edge := " and ".join(sweep.tuned_on_edge):
        advice = "Widen it: a better one may lie outside."
        lines.append(f"{name}: the choice of {edge} lies on the edge of the grid. {advice}")
    return lines


def findings(evidence: Evidence) -> list[str]:
    lines, shown = [], {one.method for one in evidence.comparisons if one.shown}
    not_shown = {one.method for one in evidence.comparisons} - shown
    for name, found in evidence.differences.items():
        score = found.mean_score
        both = f"{name} and {found.against}"
        if found.seeds < FEWEST_PAIRS:
            verdict = f"Fewer than {FEWEST_PAIRS} seeds cannot show a difference between {both}."
        elif score.low is None or score.high is None:
            verdict = (
                f"The difference between {both} has no interval, since {score.detail or 'every seed gave the same'}."
            )
            if name in shown:
                verdict += " Yet the seeds favour one arm too often for chance."
        elif score.low <= 0 <= score.high:
            verdict = f"These data cannot show a difference in the mean score between {both}."
        elif name in not_shown:
            verdict = f"After the correction for several comparisons, no difference is shown between {both}."
        else:
            verdict = f"The mean score of {name} is {'higher' if score.low > 0 else 'lower'}, at the 5% level."
        points = estimate(found.late_victory_rate, "{:+.1%}").replace("%", "")
        lines.append(
            f"{verdict} Paired by seed, {name} minus {found.against} is {estimate(score, '{:+,.1f}')} in mean score,"
            f" {estimate(found.final_score, '{:+,.1f}')} in final score, and {points} percentage points in late wins."
        )
    return lines


def _event_counts(name: str, result: JitrlResult) -> list[str]:
    counts = {
        "moves lost": result.lost_moves,
        "candidates dropped as invalid": result.dropped_candidates,
        f"of {result.summaries:,} summaries, failed": result.failed_summaries,
        f"of {result.scorings:,} scorings, failed and replaced by the game's rewards": result.failed_scorings,
        "episodes ended by an emulator fault": len(result.faults),
        "steps with priors from log-probabilities": result.priors_from_logprobs,
        "steps that got no log-probabilities, so that the confidence served": result.priors_without_logprobs,
        "steps in the memory at the start": result.starting_steps,
    }
    return nonzero_counts(name, counts)
