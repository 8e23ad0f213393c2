"""These plots show learning curves across seeds, with bands for their spread."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from xplearn.core.text import counted
from xplearn.report.plots.panel import panel, row_labels, show_shares, show_training
from xplearn.study.seeds import Across, Band


def scores_and_victories(arms: dict[str, Across]) -> Iterator[Axes]:
    lengths = [across.episodes for across in arms.values()]
    if set(lengths) == {1}:
        yield from _attempts(arms)
        return
    for axes in (_scores(arms), _victories(arms)):
        show_training(axes, lengths)
        yield axes


def _attempts(arms: dict[str, Across]) -> Iterator[Axes]:
    """Plot the scores and victories of arms that have one episode for each seed, and so have no curve."""
    height = 1.4 + 0.5 * len(arms)
    scores = panel("Each attempt's score, and the mean with any 95% interval", height)
    victories = panel("Attempts won, with the 95% interval", height)
    victories.set_xlim(-0.03, 1.03)
    victories.xaxis.set_major_formatter(PercentFormatter(1))
    for row, across in enumerate(arms.values()):
        score, won, colour = across.mean_score, across.succeeded, f"C{row}"
        scores.plot(across.each.mean_score, [row + 0.2] * across.seeds, "|", color=colour)
        for axes, middle, found in ((scores, score.mean, score), (victories, won.share, won)):
            axes.plot(middle, row, "o", color=colour)
            if found.low is not None and found.high is not None:
                axes.hlines(row, found.low, found.high, color=colour)
    for axes in (scores, victories):
        axes.set_yticks(range(len(arms)), row_labels(arms))
        axes.set_ylim(len(arms) - 0.4, -0.6)
        yield axes


def _scores(arms: dict[str, Across]) -> Axes:
    has_band = any(low is not None for across in arms.values() for low in across.band.score_low)
    axes = panel("Mean score, with its 95% interval" if has_band else "Mean score")
    for number, (name, across) in enumerate(arms.items()):
        band, colour = across.band, f"C{number}"
        label = f"{name}, {counted(across.seeds, 'seed')}"
        axes.plot(band.episodes, band.score, color=colour, marker=_marker(band), label=label)
        if across.seeds > 1:
            low, high = (np.array(bound, dtype=float) for bound in (band.score_low, band.score_high))  # null is a gap
            axes.fill_between(band.episodes, low, high, color=colour, alpha=0.2, linewidth=0)
    return axes


def _victories(arms: dict[str, Across]) -> Axes:
    # Over single episodes a seed's victory rate is 0 or 1, and its percentiles would fill the panel.
    banded = [name for name, of in arms.items() if of.seeds > 1 and of.episodes >= 10 * len(of.band.episodes)]
    axes = panel("Episodes won: the mean, and the middle 80% of seeds" if banded else "Episodes won")
    for number, (name, across) in enumerate(arms.items()):
        band, colour = across.band, f"C{number}"
        axes.plot(band.episodes, band.victory_rate, color=colour, marker=_marker(band), label=name)
        if name in banded:
            tenth, ninetieth = band.victory_rate_tenth, band.victory_rate_ninetieth
            axes.fill_between(band.episodes, tenth, ninetieth, color=colour, alpha=0.2, linewidth=0)
            if band.marked_victory_rate and number == 0:
                label = f"{name}, seed {band.marked_seed}"
                axes.plot(band.episodes, band.marked_victory_rate, color="black", linewidth=1, label=label)
    show_shares(axes)
    return axes


def _marker(band: Band) -> str | None:
    return "o" if len(band.episodes) <= 20 else None
