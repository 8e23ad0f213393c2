"""In a live run, an attempt is executed, and its outcome is checked before it is recorded."""

import re
import time
from collections.abc import Callable, Sequence
from datetime import datetime

from xplearn.agents.own.execution import Execution, NotStarted
from xplearn.agents.own.live import LiveAgents
from xplearn.agents.own.outcome import CRASH, Assignment, MadeCall, Outcome, Report
from xplearn.agents.own.results import Crash
from xplearn.agents.own.steps import own_calls
from xplearn.agents.own.worker import Worker
from xplearn.campaign.arm import Context
from xplearn.core.errors import Stopped
from xplearn.core.user_code.failures import CodeFailed, Raised
from xplearn.providers.exchange import Exchange
from xplearn.providers.sending import Call
from xplearn.proxy.answering import Answerer
from xplearn.proxy.recorded_calls import RecordedCalls
from xplearn.proxy.telemetry import is_telemetry
from xplearn.proxy.tolerance import Tolerance
from xplearn.proxy.web import LiveWeb
from xplearn.record.cassette import RequestAttempt

RUNS_OF_AN_ATTEMPT = 3
"""An attempt that went on without a reply is made so many times before the run stops."""
MOST_FAILED_REQUESTS = 10
SECONDS_OF_A_WAIT = 0.4


class LiveAttempt:
    """An attempt is executed until it has an outcome that owes nothing to the provider's failures."""

    def __init__(
        self,
        agents: LiveAgents,
        context: Context,
        assignment: Assignment,
        earlier: Sequence[RequestAttempt],
        check: Callable[[Outcome], None],
    ) -> None:
        """`earlier` are the attempt's tries from before this start of the run. `check` raises to refuse an outcome."""
        self.tries = list(earlier)
        self.made = {one.intent.call: MadeCall.of(context.unit, one) for one in earlier if not one.intent.probe}
        self._agents, self._context, self._assignment, self._check = agents, context, assignment, check
        self._execution: Execution | None = None
        self._runs = 0
        self._was_kept_waiting = False
        self._is_the_first = False

    def go_on(self, advice: str) -> Report:
        """Go on with this advice until the attempt pauses or ends."""
        try:
            while True:
                self._execution = self._execution or self._begin()
                report = self._execution.go_on(advice)
                if report.outcome is None:
                    return report
                if outcome := self._accept(self._execution, report.outcome):
                    return Report(outcome=outcome)
        except Stopped as stop:
            if isinstance(stop, NotStarted):
                self._show(stop.crash)
            self._context.stop(str(stop))  # before any attempt that waits for this one begins
            raise

    def _begin(self) -> Execution:
        agents, context = self._agents, self._context
        if not (agents.has_made_an_attempt or self._is_the_first):
            agents.first_attempt.acquire()
            self._is_the_first = True
            if agents.has_made_an_attempt:
                self._let_others_begin()
        context.stop_signal.check()
        worker = agents.pool.take(self._assignment.task["id"])
        self._runs += 1
        self._was_kept_waiting = False
        tries = self.tries if self._runs == 1 else self._tries_on_disk()
        recorded = RecordedCalls(
            context.recorder.cassette, self._tolerance(worker) if tries else worker.tolerance, tries
        )
        self._answerer = Answerer(recorded, worker.incidents, self._send)
        prompts, known = agents.launch.agent_prompts, agents.network.secrets
        return Execution(worker, self._assignment, prompts, self._answerer, self.made, known, context.stop_signal)

    def _tolerance(self, worker: Worker) -> Tolerance:
        """Return what lets a request match a recorded one that holds an earlier time of this run."""
        now = worker.start.surroundings
        began = now.model_copy(update={"at": datetime.fromisoformat(self._context.started_at).timestamp()})
        return Tolerance([began], time.time(), now)

    def _tries_on_disk(self) -> list[RequestAttempt]:
        tries = self._context.recorder.cassette.tries()
        return [one for one in tries if one.intent.route and one.intent.tag == self._assignment.tag]

    def _send(self, call: Call, tag: str, failures: int) -> Exchange:
        began = time.monotonic()
        exchange = self._agents.network.send(self._context, call, tag, failures)
        self._was_kept_waiting |= time.monotonic() - began - exchange.seconds > SECONDS_OF_A_WAIT
        self.made[call.number] = MadeCall(call.body, exchange)
        return exchange

    def _accept(self, execution: Execution, outcome: Outcome) -> Outcome | None:
        """Return the outcome to record, or None if the attempt must be made again, or raise Stopped."""
        agents, worker, relay = self._agents, execution.worker, self._answerer.relay
        web = worker.web
        assert relay and isinstance(web, LiveWeb)
        if relay.undelivered and outcome.result.ending not in ("out_of_steps", "out_of_time"):
            call, reason = min(relay.undelivered.items())
            if self._runs >= RUNS_OF_AN_ATTEMPT:
                raise Stopped(f"{self._context.unit} call {call}: {reason}, and the agent went on without an answer")
            self._discard()
            return None
        may_have_noticed = self._was_kept_waiting and (agents.may_watch_the_clock or self._may_have_given_up(outcome))
        if may_have_noticed and self._runs < RUNS_OF_AN_ATTEMPT:
            self._discard()
            return None
        web.check_answered()
        if outcome.calls and self.made[outcome.calls[-1]].exchange.cause == "schema_refused":
            raise Stopped("the server refused the agent's response_format; mend the agent, or take another model")
        execution.calls.conversations.check_clear(agents.habits.has_met_the_agent)
        if outcome.result.ending == "answered":
            self._check(outcome)
            agents.habits.check(worker, self._assignment.task["id"], execution.calls.first_turns, web.posts)
        if outcome.result.cause == CRASH and execution.crash:
            self._show(execution.crash)
        failed = {*worker.incidents.failed, *worker.incidents.refused}
        failed.update(one.request.route for one in list(web.unanswered.values()))
        for noted in (worker.incidents.failed, worker.incidents.refused, web.unanswered):
            noted.clear()
        routes = sorted(route for route in failed if not is_telemetry(route))
        self._execution = None
        agents.pool.give_back(worker)
        agents.has_made_an_attempt |= outcome.result.cause != CRASH
        return outcome.model_copy(
            update={"failed_requests": routes[:MOST_FAILED_REQUESTS], "was_kept_waiting": self._was_kept_waiting}
        )

    def _may_have_given_up(self, outcome: Outcome) -> bool:
        """Return whether the attempt ended otherwise than the model last wrote, as at a deadline of its own."""
        result, own = outcome.result, own_calls(outcome, self.made)
        if result.ending != "answered" or result.answer is None or result.score == 1 or not own:
            return result.cause == CRASH
        reply = self.made[own[-1]].exchange.reply
        written = [reply.content, *(call.arguments for call in reply.tool_calls)] if reply else []
        return not set(_words(result.answer)) <= set(_words(" ".join(written)))

    def _show(self, crash: Crash) -> None:
        self._context.emit(Raised(self._context.unit, CodeFailed(crash.classes[0], traceback=crash.traceback)))

    def _discard(self) -> None:
        if self._execution:
            self._agents.pool.discard(self._execution.worker)
        self._execution = None

    def _let_others_begin(self) -> None:
        if self._is_the_first:
            self._is_the_first = False
            self._agents.first_attempt.release()

    def close(self) -> None:
        self._discard()
        self._let_others_begin()


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
