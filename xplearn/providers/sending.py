"""This module sends one call until it is answered or has failed for good. Every try is recorded."""

import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from xplearn.core.errors import Stopped
from xplearn.providers import cut_prompts
from xplearn.providers.connection import LiveConnection
from xplearn.providers.exchange import Exchange, demand_of, read_try
from xplearn.providers.formats.base import LIMIT_PARAMETERS, WireFormat
from xplearn.providers.reply import INCOMPLETE
from xplearn.providers.retries import RESEND_WAITS, Retries, failure_of
from xplearn.providers.table import COMPATIBLE, MOONSHOT, Provider, provider_at
from xplearn.record.cassette import HttpRequest, ResponseRecord, Ruling, Try
from xplearn.record.recorder import Recorder

PROBE_TEXT, PROBE_TOKENS = "Reply with a word, or with an empty JSON object.", 16
NOT_RECORDED = "[not recorded]"


@dataclass
class Call:
    number: int
    form: WireFormat
    request: dict[str, Any]
    headers: Mapping[str, str] = field(default_factory=dict)
    """These further headers may hold a key, so only their names are recorded."""
    upload: Callable[[], bytes] | None = None
    is_probe: bool = False

    def __post_init__(self) -> None:
        self.body = json.dumps(self.request, ensure_ascii=False, separators=(",", ":"))

    def probe(self) -> "Call | None":
        """Return the same request with a short message, or None for audio, which has no such form."""
        request = self.form.with_prompt(self.request, PROBE_TEXT)
        return None if request is None else Call(self.number, self.form, request, self.headers, is_probe=True)

    def with_short_reply(self) -> "Call":
        limits = {key: PROBE_TOKENS for key in LIMIT_PARAMETERS if key in self.request}
        return Call(self.number, self.form, self.request | limits, self.headers, is_probe=self.is_probe)


class Sender:
    """A sender sends the calls of one unit."""

    def __init__(
        self,
        unit: str,
        provider: Provider,
        recorder: Recorder,
        connection: LiveConnection,
        on_try: Callable[[Exchange], None],
        on_wait: Callable[[float, str], None],
    ) -> None:
        self._unit = unit
        self._provider = provider
        self._recorder = recorder
        self._connection = connection
        self._on_try = on_try
        self._on_wait = on_wait
        self._cuts = cut_prompts.CutDetector(connection.transport.context_length)
        self._must_stop = False

    def send(self, call: Call, retries: Retries) -> Exchange:
        """Return the try that was answered, or the one with which the call failed for good, or raise Stopped."""
        try:
            return self._send_with_retries(call, retries)
        finally:
            self._connection.failing.discard(self._unit)

    def _send_with_retries(self, call: Call, retries: Retries) -> Exchange:
        connection, answers_before = self._connection, None
        while True:
            retries.others_were_answered = answers_before not in (None, connection.answers)
            retries.others_are_failing = bool(connection.failing - {self._unit})
            exchange, advised = self._try(call, retries)
            if exchange.reply or exchange.gave_up:
                connection.answers += exchange.reply is not None
                return exchange
            answers_before = connection.answers
            connection.failing.add(self._unit)
            self._recorder.may_go_on()
            retries.count(exchange)
            failure = failure_of(exchange)
            is_unreached = exchange.outcome == "unsent" and not self._connection.was_reached
            if self._must_stop or is_unreached or failure == "setup":
                raise Stopped(f"{exchange.label}: {exchange.problem}{advice(exchange)}")
            if failure == "lost" and retries.resent == len(RESEND_WAITS):
                raise Stopped(f"{exchange.label}: {exchange.problem}, in {retries.resent + 1} tries")
            if retries.wants_a_probe(exchange):
                self._probe(call, exchange, retries)
            self._wait(exchange, advised, retries)

    def _probe(self, call: Call, failed: Exchange, retries: Retries) -> None:
        probe, is_refusal = call.probe(), failure_of(failed) == "refusal"
        if probe is None:
            retries.answered_probes += is_refusal  # a refused file is taken at the provider's word
            return
        # What is refused may be the limit on the reply, so that probe keeps it.
        retries.note_probe(self._try(probe if is_refusal else probe.with_short_reply(), retries)[0])
        if is_refusal and retries.probe_was_refused and not retries.asks_for_json:
            raise Stopped(
                f"{failed.label}: {failed.problem}{advice(failed)}; a short message with the same settings is refused"
                " too, so check the model and its parameters"
            )

    def _wait(self, exchange: Exchange, advised: float, retries: Retries) -> None:
        failure, throttle = failure_of(exchange), self._connection.throttle
        if failure == "lost":
            seconds, retries.resent = RESEND_WAITS[retries.resent], retries.resent + 1
            self._on_wait(seconds, exchange.problem)
            throttle.pause(seconds)
        elif failure != "refusal" or not (retries.answered_probes or retries.probe_was_refused):
            shared = throttle.back_off(advised, exchange.problem)
            own = retries.own_wait() if failure == "outage" else 0.0
            self._on_wait(max(shared, own), exchange.problem)
            throttle.pause(own if own > shared else 0.0)  # this holds back no other unit

    def _try(self, call: Call, retries: Retries) -> tuple[Exchange, float]:
        """Make one try, and return it with the seconds that the provider advises to wait."""
        connection = self._connection
        self._recorder.may_go_on()
        headers = {name.lower(): [NOT_RECORDED] for name in call.headers}
        headers |= {} if call.upload else {"content-type": ["application/json"]}
        if self._provider.nonce_header:  # lets anyone ask the provider, later, whether it saw this request
            headers[self._provider.nonce_header] = [str(uuid.uuid4())]
        uri = f"{connection.transport.base_url}/{call.form.path}"
        request = HttpRequest(method="POST", uri=uri, headers=headers, body=call.body)
        send = partial(connection.transport.send, upload=call.upload() if call.upload else None, headers=call.headers)
        with connection.meter.reserve(demand_of(request)):
            connection.throttle.wait_for_turn()
            self._recorder.may_go_on()
            rule = partial(self._rule, call, retries)
            attempt = self._recorder.record_try(call.number, request, send, rule, probe=call.is_probe)
            exchange = read_try(self._unit, attempt, self._provider)
            connection.meter.add(exchange)
            connection.observe(exchange)
        connection.was_reached |= exchange.outcome != "unsent"
        if exchange.outcome in ("answered", "probe"):
            connection.throttle.answered()
        self._on_try(exchange)
        return exchange, _retry_after(attempt)

    def _rule(self, call: Call, retries: Retries, attempt: Try) -> Ruling:
        """Decide about a try before it is written, so that no crash can come between a reply and this decision."""
        exchange = read_try(self._unit, attempt, self._provider)
        self._must_stop = False
        if call.is_probe:
            return Ruling()
        if exchange.reply is None:
            return Ruling(gave_up=retries.cause_to_give_up(exchange))
        if exchange.reply.flaw.startswith(INCOMPLETE) and not self._connection.is_strict:
            return Ruling(set_aside=exchange.reply.flaw, gave_up=retries.cause_to_give_up(exchange))
        if reason := self._lacks_a_field(exchange):
            return Ruling(set_aside=reason)
        reason = self._wrong_setup(call, exchange)
        self._must_stop = reason is not None
        return Ruling(set_aside=reason)

    def _lacks_a_field(self, exchange: Exchange) -> str | None:
        reply = exchange.completion
        if reply is None or self._connection.is_strict:
            return None
        missing = sorted(name for name in self._connection.required_fields if not getattr(reply, name).strip())
        return f"the reply has no {missing[0]}, which a gate must check" if missing else None

    def _wrong_setup(self, call: Call, exchange: Exchange) -> str | None:
        reply = exchange.completion
        if reply is None or self._connection.would_reject(exchange):
            return None
        if provider_at(exchange.url) is COMPATIBLE and (sign := self._cuts.check(call.form, call.request, reply)):
            return f"the server cuts prompts: {sign}; {cut_prompts.ADVICE}"
        return self._connection.versions.change_in(exchange)


def advice(exchange: Exchange) -> str:
    if exchange.status == 401 and provider_at(exchange.url) is MOONSHOT:
        return " (a key works in one region only: --provider moonshot is .ai, --provider moonshot-cn is .cn)"
    if exchange.status == 404 and "parameters" in exchange.problem:
        return " (no host of this model takes all of its parameters; model.temperature = false leaves that one out)"
    if exchange.status == 404:
        return " (check the model's name, and that the base URL ends as the server wants, often in /v1)"
    return ""


def _retry_after(attempt: Try) -> float:
    if isinstance(attempt.outcome, ResponseRecord):
        for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            value = attempt.outcome.response.header(header)
            if value.replace(".", "", 1).isdecimal():
                return float(value) * unit
    return 0.0
