"""These plots show the learning curves of arms that ran under one seed, and their measures side by side."""

from collections.abc import Iterator
from itertools import accumulate

from matplotlib.axes import Axes

from xplearn.report.measures import MEASURES
from xplearn.report.plots.panel import new_figure, panel, row_labels, show_shares, show_training
from xplearn.study.figures import EpisodeResult

MEASURES_IN_A_PICTURE = 4


def learning(arms: dict[str, EpisodeResult], games: dict[str, str]) -> Iterator[Axes]:
    counts = [result.training.episodes for result in arms.values() if result.training.episodes]
    titles = {"victory_rate": "Episodes won", "mean_reward": "Mean reward", "mean_steps": "Mean number of moves"}
    if len({games[name] for name in arms}) > 1:
        titles["mean_reward"] += ", on each game's own scale"
    for field, title in titles.items():
        axes = panel(title)
        for name, result in arms.items():
            episodes = list(accumulate(part.episodes for part in result.trend))
            values = [getattr(part, field) for part in result.trend]
            axes.plot(episodes, values, marker="o" if len(values) <= 30 else None, label=name)
        show_training(axes, counts)
        if field == "victory_rate":
            show_shares(axes)
        yield axes


def comparison(arms: dict[str, EpisodeResult]) -> Iterator[Axes]:
    names, results = row_labels(arms), list(arms.values())
    for start in range(0, len(MEASURES), MEASURES_IN_A_PICTURE):
        measures = MEASURES[start : start + MEASURES_IN_A_PICTURE]
        figure = new_figure(len(measures) * (0.4 + 0.25 * len(names)))
        for axes, measure in zip(figure.subplots(len(measures)), measures, strict=True):
            values = [measure.read(result) or 0 for result in results]
            bars = axes.barh(names, values, color=[f"C{index}" for index in range(len(names))])
            axes.bar_label(bars, [measure.show(result) for result in results], padding=4)
            low, high = min(0, *values), max(0, *values)
            room = (high - low) * 0.35 or 1
            axes.set(xlim=(low - room if low < 0 else 0, high + room), xticks=[], ylim=(len(names) - 0.4, -0.6))
            axes.set_title(measure.label, loc="left", fontsize=11)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
        yield figure.axes[0]
