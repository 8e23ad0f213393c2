"""A GAIA arm's accuracy by condition and level, and its paired differences."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from xplearn.study.gaia.figures import GaiaResult, Score


def accuracy(result: GaiaResult) -> Figure:
    figure = Figure(figsize=(12, 4), layout="constrained")
    if result.gains:
        bars, differences = figure.subplots(1, 2, width_ratios=[3, 2])
        _differences(differences, result)
    else:
        bars = figure.subplots()
    levels = sorted({level for outcomes in result.conditions.values() for level in outcomes.levels})
    width = 0.8 / len(result.conditions)
    for number, (name, outcomes) in enumerate(result.conditions.items()):
        scores: list[Score | None] = [outcomes, *map(outcomes.levels.get, levels)]
        places = [at - 0.4 + width * (number + 0.5) for at in range(len(scores))]
        label = "learning (other tasks)" if name == "learning" and len(result.conditions) > 1 else name
        colour = {"learning": "0.7", "baseline": "C0", "experience": "C1", "unrelated": "C2"}[name]
        if outcomes.unfinished:
            label, scores = f"{label}: unfinished", [None] * len(scores)
        drawn = bars.bar(places, [(s and s.accuracy) or 0 for s in scores], width, label=label, color=colour)
        bars.bar_label(drawn, [f"{s.correct}/{s.scored}" if s else "" for s in scores], fontsize=9)
    bars.set_xticks(range(len(levels) + 1), ["all", *(f"level {level}" for level in levels)])
    bars.set_title(f"Accuracy on {result.label}", parse_math=False)
    bars.set(ylim=(0, 1.25), yticks=[0, 0.25, 0.5, 0.75, 1])
    bars.yaxis.set_major_formatter(PercentFormatter(1))
    bars.legend(ncols=4, loc="upper center", frameon=False)
    return figure


def _differences(axes: Axes, result: GaiaResult) -> None:
    for row, found in enumerate(result.gains.values()):
        axes.hlines(row, 100 * found.low, 100 * found.high, color="C1", linewidth=2)
        axes.plot(100 * found.difference, row, "o", color="C1")
        label = f"{100 * found.difference:+.1f} on {found.tasks} tasks, p = {found.p:.3g}"
        axes.annotate(label, (100 * found.difference, row), (0, 10), textcoords="offset points", ha="center")
    axes.axvline(0, color="0.5", linestyle=":")
    axes.set_yticks(range(len(result.gains)), [f"over\n{name}" for name in result.gains])
    axes.set(title="Gain from experience, with its 95% interval", xlabel="Points of accuracy")
    axes.set_ylim(len(result.gains) - 0.4, -0.6)
    axes.margins(x=0.2)
