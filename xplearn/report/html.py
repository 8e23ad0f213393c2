"""This module renders a run as one HTML file. It has no script, and its policy lets the browser fetch nothing."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from xplearn.campaign.evidence import Evidence
from xplearn.core.text import visible
from xplearn.report import blocks, circumstances, figures
from xplearn.report.findings import findings
from xplearn.report.scenes import gaia
from xplearn.report.scenes.scene import Scene
from xplearn.report.trajectories import MOST_CALLS, ShownStep, Trajectories
from xplearn.study.gaia.figures import GaiaResult, Trial

FILE_NAME, OPENING = "report.html", b"<!doctype html><!-- an xplearn report -->"
TEMPLATES = Path(__file__).parent / "templates"
SCENE_STYLE = (TEMPLATES / "scene.css").read_text(encoding="utf-8")
MOST_TURNS = 3


class UnitEpisodes(NamedTuple):
    unit: str
    episodes: list[tuple[str, list[ShownStep]]]
    note: str = ""


class TaskTrials(NamedTuple):
    """This holds the trials of one GAIA task under each condition."""

    task: str
    trials: list[tuple[Trial, list[ShownStep]]]


def page(
    evidence: Evidence, trajectories: Trajectories, pictures: dict[str, bytes], not_replayed: str | None = None
) -> bytes:
    """Return the report. `not_replayed` says why its figures are the stored ones, where they are."""
    units = list(evidence.hashes.cassettes)
    steps = {unit: found for unit in units if (found := trajectories.steps(unit))}
    tasks: dict[tuple[str, str, bool], TaskTrials] = {}
    for name, result in figures.arms_of(evidence, GaiaResult).items():
        for trial in sorted(result.trials, key=lambda trial: (trial.repeat, trial.condition)):
            sides = tasks.setdefault((name, trial.task, trial.condition == "learning"), TaskTrials(trial.task, []))
            sides.trials.append((trial, steps.pop(trial.unit, [])))
    unit_runs = list(_unit_runs(steps, trajectories))
    shown = [step for unit_run in unit_runs for _, of in unit_run.episodes for step in of]
    shown += [step for sides in tasks.values() for _, of in sides.trials for step in of]
    anchors = {f"{call.exchange.unit}.call-{call.exchange.call}" for step in shown for call in step.calls}
    anchors |= {f"{step.scene.unit}.unit" for step in shown}
    turned = [step for step in shown if step.scene.is_turned]
    parts = (
        _environment()
        .get_template("report.html")
        .generate(
            evidence=evidence,
            not_replayed=not_replayed,
            findings=findings(evidence),
            blocks=figures.blocks(evidence),
            circumstances=circumstances.lines(evidence)[bool(evidence.title) :],
            pictures={name: base64.b64encode(picture).decode() for name, picture in pictures.items()},
            unit_runs=unit_runs,
            learning=[sides for (*_, learns), sides in tasks.items() if learns],
            compared=[sides for (*_, learns), sides in tasks.items() if not learns],
            turned=turned[:MOST_TURNS],
            calls_left_out=max(trajectories.calls - MOST_CALLS, 0),
            linked=lambda text: _linked(text, anchors),
            outcome=gaia.outcome,
            count=blocks.count,
            failed_try=circumstances.failed_try,
            cost=circumstances.cost(evidence.usage),
            tokens=circumstances.tokens(evidence.usage),
            style=Markup((TEMPLATES / "report.css").read_text(encoding="utf-8") + SCENE_STYLE),
        )
    )
    page = BytesIO()
    page.writelines(chain([OPENING], (part.encode(errors="replace") for part in parts)))
    return page.getvalue()


def scene_html(scene: Scene) -> str:
    macros: Any = _environment().get_template("macros.html").module
    return str(macros.lone_scene(scene))


def _unit_runs(steps: dict[str, list[ShownStep]], trajectories: Trajectories) -> Iterator[UnitEpisodes]:
    seen: defaultdict[str, int] = defaultdict(int)
    for unit, of_unit in steps.items():
        episodes = [(episode, list(part)) for episode, part in groupby(of_unit, lambda step: step.scene.episode)]
        if not trajectories.calls_no_model(unit):
            yield UnitEpisodes(unit, episodes)
            continue
        seen[arm := unit.rpartition("-")[0]] += 1
        if seen[arm] == 1 or not unit.rpartition("-")[2].isdecimal():
            yield UnitEpisodes(unit, episodes, "No model plays here, so only the first seed's last episode is shown.")


def _linked(text: str, anchors: set[str]) -> Iterator[tuple[str, str | None]]:
    """Yield the text in pieces, each with the anchor of the call or the unit that it names, or with None."""
    end = 0
    for found in re.finditer(r"([a-z0-9][a-z0-9_-]*)(?: call (\d+))?", text):
        anchor = f"{found[1]}.call-{found[2]}" if found[2] else f"{found[1]}.unit"
        if anchor in anchors and (found[2] or "-" in found[1]):
            yield text[end : found.start()], None
            yield found[0], anchor
            end = found.end()
    yield text[end:], None


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value, keep="\n\t") if type(value) is str else value,
    )
