"""An execution is one attempt in a worker, in a live run or in an audit."""

from collections.abc import Mapping, Sequence
from time import monotonic
from typing import Any

from xplearn.agents.own.interceptor import Interceptor
from xplearn.agents.own.outcome import CRASH, Assignment, MadeCall, Outcome, Report, Result
from xplearn.agents.own.results import Crash, read_message, result_of
from xplearn.agents.own.worker import Worker
from xplearn.core.errors import Stopped
from xplearn.core.processes import SECONDS_TO_END
from xplearn.providers.exchange import Exchange
from xplearn.proxy.answering import Answerer
from xplearn.record.redaction import scrub_answer
from xplearn.record.stop_signal import StopSignal
from xplearn.record.web_secrets import Secrets

SECONDS_TO_START = 1200
SECONDS_TO_SETTLE = 10


class NotStarted(Stopped):
    def __init__(self, crash: Crash) -> None:
        hint = ""
        if "ImportError" in crash.classes:
            hint = "; if its packages are in another environment, name that Python: --agent 'PYTHON FILE.py:FUNCTION'"
        super().__init__(f"the agent could not be started ({crash.classes[0]}){hint}")
        self.crash = crash


class Execution:
    def __init__(
        self,
        worker: Worker,
        assignment: Assignment,
        agent_prompts: Sequence[str],
        answerer: Answerer,
        made: Mapping[int, MadeCall],
        secrets: Secrets,
        stop_signal: StopSignal,
    ) -> None:
        self.worker = worker
        self.calls = Interceptor(assignment, agent_prompts, answerer, made, secrets, worker.inbox.put)
        self.crash: Crash | None = None
        self._assignment, self._agent_prompts, self._made = assignment, agent_prompts, made
        self._secrets, self._stop_signal = secrets, stop_signal
        self._began_at: float | None = None
        self._stopped_at: float | None = None
        self._pauses = 0

    def go_on(self, advice: str) -> Report:
        """Begin the attempt or go on with it, with this advice, until it pauses or ends."""
        worker, assignment = self.worker, self._assignment
        if worker.takes_advice is None:
            self._wait_for_the_start()
        if self._began_at is not None:
            worker.proxy.run(self.calls.advise(advice))
        elif worker.takes_advice and not (assignment.has_question or self._pauses):
            return self._paused(Report(opening=assignment.task["question"]))
        else:
            self.calls.advice = "" if worker.takes_advice else advice
            self.calls.needs_an_opening = not (assignment.has_question or worker.takes_advice)
            self._began_at = monotonic()
            worker.begin(assignment.task, advice, self.calls)
        message = worker.receive(self._is_within_its_limits)
        return self._paused(message) if isinstance(message, Report) else Report(outcome=self._outcome(message))

    def _paused(self, report: Report) -> Report:
        self._pauses += 1
        return Report(opening=report.opening and self._scrubbed(report.opening))

    def _wait_for_the_start(self) -> None:
        deadline = monotonic() + SECONDS_TO_START

        def check() -> bool:
            self._stop_signal.check()
            return monotonic() < deadline

        message = self.worker.receive(check)
        if not isinstance(message, dict):
            raise NotStarted(Crash([f"its file was not imported within {SECONDS_TO_START:,} seconds"]))
        if isinstance(crash := None if "takes_advice" in message else read_message(message), Crash):
            raise NotStarted(crash)
        self.worker.takes_advice = message["takes_advice"]

    def _own_seconds(self) -> float:
        assert self._began_at is not None
        return monotonic() - self._began_at - self.calls.seconds_waited()

    def _is_within_its_limits(self) -> bool:
        seconds = self._own_seconds()
        if self._stop_signal.reason:  # an attempt that is about to end may do so, and is then not made again
            self._stopped_at = seconds if self._stopped_at is None else self._stopped_at
            if seconds > self._stopped_at + SECONDS_TO_END:
                self._stop_signal.check()
        return seconds <= self._assignment.seconds and not self.calls.is_past_its_limit

    def _outcome(self, message: dict[str, Any] | None) -> Outcome:
        worker, turn, assignment = self.worker, self.worker.turn, self._assignment
        assert self._began_at is not None
        seconds, is_late = monotonic() - self._began_at, self._own_seconds() > assignment.seconds
        if message is None or (message.get("has_leftovers") and self._goes_on_calling()):
            worker.close(at_once=True)
        else:
            worker.end()
        if worker.incidents.error:
            raise worker.incidents.error
        numbers = [number for number in self.calls.numbers if number in self._made]
        if self.calls.is_past_its_limit:
            result = Result(ending="out_of_steps", problem=f"the agent made {assignment.most_calls:,} calls")
        elif message is None or is_late:
            result = Result(ending="out_of_time", problem=f"the agent took more than {assignment.seconds:g} s")
        else:
            result = self._result(read_message(message, self._last_reply(numbers)), numbers)
        return Outcome(
            result=result,
            calls=numbers,
            others=[number for number in self.calls.others if number in self._made],
            agent_prompts=list(self._agent_prompts),
            takes_advice=bool(worker.takes_advice),
            pauses=self._pauses,
            seconds=round(seconds, 4),
            worker=worker.start,
            turn=turn,
        )

    def _own_calls(self, numbers: Sequence[int]) -> list[Exchange]:
        return [self._made[number].exchange for number in numbers if number not in self.calls.others]

    def _last_reply(self, numbers: Sequence[int]) -> str:
        own = self._own_calls(numbers) if self._assignment.takes_many_lines else []
        return own[-1].reply.content if own and own[-1].reply else ""

    def _goes_on_calling(self) -> bool:
        """Wait for the work that the agent has left behind. Return whether it might make calls in a later attempt."""
        answered, deadline = len(self.calls.numbers) - self.calls.in_flight, monotonic() + SECONDS_TO_SETTLE
        message = self.worker.receive(lambda: monotonic() < deadline)
        if not (isinstance(message, dict) and "has_settled" in message):
            return True
        return not message["has_settled"] and len(self.calls.numbers) > answered

    def _result(self, ending: Result | Crash, numbers: Sequence[int]) -> Result:
        others = [self._made[number].exchange for number in numbers if number in self.calls.others]
        if others and others[-1].cause:  # the program may have taken that for the agent's failure
            problem = f"a call of a simulated user or a judge failed, for {others[-1].cause}"
            return Result(ending="crashed", cause=CRASH, problem=problem)
        if isinstance(ending, Result):
            answer, feedback = ending.answer and self._scrubbed(ending.answer), self._scrubbed(ending.feedback)
            return ending.model_copy(update={"answer": answer, "feedback": feedback})
        self.crash = ending._replace(traceback=self._scrubbed(ending.traceback))
        own = self._own_calls(numbers)
        return result_of(ending, own, ended_with_its_own=not set(numbers[-1:]) & set(self.calls.others))

    def _scrubbed(self, text: str) -> str:
        return scrub_answer(text, self._secrets.known)
