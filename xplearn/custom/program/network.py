"""A program's network is the proxy, which records while the program is live and answers from the record in a replay."""

import shlex
import socket
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from xplearn.campaign.arm import Context
from xplearn.core.errors import Mismatch, Stopped
from xplearn.core.events import Listener, Notice, Progress
from xplearn.custom.program.environment import DUMMY_KEY, behind_the_proxy, with_dummy_keys
from xplearn.custom.program.settings import Launch, ProgramSettings
from xplearn.custom.program.tapes import Tapes
from xplearn.custom.program.traffic import Traffic
from xplearn.providers.variables import Variables
from xplearn.proxy.forwarding import forwarder
from xplearn.proxy.recorded_calls import RecordedCalls
from xplearn.proxy.server import Proxy
from xplearn.proxy.tolerance import Tolerance

_VARIES = "The program needs the same arguments and files, and its requests may hold nothing else that varies"


class LiveNetwork:
    def __init__(self, settings: ProgramSettings, context: Context, proxy: Proxy, calls: RecordedCalls, port: int):
        self._settings, self._context, self._proxy, self._calls, self._port = settings, context, proxy, calls, port

    @property
    def secrets(self) -> Sequence[str]:
        """Return the user's keys, with those that the program's requests have shown."""
        return self._proxy.secrets

    def environment(self, scratch: Path) -> dict[str, str]:
        return behind_the_proxy(self._settings.variables, self._proxy.url(self._port), scratch)

    def command(self, command: Sequence[str]) -> Sequence[str]:
        """Return the command to start in place of the user's."""
        return command

    def check(self) -> None:
        """Raise if the program must be stopped."""
        if error := self._proxy.error:
            self._context.stop(str(error) if isinstance(error, Stopped) else "the proxy failed")
            raise error

    def check_delivered(self) -> None:
        """Once the proxy has closed, raise Stopped if the program went on without an answer."""
        unit, relay = self._context.unit, self._proxy.relay
        for route, reason in self._proxy.refused.items():
            self._context.emit(Notice(unit, f"The program's {route} was refused, since {reason}."))
        if relay and relay.undelivered:
            call, reason = min(relay.undelivered.items())
            raise Stopped(
                f"{unit} call {call}: {reason}, and the program went on without an answer, which must not enter a score"
            )

    def check_used_up(self) -> None:
        if unused := self._calls.unused():
            raise Stopped(
                f"the program did not make {len(unused):,} of the recorded calls, such as call {unused[0]}. Resume with"
                f" the same command. If its requests changed, record a new run with --reuse {self._context.run}"
            )

    @property
    def refused_routes(self) -> list[str]:
        return sorted(self._proxy.refused)

    @property
    def doubt(self) -> str | None:
        """Return what suggests that a failure has entered the results. Only a replay can tell."""
        return self._proxy.relay.doubt if self._proxy.relay else None

    def traffic(self) -> Traffic:
        return Traffic()


@contextmanager
def live_network(
    settings: ProgramSettings, launch: Launch, context: Context, tapes: Tapes, tolerance: Tolerance
) -> Iterator[LiveNetwork]:
    """Serve within the block. At its end, wait until the calls in flight are recorded."""

    def stop_unless_allowed(route: str, reason: str) -> None:
        if not settings.allows_refusing(route):
            reuse = f" --reuse {context.run}" if tapes.calls.overlaps else ""
            raise Stopped(
                f"the program's {route} was refused, since {reason}. That error must not enter a score, so change the"
                " program and resume. If no result depends on that request, record a new run with"
                f" --allow-refused {shlex.quote(route)}{reuse}"
            )

    calls = RecordedCalls(tapes.calls, tolerance)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        forwarder(context, launch.pinned.endpoints, launch.secrets) as forwarding,
    ):
        proxy = Proxy(calls, settings.endpoints, launch.secrets, forwarding, on_refusal=stop_unless_allowed)
        port = listener.getsockname()[1]
        with proxy.serving(listener):
            yield LiveNetwork(settings, context, proxy, calls, port)


class ReplayNetwork:
    def __init__(self, settings: ProgramSettings, tapes: Tapes, tolerance: Tolerance, emit: Listener) -> None:
        self._settings, self.calls = settings, RecordedCalls(tapes.calls, tolerance)
        unit, total = tapes.calls.path.stem, len(self.calls.unused())

        def show_progress(done: int) -> None:
            emit(Progress(unit, "replay", done, total, "calls"))

        self._proxy = Proxy(self.calls, settings.endpoints, [DUMMY_KEY], on_call=show_progress)

    def environment(self, port: int, scratch: Path) -> dict[str, str]:
        environment = behind_the_proxy(self._settings.variables, self._proxy.url(port), scratch)
        # Most HTTP libraries heed these, and the proxy turns away whatever does not have its path.
        names = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
        environment |= dict.fromkeys(names, f"http://127.0.0.1:{port}")
        return with_dummy_keys(environment, self._settings.keys, Variables.load())

    def serving(self, listener: socket.socket) -> AbstractContextManager[None]:
        return self._proxy.serving(listener)

    def check(self) -> None:
        """Raise if the program must be stopped."""
        if isinstance(self._proxy.error, Mismatch):
            raise Mismatch(f"{self._proxy.error}. {_VARIES}")
        if self._proxy.error:
            raise self._proxy.error

    def check_used_up(self) -> None:
        if unused := self.calls.unused():
            raise Mismatch(
                f"in a replay, the program does not make {len(unused):,} of the recorded calls, such as call"
                f" {unused[0]}. It needs the same arguments, and must not take answers from a cache of its own"
            )

    def remark(self) -> str:
        """Return a sentence on any connection that the replayed program tried around the proxy, or an empty text."""
        return ""
