"""A run's charts are drawn from its summary alone, and are not hashed.

Each is one small panel in a picture of its own, so that it can be read on a phone.
"""

import io
import math
import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from xplearn.campaign.evidence import Evidence
from xplearn.campaign.summarising import summary_of
from xplearn.campaign.summary import Bars, Chart, Curves, Intervals, Scatter
from xplearn.core.files import write_whole

WIDTH = 4.6  # inches
MARKERS = "osD^v"
MOST_MARKS = 30
"""A line with more points than this has no marks."""


def write_plots(evidence: Evidence, folder: Path) -> dict[str, bytes]:
    pictures = draw(evidence)
    for name, picture in pictures.items():
        write_whole(folder / name, picture)
    return pictures


def draw(evidence: Evidence) -> dict[str, bytes]:
    """Return each picture by its file name. The charts of one group are numbered: learning.png, learning.2.png."""
    pictures, colours = {}, _Colours()
    with style.context("default"):  # an audit draws them again, perhaps under another matplotlibrc
        for name, charts in summary_of(evidence).charts.items():
            for number, chart in enumerate(charts, 1):
                file = f"{name}.{number}.png" if number > 1 else f"{name}.png"
                pictures[file] = _picture(figure_of(chart, colours), evidence)
    return pictures


class _Colours(dict[str, int]):
    """An arm or a method keeps the number of its colour from one chart to the next."""

    def __missing__(self, label: str) -> int:
        return self.setdefault(label, len(self))


def figure_of(chart: Chart, colours: _Colours) -> Figure:
    match chart:
        case Curves():
            return _curves(chart, colours)
        case Intervals():
            return _intervals(chart, colours)
        case Scatter():
            return _scatter(chart, colours)
        case Bars():
            return _bars(chart, colours)


def _picture(figure: Figure, evidence: Evidence) -> bytes:
    _add_legend(figure)
    # A picture gets passed around without its evidence, so it carries the verdict.
    figure.suptitle(f"{evidence.run} ({evidence.verdict})", fontsize=8, color="0.35", wrap=True)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return picture.getvalue()


def _curves(chart: Curves, colours: _Colours) -> Figure:
    figure, axes = _panel(chart.title)
    for line in chart.lines:
        number = colours[line.label]
        marker = MARKERS[number % len(MARKERS)] if len(line.x) <= MOST_MARKS else None
        dashes = "--" if line.is_dashed else "-"
        axes.plot(line.x, line.y, color=f"C{number}", marker=marker, linestyle=dashes, label=line.label)
        if line.band:
            low, high = (np.array(edge, dtype=float) for edge in line.band)
            axes.fill_between(line.x, low, high, color=f"C{number}", alpha=0.2, linewidth=0)
    lengths = [line.x[-1] for line in chart.lines if line.x]
    if lengths and max(lengths) >= 10 * min(lengths):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis="x", integer=True, nbins=5, min_n_ticks=1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    _label_axes(axes, chart)
    return figure


def _scatter(chart: Scatter, colours: _Colours) -> Figure:
    figure, axes = _panel(chart.title)
    for x, point in chart.points:
        number = colours[point.label]
        axes.plot(x, point.mean, MARKERS[number % len(MARKERS)], color=f"C{number}", markersize=8, label=point.label)
        if point.low is not None and point.high is not None:
            axes.vlines(x, point.low, point.high, color=f"C{number}")
    are_whole = all(isinstance(x, int) for x, _ in chart.points)
    axes.locator_params(axis="x", nbins=4, integer=are_whole)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}" if are_whole else "{x:.3g}"))
    _label_axes(axes, chart)
    return figure


def _label_axes(axes: Axes, chart: Curves | Scatter) -> None:
    axes.set_xlabel(chart.x_label)
    axes.grid(alpha=0.3)
    if chart.is_share:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def _intervals(chart: Intervals, colours: _Colours) -> Figure:
    count = len(chart.points)
    figure, axes = _panel(chart.title, 1.4 + 0.5 * count)
    axes.set_yticks(range(count), _row_labels(point.label for point in chart.points))
    axes.set_ylim(count - 0.4, -0.6)
    for row, point in enumerate(chart.points):
        colour = f"C{colours[point.label]}"
        axes.plot(point.singles, [row + 0.2] * len(point.singles), "|", color=colour)
        axes.plot(point.mean, row, "o", color=colour)
        if point.low is not None and point.high is not None:
            axes.hlines(row, point.low, point.high, color=colour)
    if chart.is_share:
        axes.set_xlim(-0.03, 1.03)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _bars(chart: Bars, colours: _Colours) -> Figure:
    figure = _new_figure(sum(0.4 + 0.25 * len(bars) for bars in chart.groups.values()) + 0.2)
    panels = figure.subplots(len(chart.groups), squeeze=False)[:, 0]
    for axes, (title, bars) in zip(panels, chart.groups.items(), strict=True):
        lengths = [bar.length for bar in bars]
        labels = _row_labels(bar.label for bar in bars)
        drawn = axes.barh(labels, lengths, color=[f"C{colours[bar.label]}" for bar in bars])
        axes.bar_label(drawn, [bar.text for bar in bars], padding=4)
        low, high = min(0, *lengths), max(0, *lengths)
        room = (high - low) * 0.35 or 1
        axes.set(xlim=(low - room if low < 0 else 0, high + room), xticks=[], ylim=(len(bars) - 0.4, -0.6))
        axes.set_title(title, loc="left", fontsize=11, parse_math=False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


def _new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")


def _panel(title: str, height: float = 3.2) -> tuple[Figure, Axes]:
    figure = _new_figure(height)
    axes = figure.subplots()
    axes.set_title(textwrap.fill(title, 40, max_lines=3), fontsize=11, parse_math=False)
    return figure, axes


def _row_labels(names: Iterable[str]) -> list[str]:
    """Return names for the left of a panel. A long one is broken into lines, so that it leaves room for the data."""
    return [textwrap.fill(name, 22) for name in names]


def _add_legend(figure: Figure) -> None:
    """Name the labelled lines below the panel, in as many columns as fit."""
    labels = figure.axes[0].get_legend_handles_labels()[1]
    if not labels:
        return
    columns = max(1, 56 // (max(map(len, labels)) + 7))  # a line holds 56 characters, and a label's mark takes 7
    rows = math.ceil(len(labels) / columns)
    figure.set_figheight(figure.get_figheight() + 0.22 * rows)
    figure.legend(loc="outside lower center", ncols=columns, frameon=False, columnspacing=1)
