from typing import Any

from xplearn.core.data import digest, field_of, objects
from xplearn.providers.formats.base import WireFormat, number_in, text_in
from xplearn.providers.reply import Reply, Usage
from xplearn.record.cassette import HttpResponse


class Embeddings(WireFormat):
    path = "embeddings"
    has_long_replies = True

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        if not objects(field_of(body, "data")):
            return None
        prompt = number_in(field_of(body.get("usage"), "prompt_tokens"))
        usage = None if prompt is None else Usage(prompt=int(prompt), completion=0)
        return Reply(model=text_in(body.get("model")), usage=usage, digest=digest(body))
