"""An ordinary `openai` client whose every request goes through the recorder."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import openai

from xplearn.data import brief, parse
from xplearn.errors import BadInput, Mismatch, Stopped
from xplearn.providers.client import Client
from xplearn.providers.exchange import CHAT, EMBEDDINGS, RESPONSES

_NOWHERE = "http://recorded.invalid/"
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Escape(BaseException):
    """Carries a stop through the SDK and through agent libraries, which would catch an Exception and try again."""


class Door:
    """All that the function records passes here, one thing at a time. Once a stop has passed, nothing more does."""

    def __init__(self) -> None:
        self.cause: Exception | None = None
        self._lock = threading.Lock()

    @contextmanager
    def passing(self) -> Iterator[None]:
        if self.cause or not self._lock.acquire(blocking=False):
            self.cause = self.cause or BadInput(
                "calls side by side, or within run.record, have no order to replay; make them one by one"
            )
            raise Escape
        try:
            yield
        except (BadInput, Mismatch, Stopped) as error:
            self.cause = error
        finally:
            self._lock.release()
        if self.cause:
            raise Escape


class _Transport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(self, client: Client, door: Door) -> None:
        self._client = client
        self._door = door

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        with self._door.passing():
            path = str(request.url).removeprefix(_NOWHERE)
            if request.method != "POST" or path not in (CHAT, RESPONSES, EMBEDDINGS):
                raise BadInput(
                    f"the client serves /{CHAT}, /{RESPONSES} and /{EMBEDDINGS}; use run.record for {path[:80]}"
                )
            exchange = self._client.post(path, self._within_the_run(path, parse(request.read())))
        assert exchange.status is not None
        # The SDK takes any 200 for an answer, and OpenRouter sends errors so.
        status = 502 if exchange.error and exchange.status == 200 else exchange.status
        return httpx2.Response(
            status, headers={"content-type": "application/json", "x-should-retry": "false"}, text=exchange.body
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return self.handle_request(request)

    def _within_the_run(self, path: str, asked: dict[str, Any]) -> dict[str, Any]:
        """A budget can be kept only for the models that the run has priced, and up to their limit on a reply."""
        model, name = self._client.model, asked.get("model")
        if name not in (model.name, *model.others):
            raise BadInput(f"the function asked for the model {brief(name)}; use run.model, or list it in other_models")
        if asked.get("stream") or asked.get("n") not in (None, 1) or asked.get("background"):
            raise BadInput("a recorded call has one whole reply: leave out stream, n and background")
        if path == EMBEDDINGS:
            return asked
        limit = min(model.max_tokens, *(asked.pop(key, None) or model.max_tokens for key in _LIMITS))
        usual = self._client.usual(name, path)
        return usual | asked | {key: limit for key in _LIMITS if key in usual}


def clients(client: Client, door: Door) -> tuple[openai.OpenAI, openai.AsyncOpenAI]:
    """Neither holds a key, and neither can open a connection."""
    transport = _Transport(client, door)
    shared: dict[str, Any] = {"base_url": _NOWHERE, "api_key": "recorded", "max_retries": 0}
    return (
        openai.OpenAI(**shared, http_client=httpx2.Client(transport=transport, trust_env=False)),
        openai.AsyncOpenAI(**shared, http_client=httpx2.AsyncClient(transport=transport, trust_env=False)),
    )
