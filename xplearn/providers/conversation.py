"""In a conversation, a model calls tools and then answers. Each dialect asks for the calls in its own way."""

import itertools
import json
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from pydantic import Field, JsonValue

from xplearn.core.data import Data, canonical, field_of, parse
from xplearn.providers.client import Client
from xplearn.providers.exchange import Exchange
from xplearn.providers.formats.as_messages import BLOCKS
from xplearn.providers.reply import Reply, ToolCall
from xplearn.providers.structured import json_object, schema_format, strict_object, text_of

Dialect = Literal["chat", "responses", "schema"]
FINISH = "final_answer"
"""In the schema dialect, the model gives its answer by calling the tool of this name."""

# Moonshot and DashScope want the first kind of reasoning back, OpenRouter the third, and Anthropic its blocks.
_PASSED_BACK = ("reasoning_content", "reasoning", "reasoning_details", BLOCKS)


class ToolSpec(Data):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    description: str
    parameters: dict[str, JsonValue]
    """The parameters are given as a JSON Schema."""

    @property
    def signature(self) -> str:
        properties = self.parameters.get("properties")
        return f"{self.name}({', '.join(sorted(properties)) if isinstance(properties, dict) else ''})"

    def offered(self) -> dict[str, Any]:
        # The keys are sorted, so that the request does not depend on their order in the manifest.
        return {"name": self.name, "description": self.description, "parameters": parse(canonical(self.parameters))}


class SchemaLimits(Data):
    """These limits keep a small model on task in the schema dialect."""

    thought_limit: int | None = Field(default=None, ge=1)
    """A step's thought may have at most this many characters."""
    tool_first: bool = False
    """If this is true, the first step must call a tool, since a small model would rather guess."""


@dataclass(frozen=True)
class ParsedReply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    answer: str | None = None
    """The answer is set only where the dialect has a field for it."""


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str
    image: str | None
    """The image is given as a data URL."""


class Conversation:
    """The chat dialect uses native tool calls through /chat/completions, or through Messages at Anthropic."""

    image_note: ClassVar[str] = "The image that the tool returned:"

    def __init__(self, client: Client, system: str, task: str, tools: Sequence[ToolSpec], limits: SchemaLimits) -> None:
        self._limits = limits
        self._client = client
        self._call_ids: set[str] = set()
        self.tools = [tool.offered() for tool in tools]
        self.messages: list[dict[str, Any]] = [{"role": "system", "content": system}]
        self.say(task)

    def say(self, text: str) -> None:
        last = self.messages[-1]
        # some chat templates require roles to alternate
        if last.get("role") == "user" and isinstance(last["content"], str):
            text = f"{self.messages.pop()['content']}\n\n{text}"
        self.messages.append({"role": "user", "content": text})

    def ask(self, *, must_answer: bool) -> Exchange:
        tools = [{"type": "function", "function": tool} for tool in self.tools]
        return self._client.chat(self.messages, **_offer(tools, must_answer))

    def hear(self, reply: Reply) -> ParsedReply:
        """Add a complete reply to the history, and return it parsed."""
        raw = {BLOCKS: list(reply.items)} if self._client.speaks_messages else reply.items[0]
        message = {"role": "assistant", "content": reply.content} | {k: raw[k] for k in _PASSED_BACK if raw.get(k)}
        calls = tuple(map(self._with_unique_id, reply.tool_calls))
        if raw.get("reasoning_content") == "" or (calls and "reasoning_content" in raw):
            message.setdefault("reasoning_content", "")  # DeepSeek refuses a history in which it is absent or null
        if calls:
            message["tool_calls"] = [
                # The other keys are kept, since a call may carry a signature that its provider wants back.
                {key: value for key, value in call.raw.items() if key != "index"}
                | {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": _valid_arguments(call)},
                }
                for call in calls
            ]
        self.messages.append(message)
        return ParsedReply(reply.content, calls)

    def _with_unique_id(self, call: ToolCall) -> ToolCall:
        """Return the call under an id that no earlier call of this conversation has.

        Some servers start again at `call_0` or `name:0` in each reply. A history with one id twice is refused, or
        has its results matched to the wrong calls. A repeated id keeps its form and gets the next free number.
        """
        numbered = (f"{call.id.rstrip(string.digits)}{number}" for number in itertools.count(len(self._call_ids)))
        unique = next(name for name in itertools.chain([call.id], numbered) if name not in self._call_ids)
        self._call_ids.add(unique)
        return replace(call, id=unique)

    def tell(self, results: list[ToolResult]) -> None:
        self.messages += [self._result(result) for result in results]
        for result in results:  # a tool's own message can hold only text
            if result.image:
                self.messages.append({"role": "user", "content": self._image_content(result.image)})

    def _result(self, result: ToolResult) -> dict[str, Any]:
        return {"role": "tool", "tool_call_id": result.call.id, "content": result.text}

    def _image_content(self, url: str) -> list[dict[str, Any]]:
        return [{"type": "text", "text": self.image_note}, {"type": "image_url", "image_url": {"url": url}}]


class ResponsesConversation(Conversation):
    """The responses dialect calls tools through /responses. Only there can OpenAI's models reason between calls."""

    def ask(self, *, must_answer: bool) -> Exchange:
        tools = [{"type": "function", **tool, "strict": False} for tool in self.tools]
        return self._client.respond(self.messages, **_offer(tools, must_answer))

    def hear(self, reply: Reply) -> ParsedReply:
        calls = tuple(map(self._with_unique_id, reply.tool_calls))
        ids = (call.id for call in calls)
        for item in reply.items:
            self.messages.append(item | {"call_id": next(ids)} if str(item.get("type")).endswith("_call") else item)
        return ParsedReply(reply.content, calls)

    def _result(self, result: ToolResult) -> dict[str, Any]:
        return {"type": "function_call_output", "call_id": result.call.id, "output": result.text}

    def _image_content(self, url: str) -> list[dict[str, Any]]:
        return [{"type": "input_text", "text": self.image_note}, {"type": "input_image", "image_url": url}]


class SchemaConversation(Conversation):
    """The schema dialect suits small models: each reply is JSON that holds one tool call or the answer."""

    def ask(self, *, must_answer: bool) -> Exchange:
        choices = {} if must_answer else {tool["name"]: tool["parameters"] for tool in self.tools}
        if not (choices and self._limits.tool_first and len(self.messages) == 2):
            choices[FINISH] = strict_object({"answer": {"type": "string"}})
        thought = text_of(self._limits.thought_limit)
        options = [
            # A reference would point at the wrong root once its schema is nested in ours.
            strict_object({"thought": thought, "tool": {"const": name}, "arguments": _without_references(parameters)})
            for name, parameters in choices.items()
        ]
        form = {"type": "json_schema", "json_schema": {"name": "step", "schema": {"anyOf": options}}}
        return self._client.chat(self.messages, response_format=form)

    def hear(self, reply: Reply) -> ParsedReply:
        self.messages.append({"role": "assistant", "content": reply.content})
        step = json_object(reply.content)
        if step is None or not isinstance(step.get("tool"), str):
            return ParsedReply(reply.content)
        thought, arguments = str(step.get("thought", "")), step.get("arguments", {})
        if step["tool"] != FINISH:
            return ParsedReply(thought, (ToolCall("", step["tool"], json.dumps(arguments, ensure_ascii=False), {}),))
        return ParsedReply(thought, answer=_answer_in(arguments))

    def _result(self, result: ToolResult) -> dict[str, Any]:
        return {"role": "user", "content": f"Result of {result.call.name}:\n{result.text}"}


class AnswerConversation(Conversation):
    """On tasks with no tools, a small model replies with JSON that holds the answer."""

    def __init__(self, *arguments: Any, choices: Sequence[str]) -> None:
        super().__init__(*arguments)
        self._answer = {"type": "string"} | ({"enum": list(choices)} if choices else {})

    def ask(self, *, must_answer: bool) -> Exchange:
        thought = {"thought": text_of(limit)} if (limit := self._limits.thought_limit) else {}
        form = schema_format("answer", strict_object(thought | {"answer": self._answer}))
        return self._client.chat(self.messages, response_format=form)

    def hear(self, reply: Reply) -> ParsedReply:
        self.messages.append({"role": "assistant", "content": reply.content})
        said = json_object(reply.content) or {"thought": reply.content}
        return ParsedReply(str(said.get("thought", "")), answer=_answer_in(said))


DIALECTS: dict[Dialect, type[Conversation]] = {
    "chat": Conversation,
    "responses": ResponsesConversation,
    "schema": SchemaConversation,
}


def _answer_in(fields: Any) -> str | None:
    answer = field_of(fields, "answer")
    parts = answer if isinstance(answer, list) else [answer]  # a server may not hold the reply to the schema
    return ", ".join(map(str, parts)) if all(isinstance(part, str | int | float) for part in parts) else None


def _offer(tools: list[dict[str, Any]], must_answer: bool) -> dict[str, Any]:
    if not tools:
        return {}
    return {"tools": tools, "tool_choice": "none"} if must_answer else {"tools": tools}


def _valid_arguments(call: ToolCall) -> str:
    """Return a call's arguments as a valid JSON object. Servers refuse a request whose history has malformed ones."""
    arguments = json_object(call.arguments)
    return call.arguments if arguments is not None and call.arguments.startswith("{") else json.dumps(arguments or {})


def _without_references(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object"} if b'"$ref"' in canonical(schema) else schema
