"""An exchange is a try as gates, budgets and evidence see it. All of it follows from the cassette."""

import json
import re
import sys
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from xplearn.core.data import canonical, parse
from xplearn.providers import version_1, version_2
from xplearn.providers.api_errors import ApiError
from xplearn.providers.formats import CHAT, format_at
from xplearn.providers.formats.base import MOST_TOKENS_AN_IMAGE, Extras, WireFormat, parse_reply
from xplearn.providers.formats.streams import is_stream, join
from xplearn.providers.json_forms import JsonForm, json_form_of
from xplearn.providers.prices import Price
from xplearn.providers.reply import CUT, Reply, Usage
from xplearn.providers.structured import PLAIN_JSON
from xplearn.providers.table import Provider
from xplearn.record.cassette import (
    Body,
    Cause,
    Headers,
    HttpRequest,
    HttpResponse,
    RequestAttempt,
    ResponseRecord,
    Status,
)
from xplearn.record.schema import load

_IMAGE = re.compile(r'(data:image/\w+;base64,|"image/\w+","data":")[A-Za-z0-9+/=]+')


class Demand(NamedTuple):
    """A demand is what a request asks of the provider: a model, a size of prompt and a limit on the reply."""

    model: str
    prompt_bytes: int
    """No tokenizer makes more tokens than this. Audio and images count as the most tokens that they can come to."""
    reply_limit: int | None
    streams: bool = False
    price: Price | None = None
    """The price is set where it was recorded with the request, and not in the manifest."""
    json_form: JsonForm | None = None
    extras: Extras = Extras()
    replies: int = 1
    only_scores: bool = False
    url: str = ""


@dataclass(frozen=True, slots=True)
class Exchange:
    unit: str
    call: int
    url: str
    form: WireFormat
    demand: Demand
    seconds: float
    outcome: Literal["answered", "error", "lost", "unsent", "set_aside", "probe"]
    """`set_aside` is a reply that was not used, and `probe` is a probe that was answered."""
    status: int | None = None
    reply: Reply | None = None
    """Only an answered try has one."""
    usage: Usage | None = None
    """The usage is what was billed for the try, even if the reply was not used."""
    error: ApiError | None = None
    problem: str = ""
    cause: Cause | None = None
    """The cause says why the call failed for good with this try. Such a failure counts as the agent's."""
    plain_json: bool = False
    """If true, the request asks for JSON in words, because the server refused a schema."""
    version: int = 3
    """The version is that of the cassette's format."""
    body: str = ""
    """The body and the headers are those of the response."""
    headers: Headers | None = None
    route: str = ""
    """Only the calls of a program have a route."""
    reused: bool = False
    """If true, the try was copied from another run, and so cost this one nothing."""
    sent_at: str = ""
    as_received: bool = False
    """If true, a user's SDK gets the response as it came, though the call failed with it."""

    @property
    def asked(self) -> str:
        return self.demand.model

    @property
    def gave_up(self) -> bool:
        return self.cause is not None

    @property
    def overflowed(self) -> bool:
        """Return whether the context had no room for the prompt, or for the reply, which was cut short of its limit."""
        if self.reply is None:
            return self.cause == "context_length"
        usage, limit = self.reply.usage, self.demand.reply_limit
        return self.reply.flaw == CUT and bool(usage and limit and 2 * usage.completion * self.demand.replies < limit)

    @property
    def flaw(self) -> str:
        """Return why the try gave no complete answer, or an empty text if it gave one."""
        return self.reply.flaw if self.reply else self.problem

    @property
    def label(self) -> str:
        return f"{self.unit} call {self.call}"

    @property
    def completion(self) -> Reply | None:
        """Return the reply, unless it is a transcript or embeddings, which have no ID for a gate to judge."""
        return self.reply if self.form.is_completion else None

    def without_text(self) -> "Exchange":
        """Return a copy with only what gates and totals need, which is small enough to keep for every call."""
        reply = self.reply and replace(self.reply, content="", reasoning="", tool_calls=(), items=(), logprobs=None)
        return replace(self, reply=reply, body="", headers=None)

    def for_an_sdk(self) -> HttpResponse:
        """Return the response for a user's SDK, which must take a call that has failed for good for an error."""
        status, headers, body = self.status or 200, self.headers or {}, self.body
        was_streamed = self.demand.streams and is_stream(body)
        shows_its_error = self.error and (status != 200 or (was_streamed and self.error.kind != "junk"))
        if not (self.reply or shows_its_error or self.as_received):
            # A program may well send its request again after a 502.
            status, headers = 400 if self.cause == "counted_as_failed" else 502, {}
            body = body if self.error and not was_streamed else json.dumps({"error": {"message": self.problem}})
        headers = {"content-type": ["application/json"]} | headers
        return HttpResponse(status=Status(code=status, message=""), headers=headers, body=Body(string=body))


def read_try(unit: str, attempt: RequestAttempt, provider: Provider) -> Exchange:
    intent, outcome = attempt.intent, attempt.outcome
    request = intent.request
    seconds = outcome.seconds if outcome else 0.0
    demand = demand_of(request)
    exchange = Exchange(
        unit,
        intent.call,
        sys.intern(request.uri),
        form_of(request),
        demand._replace(price=_price_in(canonical(intent.price))) if intent.price else demand,
        seconds,
        "lost",
        plain_json=PLAIN_JSON in request.body,
        version=intent.schema_version,
        route=sys.intern(intent.route),
        reused=bool(intent.reused),
        sent_at=intent.at,
    )
    if outcome is None and intent.reused:
        exchange = replace(exchange, outcome="unsent", problem="the process ended while the reply was being copied")
    elif outcome is None:
        exchange = replace(exchange, problem="the process ended before the reply was on disk")
    elif isinstance(outcome, ResponseRecord):
        exchange = _with_response(exchange, attempt, outcome, provider)
    else:
        exchange = replace(exchange, outcome="lost" if outcome.sent else "unsent", problem=outcome.reason)
    if intent.probe and exchange.reply:
        return replace(exchange, outcome="probe", reply=None)
    if intent.probe:
        return replace(exchange, problem=f"a probe: {exchange.problem}")
    if outcome and outcome.gave_up and not exchange.reply:
        return replace(exchange, cause=outcome.gave_up)
    return exchange


def _with_response(
    exchange: Exchange, attempt: RequestAttempt, received: ResponseRecord, provider: Provider
) -> Exchange:
    status, body = received.response.status.code, received.response.body.string
    if status == 200 and not body.strip():  # OpenRouter's keep-alive, then nothing
        return replace(exchange, status=status, problem="the connection closed before the reply came")
    response = unstreamed(received.response, exchange.form, exchange.demand)
    if response is None:
        return replace(exchange, status=status, problem="the stream ended before the reply was whole")
    parsed, cause = exchange.form.read(response, provider), None
    if exchange.version <= 2:
        parsed = version_2.migrated(parsed, response, exchange.form)
    if exchange.version == 1:
        parsed, cause = version_1.migrated(parsed, received.response, attempt.position, provider)
    ended = partial(replace, exchange, status=status, body=body, headers=response.headers, cause=cause)
    if isinstance(parsed, ApiError):
        return ended(outcome="error", error=parsed, problem=parsed.message, as_received=received.as_received)
    if exchange.demand.only_scores and (parsed.logprobs or parsed.content):
        # The text is the prompt's echo, and the reply was meant to end at its limit.
        parsed = replace(parsed, flaw="" if parsed.flaw == CUT else parsed.flaw, is_only_text=False)
    if received.set_aside:
        return ended(outcome="set_aside", usage=parsed.usage, problem=received.set_aside)
    return ended(outcome="answered", reply=parsed, usage=parsed.usage)


def unstreamed(response: HttpResponse, form: WireFormat, demand: Demand) -> HttpResponse | None:
    """Return the response with any stream joined into one body, or None if that stream was cut off."""
    if not (demand.streams and response.status.code == 200 and is_stream(response.body.string)):
        return response
    joined = join(response.body.string, form)
    return None if joined.is_cut else joined.in_place_of(response)


@lru_cache
def _price_in(recorded: bytes) -> Price:
    return load(Price, parse(recorded), "the price of a request")


def form_of(request: HttpRequest) -> WireFormat:
    """Return the request's wire format. A request to any other URL is read as a chat completion."""
    return format_at(request.uri) or CHAT


def demand_of(request: HttpRequest) -> Demand:
    return _demand_of(request.uri, request.body, form_of(request))


@lru_cache(maxsize=4)  # a live try is read several times in a row
def _demand_of(url: str, body: str, form: WireFormat) -> Demand:
    size = len(body.encode())
    size -= sum(max(image.end() - image.start() - MOST_TOKENS_AN_IMAGE, 0) for image in _IMAGE.finditer(body))
    try:
        fields = parse_reply(body)
        size += form.unsent_bytes(fields)
        return Demand(
            sys.intern(form.model_in(url, fields)),
            size,
            form.reply_limit(fields),
            form.streams(url, fields),
            json_form=json_form_of(fields),
            extras=form.extras(fields),
            replies=form.replies(fields),
            only_scores=form.only_scores(fields),
            url=sys.intern(url),
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        return Demand("", size, None)
