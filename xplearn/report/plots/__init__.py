"""Pictures of a run. They are drawn from its evidence alone, and are not hashed."""

import io
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from xplearn.arms.episodes import EpisodeResult
from xplearn.arms.gaia.figures import GaiaResult
from xplearn.campaign.evidence import Evidence
from xplearn.files import write_whole
from xplearn.report.figures import arms_of
from xplearn.report.plots import episodes, gaia

MOST_ARMS = 10  # as many as there are colours to tell apart


def write_plots(evidence: Evidence, folder: Path) -> dict[str, bytes]:
    pictures = draw(evidence)
    for name, picture in pictures.items():
        write_whole(folder / name, picture)
    return pictures


def draw(evidence: Evidence) -> dict[str, bytes]:
    pictures = {}
    for name, figure in _figures(evidence):
        # A picture gets passed around without its evidence, so it carries the verdict.
        figure.suptitle(f"{evidence.run} ({evidence.verdict})")
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=100)
        pictures[f"{name}.png"] = picture.getvalue()
    return pictures


def _figures(evidence: Evidence) -> Iterator[tuple[str, Figure]]:
    played = arms_of(evidence, EpisodeResult)
    if 0 < len(played) <= MOST_ARMS:
        yield "learning", episodes.learning(played)
    if 1 < len(played) <= MOST_ARMS:
        yield "comparison", episodes.comparison(played)
    for name, result in arms_of(evidence, GaiaResult).items():
        if any(outcomes.scored for outcomes in result.conditions.values()):
            yield f"{name}.accuracy", gaia.accuracy(result)
