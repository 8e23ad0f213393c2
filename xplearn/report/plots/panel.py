"""Every plot is one small panel in a picture of its own, so that it can be read on a phone."""

import math
import textwrap
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

WIDTH = 4.6  # inches


def new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")


def panel(title: str, height: float = 3.2) -> Axes:
    axes = new_figure(height).subplots()
    axes.set_title(textwrap.fill(title, 40, max_lines=3), fontsize=11, parse_math=False)
    return axes


def row_labels(names: Iterable[str]) -> list[str]:
    """Return names for the left of a panel. A long one is broken into lines, so that it leaves room for the data."""
    return [textwrap.fill(name, 22) for name in names]


def show_shares(axes: Axes) -> None:
    """Make the vertical axis run from 0% to 100%."""
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def show_training(axes: Axes, lengths: list[int]) -> None:
    """Set up the axis of training episodes. It is logarithmic if the arms trained for very different lengths."""
    if lengths and max(lengths) >= 10 * min(lengths):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params(axis="x", integer=True, nbins=5, min_n_ticks=1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_xlabel("Training episodes")
    axes.grid(alpha=0.3)


def add_legend(figure: Figure) -> None:
    """Name the labelled lines and bars below the panel, in as many columns as fit."""
    labels = figure.axes[0].get_legend_handles_labels()[1]
    if not labels:
        return
    columns = max(1, 56 // (max(map(len, labels)) + 7))  # a line holds 56 characters, and a label's mark takes 7
    rows = math.ceil(len(labels) / columns)
    figure.set_figheight(figure.get_figheight() + 0.22 * rows)
    figure.legend(loc="outside lower center", ncols=columns, frameon=False, columnspacing=1)
