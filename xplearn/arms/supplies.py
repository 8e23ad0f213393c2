"""What a live run may read, write and start. It all comes from this command's flags, never from a campaign or a run."""

from dataclasses import dataclass, fields
from pathlib import Path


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
    memory: Path | None = None

    def flags(self) -> list[str]:
        """As `resume` takes them."""
        words = []
        for field in fields(self):
            flag, value = f"--{field.name.replace('_', '-')}", getattr(self, field.name)
            if value != field.default and field.name not in ("dry_run", "validation_file"):
                for one in value if isinstance(value, tuple) else [value]:
                    words += [flag] if one is True else [flag, str(one)]
        return words
