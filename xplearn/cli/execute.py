"""This module takes a run from its plan to its verdict on screen. Every command that runs anything uses it."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from xplearn.campaign import runner
from xplearn.campaign.definition import Definition
from xplearn.campaign.estimate import estimate_cost
from xplearn.campaign.loading import Plan
from xplearn.campaign.output import RunOutput, read_evidence
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.unused import resources_taken
from xplearn.cli.screen import Screen
from xplearn.cli.summary import describe_evidence, describe_plan, describe_reach
from xplearn.cli.terminal import command_line, note, note_traceback, say, say_json
from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.events import Event, to_all
from xplearn.core.files import write_whole
from xplearn.core.private import ignore_file
from xplearn.core.user_code.failures import CodeFailed, Raised
from xplearn.providers.table import COMPATIBLE, provider_at
from xplearn.record.folder import RunFolder
from xplearn.record.stop_signal import StopSignal
from xplearn.report.related import related_runs
from xplearn.study.reach import reach_of

EXIT_CODES = {"accepted": 0, "rejected": 1, "unfinished": 3}


@dataclass(frozen=True)
class Output:
    as_json: bool = False
    verbose: bool = False
    copy: Path | None = None
    """This file gets a copy of the evidence."""

    @property
    def show(self) -> Callable[..., None]:
        return note if self.as_json else say


def start(plan: Plan, output: Output, *, jobs: int = 1) -> int:
    definition = plan.definition
    note_idle_options(definition, output, jobs)
    if plan.resources.dry_run:
        return _show_dry_run(plan, output)
    if output.copy and output.copy.exists():
        try:
            read_evidence(output.copy)
        except Mismatch:
            raise BadInput(f"{output.copy}: exists, and holds no evidence to replace; it is left as it is") from None
    with runner.connect(definition, plan.resources, is_new=True) as sessions:
        folder = runner.create(definition, plan.resources.root, related_runs(plan.resources.root, definition))
        note(f"Run {folder.id}", *describe_plan(definition), "")
        live = runner.Live(plan.access, jobs, resources=plan.resources, sessions=sessions)
        code = execute_run(folder, lambda _: live, output)
    if output.copy and code == EXIT_CODES["unfinished"]:
        note(f"{output.copy} is not written. Once the run has ended, its evidence is {folder.evidence}.")
    elif output.copy:
        if definition.private:
            ignore_file(output.copy)
        write_whole(output.copy, folder.evidence.read_bytes())
    return code


def execute_run(folder: RunFolder, go_live: Callable[[RunRecord], runner.Live], output: Output) -> int:
    stop_signal = StopSignal()
    resume = ["xplearn", "resume", folder.id, *LocalResources(root=folder.root).flags(["root"])]
    audit = ["xplearn", "audit", *resume[2:]]

    def with_stop_signal(record: RunRecord) -> runner.Live:
        live = go_live(record)
        resume.extend(live.resources.flags(resources_taken(record.definition) - {"root"}))
        audit.extend(live.resources.flags(resources_taken(record.definition) & {"code", "command"}))
        resume.extend(["--jobs", str(live.jobs)] if live.jobs > 1 else [])
        if live.access and live.access.key and provider_at(live.access.base_url) is COMPATIBLE:
            resume.extend(["--base-url", live.access.base_url])  # a key goes only where the user says
        return replace(live, stop_signal=stop_signal)

    def how_to_resume() -> str:
        return f"Go on with: {command_line(*resume)}"

    try:
        with _interrupts(stop_signal, how_to_resume):
            screen = Screen(output.show, decisions=output.verbose)
            result = runner.advance(folder, with_stop_signal, to_all(screen, _show_traceback))
    except (Stopped, CodeFailed) as stop:
        note_traceback(stop)
        note(f"xplearn: stopped: {stop}", how_to_resume())
        return EXIT_CODES["unfinished"]
    code = conclude(result, output)
    if result.evidence.status == "unfinished":
        note(f"xplearn: stopped: {result.stop_reason}", how_to_resume())
    elif not output.as_json:
        note(f"To check it as a reviewer would: {command_line(*audit)}")
    return code


def conclude(result: RunOutput, output: Output) -> int:
    from xplearn.report import html, plots

    folder, evidence = result.record.folder, result.evidence
    try:
        pictures = plots.write_plots(evidence, folder.derived)
        write_whole(folder.derived / html.FILE_NAME, html.page(result, pictures))
    except OSError as error:
        note(f"xplearn: the report was not written: {error.strerror}; `xplearn finalize` makes it again")
    if output.as_json:
        say_json(evidence.plain())
    else:
        say(*describe_evidence(evidence))
    output.show(f"Report: {folder.derived / html.FILE_NAME}", f"{evidence.verdict.upper()}: {folder.evidence}")
    return EXIT_CODES[evidence.verdict]


def note_idle_options(definition: Definition, output: Output, jobs: int) -> None:
    """Say where --jobs or --verbose does nothing. Neither can change a result, so the run goes on."""
    if jobs > 1 and len(definition.units) == 1:
        note("--jobs has no effect, since this run has only one unit.")
    if output.verbose and all(part.kind in ("q_learning", "sweep", "custom") for _, part in definition.parts()):
        note("--verbose has no effect, since no arm of this run has decisions to show.")


def _show_traceback(event: Event) -> None:
    if isinstance(event, Raised):
        note_traceback(event.failure)


def _show_dry_run(plan: Plan, output: Output) -> int:
    definition = plan.definition
    try:
        reaches = {name: reach for name, arm in definition.arms.items() if (reach := reach_of(arm))}
    except BadInput as problem:  # the cost can be bounded without the embedding model
        reaches = {}
        note(f"The reach of retrieval cannot be shown: {problem}")
    if output.as_json:
        bounds = {"definition": definition.plain(), "at_most": estimate_cost(definition).plain()}
        say_json(bounds | {"reach": {name: reach.plain() for name, reach in reaches.items()}})
    else:
        say(*describe_plan(definition, every_task=True))
        if not definition.model:
            say("It calls no model, and spends nothing")
        elif (needed := estimate_cost(definition).calls_needed) is not None:
            say(f"The protocol needs at most {needed:,} calls")
        say(
            f"Arms: {', '.join(definition.order)}",
            f"Gates: {', '.join(gate.name for gate in definition.gates)}",
            *(line for reach in reaches.values() for line in describe_reach(reach)),
        )
    if plan.access and plan.access.lacks_key:
        note(f"A real run needs {provider_at(plan.access.base_url).key_variable}, which is not set")
    return 0


@contextmanager
def _interrupts(stop_signal: StopSignal, how_to_resume: Callable[[], str]) -> Iterator[None]:
    """Handle Ctrl-C. The first lets calls in flight finish; the second exits at once, which is as safe as a crash."""

    def write_unbuffered(text: str) -> None:
        os.write(2, f"\n{text}\n".encode(errors="replace"))  # a handler may interrupt the buffered stream

    def second(*_: object) -> None:
        write_unbuffered(how_to_resume())
        os._exit(EXIT_CODES["unfinished"])

    def first(*_: object) -> None:
        if os.getpid() != process:  # a worker that the user's code forked, which its pool now wants to end
            os._exit(1)
        for number in signals:
            signal.signal(number, second)
        stop_signal.request("interrupted")
        write_unbuffered("Stopping once the calls in flight are answered. Ctrl-C again gives them up.")

    process, signals = os.getpid(), (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, first) for number in signals]
    try:
        yield
    finally:
        for number, handler in zip(signals, before, strict=True):
            signal.signal(number, handler)
