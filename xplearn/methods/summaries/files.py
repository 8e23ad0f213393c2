"""Experiences are kept in a file between runs."""

from collections.abc import Iterable
from pathlib import Path

from xplearn.core.line_store import LineStore
from xplearn.methods.summaries.experience import DataKind, Experience

FILE_NAME = "experiences.jsonl"
VECTORS = "vectors.sqlite"


def default_folder(root: Path, data: DataKind) -> Path:
    """Return the default store's folder. The practice set has its own, so that its lessons never reach a GAIA run."""
    return root / "knowledge" / data


def name_existing(folders: Iterable[Path | None]) -> str:
    """Return the end of a message about a missing store, which names the stores that these folders do hold."""
    paths = dict.fromkeys(folder / FILE_NAME for folder in folders if folder)
    found = [str(path) for path in paths if path.is_file() and path.stat().st_size]
    if not found:
        return "`xplearn gaia --learning-mode` fills a store"
    return f"there is a store at {' and at '.join(found)}, so give that as --experience-db"


def open_store(path: Path) -> LineStore[Experience]:
    return LineStore(path, Experience)
