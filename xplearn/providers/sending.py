"""A call is sent until it is answered or has failed for good. Every try is recorded."""

import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from xplearn.core.errors import Stopped
from xplearn.providers import cut_prompts
from xplearn.providers.connection import LiveConnection
from xplearn.providers.exchange import Exchange, demand_of, read_try
from xplearn.providers.formats.base import LIMIT_PARAMETERS, WireFormat
from xplearn.providers.prices import Price
from xplearn.providers.reply import INCOMPLETE
from xplearn.providers.retries import RESEND_WAITS, Retries, failure_of
from xplearn.providers.table import COMPATIBLE, MOONSHOT, Provider, provider_at
from xplearn.record.cassette import Headers, HttpRequest, ResponseRecord, Ruling, Try
from xplearn.record.recorder import Recorder

PROBE_TEXT, PROBE_TOKENS = "Reply with a word, or with an empty JSON object.", 16
NOT_RECORDED = "[not recorded]"
_API_VERSIONS = ("anthropic-beta", "anthropic-version", "openai-beta")


@dataclass
class Call:
    number: int
    form: WireFormat
    request: dict[str, Any]
    headers: Mapping[str, str] = field(default_factory=dict)
    """These further headers may hold a key, so only their names are recorded."""
    upload: Callable[[], bytes] | None = None
    is_probe: bool = False
    body: str = ""
    """The body is recorded exactly as it is here. By default it is the JSON of the request."""
    route: str = ""
    """For a program's call, this is the redirected variable, a slash, and the path that the program asked for."""
    price: Price | None = None
    on_chunk: Callable[[bytes], None] | None = None
    """This callback passes a stream on as it arrives. Once it has begun, the call cannot be sent again unseen."""
    has_streamed: bool = False

    def __post_init__(self) -> None:
        self.body = self.body or json.dumps(self.request, ensure_ascii=False, separators=(",", ":"))

    def probe(self) -> "Call | None":
        """Return the same request with a short message, or None for audio, which has no such form."""
        request = self.form.with_prompt(self.request, PROBE_TEXT)
        return None if request is None else replace(self._asking(request), is_probe=True)

    def with_short_reply(self) -> "Call":
        limits = {key: PROBE_TOKENS for key in LIMIT_PARAMETERS if key in self.request}
        return self._asking(self.request | limits)

    def _asking(self, request: dict[str, Any]) -> "Call":
        return replace(self, request=request, body="", upload=None, on_chunk=None)

    def pass_on(self, chunk: bytes) -> None:
        assert self.on_chunk is not None
        self.has_streamed = True
        self.on_chunk(chunk)


class Sender:
    def __init__(
        self,
        unit: str,
        provider: Provider,
        recorder: Recorder,
        connection: LiveConnection,
        on_try: Callable[[Exchange], None] = lambda _: None,
    ) -> None:
        self._unit = unit
        self._provider = provider
        self._recorder = recorder
        self._connection = connection
        self._on_try = on_try
        self._cuts = cut_prompts.CutDetector(connection.transport.context_length)
        self._must_stop = False

    def send(self, call: Call, retries: Retries) -> Exchange:
        """Return the try that was answered, or the one with which the call failed for good, or raise Stopped.

        A try that failed after a part of its stream was passed on is returned too.
        """
        try:
            return self._reused(call) or self._send_with_retries(call, retries)
        finally:
            self._connection.failing.discard(self)

    def _url(self, call: Call) -> str:
        return f"{self._connection.transport.base_url}/{call.route.partition('/')[2] or call.form.path}"

    def _reused(self, call: Call) -> Exchange | None:
        """Copy the answer from the run that is reused, if that has one left for this request."""
        connection, recorder = self._connection, self._recorder
        answers = connection.reusable
        if not (found := answers and answers.take(self._unit, recorder.tag, self._url(call), call.route, call.body)):
            return None
        label, original = found
        exchange = read_try(self._unit, recorder.record_copy(call.number, original, reused=label), self._provider)
        connection.versions.change_in(exchange)  # so that the calls which are paid for keep to the same version
        connection.observe(exchange)
        self._on_try(exchange)
        return exchange

    def _send_with_retries(self, call: Call, retries: Retries) -> Exchange:
        connection, answers_before = self._connection, None
        while True:
            retries.others_were_answered = answers_before not in (None, connection.answers)
            retries.others_are_failing = bool(connection.failing - {self})
            exchange, advised = self._try(call, retries)
            if exchange.reply:
                connection.answers += 1
            if exchange.reply or exchange.gave_up:
                return exchange
            answers_before = connection.answers
            connection.failing.add(self)
            self._recorder.may_go_on()
            retries.count(exchange)
            failure = failure_of(exchange)
            is_unreached = exchange.outcome == "unsent" and not connection.was_reached
            if self._must_stop or is_unreached or failure == "setup":
                raise Stopped(f"{exchange.label}: {exchange.problem}{advice(exchange)}")
            if call.has_streamed:
                return exchange
            if failure == "lost" and retries.resent == len(RESEND_WAITS):
                raise Stopped(f"{exchange.label}: {exchange.problem}, in {retries.resent + 1} tries")
            if retries.wants_a_probe(exchange):
                self._probe(call, exchange, retries)
            self._wait(exchange, advised, retries)

    def _probe(self, call: Call, failed: Exchange, retries: Retries) -> None:
        probe, is_refusal = call.probe(), failure_of(failed) == "refusal"
        if probe is None:
            if is_refusal:  # a refused file is taken at the provider's word
                retries.answered_probes += 1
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
            self._recorder.on_wait(seconds, exchange.problem)
            throttle.pause(seconds)
        elif failure != "refusal" or not (retries.answered_probes or retries.probe_was_refused):
            shared = throttle.back_off(advised, exchange.problem)
            own = retries.own_wait() if failure == "outage" else 0.0
            self._recorder.on_wait(max(shared, own), exchange.problem)
            throttle.pause(own if own > shared else 0.0)  # this holds back no other unit

    def _try(self, call: Call, retries: Retries) -> tuple[Exchange, float]:
        """Make one try, and return it with the seconds that the provider advises to wait."""
        connection = self._connection
        self._recorder.may_go_on()
        request = HttpRequest(method="POST", uri=self._url(call), headers=self._recorded_headers(call), body=call.body)
        upload, on_chunk = call.upload() if call.upload else None, call.pass_on if call.on_chunk else None
        send = partial(connection.transport.send, upload=upload, headers=call.headers, on_chunk=on_chunk)
        fields = {"probe": call.is_probe, "route": call.route, "price": call.price and call.price.plain()}
        with connection.meter.reserve(demand_of(request)._replace(price=call.price)):
            connection.throttle.wait_for_turn()
            self._recorder.may_go_on()
            rule = partial(self._rule, call, retries)
            attempt = self._recorder.record_try(call.number, request, send, rule, **fields)
            exchange = read_try(self._unit, attempt, self._provider)
            connection.meter.add(exchange)
            connection.observe(exchange)
        connection.was_reached |= exchange.outcome != "unsent"
        if exchange.outcome in ("answered", "probe"):
            connection.throttle.answered()
        self._on_try(exchange)
        return exchange, _retry_after(attempt)

    def _recorded_headers(self, call: Call) -> Headers:
        if call.route:  # an SDK sends many headers, of which only these bear on the reply
            headers = {name: [call.headers[name]] for name in _API_VERSIONS if name in call.headers}
        else:
            headers = {name.lower(): [NOT_RECORDED] for name in call.headers}
        if not call.form.takes_an_upload:
            headers["content-type"] = ["application/json"]
        if self._provider.nonce_header:  # lets anyone ask the provider, later, whether it saw this request
            headers[self._provider.nonce_header] = [str(uuid.uuid4())]
        return headers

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
        # A program's calls are no one conversation, so only the server that is known to cut prompts is checked.
        may_cut = reply.from_ollama if call.route else provider_at(exchange.url) is COMPATIBLE
        if may_cut and (sign := self._cuts.check(call.form, call.request, reply)):
            return f"the server cuts prompts: {sign}; {cut_prompts.ADVICE}"
        return self._connection.versions.change_in(exchange)


def advice(exchange: Exchange) -> str:
    if exchange.status == 401 and provider_at(exchange.url) is MOONSHOT:
        return " (a key works in one region only: --provider moonshot is .ai, --provider moonshot-cn is .cn)"
    if exchange.status == 401 and not exchange.route:  # a recorded program sends its own key
        return f" (check the key in {provider_at(exchange.url).key_variable})"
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
