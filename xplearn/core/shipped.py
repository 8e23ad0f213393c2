"""The shipped campaigns and runs lie inside an installed package, or at the top of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent


def runs_under(root: Path) -> list[str]:
    """Return the ids of the runs that ship with xplearn, if this root is where they lie."""
    return (ROOT / "campaigns" / "shipped-runs.txt").read_text("utf-8").split() if root.resolve() == ROOT else []
