"""A program's own files of results are read as rows."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from xplearn.core.tables import Row, read_rows


def rows_in(folder: Path, names: Sequence[str], columns: Mapping[str, str]) -> Iterator[Row]:
    for name in names:
        yield from read_rows(folder / name)


def suggested_flags(folder: Path, names: Sequence[str]) -> list[str] | None:
    return None


def check_column(name: str, field: str) -> None:
    pass
