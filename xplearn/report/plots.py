"""A run's charts are drawn from its summary alone, and are not hashed."""

from pathlib import Path

from xplearn.campaign.evidence import Evidence
from xplearn.campaign.summarising import summary_of
from xplearn.core.files import write_whole


def write_plots(evidence: Evidence, folder: Path) -> dict[str, bytes]:
    pictures = draw(evidence)
    for name, picture in pictures.items():
        write_whole(folder / name, picture)
    return pictures


def draw(evidence: Evidence) -> dict[str, bytes]:
    """Return each picture by its file name."""
    if not summary_of(evidence).charts:
        return {}
    from xplearn.report.drawing import pictures_of  # matplotlib is slow to import

    return pictures_of(evidence)
