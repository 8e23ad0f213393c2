"""A wire format reads and builds the bodies of one API endpoint."""

import json
import re
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic_core import from_json

from xplearn.core.data import field_of, objects
from xplearn.providers.api_errors import ApiError, api_error
from xplearn.providers.reply import Reply
from xplearn.providers.table import Provider
from xplearn.record.cassette import HttpResponse

LIMIT_PARAMETERS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
"""A request can limit the length of its reply with any of these parameters."""
MOST_TOKENS_AN_IMAGE = 50_000

# A reply can end within an emoji. It is paid for all the same, so the half becomes U+FFFD.
_HALF_A_CHARACTER = re.compile(r"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F]\w\w")
_ROLES: dict[str, Literal["system", "assistant", "tool"]] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_STANDARD_TIERS = ("auto", "default", "standard", "standard_only", "on_demand")


class Extras(NamedTuple):
    """A request can ask for these, which are billed besides its own tokens or at other rates."""

    service_tier: str = ""
    writes_to_cache: bool = False
    web_searches: int = 0
    previous_response: str = ""
    conversation: str = ""
    """The server keeps the history of a previous response or a conversation, and bills it again as input."""


class Turn(NamedTuple):
    """A turn is one message of a conversation, as text."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str


class WireFormat:
    path: ClassVar[str]
    """The path is the end of the format's URL, after the provider's base URL."""
    is_completion: ClassVar[bool] = False
    """If true, a model writes the replies, which then have an ID for the gates to judge."""
    takes_an_upload: ClassVar[bool] = False
    has_long_replies: ClassVar[bool] = False
    """If true, a reply can take many bytes for each token, as vectors, logprobs and pictures do."""
    key_header: ClassVar[str] = ""
    """If the API also takes its key as `key` in the query, this header can carry it instead."""

    def is_at(self, path: str) -> bool:
        return path == self.path or path.endswith(f"/{self.path}")

    def model_in(self, url: str, request: dict[str, Any]) -> str:
        """Return the name of the model that a request asks for, or raise KeyError."""
        return str(request["model"])

    def streams(self, url: str, request: dict[str, Any]) -> bool:
        return request.get("stream") is True

    def replies(self, request: dict[str, Any]) -> int:
        """Return how many replies the budget must leave room for, where a request sets no limit on their length."""
        return 1

    def reply_limit(self, request: dict[str, Any]) -> int | None:
        """Return the most tokens that a request lets the model write in all, or None if it sets no limit."""
        limits = [limit for key in LIMIT_PARAMETERS if type(limit := request.get(key)) is int and limit > 0]
        choices = count if type(count := request.get("n")) is int and count > 0 else 1
        return max(limits) * choices if limits else None

    def only_scores(self, request: dict[str, Any]) -> bool:
        """Return whether a request asks how likely its own prompt is, and not for a text."""
        return False

    def read(self, response: HttpResponse, provider: Provider) -> Reply | ApiError:
        body = parsed(response.body.string)
        error = self.error_in(body)
        reply = self.reply_in(body, response) if response.status.code == 200 and not error else None
        return reply or api_error(response.status.code, error, response.body.string, provider)

    def error_in(self, body: Any) -> Any:
        """Return the error that a body holds, if any. A response with the status 200 can hold one too."""
        return field_of(body, "error")

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        """Return the reply in a body, which may be any JSON, or None if there is none."""
        raise NotImplementedError

    def assemble(self, events: list[dict[str, Any]]) -> dict[str, Any]:
        """Return the body that a streamed call would have had without streaming."""
        return {}

    def ends_the_reply(self, event: dict[str, Any]) -> bool:
        """Return whether this event of a stream shows that the reply has come to its end."""
        return False

    def output_in(self, event: dict[str, Any]) -> Any:
        """Return the part of a stream's event that can hold what the model wrote."""
        if "choices" not in event:
            return event
        return [choice.get(key) for choice in objects(event["choices"]) for key in ("delta", "text")]

    def parameters(self, of_chat: dict[str, Any]) -> dict[str, Any]:
        """Return a model's parameters, which a manifest holds in the form of a chat completion, in this format."""
        return {}

    def messages(self, request: dict[str, Any]) -> list[Any]:
        """Return the messages of a request, each with its `role`."""
        return []

    def turns(self, request: dict[str, Any]) -> list[Turn]:
        """Return the conversation in a request. An assistant's tool calls are left out."""
        return [turn for message in self.messages(request) for turn in self._turns_in(message)]

    def _turns_in(self, message: dict[str, Any]) -> list[Turn]:
        return [Turn(_ROLES.get(text_in(message.get("role")), "user"), text_in(message.get("content")))]

    def with_system_text(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        """Return the request with this text at the end of its system prompt, or as it is if it can have none."""
        return request

    def continued(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        """Return the request with one more turn of the user at the end of its conversation."""
        return request | {"messages": with_user_turn(objects(request.get("messages")), text)}

    def unsent_bytes(self, request: dict[str, Any]) -> int:
        """Return the most tokens that files can add to the body's size in bytes, which may only describe them."""
        return 0

    def extras(self, request: dict[str, Any]) -> Extras:
        tier = service_tier_in(request.get("service_tier"))
        return Extras(service_tier="priority" if tier == "fast" else tier)  # OpenAI has two names for that tier


def with_user_turn(messages: list[dict[str, Any]], text: str) -> list[dict[str, Any]]:
    """Return the messages and then the user's text. Many chat templates refuse that unless the assistant spoke last."""
    needs_a_reply = bool(messages) and messages[-1].get("role") not in ("assistant", "system", "developer")
    between = [{"role": "assistant", "content": "One moment."}] if needs_a_reply else []
    return [*messages, *between, {"role": "user", "content": text}]


def leading_system_messages(messages: list[dict[str, Any]]) -> int:
    return next(
        (at for at, one in enumerate(messages) if _ROLES.get(text_in(one.get("role"))) != "system"), len(messages)
    )


def with_system_message(messages: list[dict[str, Any]], text: str, part_type: str = "text") -> list[dict[str, Any]]:
    """Return the messages with the text at the end of their leading system messages. Many servers allow only one."""
    count = leading_system_messages(messages)
    if not count:
        return [{"role": "system", "content": text}, *messages]
    last = messages[count - 1]
    longer = last | {"content": appended(last.get("content"), text, part_type)}
    return [*messages[: count - 1], longer, *messages[count:]]


def appended(content: Any, text: str, part_type: str = "text") -> Any:
    """Return a string, or a list of parts, with the text at its end. What came before stays a cached prefix."""
    if isinstance(content, list):
        return [*content, {"type": part_type, "text": f"\n\n{text}"}]
    return f"{content}\n\n{text}" if content else text


def result_in(value: Any) -> str:
    """Return a tool's result as text. It may be any JSON."""
    return text_in(value) if isinstance(value, str | list | None) else json.dumps(value, ensure_ascii=False)


def text_in(value: Any) -> str:
    """Return the text of a field that should hold a string or, as some servers send it, a list of parts."""
    if isinstance(value, list):
        return "".join(text_in(field_of(part, "text")) for part in value)
    return value if isinstance(value, str) else ""


def number_in(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < 1e12 else None


def count_in(value: Any) -> int:
    return int(number_in(value) or 0)


def service_tier_in(value: Any) -> str:
    """Return the name of a service tier, or an empty text for any provider's standard one."""
    tier = text_in(value).lower()
    return "" if tier in _STANDARD_TIERS else tier


def parse_reply(text: str) -> Any:
    """Parse JSON as servers write it. Some put -Infinity among the logprobs, though JSON has no such number."""
    try:
        return from_json(text)
    except ValueError:  # the search takes longer than the parsing, so it is made only now
        return from_json(_HALF_A_CHARACTER.sub(lambda found: found[1] or "\\ufffd", text))


def parsed(text: str) -> Any:
    """Return the JSON in a body, or None if it is not JSON."""
    try:
        body = parse_reply(text)
    except ValueError:
        return None
    return body[0] if isinstance(body, list) and len(body) == 1 else body  # Gemini puts an error in a list
