"""These plots show learning curves across seeds, with bands for their spread."""

from collections.abc import Collection, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from xplearn.core.text import counted
from xplearn.report.plots.panel import panel, row_labels, show_shares, show_training
from xplearn.study.seeds import Across, Band


def scores_and_victories(arms: dict[str, Across], games: dict[str, str]) -> Iterator[Axes]:
    """Yield a panel of scores for each game, since two games share no scale, and then one of all the victories."""
    lengths = [across.episodes for across in arms.values()]
    has_curves = max(lengths) > 1
    colours = {name: f"C{number}" for number, name in enumerate(arms)}
    for game in dict.fromkeys(map(games.get, arms)):
        of_game = {name: across for name, across in arms.items() if games.get(name) == game}
        what = "Mean score" if len(of_game) == len(arms) else f"Mean score in {game}"
        yield _scores(of_game, what, colours, lengths) if has_curves else _single_scores(of_game, what, colours)
    yield _victories(arms, lengths) if has_curves else _single_victories(arms)


def _rows(title: str, names: Collection[str]) -> Axes:
    """Return a panel with a row for each arm. It is for arms that have one episode a seed, and so have no curve."""
    axes = panel(title, 1.4 + 0.5 * len(names))
    axes.set_yticks(range(len(names)), row_labels(names))
    axes.set_ylim(len(names) - 0.4, -0.6)
    return axes


def _single_scores(arms: dict[str, Across], what: str, colours: dict[str, str]) -> Axes:
    axes = _rows(f"{what}, with any 95% interval, and each attempt's score", arms)
    for row, (name, across) in enumerate(arms.items()):
        score = across.mean_score
        axes.plot(across.each.mean_score, [row + 0.2] * across.seeds, "|", color=colours[name])
        axes.plot(score.mean, row, "o", color=colours[name])
        if score.low is not None and score.high is not None:
            axes.hlines(row, score.low, score.high, color=colours[name])
    return axes


def _single_victories(arms: dict[str, Across]) -> Axes:
    axes = _rows("Attempts won, with the 95% interval", arms)
    for row, won in enumerate(across.succeeded for across in arms.values()):
        axes.plot(won.share, row, "o", color=f"C{row}")
        axes.hlines(row, won.low, won.high, color=f"C{row}")
    axes.set_xlim(-0.03, 1.03)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _scores(arms: dict[str, Across], what: str, colours: dict[str, str], lengths: list[int]) -> Axes:
    has_band = any(low is not None for across in arms.values() for low in across.band.score_low)
    axes = panel(f"{what}, with its 95% interval" if has_band else what)
    for name, across in arms.items():
        band, colour = across.band, colours[name]
        label = f"{name}, {counted(across.seeds, 'seed')}"
        axes.plot(band.episodes, band.score, color=colour, marker=_marker(band), label=label)
        if across.seeds > 1:
            low, high = (np.array(bound, dtype=float) for bound in (band.score_low, band.score_high))  # null is a gap
            axes.fill_between(band.episodes, low, high, color=colour, alpha=0.2, linewidth=0)
    show_training(axes, lengths)
    return axes


def _victories(arms: dict[str, Across], lengths: list[int]) -> Axes:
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
    show_training(axes, lengths)
    return axes


def _marker(band: Band) -> str | None:
    return "o" if len(band.episodes) <= 20 else None
