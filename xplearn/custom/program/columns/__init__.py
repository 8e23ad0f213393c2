"""A program's own result files are read as rows, with `--column` to say which field is what."""

from xplearn.custom.program.columns.reading import check_column, rows_in
from xplearn.custom.program.columns.suggesting import suggested_flags

__all__ = ["check_column", "rows_in", "suggested_flags"]
