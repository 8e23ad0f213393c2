"""Recording runs a program behind the proxy, past the end of its record."""

import subprocess
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from xplearn.campaign.arm import Context
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.events import Notice
from xplearn.core.private import ignore_file
from xplearn.core.processes import ending, started, wait
from xplearn.core.text import listed
from xplearn.custom.program.earlier_files import EarlierFiles
from xplearn.custom.program.network import live_network
from xplearn.custom.program.noted import Noted
from xplearn.custom.program.results import Rows, kept_from_git, read_results, set_aside
from xplearn.custom.program.settings import NO_CALL, Launch, ProgramSettings
from xplearn.custom.program.tapes import Tapes
from xplearn.custom.program.traffic import Traffic
from xplearn.custom.program.written import Written
from xplearn.proxy.program.launching import STDERR, STDOUT, printed_by, with_hooks
from xplearn.proxy.tolerance import Tolerance


@dataclass(frozen=True)
class Recording:
    """The program has come to its end, and is yet to be replayed."""

    exit_code: int
    written: Written
    earlier: EarlierFiles
    rows: Rows | None
    noted: Noted
    traffic: Traffic
    refused_routes: list[str]
    doubt: str | None
    """A failure may have entered the results for this reason. Only a replay can tell."""


def record(
    settings: ProgramSettings, launch: Launch, context: Context, tapes: Tapes, tolerance: Tolerance, seed: int
) -> Recording:
    """Run the program to its end, or raise Stopped."""
    one_file = Path(settings.results) if settings.results and not settings.result_files.is_a_pattern else None
    is_behind_a_link = one_file and one_file.parent.resolve() != Path.cwd() / one_file.parent  # to an earlier run's
    context.stop_signal.check()
    if one_file and not is_behind_a_link and (backup := set_aside(one_file)):
        ignore_file(backup)  # it may hold the rows of a private run
        context.emit(Notice(context.unit, f"{one_file} was already there, and is kept as {backup}."))
    earlier = EarlierFiles(context.run)
    show_on = {STDOUT: 2 if sys.stdout is sys.stderr else 1, STDERR: 2}  # --json keeps standard output for itself

    def check() -> None:
        earlier.note_alive()
        context.stop_signal.check()
        network.check()

    with (
        kept_from_git(one_file) if one_file and settings.public is False else nullcontext(),
        tempfile.TemporaryDirectory(prefix="xplearn-", ignore_cleanup_errors=True) as made,
    ):
        scratch = Path(made)
        earlier.keep(launch.command)
        try:
            with live_network(settings, launch, context, tapes, tolerance) as network:
                environment = with_hooks(network.environment(scratch), seed, tolerance, scratch)
                environment["XPLEARN_CLAIMS"] = str(earlier.claims.absolute())
                command = network.command(launch.command)
                with (
                    started(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process,
                    printed_by(process, show_on) as printed,
                ):
                    status = wait(process, check)
        finally:
            for run in filter(None, [context.run, launch.reused]):
                if back := EarlierFiles(run).give_back():
                    context.emit(Notice(context.unit, f"These are as they were before this start: {listed(back, 5)}."))
            earlier.settle()
        noted = Noted(scratch)
    check()

    network.check_delivered()
    has_calls = tapes.calls.overlaps
    if status not in settings.exit_codes:
        raise Stopped(f"the program {ending(status)}{_about_the_status(status, has_calls, context.run)}")
    network.check_used_up()
    streams = {name: bytes(content) for name, content in printed.items()}
    written = Written(Path(), earlier.changes, streams, network.secrets, earlier.content)
    try:
        rows = read_results(written, settings.result_files) if settings.results and has_calls else None
    except BadInput as error:
        again = f"record a new run with --reuse {context.run}, which pays for no call again"
        raise Stopped(f"{error}. To read the rows with another --results or --column, {again}") from None
    for name in written.files if rows else ():
        before = earlier.content(name) if settings.result_files.matches(name) else None
        if before and (written.content(name) or b"").startswith(before) and written.content(name) != before:
            context.emit(Notice(context.unit, f"Only the rows that this run has added to {name} count."))
    return Recording(status, written, earlier, rows, noted, network.traffic(), network.refused_routes, network.doubt)


def _about_the_status(status: int, has_calls: bool, run: str) -> str:
    if not has_calls:
        return f", and {NO_CALL}"
    if status < 0:
        return ""
    return f". If that means a finished run, record a new one with --exit-codes 0,{status} --reuse {run}"
