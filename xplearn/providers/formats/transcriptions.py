"""A transcript of audio has no ID, and names no model."""

from typing import Any

from xplearn.core.data import digest, field_of
from xplearn.providers.formats.base import WireFormat, number_in
from xplearn.providers.formats.chat import read_usage
from xplearn.providers.reply import Reply, Usage
from xplearn.record.cassette import HttpResponse

AUDIO_BYTES_A_TOKEN = 15  # at worst: 6 kbit/s, and 50 tokens a second


class Transcriptions(WireFormat):
    path = "audio/transcriptions"
    takes_an_upload = True

    def reply_in(self, body: Any, response: HttpResponse) -> Reply | None:
        if not isinstance(field_of(body, "text"), str):
            return None
        stated = body.get("usage")
        prompt, completion = field_of(stated, "input_tokens"), field_of(stated, "output_tokens")
        usage = read_usage({"prompt_tokens": prompt, "completion_tokens": completion})
        if (seconds := number_in(field_of(stated, "seconds"))) is not None:
            usage = Usage(prompt=0, completion=0, audio_seconds=seconds)
        return Reply(content=body["text"], usage=usage, digest=digest(body))

    def unsent_bytes(self, request: dict[str, Any]) -> int:
        return int(abs(request["file"]["bytes"])) // AUDIO_BYTES_A_TOKEN
