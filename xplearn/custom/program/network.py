"""A program's network is the proxy, which records while the program is live and answers from the record in a replay."""

import shlex
import socket
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from xplearn.campaign.arm import Context
from xplearn.core.errors import Mismatch, Stopped
from xplearn.core.events import Listener, Notice, Progress
from xplearn.core.text import listed
from xplearn.custom.program import isolation
from xplearn.custom.program.settings import Launch, ProgramSettings
from xplearn.custom.program.tapes import Tapes
from xplearn.custom.program.traffic import MOST_LISTED, FailedRequest, Traffic
from xplearn.providers.table import host_of, url_named_by
from xplearn.providers.variables import Variables
from xplearn.proxy.addresses import Address
from xplearn.proxy.answering import Answerer
from xplearn.proxy.certificates import trusting
from xplearn.proxy.entrance import NOBODY_LISTENS
from xplearn.proxy.fetching import Fetcher
from xplearn.proxy.forwarding import check_schemas_were_dropped, forwarder
from xplearn.proxy.incidents import Incidents
from xplearn.proxy.local_servers import IsolatedServers, LocalServers
from xplearn.proxy.program.environment import DUMMY_KEY, behind_the_proxy, users_certificates, with_dummy_keys
from xplearn.proxy.recorded_calls import Key, RecordedCall, RecordedCalls
from xplearn.proxy.recorded_web import RecordedWeb
from xplearn.proxy.server import Proxy
from xplearn.proxy.telemetry import is_telemetry
from xplearn.proxy.tolerance import Tolerance
from xplearn.proxy.watcher import Watcher
from xplearn.proxy.web import LiveWeb, Web
from xplearn.record.cassette import Cassette, RequestRecord
from xplearn.record.web_secrets import Secrets

BEGINNING = 120
"""Requests of one kind share so many of their first characters, which hold the model and the start of a prompt."""
_VARIES = "The program needs the same arguments and files, and its requests may hold nothing else that varies"
_GOES_ROUND = "that connection goes round the proxy, where nothing can record it or count its cost"


class LiveNetwork:
    def __init__(
        self, settings: ProgramSettings, launch: Launch, context: Context, tapes: Tapes, tolerance: Tolerance
    ) -> None:
        self._settings, self._context, self._tapes = settings, context, tapes
        self._endpoints = launch.pinned.endpoints
        self._secrets = Secrets(launch.secrets)
        self._incidents = Incidents(self._secrets.known, self._stop_unless_allowed)
        self._calls = RecordedCalls(tapes.calls, tolerance)
        self._watcher = Watcher(self._may_connect, self._incidents.stop)
        self._trust = trusting(users_certificates())
        self._web: LiveWeb | None = None
        self._servers = LocalServers(())
        if recorded := _recorded_web(tapes, tolerance):
            assert context.client is not None
            fetcher = Fetcher(self._endpoints, context.client.model.timeout, self._trust)
            may_fail, sleep = settings.allows_refusing, context.stop_signal.sleep
            self._web = LiveWeb(recorded, self._secrets, self._incidents, may_fail, fetcher, sleep)
            self._servers = LocalServers(recorded.local_ports, recorded.add_local_server)

    @contextmanager
    def serving(self) -> Iterator[None]:
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            forwarder(self._context, self._endpoints, self._secrets.known, self._trust) as forwarding,
        ):
            endpoints, self._port = self._settings.endpoints, listener.getsockname()[1]
            self._answerer = Answerer(self._calls, self._incidents, partial(forwarding.send, self._context))
            self._proxy = Proxy(self._answerer, endpoints, self._web, self._secrets, self._incidents)
            with self._proxy.serving(listener, self._servers), self._watcher.watching():
                yield
        check_schemas_were_dropped(self._tapes.calls)

    def _stop_unless_allowed(self, route: str, reason: str) -> None:
        if not self._settings.allows_refusing(route):
            reuse = f" --reuse {self._context.run}" if self._tapes.calls.overlaps else ""
            raise Stopped(
                f"the program's {route} was refused, since {reason}. That error must not enter a score, so change the"
                " program and resume. If no result depends on that request, record a new run with"
                f" --allow-refused {shlex.quote(route)}{reuse}"
            )

    def _may_connect(self, address: Address) -> bool:
        if address == ("127.0.0.1", self._port):
            return True
        owner = self._servers.owner(address)
        if owner == "nobody":
            self._incidents.note_failure(address.route, NOBODY_LISTENS)
        elif owner == "world":
            self._incidents.refuse(address.route, _GOES_ROUND)
        return owner != "world"

    @property
    def secrets(self) -> Sequence[str]:
        """Return the user's keys, with those that the program's requests have shown."""
        return self._secrets.known

    def environment(self, scratch: Path) -> dict[str, str]:
        return _behind(self._proxy, self._port, self._settings, scratch)

    def command(self, command: Sequence[str]) -> Sequence[str]:
        """Return the command to start in place of the user's."""
        return self._watcher.command(command)

    def check(self) -> None:
        """Raise if the program must be stopped."""
        if error := self._incidents.error:
            self._context.stop(str(error) if isinstance(error, Stopped) else "the proxy failed")
            raise error

    def check_delivered(self) -> None:
        """Once the proxy has closed, raise Stopped if the program went on without an answer."""
        unit, relay = self._context.unit, self._answerer.relay
        for route, reason in self._incidents.refused.items():
            self._context.emit(Notice(unit, f"The program's {route} was refused, since {reason}."))
        if failed := [str(one) for one in self._failed() if not one.is_telemetry]:
            self._context.emit(Notice(unit, f"These requests of the program's failed: {listed(failed, 5)}"))
        if relay and relay.undelivered:
            call, reason = min(relay.undelivered.items())
            raise Stopped(
                f"{unit} call {call}: {reason}, and the program went on without an answer, which must not enter a score"
            )
        if self._web:
            self._web.check_answered()

    def check_used_up(self) -> None:
        if unused := self._calls.unused():
            raise Stopped(
                f"the program did not make {len(unused):,} of the recorded calls, such as call {unused[0]}. Resume with"
                f" the same command. If its requests changed, record a new run with --reuse {self._context.run}"
            )

    @property
    def refused_routes(self) -> list[str]:
        return sorted(self._incidents.refused)

    @property
    def doubt(self) -> str | None:
        """Return what suggests that a failure has entered the results. Only a replay can tell."""
        return self._answerer.relay.doubt if self._answerer.relay else None

    def traffic(self) -> Traffic:
        hosts: Counter[str] = Counter()
        for endpoint, count in self._web.requests.items() if self._web else ():
            hosts[host_of(url_named_by(endpoint) or self._endpoints[endpoint])] += count
        posts = [route for route in self._web.posts if not is_telemetry(route)] if self._web else []
        return Traffic(
            requests=dict(hosts.most_common()),
            posts=sorted(posts)[:MOST_LISTED],
            failed=self._failed()[:MOST_LISTED],
            own_servers=len(self._servers.own_ports),
            turned_away=self._incidents.turned_away,
            not_watched=self._watcher.why_not,
        )

    def _failed(self) -> list[FailedRequest]:
        """Return the failures that the program got, except while it waited for a server of its own to start."""
        counts = Counter(self._incidents.failed.items())
        for exchange in self._web.unanswered.values() if self._web else ():
            counts[exchange.request.route, exchange.failure or f"HTTP {exchange.status}"] += 1
        failed = [
            FailedRequest(route=route, problem=problem, times=times, is_telemetry=is_telemetry(route))
            for (route, problem), times in sorted(counts.items())
            if not self._is_of_its_own_server(route)
        ]
        return sorted(failed, key=lambda one: one.is_telemetry)

    def _is_of_its_own_server(self, route: str) -> bool:
        address = Address.parse(route.partition(" //")[2].partition("/")[0])
        return address is not None and self._servers.known_owner(address) == "program"


@contextmanager
def live_network(
    settings: ProgramSettings, launch: Launch, context: Context, tapes: Tapes, tolerance: Tolerance
) -> Iterator[LiveNetwork]:
    """Serve within the block. At its end, wait until the calls in flight are recorded."""
    network = LiveNetwork(settings, launch, context, tapes, tolerance)
    with network.serving():
        yield network


def _recorded_web(tapes: Tapes, tolerance: Tolerance) -> RecordedWeb | None:
    return RecordedWeb(tapes.web, tapes.blobs, tolerance) if tapes.web and tapes.blobs else None


def _behind(proxy: Proxy, port: int, settings: ProgramSettings, scratch: Path) -> dict[str, str]:
    return behind_the_proxy(settings.variables, port, proxy.password, proxy.authority.certificate, scratch)


class ReplayedCalls(RecordedCalls):
    def __init__(self, cassette: Cassette, tolerance: Tolerance) -> None:
        super().__init__(cassette, tolerance)
        self._taken: list[int] = []
        self._stand_ins: dict[str, RecordedCall] = {}
        self.other_calls = 0

    def answer_any_call(self) -> None:
        """Give a call that is not on the record the reply of one that begins alike, or else that of the first."""
        answered = {recorded.call: recorded for recorded in self.left() if recorded.offset is not None}
        intents = (attempt.intent for attempt in self.cassette.tries() if attempt.intent.call in answered)
        self._stand_ins = {intent.request.body[:BEGINNING]: answered[intent.call] for intent in intents}
        if answered:
            self._stand_ins[""] = answered[min(answered)]

    def take(self, key: bytes) -> RecordedCall | None:
        if recorded := super().take(key):
            self._taken.append(recorded.call)
        elif self._stand_ins and isinstance(key, Key):
            self.other_calls += 1
            return self._stand_ins.get(key.body[:BEGINNING], self._stand_ins[""])
        return recorded

    def were_in_step(self) -> bool:
        """Return whether the calls were recorded one at a time, and have been asked for in that order."""
        in_flight = None
        for record in self.cassette.entries():
            if isinstance(record, RequestRecord) and in_flight not in (None, record.call):
                return False
            in_flight = record.call if isinstance(record, RequestRecord) else None
        return self._taken == sorted(self._taken)


class ReplayNetwork:
    def __init__(self, settings: ProgramSettings, tapes: Tapes, tolerance: Tolerance, emit: Listener) -> None:
        self._settings, self.calls = settings, ReplayedCalls(tapes.calls, tolerance)
        unit, total = tapes.calls.path.stem, len(self.calls.unused())

        def show_progress(done: int) -> None:
            emit(Progress(unit, "replay", done, total, "calls"))

        secrets, recorded = Secrets([DUMMY_KEY]), _recorded_web(tapes, tolerance)
        self.secrets: Sequence[str] = secrets.known
        """The keys that the program's requests show are added, since one may stand in its code or its files."""
        self._incidents = Incidents(secrets.known)
        self._local_ports = recorded.local_ports if recorded else set()
        self._shared_servers = LocalServers(self._local_ports) if isolation.why_not_isolated() else None
        web = Web(recorded, secrets, self._incidents, settings.allows_refusing) if recorded else None
        self._answerer = Answerer(self.calls, self._incidents, on_call=show_progress)
        self._proxy = Proxy(self._answerer, settings.endpoints, web, secrets, self._incidents)

    def shuffle_answers(self) -> None:
        self._answerer.shuffles = True

    def environment(self, port: int, scratch: Path, secret_variables: Collection[str]) -> dict[str, str]:
        environment = _behind(self._proxy, port, self._settings, scratch)
        return with_dummy_keys(environment, [*self._settings.keys, *secret_variables], Variables.load())

    def serving(self, listener: socket.socket) -> AbstractContextManager[None]:
        return self._proxy.serving(listener, self._shared_servers or IsolatedServers(self._local_ports, listener))

    def check(self) -> None:
        """Raise if the program must be stopped."""
        error = self._incidents.error
        if isinstance(error, Mismatch):
            raise Mismatch(f"{error}. {_VARIES}")
        if error:
            raise error

    def check_used_up(self) -> None:
        if unused := self.calls.unused():
            raise Mismatch(
                f"in a replay, the program does not make {len(unused):,} of the recorded calls, such as call"
                f" {unused[0]}. It needs the same arguments, and must not take answers from a cache of its own"
            )

    def remark(self) -> str:
        """Return a sentence on what the replayed program asked for in vain, or an empty text."""
        incidents = self._incidents
        failed = {route: why for route, why in incidents.failed.items() if why != NOBODY_LISTENS}
        routes = [route for route in (*failed, *incidents.refused) if not is_telemetry(route)]
        lacking = listed([route for route in routes if not self._settings.allows_refusing(route)], 5)
        return (
            f"The program asked for what the record does not answer, and nothing was sent: {lacking}" if lacking else ""
        )
