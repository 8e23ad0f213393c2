"""Agents that played under several seeds are summarised side by side, whatever their kind of arm."""

from collections.abc import Callable, Iterator, Mapping

from xplearn.campaign.arm import Seeded
from xplearn.campaign.blocks import Block, count, dollars, estimate, share, side_by_side, tenths
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.summary import MOST_COLOURS, Chart, Curves, Intervals, Line, Point, Summary, needs_log_scale
from xplearn.core.text import counted, listed
from xplearn.stats.estimates import Estimate, MedianEpisodes
from xplearn.stats.paired import FEWEST_PAIRS
from xplearn.stats.seeds import Across


def median_episodes(found: MedianEpisodes) -> str:
    if found.median is None:
        return "not reached"
    if not found.low:
        return f"{found.median:,}"
    high = "never" if found.high is None else f"{found.high:,}"
    return f"{found.median:,} ({found.low:,} to {high})"


def _moves_over_shortest(across: Across) -> str:
    if not (across.winning_steps and across.shortest_win):
        return "-"
    return tenths(across.winning_steps.mean - across.shortest_win)


_ACROSS: dict[str, Callable[[Across], str]] = {
    "Seeds": lambda of: count(of.seeds),
    "Episodes for each seed": lambda of: count(of.episodes),
    "Mean score": lambda of: estimate(of.mean_score),
    "Final score": lambda of: estimate(of.final_score),
    "Late wins (last 10 episodes)": lambda of: estimate(of.late_victory_rate, "{:.1%}"),
    "Seeds that end winning": lambda of: count(of.succeeded.count),
    "  as a share": lambda of: f"{share(of.succeeded.share)} ({share(of.succeeded.low)} to {share(of.succeeded.high)})",
    "  moves in their wins": lambda of: estimate(of.winning_steps),
    "  moves over the shortest win": _moves_over_shortest,
    "Median episodes to first win": lambda of: median_episodes(of.first_victory),
}
_MASTERY: dict[str, Callable[[Across], str]] = {
    "Median episodes to 90 wins in 100": lambda of: median_episodes(of.mastery) if of.episodes >= 100 else "-",
    "  seeds that never get there": lambda of: count(of.mastery.never) if of.episodes >= 100 else "-",
}
_COSTS: dict[str, Callable[[Seeded], str]] = {
    "Model calls": lambda of: count(of.usage.calls),
    "Tokens": lambda of: count(of.usage.total_tokens),
    "Cost": lambda of: dollars(of.usage.cost_usd),
}


def summarise(evidence: Evidence) -> Summary:
    agents = {name: seeded for name, result in evidence.arms.items() if (seeded := result.seeded())}
    if not agents:
        return Summary()
    played = {name: seeded.across for name, seeded in agents.items() if seeded.across}
    games, differences = evidence.game_names(), _differences(evidence)
    paired = {name for ours, found in evidence.differences.items() for name in (ours, found.against)}
    on_their_own = [name for name in agents if name not in paired or len(paired) == 2]
    remarks = dict.fromkeys(remark.replace("{arm}", name) for name in agents for remark in agents[name].remarks)
    return Summary(
        question=_question(evidence),
        answer=[
            *(_what_matters(evidence) if differences else _what_speeds_learning(agents, games)),
            *unequal_lengths({name: across.episodes for name, across in played.items()}),
            *differences,
            *(_ending(name, agents[name].across) for name in on_their_own),
        ],
        blocks=[*_tables(agents, games), *_about_intervals(played), *differences, *remarks],
        charts={"seeds": list(_charts(played, games))} if 0 < len(played) <= MOST_COLOURS else {},
    )


def _question(evidence: Evidence) -> str:
    if controls := sorted({difference.against for difference in evidence.differences.values()}):
        return f"How does the score change from {listed(controls)} to {listed(list(evidence.differences))}?"
    return "How quickly and how reliably does each agent learn to win?"


def unequal_lengths(episodes: Mapping[str, int]) -> list[str]:
    """Return a sentence if the agents trained for different numbers of episodes."""
    if len(set(episodes.values())) < 2:
        return []
    each = listed([f"{name} {count:,}" for name, count in episodes.items()])
    return [
        f"They did not train for as many episodes as each other: {each}. An agent with fewer had less time to learn, so"
        " their wins and mean scores are not like for like."
    ]


def _what_speeds_learning(agents: dict[str, Seeded], games: dict[str, str]) -> list[str]:
    """Return one sentence that sets the first agent against the others, and says how each differs from it."""
    played = {name: one.across for name, one in agents.items() if one.across and one.across.episodes >= 100}
    needed = {name: of.mastery.median for name, of in played.items() if of.mastery.median}
    if len(needed) < 2:
        return []
    first, *others = needed

    def against_the_first(name: str) -> str:
        ours, theirs = agents[name], agents[first]
        changes = {
            "with another method": ours.method != theirs.method,
            "with tuned settings" if ours.is_tuned else "without tuning": ours.is_tuned != theirs.is_tuned,
            f"in the game “{games.get(name)}”": games.get(name) != games.get(first),
        }
        how = " and ".join(change for change, is_made in changes.items() if is_made)
        return f"{needed[name]:,} {how} ({name})" if how else f"{needed[name]:,} for {name}"

    rest = listed(list(map(against_the_first, others)))
    return [f"{first} needs {needed[first]:,} episodes until its median seed wins 90 of 100, against {rest}."]


def _what_matters(evidence: Evidence) -> list[str]:
    """Return one sentence on several changes to an agent. A single change needs none."""
    differences = evidence.differences
    if len(differences) < 2:
        return []
    if (seeds := max(found.seeds for found in differences.values())) < FEWEST_PAIRS:
        return [f"This run cannot say which change matters, since that takes {FEWEST_PAIRS} seeds, and it has {seeds}."]
    shown = [one for one in evidence.comparisons if one.shown and one.method in differences]
    effects = [f"{one.method} {'raises' if one.difference > 0 else 'lowers'} it" for one in shown]
    if not effects:
        return ["No change is shown to move the score."]
    return [f"These changes are shown to move the score: {listed(effects)}."]


def _ending(name: str, across: Across | None) -> str:
    if across is None:
        return f"{name} has played no seed to its end."
    ended = across.succeeded
    summary = (
        f"{name} ends up winning with {ended.count:,} of {counted(across.seeds, 'seed')}"
        f" (95% interval {share(ended.low)} to {share(ended.high)})."
    )
    if across.episodes >= 100 and across.mastery.median:
        needed = median_episodes(across.mastery)
        return f"{summary} The median seed needs {needed} episodes until it has won 90 of its last 100."
    why = f", with no interval, since {across.mean_score.detail}" if across.mean_score.detail else ""
    return f"{summary} Its mean score is {estimate(across.mean_score)}{why}."


def _tables(agents: dict[str, Seeded], games: dict[str, str]) -> list[Block]:
    across = [seeded.across for seeded in agents.values()]
    rows = _ACROSS | (_MASTERY if any(of and of.episodes >= 100 for of in across) else {})
    cells = {label: [show(of) if of else "-" for of in across] for label, show in rows.items()}
    for label in dict.fromkeys(label for seeded in agents.values() for label in seeded.rows):
        cells[label] = [seeded.rows.get(label, "-") for seeded in agents.values()]
    if len(set(games.values())) > 1:
        cells["Game"] = [games.get(name, "-") for name in agents]
    if any(seeded.usage.calls for seeded in agents.values()):
        cells |= {label: list(map(cost, agents.values())) for label, cost in _COSTS.items()}
    tables = side_by_side(list(agents), cells, columns=2 if len(agents) == 4 else 3)
    return [[row for row in table if set(row[1:]) != {"-"}] for table in tables]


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


def _differences(evidence: Evidence) -> list[str]:
    lines = []
    shown = {one.method for one in evidence.comparisons if one.shown}
    not_shown = {one.method for one in evidence.comparisons} - shown
    for name, found in evidence.differences.items():
        score = found.mean_score
        both = f"{name} and {found.against}"
        if found.seeds < FEWEST_PAIRS:
            verdict = f"Fewer than {FEWEST_PAIRS} seeds cannot show a difference between {both}."
        elif score.low is None or score.high is None:
            reason = score.detail or "every seed gave the same"
            verdict = f"The difference between {both} has no interval, since {reason}."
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


def _charts(agents: dict[str, Across], games: dict[str, str]) -> Iterator[Chart]:
    """Yield a chart of scores for each game, since two games share no scale, and then one of all the victories."""
    lengths = [across.episodes for across in agents.values()]
    has_curves, has_log_x = max(lengths) > 1, needs_log_scale(lengths)
    for game in dict.fromkeys(map(games.get, agents)):
        of_game = {name: across for name, across in agents.items() if games.get(name) == game}
        what = "Mean score" if len(of_game) == len(agents) else f"Mean score in {game}"
        yield _score_curves(of_game, what, has_log_x) if has_curves else _single_scores(of_game, what)
    yield _victory_curves(agents, has_log_x) if has_curves else _single_victories(agents)


def _score_curves(agents: dict[str, Across], what: str, has_log_x: bool) -> Curves:
    lines = []
    for name, across in agents.items():
        band = across.band
        interval = (band.score_low, band.score_high)
        lines.append(Line(name, band.episodes, band.score, interval, remark=counted(across.seeds, "seed")))
    has_band = any(low is not None for across in agents.values() for low in across.band.score_low)
    title = f"{what}, with its 95% interval" if has_band else what
    return Curves(title, lines, "Training episodes", has_log_x=has_log_x)


def _victory_curves(agents: dict[str, Across], has_log_x: bool) -> Curves:
    lines = []
    for name, across in agents.items():
        band = across.band
        # Over single episodes a seed's victory rate is 0 or 1, and its percentiles would fill the chart.
        has_band = across.seeds > 1 and across.episodes >= 10 * len(band.episodes)
        spread = (band.victory_rate_tenth, band.victory_rate_ninetieth) if has_band else None
        lines.append(Line(name, band.episodes, band.victory_rate, spread))
    title = "Episodes won: the mean, and the middle 80% of seeds" if any(one.band for one in lines) else "Episodes won"
    name, first = next(iter(agents.items()))
    if lines[0].band and first.band.marked_victory_rate:
        seed = f"seed {first.band.marked_seed}"
        lines.append(Line(name, first.band.episodes, first.band.marked_victory_rate, remark=seed, is_example=True))
    return Curves(title, lines, "Training episodes", is_share=True, has_log_x=has_log_x)


def _single_scores(agents: dict[str, Across], what: str) -> Intervals:
    points = [
        Point(name, of.mean_score.mean, of.mean_score.low, of.mean_score.high, of.each.mean_score)
        for name, of in agents.items()
    ]
    return Intervals(f"{what}, with any 95% interval, and each attempt's score", points)


def _single_victories(agents: dict[str, Across]) -> Intervals:
    points = [Point(name, of.succeeded.share, of.succeeded.low, of.succeeded.high) for name, of in agents.items()]
    return Intervals("Attempts won, with the 95% interval", points, is_share=True)
