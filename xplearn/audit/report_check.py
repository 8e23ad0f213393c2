"""People read the report and the plots, so an audit checks that these too follow from the record."""

import base64
import io
import re
from dataclasses import replace
from pathlib import Path

from xplearn.campaign.output import RunOutput
from xplearn.campaign.stored import NO_CODE
from xplearn.core.data import differences
from xplearn.core.errors import Mismatch, NotChecked
from xplearn.core.files import JSON_LIMIT, read_bytes
from xplearn.core.version import __version__
from xplearn.record.manifest import version_order
from xplearn.report import html

_RELEASE = re.compile(rb'<meta name="generator" content="xplearn ([\w.+-]{1,40})">')
_PICTURE = re.compile(rb'<img alt="The plot ([\w.-]{1,100})\. [^"]*" src="data:image/png;base64,([A-Za-z0-9+/=]*)">')
_DRAWN_BY = re.compile(rb"Matplotlib version([\w.+-]{1,40})")
_WITHOUT_CODE = [(NO_CODE, True), (NO_CODE, False)]
MOST_SHADES = 0.1
"""A pixel's colour may differ by this share of the whole range, since platforms round edges differently."""


def check_report(output: RunOutput, page: Path) -> str:
    """Check this page, and the plots beside the evidence."""
    folder, began_with = output.record.folder, output.record.release
    pictures = [(str(path), path.name, read_bytes(path, JSON_LIMIT)) for path in sorted(folder.derived.glob("*.png"))]
    if not (page.exists() or pictures):
        raise NotChecked("there is no report beside the evidence")
    again = f"`xplearn finalize {folder.id}` rebuilds the report and the plots from the record"
    stored = read_bytes(page, JSON_LIMIT).replace(b"\r\n", b"\n") if page.exists() else None
    # Release 0.1.0 did not name itself. No release can have reported on a run that a later one began.
    release = named[1].decode() if (named := _RELEASE.search(stored or b"")) else began_with
    if version_order(release) >= version_order(began_with) and release != __version__:
        raise NotChecked(f"xplearn {release} made the report, and this one words and draws it differently; {again}")
    if stored is not None:
        embedded = {name.decode(): base64.b64decode(data + b"==") for name, data in _PICTURE.findall(stored)}
        if difference := _difference_in_text(stored, output, embedded):
            raise Mismatch(f"{page} does not follow from the record: {difference}; {again}")
        pictures += [(f"the plot {name} in {page}", name, picture) for name, picture in embedded.items()]
    if unchecked := _check_pictures(pictures, output, again):
        raise NotChecked(f"the report's text follows from the record, but {unchecked}; {again}")
    return "the report and its plots are those that the record gives"


def _difference_in_text(stored: bytes, output: RunOutput, pictures: dict[str, bytes]) -> str | None:
    """Return how the page differs from ours, or None if we could have written it, with the author's code or not."""
    first = None
    for reason, is_sealed in dict.fromkeys([(output.not_replayed, False), (None, False), *_WITHOUT_CODE]):
        if (rebuilt := html.page(replace(output, not_replayed=reason, is_sealed=is_sealed), pictures)) == stored:
            return None
        first = first or rebuilt
    sides = (text.decode(errors="replace") for text in (stored, first or b""))
    _, says, due = next(differences(*sides), ("", "other bytes", "text"))
    return f"it says {says}, where the record gives {due}"


def _check_pictures(pictures: list[tuple[str, str, bytes]], output: RunOutput, again: str) -> str:
    """Raise Mismatch for a picture that is not ours. Return why some could not be compared, or an empty text."""
    if not pictures:
        return ""
    import matplotlib

    from xplearn.report.plots import draw

    ours, unchecked = draw(output.evidence), ""
    for place, name, picture in pictures:
        version = found[1].decode() if (found := _DRAWN_BY.search(picture[:1000])) else matplotlib.__version__
        if name in ours and version != matplotlib.__version__:
            unchecked = f"Matplotlib {version} drew the plots, and the one here draws them differently"
        elif name not in ours or not _looks_alike(picture, ours[name]):
            raise Mismatch(f"{place} is not a plot that the record gives; {again}")
    return unchecked


def _looks_alike(stored: bytes, drawn: bytes) -> bool:
    from matplotlib.image import imread

    if stored == drawn:
        return True
    if stored[:24] != drawn[:24]:  # a PNG's header ends with its size
        return False
    try:
        left, right = (imread(io.BytesIO(picture)) for picture in (stored, drawn))
    except (OSError, ValueError, SyntaxError):
        return False
    return left.shape == right.shape and bool(abs(left - right).max() <= MOST_SHADES)
