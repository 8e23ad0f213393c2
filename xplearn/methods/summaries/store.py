"""Where experiences are kept between runs."""

from pathlib import Path

from xplearn.core.line_store import LineStore
from xplearn.methods.summaries.experience import DataKind, Experience

FILE_NAME = "experiences.jsonl"


def default_folder(root: Path, data: DataKind) -> Path:
    """Two, so that what the practice set taught never turns up in a measurement on GAIA."""
    return root / "knowledge" / data


def open_store(path: Path) -> LineStore[Experience]:
    return LineStore(path, Experience)
