"""A block is a sentence or a table. The terminal and the HTML report show the same blocks."""

from xplearn.core.text import counted
from xplearn.providers.usage import TotalUsage
from xplearn.stats.estimates import Estimate

Table = list[list[str]]
"""The first row is the header, and the first column holds the labels."""
Block = Table | str


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.3g}"


def count(number: int | None) -> str:
    return "unknown" if number is None else f"{number:,}"


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def tenths(value: float | None) -> str:
    return "-" if value is None else f"{value:,.1f}"


def what_shown_means(comparisons: int) -> str:
    correction = f", after Holm's correction for {comparisons} comparisons" if comparisons > 1 else ""
    return (
        f"A difference counts as shown if luck is unlikely to explain it: it passes a test at the 5% level{correction}."
    )


def nonzero_counts(name: str, counts: dict[str, int]) -> list[str]:
    """Return a line with the counts that are not 0, or no line."""
    parts = [f"{what}: {number:,}" for what, number in counts.items() if number]
    return [f"{name}: {'; '.join(parts)}"] if parts else []


def side_by_side(names: list[str], cells: dict[str, list[str]], columns: int) -> list[Table]:
    """Return tables with one column for each name, and at most `columns` names in each table."""
    parts = [slice(start, start + columns) for start in range(0, len(names), columns)]
    return [[["", *names[part]], *([label, *row[part]] for label, row in cells.items())] for part in parts]


def estimate(found: Estimate | None, pattern: str = "{:,.1f}") -> str:
    if found is None:
        return "-"
    interval = f" ({pattern} to {pattern})".format(found.low, found.high) if found.low is not None else ""
    return pattern.format(found.mean) + interval


def tokens(total: TotalUsage) -> str:
    return count(total.total_tokens) + uncounted(total.total_tokens, total.calls_without_usage)


def cost(total: TotalUsage) -> str:
    return dollars(total.cost_usd) + uncounted(total.cost_usd, total.calls_without_cost)


def uncounted(known: float | None, calls: int) -> str:
    """Return the words to put after a total for which some calls reported nothing."""
    return f" ({counted(calls, 'call')} not counted)" if calls and known is not None else ""
