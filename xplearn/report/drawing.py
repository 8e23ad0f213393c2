"""Each chart is one small panel in a picture of its own, so that it can be read on a phone."""

import io
import math
import textwrap
from collections.abc import Iterable, Iterator

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from xplearn.campaign.evidence import Evidence
from xplearn.campaign.summarising import summary_of
from xplearn.campaign.summary import Bars, Chart, Curves, Intervals, Scatter

WIDTH = 4.6  # inches
MARKERS = "osD^v"
MOST_MARKS = 30
"""A line with more points than this has no marks."""

Colours = dict[str, int]
"""An arm or a method has the same colour and mark in all the charts of a group."""


def pictures_of(evidence: Evidence) -> dict[str, bytes]:
    """Return each picture by its file name. The charts of one group are numbered: learning.png, learning.2.png."""
    with style.context("default"):  # an audit draws them again, perhaps under another matplotlibrc
        return {file: _picture(figure) for file, figure in figures(evidence)}


def figures(evidence: Evidence) -> Iterator[tuple[str, Figure]]:
    """Yield each chart as a figure, with the name of its file."""
    for name, charts in summary_of(evidence).charts.items():
        colours = _colours(charts)
        for number, chart in enumerate(charts, 1):
            figure = _figure_of(chart, colours)
            _add_legend(figure)
            # A picture gets passed around without its evidence, so it carries the verdict.
            figure.suptitle(f"{evidence.run} ({evidence.verdict})", fontsize=8, color="0.35", wrap=True)
            yield f"{name}.{number}.png" if number > 1 else f"{name}.png", figure


def _colours(charts: Iterable[Chart]) -> Colours:
    """Number the arms or methods in the order of the chart that shows most of them."""
    fullest_first = sorted(map(_labels, charts), key=lambda labels: -len(set(labels)))
    labels = dict.fromkeys(label for labels in fullest_first for label in labels)
    return {label: number for number, label in enumerate(labels)}


def _labels(chart: Chart) -> list[str]:
    match chart:
        case Curves():
            return [line.label for line in chart.lines]
        case Intervals():
            return [point.label for point in chart.points]
        case Scatter():
            return [point.label for _, point in chart.points]
        case Bars():
            return [bar.label for bars in chart.groups.values() for bar in bars]


def _figure_of(chart: Chart, colours: Colours) -> Figure:
    match chart:
        case Curves():
            return _curves(chart, colours)
        case Intervals():
            return _intervals(chart, colours)
        case Scatter():
            return _scatter(chart, colours)
        case Bars():
            return _bars(chart, colours)


def _picture(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return picture.getvalue()


def _curves(chart: Curves, colours: Colours) -> Figure:
    figure, axes = _panel(chart.title)
    for line in chart.lines:
        label = f"{line.label}, {line.remark}" if line.remark else line.label
        if line.is_example:
            axes.plot(line.x, line.y, color="black", linewidth=1, label=label)
            continue
        number = colours[line.label]
        marker = MARKERS[number % len(MARKERS)] if len(line.x) <= MOST_MARKS else None
        dashes = "--" if line.is_dashed else "-"
        axes.plot(line.x, line.y, color=f"C{number}", marker=marker, linestyle=dashes, label=label)
        if line.band:
            low, high = (np.array(edge, dtype=float) for edge in line.band)
            axes.fill_between(line.x, low, high, color=f"C{number}", alpha=0.2, linewidth=0)
    if chart.has_log_x:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis="x", integer=True, nbins=5, min_n_ticks=1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    _label_axes(axes, chart)
    return figure


def _scatter(chart: Scatter, colours: Colours) -> Figure:
    figure, axes = _panel(chart.title)
    for x, point in chart.points:
        number = colours[point.label]
        axes.plot(x, point.mean, MARKERS[number % len(MARKERS)], color=f"C{number}", markersize=8, label=point.label)
        if point.low is not None and point.high is not None:
            axes.vlines(x, point.low, point.high, color=f"C{number}")
    axes.update_datalim([(0, 0)], updatey=False)  # otherwise a small difference in cost would fill the chart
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


def _intervals(chart: Intervals, colours: Colours) -> Figure:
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
        if point.remark:
            axes.text(0.5, row - 0.2, point.remark, ha="center", fontsize=8, transform=axes.get_yaxis_transform())
    if chart.are_differences:
        axes.axvline(0, color="0.5", linestyle=":")
    if chart.is_share:
        axes.set_xlim(-0.03, 1.03)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _bars(chart: Bars, colours: Colours) -> Figure:
    titles = [textwrap.fill(title, 32, max_lines=3) for title in chart.groups]
    title_lines = sum(title.count("\n") + 1 for title in titles)
    bar_count = sum(map(len, chart.groups.values()))
    figure = _new_figure(0.2 * (len(titles) + title_lines + 1) + 0.25 * bar_count)
    panels = figure.subplots(len(chart.groups), squeeze=False)[:, 0]
    for axes, title, bars in zip(panels, titles, chart.groups.values(), strict=True):
        lengths = [bar.length for bar in bars]
        labels = _row_labels(bar.label for bar in bars)
        drawn = axes.barh(labels, lengths, color=[f"C{colours[bar.label]}" for bar in bars])
        axes.bar_label(drawn, [bar.text for bar in bars], padding=4)
        low, high = (0, 1) if chart.is_share else (min(0, *lengths), max(0, *lengths))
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
