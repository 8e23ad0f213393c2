"""In a live run, a user's agent reaches the world through the proxy, which records it."""

import secrets
import shlex
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from xplearn.agents.own.command import AgentCommand
from xplearn.agents.own.habits import Habits
from xplearn.agents.own.outcome import WorkerStart
from xplearn.agents.own.pool import Pool
from xplearn.agents.own.worker import Worker
from xplearn.campaign.arm import Context
from xplearn.core.errors import Stopped
from xplearn.providers.exchange import Exchange
from xplearn.providers.sending import Call
from xplearn.providers.table import OPENAI
from xplearn.proxy.answering import Answerer
from xplearn.proxy.certificates import trusting
from xplearn.proxy.fetching import Fetcher
from xplearn.proxy.forwarding import Forwarder, forwarder
from xplearn.proxy.incidents import Incidents
from xplearn.proxy.local_servers import LocalServers
from xplearn.proxy.program.environment import DUMMY_KEY, behind_the_proxy, users_certificates
from xplearn.proxy.program.launching import surroundings
from xplearn.proxy.recorded_calls import RecordedCalls
from xplearn.proxy.recorded_web import RecordedWeb
from xplearn.proxy.server import Proxy
from xplearn.proxy.tolerance import Tolerance
from xplearn.proxy.web import LiveWeb
from xplearn.record.blobs import Blobs
from xplearn.record.cassette import Cassette
from xplearn.record.web_secrets import Secrets


@dataclass(frozen=True)
class AgentLaunch:
    """A launch comes from the user's command line and environment, and never from a run."""

    command: AgentCommand
    variables: Mapping[str, str]
    """Each redirected variable maps to the name of its endpoint."""
    endpoints: Mapping[str, str]
    of_the_run: str
    """The endpoint of this name, if any, is the run's own server."""
    secrets: Sequence[str]
    agent_prompts: Sequence[str]
    may_fail: Sequence[str]


class _ToolsWeb(LiveWeb):
    how_to_allow_a_failure = "resume with --may-fail"
    must_keep_all = False


class LiveNetwork:
    def __init__(self, launch: AgentLaunch, context: Context, web: Cassette, files: Cassette) -> None:
        assert context.client and context.client.connection
        self.secrets = Secrets(launch.secrets)
        self.trust = trusting(users_certificates())
        self.endpoints = dict(launch.endpoints)
        if launch.of_the_run:
            self.endpoints[launch.of_the_run] = context.client.connection.transport.base_url
        self.forwarder: Forwarder
        self._launch, self._context, self._timeout = launch, context, context.client.model.timeout
        self._web = RecordedWeb(web, Blobs(files), Tolerance([], time.time(), surroundings()))
        self.servers = LocalServers(self._web.local_ports, self._web.add_local_server)

    def _may_fail(self, route: str) -> bool:
        return any(route == pattern or fnmatchcase(route, pattern) for pattern in self._launch.may_fail)

    def _stop_unless_allowed(self, route: str, reason: str) -> None:
        if not self._may_fail(route):
            raise Stopped(
                f"the agent's {route} was refused, since {reason}. That error must not enter a score. If no result"
                f" depends on that request, resume with --may-fail {shlex.quote(route)}"
            )

    def new_incidents(self) -> Incidents:
        return Incidents(self.secrets.known, self._stop_unless_allowed)

    def new_proxy(self, start: WorkerStart, tolerance: Tolerance, incidents: Incidents) -> tuple[Proxy, LiveWeb]:
        context, fetcher = self._context, Fetcher(self.endpoints, self._timeout, self.trust)
        web = _ToolsWeb(self._web, self.secrets, incidents, self._may_fail, fetcher, context.stop_signal.sleep)
        calls = Answerer(
            RecordedCalls(context.recorder.cassette, tolerance, []), incidents, partial(self.send, context)
        )
        return Proxy(calls, list(self.endpoints), web, self.secrets, incidents, self.trust), web

    def environment(self, proxy: Proxy, port: int, scratch: Path) -> dict[str, str]:
        launch = self._launch
        environment = behind_the_proxy(launch.variables, port, proxy.password, proxy.authority.certificate, scratch)
        return environment | ({OPENAI.key_variable: DUMMY_KEY} if launch.of_the_run else {})

    def send(self, context: Context, call: Call, tag: str, failures: int) -> Exchange:
        if call.route.partition("/")[0] == self._launch.of_the_run:  # the agent's key is meant for another host
            call.headers = {name: value for name, value in call.headers.items() if name != "authorization"}
        return self.forwarder.send(context, call, tag, failures)


class LiveAgents:
    def __init__(self, launch: AgentLaunch, network: LiveNetwork, jobs: int, needs_calls: bool) -> None:
        self.launch, self.network, self.habits = launch, network, Habits(needs_calls)
        self.may_watch_the_clock = launch.command.may_watch_the_clock()
        self.pool = Pool(self._start_a_worker, jobs)
        self.first_attempt = threading.Lock()
        """The first attempt is made alone, since it may show that no other should be."""
        self.has_made_an_attempt = False

    def _start_a_worker(self) -> Worker:
        start = WorkerStart(seed=secrets.randbelow(2**48), surroundings=surroundings())
        return Worker(self.launch.command, self.network, start, Tolerance([], time.time(), start.surroundings))


@contextmanager
def live_agents(
    launch: AgentLaunch, context: Context, web: Cassette, files: Cassette, needs_calls: bool
) -> Iterator[LiveAgents]:
    """Start workers as they are needed, and end them with the block. `needs_calls` means that a method has advice."""
    network = LiveNetwork(launch, context, web, files)
    with forwarder(context, network.endpoints, network.secrets.known, network.trust, launch.of_the_run) as forwarding:
        network.forwarder = forwarding
        agents = LiveAgents(launch, network, context.worker_pool.jobs, needs_calls)
        try:
            yield agents
        finally:
            agents.pool.close()
