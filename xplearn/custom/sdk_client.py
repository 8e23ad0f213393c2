"""An experiment gets an ordinary `openai` client, whose every request goes through the recorder."""

from collections.abc import Callable
from typing import Any

import httpx2
import openai

from xplearn.core.data import parse
from xplearn.core.errors import BadInput
from xplearn.core.user_code.guard import unguarded
from xplearn.core.user_code.turns import Turns
from xplearn.custom.requests import CustomInputs, client_for, complete
from xplearn.custom.through_messages import MessagesBridge
from xplearn.providers.client import Client
from xplearn.providers.formats import CHAT, EMBEDDINGS, RESPONSES
from xplearn.providers.formats.base import WireFormat
from xplearn.providers.formats.streams import EVENT_STREAM, is_stream

Caller = Callable[[], tuple[Turns, Client | None]]
"""A caller returns the turns and the client of the part of the experiment that makes the request."""

_HOST = "recorded.invalid"
_URL = f"http://{_HOST}/"
_KEY = "recorded"
# The SDK and its HTTP client add these headers to every request, with these prefixes. Any other is the user's.
_AUTOMATIC_HEADERS = {
    "accept": ("application/json",),
    "accept-encoding": ("gzip, deflate",),
    "authorization": (f"Bearer {_KEY}",),
    "connection": ("keep-alive",),
    "content-length": ("",),
    "content-type": ("application/json",),
    "host": (_HOST,),
    "user-agent": ("OpenAI/Python", "AsyncOpenAI/Python"),
}


class AsyncOpenAI(openai.AsyncOpenAI):
    """A client that makes its calls in the order in which they are started, so that `asyncio.gather` replays."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._platform = "Unknown"  # otherwise the first calls look it up in threads, and go on in any order


class _Transport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(self, caller: Caller, inputs: CustomInputs | None) -> None:
        self._caller = caller
        self._inputs = inputs
        self._bridge = MessagesBridge()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        turns, client = self._caller()
        assert client is not None
        with turns.take():
            form = _format_of(request)
            headers = _written_headers(request) if self._inputs else {}
            asked = parse(request.read())
            client = client_for(asked, client)
            body = complete(asked, form, client, self._inputs)
            with unguarded():
                if client.speaks_messages:
                    response = self._bridge.send(client, form, body, headers)
                else:
                    response = client.post(form, body, headers=headers).for_an_sdk()
        kind = EVENT_STREAM if is_stream(response.body.string) else "application/json"
        headers = {"content-type": kind, "x-should-retry": "false"}
        return httpx2.Response(response.status.code, headers=headers, text=response.body.string)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return self.handle_request(request)


def _format_of(request: httpx2.Request) -> WireFormat:
    path = request.url.path.removeprefix("/")
    if request.url.host != _HOST:
        raise BadInput("the client cannot take another base_url; give --base-url, or list NAME@URL in other_models")
    served = {form.path: form for form in (CHAT, RESPONSES, EMBEDDINGS)}
    if request.method != "POST" or path not in served:
        raise BadInput(f"the client serves only /{', /'.join(served)}; use run.record for {path[:80]}")
    if request.url.query:
        raise BadInput("the client cannot send a query, since a recorded URL has none; leave out extra_query")
    return served[path]


def _written_headers(request: httpx2.Request) -> dict[str, str]:
    written = {
        name: value
        for name, value in request.headers.items()
        if not name.startswith("x-stainless-")
        and not value.startswith(_AUTOMATIC_HEADERS.get(name, ()))
        and (value or not name.startswith("openai-"))
    }
    if name := min(written.keys() & (_AUTOMATIC_HEADERS.keys() - {"user-agent"}), default=None):
        hint = "; it takes the key from the provider's variable or LLM_API_KEY" if name == "authorization" else ""
        raise BadInput(f"the client cannot send your own {name} header, since xplearn sets that one{hint}")
    return written


def clients(caller: Caller, inputs: CustomInputs | None) -> tuple[openai.OpenAI, openai.AsyncOpenAI]:
    """Return a plain client and an async one. Neither holds a key, and neither can open a connection."""
    transport = _Transport(caller, inputs)
    shared: dict[str, Any] = {"base_url": _URL, "api_key": _KEY, "max_retries": 0}
    shared |= {"organization": "", "project": ""}  # from variables, they would name the user's account to any provider
    return (
        openai.OpenAI(**shared, http_client=httpx2.Client(transport=transport, trust_env=False)),
        AsyncOpenAI(**shared, http_client=httpx2.AsyncClient(transport=transport, trust_env=False)),
    )
