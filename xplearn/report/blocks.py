"""Figures as words and tables, for both the terminal and the HTML report."""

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


def side_by_side(names: list[str], cells: dict[str, list[str]], columns: int) -> list[Table]:
    """Return tables with one column for each name, and at most `columns` names in each table."""
    parts = [slice(start, start + columns) for start in range(0, len(names), columns)]
    return [[["", *names[part]], *([label, *row[part]] for label, row in cells.items())] for part in parts]
