"""A run's plots are drawn from its evidence alone, and are not hashed."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xplearn.campaign.evidence import Evidence
from xplearn.core.files import write_whole
from xplearn.report.figures import arms_of, game_names
from xplearn.report.plots import episodes, gaia, seeds, study
from xplearn.report.plots.panel import add_legend
from xplearn.study.compare.figures import StudyResult
from xplearn.study.figures import EpisodeResult
from xplearn.study.gaia.figures import GaiaResult
from xplearn.study.seeds import SeededResult

MOST_ARMS = 10  # as many as there are colours to tell apart


def write_plots(evidence: Evidence, folder: Path) -> dict[str, bytes]:
    pictures = draw(evidence)
    for name, picture in pictures.items():
        write_whole(folder / name, picture)
    return pictures


def draw(evidence: Evidence) -> dict[str, bytes]:
    """Return each picture by its file name. The panels of one plot are numbered: learning.png, learning.2.png."""
    with style.context("default"):  # an audit draws them again, perhaps under another matplotlibrc
        return {
            f"{name}.{number}.png" if number > 1 else f"{name}.png": _picture(cast(Figure, axes.figure), evidence)
            for name, panels in _plots(evidence)
            for number, axes in enumerate(panels, 1)
        }


def _picture(figure: Figure, evidence: Evidence) -> bytes:
    add_legend(figure)
    # A picture gets passed around without its evidence, so it carries the verdict.
    figure.suptitle(f"{evidence.run} ({evidence.verdict})", fontsize=8, color="0.35", wrap=True)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return picture.getvalue()


def _plots(evidence: Evidence) -> Iterator[tuple[str, Iterator[Axes]]]:
    played, games = arms_of(evidence, EpisodeResult), game_names(evidence)
    if 0 < len(played) <= MOST_ARMS:
        yield "learning", episodes.learning(played, games)
    if 1 < len(played) <= MOST_ARMS:
        yield "comparison", episodes.comparison(played)
    seeded = {name: result.across for name, result in arms_of(evidence, SeededResult).items() if result.across}
    if 0 < len(seeded) <= MOST_ARMS:
        yield "seeds", seeds.scores_and_victories(seeded, games)
    for name, result in arms_of(evidence, GaiaResult).items():
        if any(outcomes.scored for outcomes in result.conditions.values()):
            yield f"{name}.accuracy", gaia.accuracy_and_gains(result)
    for name, of in arms_of(evidence, StudyResult).items():
        if any(method.score for method in of.methods.values()):
            yield f"{name}.methods", study.curves_and_costs(of)
