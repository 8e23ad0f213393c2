"""Recording runs a program behind the proxy, past the end of its record."""

import shlex
import socket
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from xplearn.campaign.arm import Context
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.events import Notice
from xplearn.core.private import ignore_file
from xplearn.core.processes import ending, started, wait
from xplearn.custom.program.environment import behind_the_proxy
from xplearn.custom.program.results import kept_from_git, read_results, set_aside
from xplearn.custom.program.settings import NO_CALL, Launch, ProgramEnd, ProgramSettings
from xplearn.proxy.forwarding import forwarder
from xplearn.proxy.recorded_calls import RecordedCalls
from xplearn.proxy.server import Proxy


def record(settings: ProgramSettings, launch: Launch, context: Context) -> tuple[ProgramEnd, str | None]:
    """Run the program to its end, or raise Stopped. Also return any doubt about it that only a replay can settle."""
    unit, results = context.unit, Path(settings.results) if settings.results else None
    recorded_calls = RecordedCalls(context.recorder.cassette)
    context.stop_signal.check()
    if results and (backup := set_aside(results)):
        ignore_file(backup)  # it may hold the rows of a private run
        context.emit(Notice(unit, f"{results} was already there, and is kept as {backup}."))

    def stop_unless_allowed(route: str, reason: str) -> None:
        if not settings.allows_refusing(route):
            reuse = f" --reuse {context.run}" if context.recorder.cassette.overlaps else ""
            raise Stopped(
                f"the program's {route} was refused, since {reason}. That error must not enter a score, so change the"
                " program and resume. If no result depends on that request, record a new run with"
                f" --allow-refused {shlex.quote(route)}{reuse}"
            )

    def check() -> None:
        context.stop_signal.check()
        if proxy.error:
            context.stop(str(proxy.error) if isinstance(proxy.error, Stopped) else "the proxy failed")
            raise proxy.error

    with (
        kept_from_git(results) if results and settings.public is False else nullcontext(),
        tempfile.TemporaryDirectory(prefix="xplearn-", ignore_cleanup_errors=True) as scratch,
        socket.create_server(("127.0.0.1", 0)) as listener,
        forwarder(context, launch.pinned.endpoints, launch.secrets) as forwarding,
    ):
        proxy = Proxy(recorded_calls, settings.endpoints, launch.secrets, forwarding, on_refusal=stop_unless_allowed)
        environment = behind_the_proxy(settings.variables, proxy.url(listener.getsockname()[1]), Path(scratch))
        output = 2 if sys.stdout is sys.stderr else None  # with --json, standard output is kept for the evidence
        with proxy.serving(listener), started(launch.command, env=environment, stdout=output) as process:
            status = wait(process, check)
    check()

    for route, reason in proxy.refused.items():
        context.emit(Notice(unit, f"The program's {route} was refused, since {reason}."))
    has_calls = context.recorder.cassette.overlaps
    assert proxy.relay is not None
    if proxy.relay.undelivered:
        call, reason = min(proxy.relay.undelivered.items())
        raise Stopped(
            f"{unit} call {call}: {reason}, and the program went on without an answer, which must not enter a score"
        )
    if status:
        raise Stopped(f"the program {ending(status)}" + ("" if has_calls else f", and {NO_CALL}"))
    if unused := recorded_calls.unused():
        raise Stopped(
            f"the program did not make {len(unused):,} of the recorded calls, such as call {unused[0]}."
            f" Resume with the same command. If its requests changed, record a new run with --reuse {context.run}"
        )
    try:
        rows = read_results(results, str(results), proxy.secrets) if results and has_calls else None
    except BadInput as error:
        raise Stopped(str(error)) from None
    return ProgramEnd(rows=rows, refused_routes=sorted(proxy.refused), not_replayed=None), proxy.relay.doubt
