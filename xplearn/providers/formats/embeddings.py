from typing import Any

from xplearn.core.data import digest, field_of, objects
from xplearn.providers.formats.base import WireFormat, text_in
from xplearn.providers.formats.chat import read_usage
from xplearn.providers.reply import Reply
from xplearn.record.cassette import HttpResponse


class Embeddings(WireFormat):
    path = "embeddings"

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        if not objects(field_of(body, "data")):
            return None
        usage = read_usage({"prompt_tokens": field_of(body.get("usage"), "prompt_tokens"), "completion_tokens": 0})
        return Reply("", text_in(body.get("model")), "", "", (), "", usage, digest(body))

    def with_prompt(self, request: dict[str, Any], text: str) -> dict[str, Any]:
        return request | {"input": text}
