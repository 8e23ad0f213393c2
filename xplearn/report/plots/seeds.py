"""Learning curves across seeds, with bands for their spread."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from xplearn.report.plots.episodes import along_training
from xplearn.study.seeds import Across


def attempts(arms: dict[str, Across]) -> Figure:
    """Plot the scores and victories of arms that have one episode for each seed, and so have no curve."""
    figure = Figure(figsize=(12, 1.6 + 0.5 * len(arms)), layout="constrained")
    scores, victories = figure.subplots(1, 2, sharey=True)
    for row, across in enumerate(arms.values()):
        score, won, colour = across.mean_score, across.succeeded, f"C{row}"
        scores.plot(across.each.mean_score, [row + 0.2] * across.seeds, "|", color=colour)
        for axes, middle, found in ((scores, score.mean, score), (victories, won.share, won)):
            axes.plot(middle, row, "o", color=colour)
            if found.low is not None and found.high is not None:
                axes.hlines(row, found.low, found.high, color=colour)
    scores.set_yticks(range(len(arms)), list(arms))
    scores.set(title="Score: each attempt, and the mean with any 95% interval", ylim=(len(arms) - 0.4, -0.6))
    victories.set(title="Attempts won, with the 95% interval", xlim=(-0.03, 1.03))
    victories.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def bands(arms: dict[str, Across]) -> Figure:
    if all(across.episodes == 1 for across in arms.values()):
        return attempts(arms)
    figure = Figure(figsize=(12, 4.4), layout="constrained")
    scores, victories = figure.subplots(1, 2)
    for number, (name, across) in enumerate(arms.items()):
        band, colour = across.band, f"C{number}"
        style = {"color": colour, "marker": "o" if len(band.episodes) <= 20 else None}
        label = f"{name}, {across.seeds:,} seed{'s' * (across.seeds > 1)}"
        scores.plot(band.episodes, band.score, label=label, **style)
        victories.plot(band.episodes, band.victory_rate, **style)
        if across.seeds > 1:
            low, high = (np.array(bound, dtype=float) for bound in (band.score_low, band.score_high))  # null is a gap
            scores.fill_between(band.episodes, low, high, color=colour, alpha=0.2, linewidth=0)
        # Over single episodes a seed's victory rate is 0 or 1, and its percentiles would fill the panel.
        if across.seeds > 1 and across.episodes >= 10 * len(band.episodes):
            tenth, ninetieth = band.victory_rate_tenth, band.victory_rate_ninetieth
            victories.fill_between(band.episodes, tenth, ninetieth, color=colour, alpha=0.2, linewidth=0)
            victories.set_title("Victories: the mean, and the middle 80% of seeds")
            if band.marked_victory_rate and number == 0:
                label = f"{name}, seed {band.marked_seed}"
                victories.plot(band.episodes, band.marked_victory_rate, color="black", linewidth=1, label=label)
    has_band = any(low is not None for across in arms.values() for low in across.band.score_low)
    scores.set_title("Score: the mean over seeds" + ", with its 95% interval" * has_band)
    victories.set(title=victories.get_title() or "Victories: the mean over seeds", ylim=(-0.03, 1.03))
    victories.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (scores, victories):
        along_training(axes, [across.episodes for across in arms.values()])
    figure.legend(loc="outside lower center", ncols=min(len(arms) + 1, 5), frameon=False)
    return figure
