"""An audit can execute a user's agent again, with all its HTTP answered from the record."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from xplearn.agents.own.agent import AgentAttempted
from xplearn.agents.own.command import AgentCommand
from xplearn.agents.own.execution import Execution, NotStarted
from xplearn.agents.own.outcome import MadeCall, WorkerStart
from xplearn.agents.own.worker import Worker
from xplearn.core.data import differences
from xplearn.core.errors import Mismatch, NotReplayable, Stopped
from xplearn.core.events import Event, Listener, Progress
from xplearn.core.text import counted
from xplearn.providers.variables import Variables
from xplearn.proxy.answering import Answerer
from xplearn.proxy.incidents import Incidents
from xplearn.proxy.local_servers import LocalServers
from xplearn.proxy.program.environment import DUMMY_KEY, behind_the_proxy, with_dummy_keys
from xplearn.proxy.program.launching import surroundings
from xplearn.proxy.recorded_calls import RecordedCalls
from xplearn.proxy.recorded_web import RecordedWeb
from xplearn.proxy.server import Proxy
from xplearn.proxy.tolerance import Tolerance
from xplearn.proxy.web import Web
from xplearn.record.blobs import Blobs
from xplearn.record.cassette import Cassette
from xplearn.record.stop_signal import StopSignal
from xplearn.record.web_secrets import Secrets


class RecordedNetwork:
    def __init__(
        self, variables: Mapping[str, str], keys: Collection[str], of_starts: Cassette, web: Cassette, files: Cassette
    ) -> None:
        self.secrets = Secrets([DUMMY_KEY])
        self._variables, self._keys = variables, keys
        self._of_starts, self._web, self._blobs = of_starts, web, Blobs(files)
        self.servers = LocalServers(self._recorded_web(Tolerance([], 0.0, surroundings())).local_ports)

    def _recorded_web(self, tolerance: Tolerance) -> RecordedWeb:
        return RecordedWeb(self._web, self._blobs, tolerance)

    def new_incidents(self) -> Incidents:
        return Incidents(self.secrets.known)

    def new_proxy(self, start: WorkerStart, tolerance: Tolerance, incidents: Incidents) -> tuple[Proxy, Web]:
        tries = [one for one in self._of_starts.tries() if one.intent.tag == start.tag]
        calls = Answerer(RecordedCalls(self._of_starts, tolerance, tries), incidents)
        web = Web(self._recorded_web(tolerance), self.secrets, incidents, may_fail=lambda route: True)
        return Proxy(calls, sorted(set(self._variables.values())), web, self.secrets, incidents), web

    def environment(self, proxy: Proxy, port: int, scratch: Path) -> dict[str, str]:
        environment = behind_the_proxy(self._variables, port, proxy.password, proxy.authority.certificate, scratch)
        return with_dummy_keys(environment, self._keys, Variables.load())


class Rerun:
    """This listens to a replay. Each recorded worker is then started again, and given the same tasks in their order."""

    def __init__(self, command: AgentCommand, network: RecordedNetwork, cassettes: Mapping[str, Cassette]) -> None:
        self._command, self._network, self._cassettes = command, network, cassettes
        self._by_worker: defaultdict[int, list[AgentAttempted]] = defaultdict(list)
        self._inexact: list[str] = []

    def __call__(self, event: Event) -> None:
        if isinstance(event, AgentAttempted):
            self._by_worker[event.outcome.worker.seed].append(event)

    def conclude(self, emit: Listener) -> str:
        """Return what was verified, or raise Mismatch."""
        total = sum(map(len, self._by_worker.values()))
        done = late = 0
        for attempts in sorted(self._by_worker.values(), key=lambda of: of[0].outcome.worker.surroundings.at):
            in_time = [one for one in attempts if one.outcome.result.ending != "out_of_time"]
            if in_time:
                self._repeat(sorted(in_time, key=lambda one: one.outcome.turn))
            done, late = done + len(attempts), late + len(attempts) - len(in_time)
            emit(Progress("agent", "replay", done, total, "attempts"))
        said = (
            f"executed again, the agent makes the recorded calls and ends alike in {counted(total - late, 'attempt')}"
        )
        if late:
            said += f"; {late:,} more ran out of time, which depends on the machine and was not checked"
        if self._inexact:
            said += f"; some requests differ in times or paths, such as {self._inexact[0]}"
        return said

    def _repeat(self, attempts: Sequence[AgentAttempted]) -> None:
        start = attempts[0].outcome.worker
        # An attempt that was made again may have got replies to requests with an earlier time in them.
        times = (datetime.fromisoformat(one.intent.at).timestamp() for attempt in attempts for one in attempt.tries)
        began = min(start.surroundings.at, min(times, default=start.surroundings.at))
        tolerance = Tolerance([start.surroundings.model_copy(update={"at": began})], time.time(), surroundings())
        worker = Worker(self._command, self._network, start, tolerance)
        try:
            for attempt in attempts:
                try:
                    self._compare(worker, attempt)
                except NotStarted as error:
                    raise NotReplayable(f"{error}: {error.crash.last_line}") from None
                except (Mismatch, Stopped) as error:
                    raise Mismatch(f"{attempt.unit}, task {attempt.assignment.task['id']}: {error}") from None
        finally:
            worker.close()
        self._inexact += tolerance.differences[:1]

    def _compare(self, worker: Worker, attempt: AgentAttempted) -> None:
        recorded = attempt.outcome
        calls = RecordedCalls(self._cassettes[attempt.unit], worker.tolerance, attempt.tries)
        made = {one.intent.call: MadeCall.of(attempt.unit, one) for one in attempt.tries if not one.intent.probe}
        answerer, secrets = Answerer(calls, worker.incidents), self._network.secrets
        worker.turn = recorded.turn
        execution = Execution(worker, attempt.assignment, recorded.agent_prompts, answerer, made, secrets, StopSignal())
        outcome = next(filter(None, (execution.go_on(advice).outcome for advice in attempt.advice)), None)
        if outcome is None:
            raise Mismatch("the agent needs advice more often than the record says")
        if first := next(differences(recorded.result.plain(), outcome.result.plain()), None):
            place, then, now = first
            crash = f" ({execution.crash.last_line})" if execution.crash else ""
            raise Mismatch(f"{place}: recorded {then}, but the agent now gives {now}{crash}")
        if unused := calls.unused():
            raise Mismatch(f"the agent does not make call {unused[0]}")
        if (outcome.takes_advice, set(outcome.others)) != (recorded.takes_advice, set(recorded.others)):
            raise Mismatch("the advice goes to other calls than the record says")
