"""A unit's recorded client. It owns the retries, so that every try is on the record."""

import json
import random
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from xplearn.data import canonical, parse
from xplearn.errors import Stopped
from xplearn.events import Event, Listener, Waiting
from xplearn.providers.budget import Meter
from xplearn.providers.exchange import CHAT, RESPONSES, TRANSCRIPTIONS, Exchange, TryReader, model_and_size
from xplearn.providers.model import Model
from xplearn.providers.table import MOONSHOT, PROVIDERS, provider_at
from xplearn.providers.throttle import Throttle
from xplearn.record.cassette import HttpRequest, Received, Try
from xplearn.record.recorder import Recorder

if TYPE_CHECKING:
    from xplearn.providers.wire import Wire

FAILED_CALLS_IN_A_ROW = 3  # then it is the provider or the setup, and going on would only lose moves


@dataclass(frozen=True)
class Tried(Event):
    body: str
    exchange: Exchange


@dataclass(frozen=True)
class Line:
    """What the live units of a run share."""

    wire: "Wire"
    meter: Meter
    throttle: Throttle
    observe: Callable[[Exchange], None]
    failed: list[Exchange] = field(default_factory=list)
    """The calls that failed for good since the last answer."""


class Client:
    def __init__(
        self, unit: str, model: Model, seed: int, recorder: Recorder, line: Line | None, emit: Listener
    ) -> None:
        self.calls = 0
        self.answered: list[Exchange] = []
        self.seconds = 0.0
        """Spent in answered calls. Waits and restarts do not count."""
        self.model = model
        self._unit = unit
        self._provider = PROVIDERS[model.provider]
        self._seeds = random.Random(f"{seed}/{unit}")
        self._recorder = recorder
        self._reader = TryReader(unit, self._provider)
        self._line = line
        self._emit = emit

    def chat(
        self, messages: list[Any], *, model: str | None = None, temperature: float | None = None, **fields: Any
    ) -> Exchange:
        """The try that was answered, or the one at which the call failed for good. Raises Stopped.

        `model` is one of the run's other models. `temperature` is passed over where the model allows none.
        """
        usual = self.usual(model, CHAT)
        if temperature is not None and "temperature" in usual:
            usual["temperature"] = temperature
        return self.post(CHAT, {"model": self.model.named(model).name, "messages": messages} | usual | fields)

    def respond(self, items: list[Any], **fields: Any) -> Exchange:
        """Through the Responses API. Nothing is kept there unless the user asks, so reasoning travels encrypted."""
        kept = {"store": False, "include": ["reasoning.encrypted_content"]}
        request = {"model": self.model.name, "input": items} | kept | self.usual(None, RESPONSES) | fields
        return self.post(RESPONSES, request)

    def usual(self, model: str | None, path: str) -> dict[str, Any]:
        """What the next request holds besides its model and messages, in an order that no manifest can change."""
        parameters: dict[str, Any] = parse(canonical(self.model.named(model).parameters))
        if path == RESPONSES:
            parameters["max_output_tokens"] = parameters.pop(self._provider.limit_parameter, self.model.max_tokens)
            effort = parameters.pop("reasoning_effort", None)
            return parameters | ({"reasoning": {"effort": effort}} if effort else {})
        return ({"seed": self._seeds.randrange(2**31)} if self._provider.fixed_seed else {}) | parameters

    def transcribe(self, model: str, file: dict[str, Any], read: Callable[[], bytes]) -> Exchange:
        """`file` has the audio's `name`, `bytes` and `sha256`, and is recorded in its place."""
        return self.post(TRANSCRIPTIONS, {"model": model, "file": file}, read)

    def post(self, path: str, request: dict[str, Any], upload: Callable[[], bytes] | None = None) -> Exchange:
        body = json.dumps(request, ensure_ascii=False, separators=(",", ":"))
        self.calls += 1
        while True:
            recorded = self._recorder.recorded_try(self.calls, path, body)
            exchange = self._reader.read(recorded) if recorded else self._send(path, body, upload)
            if exchange.reply:
                self.answered.append(exchange)
                self.seconds += exchange.seconds
            self._emit(Tried(self._unit, body, exchange))
            if exchange.reply or exchange.gave_up:
                return exchange

    def _send(self, path: str, body: str, upload: Callable[[], bytes] | None) -> Exchange:
        self._recorder.may_go_on()
        line = self._line
        assert line is not None, "an offline recorder has stopped by now"
        if len(failed := line.failed[:]) >= FAILED_CALLS_IN_A_ROW:
            raise Stopped(f"{len(failed)} calls in a row failed; {failed[-1].label}: {failed[-1].problem}")
        headers = {} if upload else {"content-type": ["application/json"]}
        if self._provider.nonce_header:  # lets anyone ask the provider, later, whether it saw this request
            headers[self._provider.nonce_header] = [str(uuid.uuid4())]
        request = HttpRequest(method="POST", uri=f"{line.wire.base_url}/{path}", headers=headers, body=body)
        send = partial(line.wire.send, upload=upload() if upload else None)
        with line.meter.reserve(*model_and_size(request)):
            line.throttle.wait_for_turn()
            self._recorder.may_go_on()
            attempt = self._recorder.record_try(self.calls, request, send)
            exchange = self._reader.read(attempt)
            line.meter.add(exchange)
            line.observe(exchange)
        if exchange.reply:
            line.throttle.answered()
            line.failed.clear()
        elif exchange.gave_up:
            line.failed.append(exchange)
        else:
            self._before_next_try(exchange, attempt, line)
        return exchange

    def _before_next_try(self, exchange: Exchange, attempt: Try, line: Line) -> None:
        self._recorder.may_go_on()
        # A lost call may have been billed, so only `resume` sends it again.
        if exchange.error is None or exchange.error.kind not in ("rate_limit", "transient"):
            raise Stopped(f"{exchange.label}: {exchange.problem}{advice(exchange)}")
        wait = line.throttle.back_off(_retry_after(attempt))
        self._emit(Waiting(self._unit, wait, exchange.problem))


def advice(exchange: Exchange) -> str:
    if exchange.status == 401 and provider_at(exchange.url) is MOONSHOT:
        return " (a key works in one region only: --provider moonshot is .ai, --provider moonshot-cn is .cn)"
    if exchange.status == 404:
        return " (check the model's name, and that the base URL ends as the server wants, often in /v1)"
    return ""


def _retry_after(attempt: Try) -> float:
    assert isinstance(attempt.outcome, Received)
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = attempt.outcome.response.header(header)
        if value.replace(".", "", 1).isdecimal():
            return float(value) * unit
    return 0.0
