"""These functions find the calls to models among a cassette's interactions, and pair each with its final reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xplearn.audit.vcr.reading import Interaction
from xplearn.core.data import field_of
from xplearn.providers.exchange import Exchange, demand_of, form_of, read_try
from xplearn.providers.formats import CHAT, RESPONSES, format_at
from xplearn.providers.formats.base import WireFormat, parsed, text_in
from xplearn.providers.formats.streams import is_stream, join
from xplearn.providers.reply import Reply
from xplearn.providers.table import COMPATIBLE, GOOGLE, Provider, host_of, provider_at
from xplearn.record.cassette import HttpRequest, HttpResponse, RequestAttempt, RequestRecord, ResponseRecord

_POLL = re.compile(r"/responses/([\w-]+)(?:/cancel)?/?(?:\?|$)")
_UNFINISHED = ("queued", "in_progress")


@dataclass(frozen=True)
class ForeignCall:
    interaction: Interaction
    exchange: Exchange
    polls: Sequence[Interaction]
    """These later interactions asked how a call in background mode was getting on."""
    is_pending: bool
    """A call is pending if it ran in the background, and the cassette ends before it did."""

    @property
    def provider(self) -> Provider:
        return _provider_at(self.exchange.url)


def model_calls(everything: Sequence[Interaction], name: str, provider: Provider | None) -> list[ForeignCall]:
    """Return the tries, each call numbered by its first interaction. The same request after an error is a new try."""
    polls: dict[tuple[str, str], list[Interaction]] = {}
    for interaction in everything:
        if poll := _POLL.search(interaction.request.uri):
            polls.setdefault((host_of(interaction.request.uri), poll[1]), []).append(interaction)
    calls = []
    unanswered: dict[tuple[str, str], int] = {}
    for interaction in filter(_is_model_call, everything):
        request = interaction.request
        response = _joined(interaction.response, form_of(request))
        own_polls, is_pending = [], False
        if form_of(request) is RESPONSES and _is_in_background(request.body, body := parsed(response.body.string)):
            response_id = text_in(body.get("id"))
            own_polls = polls.pop((host_of(request.uri), response_id), [])
            final = _first_finished(response_id, [response, *(poll.response for poll in own_polls)])
            response, is_pending = final or response, final is None
        number = unanswered.pop((request.uri, request.body), interaction.number)
        exchange = exchange_of(name, number, request, response, provider or _provider_at(request.uri))
        if exchange.reply is None:
            unanswered[request.uri, request.body] = number
        calls.append(ForeignCall(interaction, exchange, own_polls, is_pending))
    return calls


def exchange_of(file: str, number: int, request: HttpRequest, response: HttpResponse, provider: Provider) -> Exchange:
    """Return another program's request and response in the form that the gates read."""
    asked = RequestRecord(schema_version=3, call=number, at="", request=request)
    return read_try(file, RequestAttempt(asked, ResponseRecord(call=number, seconds=0.0, response=response)), provider)


def _provider_at(url: str) -> Provider:
    return provider_at(url, GOOGLE)


def _is_model_call(interaction: Interaction) -> bool:
    request, response = interaction.request, interaction.response
    form = format_at(request.uri)
    is_redirect = response.status.code in (307, 308)  # the client sends the request again, as the next interaction
    if request.method != "POST" or form is None or not form.is_completion or is_redirect:
        return False
    # Mail, chat and survey services have a /messages, a /responses or a /completions too.
    return (
        form is CHAT
        or _provider_at(request.uri) is not COMPATIBLE
        or bool(demand_of(request).model)
        or isinstance(form.read(_joined(response, form), COMPATIBLE), Reply)
    )


def _joined(response: HttpResponse, form: WireFormat) -> HttpResponse:
    body = response.body.string
    return join(body, form).in_place_of(response) if is_stream(body) else response


def _is_in_background(request: str, body: Any) -> bool:
    is_response = field_of(body, "object") == "response"
    return is_response and (body.get("background") is True or field_of(parsed(request), "background") is True)


def _first_finished(response_id: str, responses: Sequence[HttpResponse]) -> HttpResponse | None:
    for response in (_joined(one, RESPONSES) for one in responses):
        body = parsed(response.body.string)
        if field_of(body, "id") == response_id and body.get("status") not in _UNFINISHED:
            return response
    return None
