"""A run's report is one HTML file. It has no script, and its policy lets the browser fetch nothing."""

import base64
import re
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from xplearn.campaign import blocks
from xplearn.campaign.definition import Definition
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.output import RunOutput
from xplearn.campaign.programs import program_of
from xplearn.campaign.summarising import summary_of
from xplearn.core.files import write_whole
from xplearn.core.text import visible
from xplearn.core.version import __version__
from xplearn.report import plots, run_details, step_views
from xplearn.report.legend import legend
from xplearn.report.notes import notes_on
from xplearn.report.step_views import StepView
from xplearn.report.trajectories import Trajectory, trajectories

FILE_NAME, OPENING = "report.html", b"<!doctype html><!-- an xplearn report -->"
TEMPLATES = Path(__file__).parent / "templates"
STEP_STYLE = (TEMPLATES / "step.css").read_text(encoding="utf-8")
MOST_CHANGES = 3


def page(output: RunOutput, pictures: dict[str, bytes]) -> bytes:
    evidence, (by_unit, calls_left_out) = output.evidence, trajectories(output)
    shown = [step for of_unit in by_unit.values() for _, steps in of_unit for step in steps]
    # The attempts at one task stand side by side. Any other episode stands under its unit.
    tasks: dict[str, dict[str, list[Trajectory]]] = {"evaluation": {}, "training": {}}
    units: dict[str, list[Trajectory]] = {}
    for unit, of_unit in by_unit.items():
        for trajectory in of_unit:
            if (episode := trajectory.episode) and episode.task and step_views.is_task(episode):
                tasks[episode.phase].setdefault(episode.task.id, []).append(trajectory)
            else:
                units.setdefault(unit, []).append(trajectory)
    anchors = {f"{call.exchange.unit}.call-{call.exchange.call}" for step in shown for call in step.calls}
    anchors |= {f"{step.view.unit}.unit" for step in shown}
    changed = [step for step in shown if step.view.changed_by_memory]
    parts = (
        _environment()
        .get_template("report.html")
        .generate(
            _results(output.record.definition, evidence, pictures),
            caveat=output.caveat,
            is_replayable=not output.record.definition.other_versions(),
            release=__version__,
            notes=notes_on(output.record, evidence, output.episodes),
            audit_flags=_audit_flags(output),
            circumstances=run_details.lines(evidence)[bool(evidence.title) :],
            units=units,
            tasks=tasks,
            changed=changed[:MOST_CHANGES],
            calls_left_out=calls_left_out,
            linked=lambda text: _linked(text, anchors),
            step_views=step_views,
            count=blocks.count,
            failed_try=run_details.failed_try,
            cost=blocks.cost(evidence.usage),
            tokens=blocks.tokens(evidence.usage),
            style=Markup((TEMPLATES / "report.css").read_text(encoding="utf-8") + STEP_STYLE),
        )
    )
    page = BytesIO()
    page.writelines(chain([OPENING], (part.encode(errors="replace") for part in parts)))
    return page.getvalue()


def results(output: RunOutput, pictures: dict[str, bytes]) -> str:
    """Return a run's findings, plots and tables as a piece of HTML, for the web app."""
    shown = _results(output.record.definition, output.evidence, pictures)
    return _environment().get_template("results.html").render(shown, is_sealed=output.is_sealed)


def _results(definition: Definition, evidence: Evidence, pictures: dict[str, bytes]) -> dict[str, Any]:
    summary = summary_of(evidence)
    return {
        "evidence": evidence,
        "question": summary.question,
        "findings": summary.answer,
        "how_sure": summary.terms,
        "key_findings": summary.key_findings,
        "legend": legend(definition),
        "blocks": summary.blocks,
        "pictures": pictures,
        "memories": summary.memories,
    }


def run_of(report: bytes) -> str | None:
    """Return the id of the run that a report names."""
    found = re.search(rb"<title>([\w-]{1,100}): ", report)
    return found[1].decode() if found else None


def step_html(view: StepView) -> str:
    macros: Any = _environment().get_template("macros.html").module
    return str(macros.lone_step(view))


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
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value, keep="\n\t") if type(value) is str else value,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment


def _audit_flags(output: RunOutput) -> str:
    definition = output.record.definition
    if program_of(output.record):
        return " -- COMMAND"
    return " --code FILE" * bool(definition.code()) + " --agent AGENT" * definition.runs_an_agent


def write_report(output: RunOutput) -> None:
    """Write the page and its pictures beside the run's evidence."""
    folder = output.record.folder.derived
    write_whole(folder / FILE_NAME, page(output, plots.write_plots(output.evidence, folder)))
