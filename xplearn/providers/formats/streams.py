"""A streamed reply is joined into the body that the same call would have had without streaming."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from xplearn.core.data import objects
from xplearn.providers.formats.base import WireFormat, parse_reply
from xplearn.record.cassette import Body, HttpResponse

EVENT_STREAM = "text/event-stream"


class Joined(NamedTuple):
    body: str
    is_cut: bool
    """A stream is cut if it holds neither the end of the reply nor an error."""

    def in_place_of(self, response: HttpResponse) -> HttpResponse:
        return response.model_copy(update={"body": Body(string=self.body)})


def is_stream(body: str) -> bool:
    return body.lstrip().startswith(("data:", "event:", "id:", "retry:", ":"))


@lru_cache(maxsize=4)  # a live try is read several times in a row
def join(body: str, form: WireFormat) -> Joined:
    events = objects(list(_events(body)))
    if failed := next((event for event in events if event.get("error") or event.get("type") == "error"), None):
        return Joined(json.dumps({"error": failed.get("error") or failed}), False)
    return Joined(json.dumps(form.assemble(events)), not any(map(form.ends_the_reply, events)))


def _events(body: str) -> Iterator[Any]:
    import httpx2

    whole = httpx2.Response(200, headers={"content-type": EVENT_STREAM}, text=f"{body}\n\n")
    whole.request = httpx2.Request("POST", "/")
    for event in httpx2.EventSource(whole, max_event_size=None):
        with suppress(ValueError):  # [DONE], or a last event that was cut
            yield parse_reply(event.data)
