"""The solver asks the model, and has its tool calls run, until the model answers or reaches a limit."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from xplearn.agents.agent import AdvisedAgent, Failure, one_of
from xplearn.agents.solver.prompt import SolverPromptOrFile
from xplearn.campaign.episodes import EpisodeStep, Note, filled
from xplearn.core.data import digest
from xplearn.core.templates import fill
from xplearn.envs.protocol import Step, TaskEnvironment, ToolCalls
from xplearn.providers.client import Client
from xplearn.providers.conversation import DIALECTS, AnswerConversation, Conversation, Dialect, SchemaLimits
from xplearn.providers.model import Model
from xplearn.providers.reply import FILTERED, Reply
from xplearn.providers.table import needs_responses

TOKENS_A_SECOND = 100
"""The time limit charges for what the model writes at this fixed rate, so that a slow provider changes no score."""

Ending = Literal["answered", "out_of_steps", "out_of_time", "failed_call", "unfinished"]


class SolverSettings(SchemaLimits):
    prompt: SolverPromptOrFile = Field(default="full", validate_default=True)
    replies: Literal["tools", "chat", "responses", "schema"] = "tools"
    """`tools` means native tool calls, through `chat` or `responses`, whichever API the model needs."""
    max_steps: int = Field(default=30, ge=1, le=500)
    seconds: float = Field(default=1200.0, gt=0, le=86_400)
    """The limit is on the time in tools, plus a second for each 100 tokens that the model writes.

    Once it is reached, the model gets one more call to answer in.
    """


def dialect_for(settings: SolverSettings, model: Model | None) -> Dialect:
    if settings.replies != "tools":
        return settings.replies
    return "responses" if model and needs_responses(model.provider, model.name) else "chat"


class Solver(AdvisedAgent[TaskEnvironment, ToolCalls | str]):
    """A solver makes one attempt at one task. With `choices`, its answer must be one of them."""

    def __init__(self, settings: SolverSettings, dialect: Dialect, client: Client, choices: Sequence[str] = ()) -> None:
        self.ending: Ending = "unfinished"
        self.replies = 0
        self.setup: str | None = None
        """The setup is a hash of what the model was first given, less the advice."""
        self._settings = settings
        is_the_runs_model = client.model is client.model.of_the_run  # the run has fixed the dialect of that one alone
        self._dialect = dialect if is_the_runs_model else dialect_for(settings, client.model)
        self._client = client
        self._choices = choices
        self._tokens_written = 0
        self._has_usable_reply = False

    def begin(self, task: TaskEnvironment) -> None:
        prompt, is_schema = self._settings.prompt, self._dialect == "schema"
        listed = "\n".join(f"- {tool.signature}: {tool.description}" for tool in task.tools)
        how = fill(prompt.schema_format, tools=listed) if is_schema else prompt.tools_format
        system = fill(prompt.system, format=how)
        if self._choices:
            system += f"\n{one_of(self._choices)}"
        self._system = system
        attached = fill(prompt.attachment, name=task.attachment) if task.attachment else ""
        asked = fill(prompt.task, question=task.question, attachment=attached)
        opening = (self._client, self.system_prompt(system), asked, task.tools, self._settings)
        self._conversation: Conversation = (
            AnswerConversation(*opening, choices=self._choices)
            if is_schema and task.is_plain
            else DIALECTS[self._dialect](*opening)
        )
        given = [message["content"].removesuffix(self.advice).rstrip() for message in self._conversation.messages]
        self.setup = digest([given, self._conversation.tools])

    def choose(self, task: TaskEnvironment) -> ToolCalls | str | None:
        is_late = task.tool_seconds >= self._seconds_for_tools()
        is_last = is_late or self.replies + 1 == self._settings.max_steps
        if is_last and (self.replies or not task.is_plain):
            self._conversation.say(self._settings.prompt.last_step)
        ask = partial(self._conversation.ask, must_answer=is_last)
        exchange = self.ask_within_context(self._system, self._conversation.messages, ask)
        reply, self._thinking, self._text, self._problem = exchange.reply, "", "", ""
        # One provider's filter answers with an error and another's with a marked reply. Both end the attempt.
        if reply is None or reply.flaw == FILTERED:
            problem = f"call {exchange.call}: {exchange.flaw}"
            self.ending, self.failure = "failed_call", Failure("content_filter" if reply else exchange.cause, problem)
            return None
        self.replies += 1
        self._tokens_written += reply.usage.completion if reply.usage else 0
        action = self._read(reply, task, is_last)
        self._has_usable_reply |= action is not None
        if isinstance(action, str):
            self.ending = "answered"
        elif is_last:
            problem = f"call {exchange.call}: the reply could not be used, since {self._problem}"
            cause = None if self._has_usable_reply else "unusable_replies"
            self.ending, self.failure = "out_of_time" if is_late else "out_of_steps", Failure(cause, problem)
        return action

    def observe(self, action: ToolCalls | str | None, step: Step, task: TaskEnvironment) -> None:
        if isinstance(action, ToolCalls):
            self._conversation.tell(task.results)
        elif self._problem:
            self._conversation.say(fill(self._settings.prompt.again, problem=self._problem))

    def describe(self, action: ToolCalls | str | None, step: Step) -> EpisodeStep:
        if isinstance(action, ToolCalls):
            action = "\n".join(f"{call.name} {call.arguments}" for call in action.calls)
        cause = "unusable_reply" if self._problem else self.failure and self.failure.cause
        notes = filled(Note("Thinking", self._thinking), Note("The reply could not be used", self._problem))
        return EpisodeStep("", action, step.feedback, step.reward, cause=cause, reasoning=self._text, notes=notes)

    def _read(self, reply: Reply, task: TaskEnvironment, is_last: bool) -> ToolCalls | str | None:
        """Return the reply's tool calls or its answer. If it has neither, note why it cannot be used."""
        self._thinking, self._text, self._problem = reply.reasoning, reply.content, reply.flaw
        if reply.flaw:
            return None
        said = self._conversation.hear(reply)
        if said.calls and not is_last:
            self._text = said.text
            return ToolCalls(said.calls, self._seconds_for_tools())
        if self._dialect == "schema":
            self._text, answer = said.text, task.read_answer(said.answer or "", is_bare=True)[1]
        else:
            self._text, answer = task.read_answer(said.text, is_bare=False)
        if not answer:
            has_tools = task.tools and not is_last
            self._problem = "it has neither a tool call nor a final answer" if has_tools else "it has no final answer"
        return answer

    def _seconds_for_tools(self) -> float:
        return self._settings.seconds - self._tokens_written / TOKENS_A_SECOND
