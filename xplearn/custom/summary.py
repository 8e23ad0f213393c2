"""A user's function or program is summarised by its figures, and by the means and comparisons of its rows."""

from xplearn.campaign.blocks import Block, what_shown_means
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.summary import Summary
from xplearn.core.data import brief
from xplearn.core.text import counted, listed
from xplearn.custom.arm import CustomResult
from xplearn.custom.program.arm import ProgramResult
from xplearn.custom.program.summary import summarise_program, what_is_verified
from xplearn.custom.rows import Mean, ResultTable, WithRows
from xplearn.stats.comparison import Comparison


def summarise(evidence: Evidence) -> Summary:
    parts = []
    for name, result in evidence.results(WithRows).items():
        part = _of_a_function(name, result) if isinstance(result, CustomResult) else Summary()
        if isinstance(result, ProgramResult):
            part = summarise_program(result)
        if result.results:
            if findings := _findings(result.results):
                part.answer = [*findings, *(what_is_verified(result) if isinstance(result, ProgramResult) else ())]
            position = 0 if isinstance(result, ProgramResult) else len(part.blocks)
            part.blocks[position:position] = _blocks(result.results)
        if part.blocks and len(evidence.arms) > 1:
            part.blocks.insert(0, f"Arm {name}")
        part.question = "What does the author's own experiment find?"
        parts.append(part)
    return Summary.joined(parts)


def _of_a_function(name: str, result: CustomResult) -> Summary:
    said = "has not returned" if result.figures is None else f"returned {brief(result.figures, 300)}"
    summary = Summary(answer=[f"{name} {said}."])
    if result.figures:
        summary.blocks.append([["", name], *([key, brief(value, 200)] for key, value in result.figures.items())])
    elif not result.results:
        summary.blocks.append(f"{name} has returned no figures.")
    return summary


def _blocks(table: ResultTable) -> list[Block]:
    if not table.means:
        return [f"The rows have no column of numbers. Rows: {len(table.rows):,}"]
    means = [[f"{one.measure}, {one.arm}", f"{one.tasks:,}", _number(one.mean), _interval(one)] for one in table.means]
    found: list[Block] = [[["Column and arm", "Tasks", "Mean", "95% interval"], *means]]
    if table.comparisons:
        header = ["Paired comparison", "Difference", "95% interval", "p", "Shown"]
        found.append([header, *map(_comparison, table.comparisons)])
    if tested := sum(one.p is not None for one in table.comparisons):
        found.append(what_shown_means(tested))
    remarks: list[Mean | Comparison] = [*table.means, *table.comparisons]
    return found + list(dict.fromkeys(f"{one.measure}: {one.detail}." for one in remarks if one.detail))


def _findings(table: ResultTable) -> list[str]:
    """Return sentences on the column `score`, or else on the first column of numbers."""
    measures = [one.measure for one in table.means]
    if not (measure := "score" if "score" in measures else next(iter(measures), None)):
        return []
    means = {one.arm: f"{_number(one.mean)} ({_interval(one)})" for one in table.means if one.measure == measure}
    said = (
        listed([f"{mean} for {arm}" for arm, mean in means.items()]) if len(means) > 1 else next(iter(means.values()))
    )
    return [f"The mean {measure} is {said}."] + [
        f"{one.method} differs from {one.against} by {_number(one.difference, '+')} ({_interval(one)}), which"
        f" {'shows' if one.shown else 'does not show'} a difference."
        for one in table.comparisons
        if one.measure == measure
    ]


def _comparison(one: Comparison) -> list[str]:
    name = f"{one.measure}, {one.method} minus {one.against}, on {counted(one.units, one.unit)}"
    p = "-" if one.p is None else f"{one.p:.2g}"
    return [name, _number(one.difference, "+"), _interval(one), p, "yes" if one.shown else "no"]


def _number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 999.5 else f"{value:{sign}.3g}"


def _interval(one: Mean | Comparison) -> str:
    return "no interval" if one.low is None or one.high is None else f"{_number(one.low)} to {_number(one.high)}"
