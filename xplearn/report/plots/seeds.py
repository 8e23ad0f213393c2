"""Bands of curves across seeds."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from xplearn.arms.seeds import Across


def bands(arms: dict[str, Across]) -> Figure:
    figure = Figure(figsize=(12, 4.4), layout="constrained")
    scores, victories = figure.subplots(1, 2)
    for number, (name, across) in enumerate(arms.items()):
        band, colour = across.band, f"C{number}"
        style = {"color": colour, "marker": "o" if len(band.episodes) <= 20 else None}
        scores.plot(
            band.episodes, band.score, label=f"{name}, {across.seeds:,} seed{'s' * (across.seeds > 1)}", **style
        )
        victories.plot(band.episodes, band.victory_rate, **style)
        if across.seeds > 1:
            scores.fill_between(band.episodes, band.score_low, band.score_high, color=colour, alpha=0.2, linewidth=0)
        # Over single episodes a seed's victory rate is 0 or 1, and its percentiles would fill the panel.
        if across.seeds > 1 and across.episodes >= 10 * len(band.episodes):
            tenth, ninetieth = band.victory_rate_tenth, band.victory_rate_ninetieth
            victories.fill_between(band.episodes, tenth, ninetieth, color=colour, alpha=0.2, linewidth=0)
            victories.set_title("Victories: the mean, and the middle 80% of seeds")
            if band.marked_victory_rate and number == 0:
                label = f"{name}, seed {band.marked_seed}"
                victories.plot(band.episodes, band.marked_victory_rate, color="black", linewidth=1, label=label)
    scores.set_title("Score: the mean over seeds" + ", with its 95% interval" * any(a.seeds > 1 for a in arms.values()))
    victories.set(title=victories.get_title() or "Victories: the mean over seeds", ylim=(-0.03, 1.03))
    victories.yaxis.set_major_formatter(PercentFormatter(1))
    lengths = [across.episodes for across in arms.values()]
    for axes in (scores, victories):
        if max(lengths) >= 10 * min(lengths):
            axes.set_xscale("log")
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.locator_params(axis="x", integer=True, nbins=6, min_n_ticks=1)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_xlabel("Training episodes")
        axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=min(len(arms) + 1, 5), frameon=False)
    return figure
