"""A call is sent until it is answered or has failed for good. Every try is recorded."""

import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn
from urllib.parse import unquote

from xplearn.core.errors import Stopped
from xplearn.providers import cut_prompts
from xplearn.providers.api_errors import SHARED_CONTEXT
from xplearn.providers.connection import LiveConnection
from xplearn.providers.exchange import Exchange, demand_of, read_try
from xplearn.providers.formats import MESSAGES, RESPONSES
from xplearn.providers.formats.as_messages import as_messages
from xplearn.providers.formats.base import LIMIT_PARAMETERS, WireFormat
from xplearn.providers.formats.messages import VERSION_HEADER
from xplearn.providers.held_stream import HeldStream
from xplearn.providers.json_forms import JsonForm
from xplearn.providers.prices import Price
from xplearn.providers.retries import (
    GREETING,
    NOTHING_WRITTEN,
    RESEND_WAITS,
    Failure,
    Retries,
    counts_tokens,
    failure_of,
    has_a_passing_status,
    is_a_gateways_page,
    retry_after,
    why_partial,
    wrote_nothing,
)
from xplearn.providers.reuse import place_of
from xplearn.providers.structured import AS_TEXT, asking_for_json
from xplearn.providers.table import COMPATIBLE, MOONSHOT, Provider, provider_at
from xplearn.providers.throttle import LONGEST_WAIT
from xplearn.record.cassette import (
    Cause,
    Headers,
    HttpRequest,
    HttpResponse,
    RequestAttempt,
    ResponseRecord,
    RetryDecision,
)
from xplearn.record.journal import StuckCall
from xplearn.record.recorder import Recorder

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
    on_headers: Callable[[Headers], None] | None = None
    """This callback gets the headers of each try that streams, before any of its chunks."""
    has_streamed: bool = False
    with_schema: dict[str, Any] | None = None
    """Where the client may ask for JSON in another form, this is the chat request with its schema."""

    def __post_init__(self) -> None:
        self.body = self.body or json.dumps(self.request, ensure_ascii=False, separators=(",", ":"))
        if self.form.key_header:
            self._move_the_key_to_its_header()

    def _move_the_key_to_its_header(self) -> None:
        """Take a key out of the route, which is recorded."""
        path, _, query = self.route.partition("?")
        pairs = query.split("&")
        if keys := [pair for pair in pairs if pair.startswith("key=")]:
            rest = "&".join(pair for pair in pairs if pair not in keys)
            self.route = f"{path}?{rest}" if rest else path
            self.headers = {self.form.key_header: unquote(keys[0].removeprefix("key=")), **self.headers}

    @property
    def model(self) -> str:
        """Return the name of the model that is asked for, or an empty text if the call names none."""
        try:
            return self.form.model_in(self.route, self.request)
        except KeyError:
            return ""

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

    def send(self, call: Call, failures: int = 0) -> Exchange:
        """Return the try that was answered, or the one with which the call failed for good, or raise Stopped.

        A try that failed after a part of its stream was passed on is returned too, and counts among the `failures`
        when the call is sent again.
        """
        return self._reused(call) or self._send_with_retries(call, Retries(self._connection.has_answers, failures))

    def _url(self, call: Call) -> str:
        return f"{self._connection.transport.base_url}/{call.route.partition('/')[2] or call.form.path}"

    def _reused(self, call: Call) -> Exchange | None:
        """Copy the answer from the run that is reused, if that has one left for this request."""
        connection, recorder = self._connection, self._recorder
        answers = connection.reusable
        place = place_of(self._url(call), call.route, connection.server)
        if not (found := answers and answers.take(self._unit, recorder.tag, place, call.body, bool(call.route))):
            return None
        label, original = found
        if not connection.meter.token_counts.admit(read_try(self._unit, original, self._provider)):
            return None
        exchange = read_try(self._unit, recorder.record_copy(call.number, original, reused=label), self._provider)
        connection.versions.change_in(exchange)  # so that the calls which are paid for keep to the same version
        if form := exchange.demand.json_form:
            connection.json_forms.settle(form)
        connection.observe(exchange)
        self._on_try(exchange)
        return exchange

    def _send_with_retries(self, call: Call, retries: Retries) -> Exchange:
        connection = self._connection
        while True:
            exchange, advised = self._try(call, retries)
            connection.has_answers |= exchange.reply is not None
            if exchange.reply or exchange.gave_up:
                return exchange
            self._recorder.may_go_on()
            failure = self._failure_of(exchange)
            retries.count(exchange, failure)
            is_unreached = exchange.outcome == "unsent" and not connection.was_reached
            if self._must_stop or is_unreached or failure == "setup":
                raise Stopped(f"{exchange.label}: {exchange.problem}{self._advice(exchange)}")
            if call.has_streamed:
                return exchange
            if not retries.are_used_up(failure):
                self._wait(exchange, failure, advised, retries)
                if failure == "empty":
                    should_probe = counts_tokens(exchange.usage) and retries.is_greeting_due
                    retries.server_writes = should_probe and self._writes_a_greeting(call, exchange, retries)
            elif not (failure == "refusal" and self._passes_without_schema(call, exchange, retries)):
                is_doubtful = failure == "refusal" and not (connection.has_answers or advice(exchange))
                hint = self._advice(exchange) + ("; check the model and its parameters" if is_doubtful else "")
                self._stop_at(exchange, f"{exchange.problem}, in {retries.resent[failure] + 1} tries{hint}")

    def _advice(self, exchange: Exchange) -> str:
        server = self._connection.server
        return (f" (at {server.address})" if server else "") + advice(exchange, self._connection.transport.key_variable)

    def _failure_of(self, exchange: Exchange) -> Failure:
        """Return the kind of a failed try, given what the run has seen. The strict protocol gives no second chance."""
        connection, failure = self._connection, failure_of(exchange)
        if failure != "setup" or connection.is_strict:
            return failure
        if has_a_passing_status(exchange):
            return "outage"
        if is_a_gateways_page(exchange) and connection.has_answers:
            return "outage" if exchange.url in connection.answered_urls else "refusal"  # a new URL may be wrong
        return failure

    def _stop_at(self, exchange: Exchange, problem: str) -> NoReturn:
        """Stop at a request that keeps failing for no known reason, and that the user may count as failed."""
        reason = f"{exchange.label}: {problem}"
        if exchange.outcome != "unsent" and not self._connection.is_strict:
            self._connection.stuck[reason] = StuckCall(unit=exchange.unit, call=exchange.call)
        raise Stopped(reason)

    def _passes_without_schema(self, call: Call, refused: Exchange, retries: Retries) -> bool:
        """Probe whether the schema is what a server refuses, where it does not say. A call has at most one probe."""
        form = refused.demand.json_form
        if not (call.with_schema and form and self._may_be_refused(form)) or retries.passes_without_schema:
            return False
        plain = asking_for_json(call.with_schema, AS_TEXT)
        probe = replace(call, request=as_messages(plain) if call.form is MESSAGES else plain, body="", is_probe=True)
        retries.passes_without_schema = self._try(probe, retries)[0].outcome == "probe"
        return retries.passes_without_schema

    def _writes_a_greeting(self, call: Call, empty: Exchange, retries: Retries) -> bool:
        """Probe whether the server writes after a prompt as long as this. If so, the model has nothing to say."""
        if empty.demand.extras.conversation:  # the server would keep the probe as a part of it
            return False
        retries.greetings += 1
        request = call.form.continued(call.request, GREETING)
        probe = replace(call, request=request, body="", is_probe=True, on_chunk=None, on_headers=None)
        return self._try(probe, retries)[0].outcome == "probe"

    def _wait(self, exchange: Exchange, failure: Failure, advised: float, retries: Retries) -> None:
        throttle = self._connection.throttle
        if failure in RESEND_WAITS:
            shared, own = 0.0, max(retries.next_wait(failure), min(advised, LONGEST_WAIT))
        else:
            try:
                shared = throttle.back_off(advised, exchange.problem)
            except Stopped as stop:
                self._stop_at(exchange, str(stop))
            own = retries.own_wait() if failure == "outage" else 0.0
        self._recorder.on_wait(max(shared, own), exchange.problem)
        throttle.pause(own if own > shared else 0.0)  # this holds back no other unit

    def _try(self, call: Call, retries: Retries) -> tuple[Exchange, float]:
        """Make one try, and return it with the seconds that the provider advises to wait."""
        connection = self._connection
        self._recorder.may_go_on()
        request = HttpRequest(method="POST", uri=self._url(call), headers=self._recorded_headers(call), body=call.body)
        upload = call.upload() if call.upload else None
        on_chunk = HeldStream(call.pass_on, call.form).add if call.on_chunk else None
        send = partial(
            connection.transport.send,
            upload=upload,
            headers=call.headers,
            on_chunk=on_chunk,
            on_headers=call.on_headers,
        )
        fields = {"probe": call.is_probe, "route": call.route, "price": call.price and call.price.plain()}
        with connection.meter.reserve(demand_of(request)._replace(price=call.price)), connection.throttle.turn():
            self._recorder.may_go_on()
            attempt, exchange = self._record(call, retries, request, send, fields)
            connection.meter.add(exchange)
            connection.observe(exchange)
            if failure_of(exchange) == "rate_limit":
                connection.throttle.rate_limited()
        connection.was_reached |= exchange.outcome != "unsent"
        if exchange.outcome in ("answered", "probe"):
            connection.throttle.answered()
            connection.answered_urls.add(exchange.url)
        self._on_try(exchange)
        advised = retry_after(attempt.outcome.response) if isinstance(attempt.outcome, ResponseRecord) else 0.0
        return exchange, max(advised, exchange.error.retry_delay if exchange.error else 0.0)

    def _recorded_headers(self, call: Call) -> Headers:
        if call.route:  # an SDK sends many headers, of which only these bear on the reply
            headers = {name: [call.headers[name]] for name in _API_VERSIONS if name in call.headers}
        else:
            headers = {name.lower(): [NOT_RECORDED] for name in call.headers}
            if call.form is MESSAGES:
                headers = VERSION_HEADER | headers
        if not call.form.takes_an_upload:
            headers["content-type"] = ["application/json"]
        if self._provider.nonce_header:  # lets anyone ask the provider, later, whether it saw this request
            headers[self._provider.nonce_header] = [str(uuid.uuid4())]
        return headers

    def _record(
        self,
        call: Call,
        retries: Retries,
        request: HttpRequest,
        send: Callable[[HttpRequest], HttpResponse],
        fields: dict[str, Any],
    ) -> tuple[RequestAttempt, Exchange]:
        """Send and record a try. Its reply is read a second time only if a decision has changed what it means."""
        unchanged: list[Exchange] = []

        def decide(attempt: RequestAttempt) -> RetryDecision:
            exchange = read_try(self._unit, attempt, self._provider)
            decision = self._decide(call, retries, attempt, exchange)
            if not any(decision):
                unchanged.append(exchange)
            return decision

        attempt = self._recorder.record_try(call.number, request, send, decide, **fields)
        return attempt, unchanged[0] if unchanged else read_try(self._unit, attempt, self._provider)

    def _decide(self, call: Call, retries: Retries, attempt: RequestAttempt, exchange: Exchange) -> RetryDecision:
        """Decide about a try before it is written, so that no crash can come between a reply and this decision."""
        self._must_stop = False
        if call.is_probe:
            return RetryDecision(set_aside=self._why_a_probe_failed(call, attempt))
        if exchange.reply is None:
            cause = self._cause_of(call, exchange, retries)
            # Only the Responses API has a reply that says that it failed. An SDK must take any other for an error.
            is_a_failed_response = call.form is RESPONSES and exchange.status == 200
            return RetryDecision(gave_up=cause, as_received=cause is not None and is_a_failed_response)
        if reason := self._is_no_answer(call, exchange, retries.server_writes) or self._lacks_a_field(exchange):
            return RetryDecision(set_aside=reason)
        if reason := self._wrong_setup(call, exchange):
            self._must_stop = True
            return RetryDecision(set_aside=reason)
        form = exchange.demand.json_form
        if form and not self._connection.json_forms.settle(form) and call.with_schema:
            return RetryDecision(set_aside="the run asks for this schema in another form", gave_up="schema_refused")
        return RetryDecision()

    def _why_a_probe_failed(self, call: Call, attempt: RequestAttempt) -> str | None:
        """Return why a probe's reply is no answer. It is read as a call's, since a probe's exchange keeps no reply."""
        as_a_call = RequestAttempt(attempt.intent.model_copy(update={"probe": False}), attempt.outcome)
        exchange = read_try(self._unit, as_a_call, self._provider)
        return self._is_no_answer(call, exchange, server_writes=False) if exchange.reply else None

    def _cause_of(self, call: Call, exchange: Exchange, retries: Retries) -> Cause | None:
        """Return why the call fails for good with this try, or None if nothing shows that it must."""
        error = exchange.error
        if error is None or error.kind != "request":
            return None
        if error.cause in (None, "schema_refused"):
            return "schema_refused" if self._refuses_the_schema(call, exchange, retries) else None
        is_doubtful = exchange.status == 500 or SHARED_CONTEXT in error.message.lower()
        may_pass = is_doubtful and not (retries.are_used_up("refusal") or self._connection.is_strict)
        return None if may_pass else error.cause

    def _refuses_the_schema(self, call: Call, exchange: Exchange, retries: Retries) -> bool:
        forms, form = self._connection.json_forms, exchange.demand.json_form
        if form is None or exchange.error is None:
            return False
        says_so = exchange.error.cause == "schema_refused"
        if forms.level_for(form) != form.level:  # another call has found out meanwhile
            return says_so or call.with_schema is not None
        is_shown = (says_so and retries.was_refused_repeatedly) or retries.passes_without_schema
        if not (is_shown and self._may_be_refused(form)):
            return False
        forms.note_refusal(form, has_json_mode=call.form is not MESSAGES)
        return True

    def _may_be_refused(self, form: JsonForm) -> bool:
        return form.level != AS_TEXT and not self._connection.json_forms.was_answered(form)

    def _is_no_answer(self, call: Call, exchange: Exchange, server_writes: bool) -> str | None:
        """Return why a reply is the provider's failure, or None if it is the model's answer."""
        assert exchange.reply is not None
        if self._connection.is_strict:
            return None
        wants_no_reply = any(call.request.get(key) == 0 for key in LIMIT_PARAMETERS)
        is_the_models_choice = server_writes and counts_tokens(exchange.usage)
        if wrote_nothing(exchange.reply) and not (wants_no_reply or is_the_models_choice):
            return NOTHING_WRITTEN
        if not self._connection.meter.token_counts.admit(exchange):
            return NOTHING_WRITTEN
        return why_partial(exchange.reply)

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
        if not self._connection.is_strict and (reason := self._connection.meter.token_counts.misplaced_trust(exchange)):
            return reason
        return self._connection.versions.change_in(exchange)


def advice(exchange: Exchange, key_variable: str = "") -> str:
    if exchange.status == 401 and provider_at(exchange.url) is MOONSHOT:
        return " (a key works in one region only: --provider moonshot is .ai, --provider moonshot-cn is .cn)"
    if exchange.status == 401 and not exchange.route:  # a recorded program sends its own key
        return f" (check the key in {key_variable or provider_at(exchange.url).key_variable})"
    if exchange.status == 404 and "parameters" in exchange.problem:
        return " (no host of this model takes all of its parameters; model.temperature = false leaves that one out)"
    if exchange.status == 404:
        return " (check the model's name, and that the base URL ends as the server wants, often in /v1)"
    return ""
