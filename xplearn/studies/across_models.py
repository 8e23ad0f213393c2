"""With several models, a study says whether one with a memory matches another without."""

from collections.abc import Callable

from xplearn.campaign.blocks import dollars
from xplearn.stats.comparison import Comparison
from xplearn.studies.figures import MethodResult, StudyResult


def of_each_model(result: StudyResult) -> dict[str, StudyResult]:
    """Return, by its label, what the study would have been with each model alone."""
    alone: dict[str, object] = {"models": {}, "across_models": [], "recommendation": None}
    return {
        label: result.model_copy(update=alone | {"methods": {name: result.methods[name] for name in names}})
        for label, names in result.models.items()
    }


def describe_across_models(result: StudyResult, measured: Callable[[Comparison], str]) -> list[str]:
    """Hold each weaker model, alone and with its best method, against the model whose baseline did best."""
    methods = result.methods
    strongest = max((names[0] for names in result.models.values()), key=lambda name: _mean(methods[name]))
    against_it = {one.method: one for one in result.across_models if one.against == strongest}
    against_it |= {one.against: _reversed(one) for one in result.across_models if one.method == strongest}
    lines = []
    for names in result.models.values():
        if names[0] == strongest:
            continue
        rivals = [name for name in names[1:] if name in against_it]
        for name in [names[0], *sorted(rivals, key=lambda name: -_mean(methods[name]))[:1]]:
            one = against_it[name]
            lines.append(
                f"{name} against {strongest}: {measured(one)}{_cost(methods[name], methods[strongest])}."
                f" {_meaning(one, result)}"
            )
    return lines


def _mean(of: MethodResult) -> float:
    return of.score.mean if of.score else 0.0


def _reversed(one: Comparison) -> Comparison:
    low, high = (None if bound is None else -bound for bound in (one.high, one.low))
    changed = {"method": one.against, "against": one.method, "difference": -one.difference, "low": low, "high": high}
    return one.model_copy(update=changed)


def _cost(ours: MethodResult, theirs: MethodResult) -> str:
    costs = ours.usage.cost_usd, theirs.usage.cost_usd
    return f", for {dollars(costs[0])} against {dollars(costs[1])}" if costs[0] is not None and costs[1] else ""


def _meaning(one: Comparison, result: StudyResult) -> str:
    """That no difference is shown does not make two equal, so the interval says how far behind it may be."""
    if one.shown:
        return "It is shown to do better." if one.difference > 0 else "It does not match: it is shown to do worse."
    if one.low is None:
        return "There are too few data to say whether it matches."
    if one.high is not None and one.high < 0:
        return "It is probably behind, though that is not shown after the correction for so many comparisons."
    if one.low > 0:
        return "It is probably ahead, though that is not shown after the correction for so many comparisons."
    if one.low == 0:
        return "No difference is shown, and it is unlikely to be behind."
    behind = f"{-100 * one.low:.1f} points" if result.measure == "accuracy" else f"{-one.low:,.2f}"
    return f"No difference is shown, but it may be up to {behind} behind."
