"""Every command that runs anything comes here, to take its run from the plan to the verdict on screen."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from typer import Context

from xplearn.campaign import runner
from xplearn.campaign.definition import Campaign, Definition
from xplearn.campaign.estimate import estimate_cost, expected_cost
from xplearn.campaign.jobs import default_jobs, flags_to_resume
from xplearn.campaign.loading import Plan, plan
from xplearn.campaign.output import RunOutput, read_evidence
from xplearn.campaign.programs import program_of
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.run_record import RunRecord
from xplearn.cli import options
from xplearn.cli.screen import Screen
from xplearn.cli.summary import describe_blocks, describe_evidence, describe_plan, describe_verdict
from xplearn.cli.terminal import command_line, note, note_next, note_traceback, say, say_json
from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.events import Event, to_all
from xplearn.core.files import write_whole
from xplearn.core.private import ignore_file
from xplearn.core.text import counted
from xplearn.core.user_code.failures import CodeFailed, Raised
from xplearn.providers.access import Access
from xplearn.providers.resolve import Flags
from xplearn.providers.table import provider_at
from xplearn.record.folder import RunFolder
from xplearn.record.stop_signal import StopSignal
from xplearn.report import run_details
from xplearn.report.related import relate_to

EXIT_CODES = {"accepted": 0, "rejected": 1, "unfinished": 3}
OTHER_MODEL = "; to use another model, give --provider, or --base-url and --model"

NOTES_FOR_THE_AUTHOR = ("answers_in_prompt", "similar_tasks")
"""An author may not know what these notes for a reviewer say, so a run ends with them."""


@dataclass(frozen=True)
class RunOptions:
    """These options say how a run is carried out and shown. None of them can change its result."""

    jobs: int | None = None
    """None leaves the number to the run."""
    as_json: bool = False
    verbose: bool = False
    brief: bool = False
    """A brief run shows neither its plan nor its figures."""
    copy: Path | None = None
    """This file gets a copy of the evidence."""
    typed: tuple[str, ...] = ()
    """These arguments started the run, and would start another like it."""

    @classmethod
    def of(cls, context: Context) -> Self:
        chosen = {name: context.params[name] for name in ("jobs", "as_json", "verbose") if name in context.params}
        return cls(**chosen, typed=context.obj.words)

    def jobs_for(self, definition: Definition, access: Access | None) -> int:
        return self.jobs or default_jobs(definition, access)

    @property
    def show(self) -> Callable[..., None]:
        return note if self.as_json else say


def model_flags(context: Context) -> Flags:
    return Flags(context.params["provider"], context.params["base_url"], context.params["model"])


def plan_run(
    context: Context,
    campaign: Campaign,
    resources: LocalResources | None = None,
    *,
    fallback: bool = True,
    own_tasks: bool = False,
    without_key: str = OTHER_MODEL,
    flags: Flags | None = None,
) -> Plan:
    """Plan a run from the command's options. `without_key` ends the message about a missing key, which comes last."""
    resources = resources or options.resources(context)
    settings = context.params["settings"] or []
    planned = plan(
        campaign,
        flags or model_flags(context),
        settings,
        resources,
        fallback=fallback,
        own_tasks=own_tasks,
        need_key=False,
    )
    if planned.access and planned.definition.needs_its_model and not resources.dry_run:
        planned.access.require_key(without_key)
    return planned


def start(planned: Plan, how: RunOptions) -> int:
    definition, resources = planned.definition, planned.resources
    note_idle_options(definition, how)
    if resources.dry_run:
        return _show_dry_run(planned, how)
    if how.copy and how.copy.exists():
        try:
            read_evidence(how.copy)
        except Mismatch:
            raise BadInput(f"{how.copy} exists, and is no evidence file, so it is left as it is") from None
    with runner.connect(definition, resources, is_new=True) as sessions:
        folder = runner.create(definition, resources.root, relate_to(definition, resources.root))
        note(f"Run {folder.id}")
        if not how.brief:
            note(*describe_plan(definition), "")
        live = runner.Live(
            planned.access, how.jobs_for(definition, planned.access), resources=resources, sessions=sessions
        )
        code = execute_run(folder, lambda _: live, how, resources)
    if how.copy and code == EXIT_CODES["unfinished"]:
        note(f"{how.copy} is not written. Once the run has ended, its evidence is {folder.evidence}.")
    elif how.copy:
        if definition.private:
            ignore_file(how.copy)
        write_whole(how.copy, folder.evidence.read_bytes())
    return code


def execute_run(
    folder: RunFolder, go_live: Callable[[RunRecord], runner.Live], how: RunOptions, resources: LocalResources
) -> int:
    stop_signal = StopSignal()
    resume = ["xplearn", "resume", folder.id, *LocalResources(root=folder.root).flags(["root"])]

    def with_stop_signal(record: RunRecord) -> runner.Live:
        live = go_live(record)
        resume.extend(flags_to_resume(record.definition, live, how.jobs))
        return replace(live, stop_signal=stop_signal)

    def how_to_resume() -> str:
        return f"Go on with: {command_line(*resume)}"

    try:
        with _interrupts(stop_signal, how_to_resume):
            screen = Screen(how.show, decisions=how.verbose)
            output = runner.advance(folder, with_stop_signal, to_all(screen, _show_traceback))
    except (Stopped, CodeFailed) as stop:
        note_traceback(stop)
        note(f"xplearn: stopped: {stop}", how_to_resume())
        return EXIT_CODES["unfinished"]
    code = conclude(output, how, resources)
    if output.evidence.status == "unfinished":
        note(f"xplearn: stopped: {output.stop_reason}")
        if output.evidence.failed_tries and not output.evidence.usage.calls:
            note("No call was answered. If the model's name or the address is wrong, correct it and start a new run.")
        if (stuck := output.record.journal.stuck) and stuck.crash is not None:
            note("Mend that and go on. To count it as the task's failure, add --count-as-failed after the run's id.")
        elif stuck:
            note("If this one request can never be answered, add --count-as-failed after the run's id.")
        note(how_to_resume())
    return code


def conclude(output: RunOutput, how: RunOptions, resources: LocalResources) -> int:
    """Write the report, and show the verdict. For a run that has ended, also say what comes next."""
    from xplearn.campaign.summarising import summary_of
    from xplearn.custom.program.redacting import reviewers_command
    from xplearn.report import html

    folder, evidence = output.record.folder, output.evidence
    report = folder.derived / html.FILE_NAME
    flattering = []
    try:
        flattering = [one.detail for one in html.write_report(output) if one.kind in NOTES_FOR_THE_AUTHOR]
    except OSError as error:
        note(f"xplearn: the report could not be written: {error.strerror}; `xplearn finalize {folder.id}` tries again")
    if how.as_json:
        say_json(evidence.plain())
    elif how.brief:
        say("", *run_details.lines(evidence))
    else:
        say(*describe_evidence(evidence))
    if flattering:
        note("", "The scores may be higher than they would be in use.", *"\n".join(flattering).splitlines())
    how.show("", f"Report: {report}", f"Evidence: {folder.evidence}", *describe_verdict(evidence, output.stop_reason))
    if evidence.accepted:
        shared = replace(resources, root=folder.root, command=reviewers_command(resources.command))
        flags = shared.flags(["root", "code", "agent", "command"])
        unnamed = ["--", "COMMAND"] if program_of(output.record) and not resources.command else []
        if method := summary_of(evidence).memory_to_use:
            note_next("To export the memory", "export", folder.id, "--memory", method, *shared.flags(["root", "code"]))
        note_next("To check it as a reviewer would", "audit", folder.id, *flags, *unnamed)
    elif evidence.verdict == "rejected" and how.typed:
        note_next("A rejected run cannot be resumed. Fix the cause, then start a new one", *how.typed)
    elif evidence.verdict == "rejected":
        note("A rejected run cannot be resumed. Fix the cause, then start a new one.")
    return EXIT_CODES[evidence.verdict]


def note_idle_options(definition: Definition, how: RunOptions) -> None:
    """Say where --jobs or --verbose does nothing. Neither can change a result, so the run goes on."""
    if (how.jobs or 1) > 1 and len(definition.units) == 1:
        note("--jobs has no effect, since nothing in this run can be done in parallel.")
    if how.verbose and not any(outline.has_decisions for outline in definition.outlines().values()):
        note("--verbose has no effect, since no agent of this run has decisions to show.")


def _show_traceback(event: Event) -> None:
    if isinstance(event, Raised):
        note_traceback(event.failure)


def _show_dry_run(planned: Plan, how: RunOptions) -> int:
    definition, most = planned.definition, estimate_cost(planned.definition)
    try:
        reaches = {name: found for name, arm in definition.arms.items() if (found := arm.dry_run())}
    except BadInput as problem:  # the cost can be bounded without the embedding model
        reaches = {}
        note(f"How many tasks could retrieve an experience cannot be shown: {problem}")
    if how.as_json:
        plain = {name: reach.figures.plain() for name, reach in reaches.items()}
        expected = expected_cost(definition)
        costs = {"at_most": most.plain(), "expected": expected and expected.plain()}
        say_json({"definition": definition.plain(), **costs, "reach": plain})
    else:
        say(*describe_plan(definition, in_full=True))
        if not definition.model:
            say("It calls no model, and spends nothing")
        elif most.calls_needed is not None:
            say(f"If no call has to be sent again, it needs at most {counted(most.calls_needed, 'call')}")
        if planned.resources.reuse:
            say("These bounds take nothing as reused. To see what --reuse covers, run with --set budget.calls=0.")
        say(
            f"Arms (the parts of the experiment): {', '.join(definition.order)}",
            f"Gates (the checks that it must pass): {', '.join(gate.name for gate in definition.gates)}",
            *(line for reach in reaches.values() for line in describe_blocks(reach.blocks)),
        )
    note("")
    if planned.access and planned.access.lacks_key and definition.needs_its_model:
        note(f"A real run needs {provider_at(planned.access.base_url).key_variable}, which is not set.")
    note_next("Nothing was run. To start the run", *(word for word in how.typed if word != "--dry-run"))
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
        write_unbuffered("Stopping once the calls in flight are answered. Press Ctrl-C again to stop at once.")

    process, signals = os.getpid(), (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, first) for number in signals]
    try:
        yield
    finally:
        for number, handler in zip(signals, before, strict=True):
            signal.signal(number, handler)
