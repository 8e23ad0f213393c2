"""The solver: ask the model, run the tools that it calls, until it answers or reaches a limit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from xplearn.data import digest
from xplearn.gaia.answers import split_answer
from xplearn.gaia.experience import Experience
from xplearn.gaia.prompt import SolverPromptOrFile
from xplearn.gaia.tools.results import ProviderFailed, Tools, ToolUse
from xplearn.gaia.tools.specs import Assigned
from xplearn.providers.client import Client
from xplearn.providers.conversation import DIALECTS, Conversation, Dialect, Rails, Told
from xplearn.providers.reply import CUT, EMPTY, REFUSED, ToolCall
from xplearn.templates import fill

CALLS_A_STEP = 16

Ending = Literal["answered", "out_of_steps", "out_of_time", "provider_failure", "unfinished"]


class SolverSettings(Rails):
    prompt: SolverPromptOrFile = Field(default="full", validate_default=True)
    replies: Literal["tools", "chat", "responses", "schema"] = "tools"
    """`tools` is native tool calls, through whichever of the next two APIs the model needs."""
    max_steps: int = Field(default=30, ge=1, le=500)
    seconds: float = Field(default=1200.0, gt=0, le=86_400)
    """In answered calls and in tools. Once they are used up, the model gets one more call to answer in."""


@dataclass(frozen=True)
class Step:
    call: int
    thinking: str
    text: str
    """Without the final answer."""
    uses: list[ToolUse] = field(default_factory=list)
    problem: str = ""


@dataclass
class Trajectory:
    """It fills as the solver works, so that a stop leaves what there is."""

    steps: list[Step] = field(default_factory=list)
    ending: Ending = "unfinished"
    answer: str | None = None
    problem: str = ""
    setup: str | None = None
    """A hash of what the model was first given, less the experiences."""

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(use.call.name for step in self.steps for use in step.uses if not use.failed))


class Solver:
    def __init__(
        self, settings: SolverSettings, dialect: Dialect, client: Client, tools: Tools, on_step: Callable[[Step], None]
    ) -> None:
        self.trajectory = Trajectory()
        self._settings = settings
        self._dialect = dialect
        self._client = client
        self._tools = tools
        self._on_step = on_step

    def solve(self, task: Assigned, experiences: list[Experience]) -> None:
        conversation, trajectory = self._open(task, experiences), self.trajectory
        try:
            for number in range(1, self._settings.max_steps + 1):
                late = self._out_of_time()
                last = late or number == self._settings.max_steps
                step = self._step(conversation, last)
                trajectory.steps.append(step)
                self._on_step(step)
                if trajectory.answer is not None or last:
                    limit: Ending = "out_of_time" if late else "out_of_steps"
                    trajectory.ending = limit if trajectory.answer is None else "answered"
                    return
        except ProviderFailed as failure:
            trajectory.ending, trajectory.problem = "provider_failure", str(failure)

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

    def _step(self, conversation: Conversation, last: bool) -> Step:
        if last:
            conversation.say(self._settings.prompt.last_step)
        exchange = conversation.ask(must_answer=last)
        reply = exchange.reply
        # An empty reply may be either side's doing, so it gets another try while there is one.
        if reply is None or reply.flaw not in ("", CUT, REFUSED, "" if last else EMPTY):
            raise ProviderFailed(f"call {exchange.call}: {reply.flaw if reply else exchange.problem}")
        text, problem = reply.content, reply.flaw
        if not problem:
            said = conversation.hear(reply)
            if said.calls and not last:
                uses = [self._use(call, number) for number, call in enumerate(said.calls)]
                conversation.tell([Told(use.call, use.text, use.image) for use in uses])
                return Step(exchange.call, reply.reasoning, said.text, uses)
            text, answer = (said.text, said.answer) if self._dialect == "schema" else split_answer(said.text)
            self.trajectory.answer = answer.strip() if answer and answer.strip() else None
            problem = "it has neither a tool call nor a final answer" if self.trajectory.answer is None else ""
        if problem:
            conversation.say(fill(self._settings.prompt.again, problem=problem))
        return Step(exchange.call, reply.reasoning, text, problem=problem)

    def _use(self, call: ToolCall, earlier_in_step: int) -> ToolUse:
        if earlier_in_step >= CALLS_A_STEP:
            return ToolUse(call, f"Error: not run, since a step may have only {CALLS_A_STEP} calls.", failed=True)
        if self._out_of_time():
            return ToolUse(call, "Error: not run, since the time is up.", failed=True)
        return self._tools.use(call)

    def _out_of_time(self) -> bool:
        return self._client.seconds + self._tools.seconds >= self._settings.seconds
