"""The report's script searches and filters a run's entries. It gets them as JSON, with their steps as ready HTML."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from xplearn.campaign.output import RunOutput
from xplearn.core.files import MB
from xplearn.core.text import visible
from xplearn.envs.scoring.spelling import label_key
from xplearn.report.text_pool import TextPool
from xplearn.report.trajectories import Entry, Side, listing_of

MOST_BYTES = 20 * MB
LONGEST_TEXT = 300
"""The list shows this much of a question or an answer. The steps have all of it."""


class Viewer(NamedTuple):
    entries: list[Entry]
    left_out: int
    data: Markup

    def anchors(self) -> set[str]:
        """Return the anchors of the units and the calls that the page holds."""
        sides = [side for entry in self.entries for side in entry.sides]
        calls = {f"{side.unit}.call-{number}" for side in sides for number in _numbers_of_calls(side)}
        return calls | {f"{side.unit}.unit" for side in sides}


def viewer_of(output: RunOutput, draw: Callable[[Side, bool], str]) -> Viewer:
    """Return the entries that fit. `draw` returns a side as HTML, with its steps open or closed."""
    listing, pool = listing_of(output), TextPool()
    shown: list[tuple[Entry, dict[str, Any]]] = []
    labels = {label_key(label): label for one in output.record.definition.outlines().values() for label in one.labels}
    for entry in listing.entries:
        if pool.size > MOST_BYTES:
            break
        sides = [_as_data(side, labels) | {"html": pool.add(draw(side, not entry.is_a_game))} for side in entry.sides]
        whole_text = pool.add(escape(entry.text)) if len(entry.text) > LONGEST_TEXT else None
        titles = {"group": entry.group, "name": _brief(entry.name), "text": _brief(entry.text)}
        shown.append((entry, titles | {"wholeText": whole_text, "sides": sides}))
    shown.sort(key=lambda pair: pair[0].place)
    data = {"entries": [written for _, written in shown], "parts": pool.parts(), "hasLabels": bool(labels)}
    written = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    # Only these two can end a script's element, or keep it from ending.
    harmless = written.replace("</", "<\\/").replace("<!--", "\\u003c!--")
    left_out = listing.left_out + len(listing.entries) - len(shown)
    return Viewer([entry for entry, _ in shown], left_out, Markup(harmless))


def _as_data(side: Side, labels: dict[tuple[str, ...], str]) -> dict[str, Any]:
    texts = {name: _brief(getattr(side, name)) for name in ("label", "method", "outcome", "answer", "expected")}
    if labels and side.score == 0:  # an answer that is no label stands for its other spellings too
        label = _brief(labels.setdefault(label_key(texts["answer"]), texts["answer"]))
        texts |= {"answerAsLabel": label} if label != texts["answer"] else {}
    return {"unit": side.unit, "anchor": side.anchor, "score": side.score, "calls": _numbers_of_calls(side)} | texts


def _numbers_of_calls(side: Side) -> list[int]:
    return [call.exchange.call for step in side.steps for call in step.calls if call.is_first_try]


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return visible(line if len(line) <= LONGEST_TEXT else f"{line[:LONGEST_TEXT]}…")
