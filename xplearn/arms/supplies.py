"""What a live run may read, write and start. It all comes from this command's flags, never from a campaign or a run."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Supplies:
    root: Path = Path()
    dry_run: bool = False
    dataset: Path | None = None
    download: bool = False
    validation_file: Path | None = None
    kb_path: Path | None = None
    experience_db: Path | None = None
    filter: str | None = None
    """FILE.py:FUNCTION"""
    searxng: str | None = None
    allow_private_web: bool = False
    mcp: tuple[str, ...] = ()
    games: Path | None = None
    game: str | None = None
    """A story file that is not in the games folder."""
    memory: Path | None = None
    scheduler: str | None = None
    code: tuple[Path, ...] = ()
    """The files that were loaded."""
    from_run: str | None = None
    episodes_of: Callable[[str, Any], Any] | None = None
    """Reads a model's episodes in a world from a run. The campaign's layer fills it in."""

    def flags(self) -> list[str]:
        """As `resume` takes them."""
        words = []
        for field in fields(self):
            flag, value = f"--{field.name.replace('_', '-')}", getattr(self, field.name)
            if value != field.default and field.name not in ("dry_run", "validation_file", "from_run", "episodes_of"):
                for one in value if isinstance(value, tuple) else [value]:
                    words += [flag] if one is True else [flag, str(one)]
        return words
