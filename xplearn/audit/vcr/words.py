"""This module words the counts and lists in the findings on cassettes, which stay short however much was found."""

from collections.abc import Sequence

MOST_NAMES_SHOWN = 5


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some_of(names: Sequence[str], separator: str = ", ") -> str:
    more = [f"and {len(names) - MOST_NAMES_SHOWN:,} more"] if len(names) > MOST_NAMES_SHOWN else []
    return separator.join([*(name[:200] for name in names[:MOST_NAMES_SHOWN]), *more])
