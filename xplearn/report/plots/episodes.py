"""Learning curves, and the arms' measures side by side."""

from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from xplearn.report.measures import MEASURES
from xplearn.study.figures import EpisodeResult


def along_training(axes: Axes, lengths: list[int]) -> None:
    """Set up the axis of training episodes. It is logarithmic if the arms trained for very different lengths."""
    if lengths and max(lengths) >= 10 * min(lengths):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis="x", integer=True, nbins=5, min_n_ticks=1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_xlabel("Training episodes")
    axes.grid(alpha=0.3)


def learning(arms: dict[str, EpisodeResult]) -> Figure:
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    panels = figure.subplots(1, 3)
    counts = [result.training.episodes for result in arms.values() if result.training.episodes]
    titles = {"victory_rate": "Victories", "mean_reward": "Mean reward", "mean_steps": "Mean length, moves"}
    if len({result.world.name for result in arms.values()}) > 1:
        titles["mean_reward"] += ", on each game's own scale"
    for axes, (field, title) in zip(panels, titles.items(), strict=True):
        for name, result in arms.items():
            episodes = list(accumulate(part.episodes for part in result.trend))
            values = [getattr(part, field) for part in result.trend]
            axes.plot(episodes, values, marker="o" if len(values) <= 30 else None, label=name)
        axes.set_title(title)
        along_training(axes, counts)
    panels[0].set_ylim(-0.03, 1.03)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].legend()
    return figure


def comparison(arms: dict[str, EpisodeResult]) -> Figure:
    names, results = list(arms), list(arms.values())
    figure = Figure(figsize=(12, 3 + 1.3 * len(names)), layout="constrained")
    panels = figure.subplots(4, 4, sharey=True).flat
    for axes, measure in zip(panels, MEASURES, strict=True):
        values = [measure.read(result) or 0 for result in results]
        bars = axes.barh(names, values, color=[f"C{index}" for index in range(len(names))])
        axes.bar_label(bars, [measure.show(result) for result in results], padding=4)
        low, high = min(0, *values), max(0, *values)
        room = (high - low) * 0.35 or 1
        axes.set(xlim=(low - room * (low < 0), high + room), xticks=[], ylim=(len(names) - 0.4, -0.6))
        axes.set_title(measure.label, loc="left", fontsize=11)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure
