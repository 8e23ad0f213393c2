"""A study's learning curves, and its scores against their cost."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from xplearn.study.compare.figures import StudyResult

MARKERS = "osD^v"


def curves_and_costs(result: StudyResult) -> Figure:
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    curves, costs = figure.subplots(1, 2, sharey=True)
    usages = [method.usage for method in result.methods.values()]
    is_priced = all(usage.cost_usd is not None for usage in usages) and any(usage.cost_usd for usage in usages)
    for number, (name, method) in enumerate(result.methods.items()):
        style = {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)]}
        line = {"linestyle": "-" if method.advised is not None else "--", "markevery": max(len(method.curve) // 12, 1)}
        curves.plot(method.curve_episodes, method.curve, label=name, **style, **line)
        spent = method.usage.cost_usd if is_priced else method.usage.total_tokens
        if (score := method.score) and spent is not None:
            costs.plot(spent, score.mean, markersize=8, **style)
            if score.low is not None and score.high is not None:
                costs.vlines(spent, score.low, score.high, color=style["color"])
    what = "Episodes" if result.is_game else "Tasks"
    _label(
        curves,
        f"{result.measure.capitalize()} while learning",
        f"{what} so far (each point is the mean since the last)",
    )
    _label(
        costs,
        f"{result.measure.capitalize()}, with any 95% interval, against cost",
        "Dollars" if is_priced else "Tokens",
    )
    curves.locator_params(axis="x", integer=True, min_n_ticks=1)
    costs.locator_params(axis="x", nbins=6, integer=not is_priced)
    costs.xaxis.set_major_formatter(StrMethodFormatter("{x:.3g}" if is_priced else "{x:,.0f}"))
    if result.measure == "accuracy":
        curves.set_ylim(-0.03, 1.03)
        curves.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=min(len(result.methods), 6), frameon=False)
    return figure


def _label(axes: Axes, title: str, along: str) -> None:
    axes.set(title=title, xlabel=along)
    axes.grid(alpha=0.3)
