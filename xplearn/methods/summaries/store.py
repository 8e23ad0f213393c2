"""The file in which experiences are kept between runs."""

from pathlib import Path

from xplearn.core.line_store import LineStore
from xplearn.methods.summaries.experience import DataKind, Experience

FILE_NAME = "experiences.jsonl"


def default_folder(root: Path, data: DataKind) -> Path:
    """Return the default store's folder. The practice set has its own, so that its lessons never reach a GAIA run."""
    return root / "knowledge" / data


def open_store(path: Path) -> LineStore[Experience]:
    return LineStore(path, Experience)
