"""A run's report is one HTML file. Its policy lets the browser fetch nothing, and run only the list's script."""

import base64
import hashlib
import re
import shlex
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from itertools import chain, islice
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
from xplearn.core.files import MB, write_whole
from xplearn.core.text import visible
from xplearn.core.version import __version__
from xplearn.report import plots, run_details, step_views
from xplearn.report.legend import legend
from xplearn.report.notes import ReviewNote, notes_on
from xplearn.report.step_views import StepView
from xplearn.report.trajectories import MOST_CALLS
from xplearn.report.viewer import MOST_BYTES, Viewer, viewer_of

FILE_NAME, OPENING = "report.html", b"<!doctype html><!-- an xplearn report -->"
TEMPLATES = Path(__file__).parent / "templates"
STEP_STYLE = (TEMPLATES / "step.css").read_text(encoding="utf-8")
MOST_CHANGES = 3


def page(output: RunOutput, pictures: dict[str, bytes], notes: list[ReviewNote] | None = None) -> bytes:
    evidence, viewer = output.evidence, viewer_of(output, _macros().side)
    anchors, script = viewer.anchors(), _text_of("viewer.js")
    parts = (
        _environment()
        .get_template("report.html")
        .generate(
            _results(output.record.definition, evidence, pictures),
            caveat=output.caveat,
            is_replayable=not output.record.definition.other_versions(),
            release=__version__,
            notes=notes_on(output.record, evidence, output.episodes) if notes is None else notes,
            audit_flags=_audit_flags(output),
            circumstances=run_details.lines(evidence)[bool(evidence.title) :],
            viewer=viewer,
            limits=f"{MOST_CALLS:,} calls or {MOST_BYTES // MB} MB",
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            changed=list(islice(_changed_by_memory(viewer), MOST_CHANGES)),
            linked=lambda text: _linked(text, anchors),
            step_views=step_views,
            count=blocks.count,
            failed_try=run_details.failed_try,
            cost=blocks.cost(evidence.usage),
            tokens=blocks.tokens(evidence.usage),
            style=Markup(_text_of("report.css") + STEP_STYLE),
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
        "trade": summary.trade,
        "export": _export_command(definition, evidence, summary.memory_to_use),
        "key_findings": summary.key_findings,
        "legend": legend(definition),
        "blocks": summary.blocks,
        "pictures": pictures,
        "memories": summary.memories,
    }


def _export_command(definition: Definition, evidence: Evidence, method: str) -> str:
    if not (method and evidence.accepted):
        return ""
    code = ["--code", "FILE"] if definition.code() else []
    return shlex.join(["xplearn", "export", evidence.run, "--memory", method, *code])


def run_of(report: bytes) -> str | None:
    """Return the id of the run that a report names."""
    found = re.search(rb"<title>([\w-]{1,100}): ", report)
    return found[1].decode() if found else None


def step_html(view: StepView) -> str:
    return str(_macros().lone_step(view))


def _changed_by_memory(viewer: Viewer) -> Iterator[tuple[str, StepView]]:
    for side in (side for entry in viewer.entries for side in entry.sides):
        for number, (view, _) in enumerate(side.steps, 1):
            if view.changed_by_memory:
                yield f"{side.anchor}.step-{number}", view


def _text_of(template: str) -> str:
    return (TEMPLATES / template).read_text(encoding="utf-8")


def _macros() -> Any:
    return _environment().get_template("macros.html").module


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


def write_report(output: RunOutput) -> list[ReviewNote]:
    """Write the page and its pictures beside the run's evidence, and return the page's notes for a reviewer."""
    folder, notes = output.record.folder.derived, notes_on(output.record, output.evidence, output.episodes)
    write_whole(folder / FILE_NAME, page(output, plots.write_plots(output.evidence, folder), notes))
    return notes
