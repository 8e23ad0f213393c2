"""The legacy Completions API continues a text, or a list of them. It is read as a chat completion."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from xplearn.core.data import digest, field_of, objects
from xplearn.providers.formats.base import WireFormat, count_in, text_in
from xplearn.providers.formats.chat import ChatCompletions, worst_choice
from xplearn.providers.reply import Reply
from xplearn.record.cassette import HttpResponse


class Completions(WireFormat):
    path = "completions"
    is_completion = True
    has_long_replies = True

    def error_in(self, body: Any) -> Any:
        return ChatCompletions().error_in(_as_chat_completion(body))

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        choices = objects(field_of(body, "choices"))
        if not any("text" in choice or "message" in choice for choice in choices):
            return None
        reply = ChatCompletions().reply_in(_as_chat_completion(body), response)
        return reply and replace(reply, digest=digest(body | {"id": None}), logprobs=choices[0].get("logprobs"))

    def assemble(self, events: list[dict[str, Any]]) -> dict[str, Any]:
        pieces: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
        for event in events:
            for piece in objects(event.get("choices")):
                pieces[count_in(piece.get("index"))].append(piece)
        choices = [_joined(pieces[index]) for index in sorted(pieces)]
        return ChatCompletions().assemble(events) | {"choices": choices}

    def ends_the_reply(self, event: dict[str, Any]) -> bool:
        return ChatCompletions().ends_the_reply(event)

    def messages(self, request: dict[str, Any]) -> list[Any]:
        return [{"role": "prompt", "content" if isinstance(one, str) else "tokens": one} for one in _prompts(request)]

    def with_system_text(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        """Return the request with the text before each prompt, since the model continues a prompt's end."""
        prompts = [f"{text}\n\n{one}" if isinstance(one, str) else one for one in _prompts(request)]
        is_a_list = _prompts(request) == request.get("prompt")
        return request | {"prompt": prompts if is_a_list else prompts[0]}

    def continued(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        """Return a request for more after the first prompt. No text can be added to tokens, so they lose their last."""
        first = _prompts(request)[0]
        prompt = (first[:-1] or first) if isinstance(first, list) else f"{text_in(first)}\n\n{text}\n"
        return {key: value for key, value in request.items() if key not in ("stop", "echo")} | {"prompt": prompt}

    def replies(self, request: dict[str, Any]) -> int:
        return len(_prompts(request)) * max(count_in(request.get("best_of")), count_in(request.get("n")), 1)

    def reply_limit(self, request: dict[str, Any]) -> int | None:
        limit = request.get("max_tokens")
        return max(limit, 1) * self.replies(request) if type(limit) is int and limit >= 0 else None

    def only_scores(self, request: dict[str, Any]) -> bool:
        return request.get("echo") is True and request.get("max_tokens") in (0, 1)  # some servers refuse 0


def _prompts(request: dict[str, Any]) -> list[Any]:
    """Return the request's prompts. Each is a text or a list of token IDs."""
    given = request.get("prompt")
    return given if isinstance(given, list) and given and isinstance(given[0], str | list) else [given]


def _text(choice: dict[str, Any]) -> str:
    """Return the text of a choice or of a piece of it. Mistral's /fim/completions answers as a chat does."""
    return text_in(choice.get("text") or field_of(choice.get("message") or choice.get("delta"), "content"))


def _joined(pieces: list[dict[str, Any]]) -> dict[str, Any]:
    stated = {key: value for piece in pieces for key, value in piece.items() if value and key != "delta"}
    return stated | {"text": "".join(map(_text, pieces))}


def _as_chat_completion(body: Any) -> Any:
    """Return a body with one choice, which has the text of all the choices and the worst of their endings."""
    if not (choices := objects(field_of(body, "choices"))):
        return body
    message = {"content": "\n\n".join(map(_text, choices))}
    return body | {"choices": [worst_choice(choices) | {"message": message, "logprobs": None}]}
