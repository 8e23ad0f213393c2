"""A study sees a user's agent through its record: the outcome of each attempt, and the calls that it made."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from threading import Lock
from typing import TYPE_CHECKING

from xplearn.agents.agent import AdvisedAgent, Failure
from xplearn.agents.own.opening import Opening
from xplearn.agents.own.outcome import CRASH, Assignment, MadeCall, Outcome, Report
from xplearn.agents.own.steps import own_calls, steps_of, turns_of
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import EpisodeStep
from xplearn.campaign.stuck import CRASH_COUNTED
from xplearn.core.data import field_of
from xplearn.core.errors import Mismatch, Stopped
from xplearn.core.events import Event
from xplearn.envs.protocol import Returned, Step, TaskEnvironment, ToolCalls
from xplearn.record.cassette import Cassette, RequestAttempt, ValueRecord
from xplearn.record.journal import StuckCall

if TYPE_CHECKING:  # a replay does not load the HTTP server
    from xplearn.agents.own.attempt import LiveAttempt
    from xplearn.agents.own.live import LiveAgents

REPORT = "agent"
QUOTED_ADVICE = 40
ITS_OWN_TOOLS = ToolCalls((), 0.0)
"""The agent has run its tools itself, so the task sees only that a step has passed."""


@dataclass(frozen=True)
class AgentAttempted(Event):
    """A replay has read an execution of the agent, which an audit may repeat."""

    assignment: Assignment
    advice: Sequence[str]
    """The execution began with the first of these, and got the next after each pause."""
    outcome: Outcome
    tries: Sequence[RequestAttempt]


class EarlierTries:
    """The proxy's earlier tries in one cassette are found by their tags. It is read only as far as needed."""

    def __init__(self, cassette: Cassette) -> None:
        self._unread = (one for one in cassette.tries() if one.intent.route)
        self._by_tag: defaultdict[str, list[RequestAttempt]] = defaultdict(list)
        self._lock = Lock()

    def of(self, tag: str, calls: Collection[int] | None = None) -> list[RequestAttempt]:
        """Return the tries with this tag: all, or else at least those up to the end of each of these calls."""
        with self._lock:
            found = self._by_tag[tag]
            lacking = set(calls or ()) - {one.intent.call for one in found if _ends_its_call(one)}
            while (calls is None or lacking) and (attempt := next(self._unread, None)):
                self._by_tag[attempt.intent.tag].append(attempt)
                if attempt.intent.tag == tag and _ends_its_call(attempt):
                    lacking.discard(attempt.intent.call)
            return list(found)

    def forget(self, tag: str) -> None:
        with self._lock:
            self._by_tag.pop(tag, None)


def _ends_its_call(attempt: RequestAttempt) -> bool:
    exchange = MadeCall.of("", attempt).exchange
    return bool(exchange.reply or exchange.gave_up)


def counted_crashes(cassette: Cassette) -> set[str]:
    """Return the kinds of crash that the user has had counted as failures."""
    last: dict[str, str] = {}
    kinds = set()
    for entry in cassette.entries():
        if isinstance(entry, ValueRecord) and entry.name == REPORT:
            last[entry.tag] = str(field_of(field_of(field_of(entry.value, "outcome"), "result"), "problem"))
        elif isinstance(entry, ValueRecord) and entry.name == CRASH_COUNTED and entry.value is True:
            kinds.add(last.get(entry.tag, ""))
    return kinds


@dataclass(frozen=True)
class Agents:
    """All attempts of a run share this."""

    live: "LiveAgents | None"
    counted_crashes: Collection[str]
    needs_its_score: bool
    takes_its_score: bool


class OwnAgent(AdvisedAgent[TaskEnvironment, ToolCalls | Returned]):
    """The attempt is over when `begin` returns. Its steps are then played to the task, one by one."""

    on_opening: Callable[[str], None]
    """This callback gives the agent its advice, for a task that had no question."""

    def __init__(self, agents: Agents, context: Context, assignment: Assignment, earlier: EarlierTries) -> None:
        self.outcome: Outcome | None = None
        self.calls: dict[int, MadeCall] = {}
        self._agents, self._context, self._assignment, self._earlier = agents, context, assignment, earlier
        self._live: LiveAttempt | None = None
        self._steps: deque[EpisodeStep] = deque()

    @property
    def was_reached(self) -> bool:
        """Return whether advice could reach the agent."""
        return bool(self.outcome and (self.outcome.takes_advice or own_calls(self.outcome, self.calls)))

    @cached_property
    def has_left_its_advice_out(self) -> bool:
        """Return whether a function that places the advice itself has called a model, but with no line of that."""
        if not (self.advice and self.outcome and self.outcome.takes_advice):
            return False
        sent = "\n".join(
            turn.text for number in own_calls(self.outcome, self.calls) for turn in turns_of(self.calls[number])
        )
        lines = filter(None, (line[:QUOTED_ADVICE].strip() for line in self.advice.splitlines()))
        return bool(sent) and not any(line in sent for line in lines)

    @property
    def opening(self) -> Opening | None:
        if not (self.outcome and (numbers := own_calls(self.outcome, self.calls))):
            return None
        first = self.calls[numbers[0]]
        return Opening.of(first, self._assignment.task, self.advice, takes_advice=self.outcome.takes_advice)

    @property
    def tools_used(self) -> list[str]:
        numbers = own_calls(self.outcome, self.calls) if self.outcome else []
        replies = (self.calls[number].exchange.reply for number in numbers)
        return list(dict.fromkeys(call.name for reply in replies if reply for call in reply.tool_calls))

    @property
    def has_scored_itself(self) -> bool:
        return self._agents.takes_its_score and self.outcome is not None and self.outcome.result.score is not None

    def begin(self, task: TaskEnvironment) -> None:
        try:
            self.outcome = self._attempt()
        finally:
            if self._live:
                self._live.close()
            self._earlier.forget(self._assignment.tag)
        self._steps = deque(steps_of(self.outcome, self.calls))

    def _attempt(self) -> Outcome:
        recorder, given = self._context.recorder.tagged(self._context.recorder.tag), []
        recorder.syncs = False  # the cassettes are synced in the background
        while True:
            given.append(self.advice)
            inputs = [self._assignment.tag, self._assignment.task, self.advice]
            report = recorder.model(Report, REPORT, inputs, self._go_on)
            if (outcome := report.outcome) is None:
                if report.opening is None:
                    self.shorten_advice()
                else:
                    self.on_opening(report.opening)
                continue
            cause = outcome.result.cause
            if cause == CRASH and not recorder.value(CRASH_COUNTED, None, partial(self._is_counted, outcome)):
                continue
            self._read_calls(outcome, given[-outcome.pauses - 1 :])
            if not (cause == "context_length" and outcome.takes_advice and self.shorten_advice()):
                return outcome

    def _go_on(self) -> Report:
        from xplearn.agents.own.attempt import LiveAttempt

        if self._live is None:
            assert self._agents.live is not None
            earlier = self._earlier.of(self._assignment.tag)
            self._live = LiveAttempt(self._agents.live, self._context, self._assignment, earlier, self._check)
        return self._live.go_on(self.advice)

    def _check(self, outcome: Outcome) -> None:
        if self._agents.needs_its_score and outcome.result.score is None:
            raise Stopped(
                "the agent returned no score, and the file has no answers to score it by. Let it return a dict with"
                " score and resume, or start a new run that names the answers with --answer-column"
            )

    def _is_counted(self, outcome: Outcome) -> bool:
        """Return whether a crash counts as a failure. One from before a resume is otherwise tried again."""
        kind, context = outcome.result.problem, self._context
        if kind in self._agents.counted_crashes or self._live is None:
            return kind in self._agents.counted_crashes
        reason = f"the agent crashed on task {self._assignment.task['id']} ({kind})"
        assert context.client and context.client.connection
        context.client.connection.stuck.setdefault(reason, StuckCall(unit=context.unit, crash=context.recorder.tag))
        context.stop(reason)
        raise Stopped(reason)

    def _read_calls(self, outcome: Outcome, advice: Sequence[str]) -> None:
        if self._live:
            self.calls = {number: self._live.made[number] for number in outcome.calls}
            return
        unit, place = self._context.unit, f"{self._context.recorder.cassette.path}, {self._assignment.tag}"
        tries = [
            one for one in self._earlier.of(self._assignment.tag, outcome.calls) if one.intent.call in outcome.calls
        ]
        self.calls = {one.intent.call: MadeCall.of(unit, one) for one in tries if not one.intent.probe}
        if lacking := set(outcome.calls) - self.calls.keys():
            raise Mismatch(f"{place}: names call {min(lacking)}, which is no call of this attempt")
        for number in () if outcome.takes_advice else own_calls(outcome, self.calls):
            texts = [turn.text for turn in turns_of(self.calls[number])]
            if not any(one in text for one in advice for text in texts or [""]):
                raise Mismatch(f"{place}: call {number} does not hold the advice that the method gave")
        self._context.emit(AgentAttempted(unit, self._assignment, advice, outcome, tries))

    def choose(self, task: TaskEnvironment) -> ToolCalls | Returned | None:
        assert self.outcome and self._context.client
        self._step, result = self._steps.popleft(), self.outcome.result
        self._context.client.numbers += self._step.calls
        if self._steps:
            return ITS_OWN_TOOLS
        score = result.score if self.has_scored_itself else None
        if result.ending != "answered":
            self.failure = Failure(result.cause, result.problem)
        elif result.answer is None and score is None:
            self.failure = Failure("unusable_replies", "the agent's answer is empty")
        return None if self.failure else Returned(result.answer, score, result.feedback)

    def describe(self, action: ToolCalls | Returned | None, step: Step) -> EpisodeStep:
        described = self._step
        described.reward = step.reward
        if self.failure:
            described.cause = self.failure.cause or "limit"
        elif isinstance(action, Returned) and action.text and described.action != action.text:
            described.reasoning = described.reasoning or described.action or ""
            described.action = action.text
        return described
