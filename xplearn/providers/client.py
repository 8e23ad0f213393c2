"""A unit's recorded client. It owns the retries, so that every try is on the record."""

import json
import random
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xplearn.data import canonical, parse
from xplearn.errors import Stopped
from xplearn.events import Listener, Waiting
from xplearn.providers.budget import Meter
from xplearn.providers.exchange import Exchange, TryReader
from xplearn.providers.model import Model
from xplearn.providers.table import MOONSHOT, PROVIDERS, provider_at
from xplearn.providers.throttle import Throttle
from xplearn.record.cassette import HttpRequest, Received, Try
from xplearn.record.recorder import Recorder

if TYPE_CHECKING:
    from xplearn.providers.wire import Wire

CHAT = "chat/completions"
FAILED_CALLS_IN_A_ROW = 3  # then it is the provider or the setup, and going on would only lose moves


@dataclass(frozen=True)
class Line:
    """What the live units of a run share."""

    wire: "Wire"
    meter: Meter
    throttle: Throttle
    observe: Callable[[Exchange], None]


class Client:
    def __init__(
        self, unit: str, model: Model, seed: int, recorder: Recorder, line: Line | None, emit: Listener
    ) -> None:
        self.calls = 0
        self.answers = 0
        self.seconds = 0.0
        """Spent in answered calls. Waits and restarts do not count."""
        self._unit = unit
        self._model = model
        self._provider = PROVIDERS[model.provider]
        self._parameters = parse(canonical(model.parameters))  # in one order, however the manifest is laid out
        self._seeds = random.Random(f"{seed}/{unit}")
        self._recorder = recorder
        self._reader = TryReader(unit, self._provider)
        self._line = line
        self._emit = emit
        self._failed: list[Exchange] = []

    def chat(self, messages: list[dict[str, str]], **fields: Any) -> Exchange:
        """The try that was answered, or the one at which the call failed for good. Raises Stopped."""
        seed = {"seed": self._seeds.randrange(2**31)} if self._provider.fixed_seed else {}
        request = {"model": self._model.name, "messages": messages} | seed | self._parameters | fields
        body = json.dumps(request, ensure_ascii=False, separators=(",", ":"))
        self.calls += 1
        while True:
            recorded = self._recorder.recorded_try(self.calls, CHAT, body)
            exchange = self._reader.read(recorded) if recorded else self._send(body)
            if exchange.reply:
                self.answers += 1
                self.seconds += exchange.seconds
            if exchange.reply or exchange.gave_up:
                return exchange

    def _send(self, body: str) -> Exchange:
        self._recorder.may_go_on()
        line = self._line
        assert line is not None, "an offline recorder has stopped by now"
        if len(self._failed) == FAILED_CALLS_IN_A_ROW:
            last = self._failed[-1]
            raise Stopped(f"{len(self._failed)} calls in a row failed; {last.label}: {last.problem}")
        headers = {"content-type": ["application/json"]}
        if self._provider.nonce_header:  # lets anyone ask the provider, later, whether it saw this request
            headers[self._provider.nonce_header] = [str(uuid.uuid4())]
        request = HttpRequest(method="POST", uri=f"{line.wire.base_url}/{CHAT}", headers=headers, body=body)
        with line.meter.reserve(len(body.encode())):
            line.throttle.wait_for_turn()
            self._recorder.may_go_on()
            attempt = self._recorder.record_try(self.calls, request, line.wire.send)
            exchange = self._reader.read(attempt)
            line.meter.add(exchange)
            line.observe(exchange)
        if exchange.reply:
            line.throttle.answered()
            self._failed.clear()
        elif exchange.gave_up:
            self._failed.append(exchange)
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
