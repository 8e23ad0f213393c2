"""These plots show a GAIA arm's accuracy by condition and level, and its gain from experience."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from xplearn.report.plots.panel import panel
from xplearn.study.gaia.figures import GaiaResult, Score

_COLOURS = {"learning": "0.7", "baseline": "C0", "experience": "C1", "unrelated": "C2"}


def accuracy_and_gains(result: GaiaResult) -> Iterator[Axes]:
    yield _accuracy(result)
    if result.gains:
        yield _gains(result)


def _accuracy(result: GaiaResult) -> Axes:
    axes = panel(f"Accuracy on {result.label}")
    levels = sorted({level for outcomes in result.conditions.values() for level in outcomes.levels})
    width = 0.8 / len(result.conditions)
    for number, (name, outcomes) in enumerate(result.conditions.items()):
        scores: list[Score | None] = [outcomes, *map(outcomes.levels.get, levels)]
        places = [at - 0.4 + width * (number + 0.5) for at in range(len(scores))]
        label = "learning (other tasks)" if name == "learning" and len(result.conditions) > 1 else name
        if outcomes.unfinished:
            label, scores = f"{label}: unfinished", [None] * len(scores)
        bars = axes.bar(places, [(s and s.accuracy) or 0 for s in scores], width, label=label, color=_COLOURS[name])
        axes.bar_label(bars, [f"{s.correct}/{s.scored}" if s else "" for s in scores], rotation=90, padding=3)
    axes.set_xticks(range(len(levels) + 1), ["all", *(f"level {level}" for level in levels)])
    axes.set(ylim=(0, 1.3), yticks=[0, 0.25, 0.5, 0.75, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _gains(result: GaiaResult) -> Axes:
    axes = panel("Gain from experience, with its 95% interval")
    for row, found in enumerate(result.gains.values()):
        axes.hlines(row, 100 * found.low, 100 * found.high, color="C1", linewidth=2)
        axes.plot(100 * found.difference, row, "o", color="C1")
        label = f"{100 * found.difference:+.1f} on {found.tasks} tasks, p = {found.p:.3g}"
        axes.annotate(label, (100 * found.difference, row), (0, 10), textcoords="offset points", ha="center")
    axes.axvline(0, color="0.5", linestyle=":")
    axes.set_yticks(range(len(result.gains)), [f"over\n{name}" for name in result.gains])
    axes.set(xlabel="Points of accuracy", ylim=(len(result.gains) - 0.4, -0.6))
    axes.margins(x=0.2)
    return axes
