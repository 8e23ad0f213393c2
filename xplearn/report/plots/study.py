"""These plots show a study's learning curves, and its scores against their cost."""

from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from xplearn.report.plots.panel import panel, show_shares
from xplearn.study.compare.figures import StudyResult

MARKERS = "osD^v"


def curves_and_costs(result: StudyResult) -> Iterator[Axes]:
    curves = panel(f"{result.measure.capitalize()} while learning")
    costs = panel(f"{result.measure.capitalize()} by cost, with any 95% interval")
    usages = [method.usage for method in result.methods.values()]
    is_priced = all(usage.cost_usd is not None for usage in usages) and any(usage.cost_usd for usage in usages)
    for number, (name, method) in enumerate(result.methods.items()):
        style: dict[str, Any] = {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)], "label": name}
        dashes = "-" if method.advised is not None else "--"
        every = max(len(method.curve) // 12, 1)
        curves.plot(method.curve_episodes, method.curve, linestyle=dashes, markevery=every, **style)
        spent = method.usage.cost_usd if is_priced else method.usage.total_tokens
        if (score := method.score) and spent is not None:
            costs.plot(spent, score.mean, markersize=8, linestyle="none", **style)
            if score.low is not None and score.high is not None:
                costs.vlines(spent, score.low, score.high, color=style["color"])
    curves.set_xlabel(f"{'Episodes' if result.is_game else 'Tasks'} so far (a point is the mean since the last)")
    curves.locator_params(axis="x", integer=True, min_n_ticks=1)
    costs.set_xlabel("Dollars" if is_priced else "Tokens")
    costs.locator_params(axis="x", nbins=4, integer=not is_priced)
    costs.xaxis.set_major_formatter(StrMethodFormatter("{x:.3g}" if is_priced else "{x:,.0f}"))
    for axes in (curves, costs):
        axes.grid(alpha=0.3)
        if result.measure == "accuracy":
            show_shares(axes)
        yield axes
