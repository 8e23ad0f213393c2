"""The solver: ask the model, run the tools that it calls, until it answers or reaches a limit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from xplearn.core.data import digest
from xplearn.core.templates import fill
from xplearn.envs.gaia.answers import split_answer, unwrap
from xplearn.envs.gaia.tools.results import Tools, ToolUse
from xplearn.envs.gaia.tools.specs import Assigned
from xplearn.methods.summaries.experience import Experience
from xplearn.providers.client import Client
from xplearn.providers.conversation import DIALECTS, Conversation, Dialect, SchemaLimits, ToolResult
from xplearn.providers.reply import FILTERED, Reply, ToolCall
from xplearn.record.cassette import Cause
from xplearn.study.gaia.prompt import SolverPromptOrFile

CALLS_A_STEP = 16
TOKENS_A_SECOND = 100
"""The time limit charges for what the model writes at this fixed rate, so that a slow provider changes no score."""

Ending = Literal["answered", "out_of_steps", "out_of_time", "failed_call", "unfinished", "provider_failure"]
"""Only protocol 1 wrote `provider_failure`, for a trial that it left out of the score."""
FailureCause = Literal[Cause, "unusable_replies"]


class SolverSettings(SchemaLimits):
    prompt: SolverPromptOrFile = Field(default="full", validate_default=True)
    replies: Literal["tools", "chat", "responses", "schema"] = "tools"
    """`tools` means native tool calls, through `chat` or `responses`, whichever API the model needs."""
    max_steps: int = Field(default=30, ge=1, le=500)
    seconds: float = Field(default=1200.0, gt=0, le=86_400)
    """This limits the time in tools, plus a second for each 100 tokens that the model writes.

    Once it is reached, the model gets one more call to answer in.
    """


@dataclass(frozen=True)
class SolverStep:
    call: int
    thinking: str
    text: str
    """This is the reply's text, without the final answer."""
    uses: list[ToolUse] = field(default_factory=list)
    problem: str = ""


@dataclass
class Trajectory:
    """The solver's steps and outcome. It is filled in as the solver works, so that a stop keeps the work so far."""

    steps: list[SolverStep] = field(default_factory=list)
    ending: Ending = "unfinished"
    answer: str | None = None
    cause: FailureCause | None = None
    problem: str = ""
    setup: str | None = None
    """This is a hash of what the model was first given, less the experiences."""

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(use.call.name for step in self.steps for use in step.uses if not use.failed))


class Solver:
    def __init__(
        self,
        settings: SolverSettings,
        dialect: Dialect,
        client: Client,
        tools: Tools,
        on_step: Callable[[SolverStep], None],
    ) -> None:
        self.trajectory = Trajectory()
        self._settings = settings
        self._dialect = dialect
        self._client = client
        self._tools = tools
        self._on_step = on_step
        self._tokens_written = 0

    def solve(self, task: Assigned, experiences: list[Experience]) -> None:
        conversation, trajectory = self._open(task, experiences), self.trajectory
        while trajectory.ending == "unfinished":
            late = self._out_of_time()
            last = late or len(trajectory.steps) + 1 == self._settings.max_steps
            if last:
                conversation.say(self._settings.prompt.last_step)
            exchange = conversation.ask(must_answer=last)
            reply = exchange.reply
            # One provider's filter answers with an error and another's with a marked reply. Both end the trial.
            if reply is None or reply.flaw == FILTERED:
                trajectory.ending, trajectory.cause = "failed_call", "content_filter" if reply else exchange.cause
                trajectory.problem = f"call {exchange.call}: {reply.flaw if reply else exchange.problem}"
                return
            self._tokens_written += reply.usage.completion if reply.usage else 0
            step = self._step(task, conversation, exchange.call, reply, last)
            trajectory.steps.append(step)
            self._on_step(step)
            if trajectory.answer is not None:
                trajectory.ending = "answered"
            elif last:
                trajectory.ending = "out_of_time" if late else "out_of_steps"
                trajectory.cause = "unusable_replies" if all(one.problem for one in trajectory.steps) else None
                trajectory.problem = f"call {step.call}: the reply could not be used, since {step.problem}"

    def _open(self, task: Assigned, experiences: list[Experience]) -> Conversation:
        prompt, offered = self._settings.prompt, self._tools.offered
        listed = "\n".join(f"- {tool.signature}: {tool.description}" for tool in offered)
        form = fill(prompt.schema_format, tools=listed) if self._dialect == "schema" else prompt.tools_format
        attached = fill(prompt.attachment, name=task.attachment.name) if task.attachment else ""
        advice, asked = prompt.advice(experiences), fill(prompt.task, question=task.question, attachment=attached)
        system = fill(prompt.system, format=form)
        conversation = DIALECTS[self._dialect](self._client, system, advice + asked, offered, self._settings)
        given = [message["content"].removeprefix(advice) for message in conversation.messages]
        self.trajectory.setup = digest([given, conversation.tools])
        return conversation

    def _step(
        self, task: Assigned, conversation: Conversation, call_number: int, reply: Reply, last: bool
    ) -> SolverStep:
        """Act on a reply: run its tool calls, take its answer, or tell the model why it cannot be used."""
        text, problem = reply.content, reply.flaw
        if not problem:
            said = conversation.hear(reply)
            if said.calls and not last:
                uses = [self._use(call, number) for number, call in enumerate(said.calls)]
                conversation.tell([ToolResult(use.call, use.text, use.image) for use in uses])
                return SolverStep(call_number, reply.reasoning, said.text, uses)
            if self._dialect == "schema":
                text, answer = said.text, said.answer and unwrap(said.answer, task.answer)
            else:
                text, answer = split_answer(said.text, task.answer)
            self.trajectory.answer = answer.strip() if answer and answer.strip() else None
            if self.trajectory.answer is None:
                problem = "it has no final answer" if last else "it has neither a tool call nor a final answer"
        if problem:
            conversation.say(fill(self._settings.prompt.again, problem=problem))
        return SolverStep(call_number, reply.reasoning, text, problem=problem)

    def _use(self, call: ToolCall, earlier_in_step: int) -> ToolUse:
        if earlier_in_step >= CALLS_A_STEP:
            return ToolUse(call, f"Error: not run, since a step may have only {CALLS_A_STEP} calls.", failed=True)
        if self._out_of_time():
            return ToolUse(call, "Error: not run, since the time is up.", failed=True)
        return self._tools.use(call)

    def _out_of_time(self) -> bool:
        return self._tokens_written / TOKENS_A_SECOND + self._tools.seconds >= self._settings.seconds
