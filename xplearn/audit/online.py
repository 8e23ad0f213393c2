"""`audit --online` asks a provider to vouch for a run's calls."""

import json
import math
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import brief, differences, parse
from xplearn.core.errors import BadInput, Mismatch, NotChecked, Stopped
from xplearn.core.text import counted
from xplearn.gates.model_names import is_providers_alias
from xplearn.providers.access import Access, access_to
from xplearn.providers.api_errors import ApiError
from xplearn.providers.exchange import Exchange
from xplearn.providers.formats import CHAT
from xplearn.providers.model import Model, Server
from xplearn.providers.reply import Reply
from xplearn.providers.table import MOONSHOT, OPENAI, OPENROUTER, PROVIDERS, Provider, host_of, provider_at
from xplearn.providers.throttle import Throttle
from xplearn.providers.transport import Transport
from xplearn.providers.variables import Variables
from xplearn.record.cassette import HttpRequest, HttpResponse, ResponseRecord
from xplearn.record.recorder import NoResponse
from xplearn.record.stop_signal import StopSignal

TIMEOUT = 60.0


class _Unknown(Exception):
    """The provider can say nothing about this call."""


class _ProviderQueries:
    """Queries go to one provider, and wait out its rate limit."""

    def __init__(self, transport: Transport, provider: Provider) -> None:
        self._transport = transport
        self._provider = provider
        self._throttle = Throttle(StopSignal(), None)

    def ask(self, path: str, body: object = None) -> HttpResponse:
        request = HttpRequest(
            method="POST" if body else "GET",
            uri=f"{self._transport.base_url}/{path}",
            headers={"content-type": ["application/json"]} if body else {},
            body=json.dumps(body) if body else "",
        )
        try:
            while True:
                self._throttle.wait_for_turn()
                response = self._transport.send(request)
                if response.status.code == 404:
                    raise _Unknown("the provider shows no such call to this key")
                if response.status.code == 200:
                    self._throttle.answered()
                    return response
                error = CHAT.read(response, self._provider)
                assert isinstance(error, ApiError)
                if error.kind != "rate_limit":
                    raise NotChecked(f"the provider did not answer: {error.message}")
                self._throttle.back_off(0, error.message)
        except (NoResponse, Stopped) as error:
            raise NotChecked(str(error)) from None


@dataclass(frozen=True)
class _Call:
    exchange: Exchange
    reply: Reply
    request: HttpRequest
    response: HttpResponse

    @property
    def id(self) -> str:
        """Return the reply's ID if it is URL-safe. An untrusted record must not send our key to another endpoint."""
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,200}", self.reply.id):
            raise Mismatch(f"id: {brief(self.reply.id)} is not an ID of this provider")
        return self.reply.id


def _field(response: HttpResponse, key: str) -> Any:
    try:
        return parse(response.body.string)[key]
    except (ValueError, LookupError, TypeError):
        raise NotChecked(f"the provider's answer has no {brief(key)}") from None


def _moonshot(queries: _ProviderQueries, call: _Call) -> str:
    nonce = "".join(call.request.headers.get(str(MOONSHOT.nonce_header), []))
    timestamp, signature = (call.response.header(f"msh-request-{name}") for name in ("timestamp", "signature"))
    if not (nonce and signature and re.fullmatch(r"[0-9]{1,18}", timestamp)):
        raise _Unknown("no signature was recorded")
    question = {"nonce": nonce, "timestamp": int(timestamp), "model": call.exchange.asked, "signature": signature}
    if _field(queries.ask("signatures/verify", question), "valid") is not True:
        raise Mismatch("msh-request-signature: the provider says that it is not valid")
    return nonce


def _openrouter(queries: _ProviderQueries, call: _Call) -> str:
    theirs, usage = _field(queries.ask(f"generation?id={call.id}"), "data"), call.reply.usage
    if not isinstance(theirs, dict) or not isinstance(theirs.get("model"), str):
        raise NotChecked("the provider's answer names no model")
    names = call.reply.model, theirs["model"]
    if not (is_providers_alias(*names) or is_providers_alias(*reversed(names))):
        raise Mismatch(f"model: recorded {brief(call.reply.model)}, but the provider has {brief(theirs['model'])}")
    ours = {"native_tokens_prompt": usage and usage.prompt, "native_tokens_completion": usage and usage.completion}
    own_charge = None if usage is None or usage.billed is None else usage.billed - usage.upstream
    for key, recorded in (ours | {"total_cost": own_charge}).items():
        stated = theirs.get(key)
        if isinstance(stated, int | float) and not (
            isinstance(recorded, int | float) and math.isclose(recorded, stated, abs_tol=1e-6)
        ):
            raise Mismatch(f"usage: recorded {brief(recorded)}, but the provider has {key} {brief(stated)}")
    return call.id


def _openai(queries: _ProviderQueries, call: _Call) -> str:
    if '"store":true' not in call.request.body:  # inside a message, the quotes would be escaped
        raise _Unknown("it was not stored; an author opts in with --set model.parameters.store=true")
    form = call.exchange.form
    theirs = form.read(queries.ask(f"{form.path}/{call.id}"), OPENAI)
    if not isinstance(theirs, Reply):
        raise NotChecked("the provider's answer is no completion")
    recorded, stored = (
        {"id": r.id, "model": r.model, "content": r.content, "total_tokens": r.usage and r.usage.total}
        for r in (call.reply, theirs)
    )
    if first := next(differences(recorded, stored), None):
        name, ours, has = first
        raise Mismatch(f"{name}: recorded {ours}, but the provider has {has}")
    return call.id


# Each function returns the nonce or ID that the provider vouched for, which no second call may have.
_METHODS: dict[str, tuple[Callable[[_ProviderQueries, _Call], str], str]] = {
    MOONSHOT.name: (
        _moonshot,
        "that it took a request with this nonce for this model at this time; not the ID, the content or success",
    ),
    OPENROUTER.name: (_openrouter, "the ID, the model, the tokens and the cost; not the prompt or the content"),
    OPENAI.name: (_openai, "the ID, the model, the content and the tokens; not the prompt"),
}


def ask_provider(record: RunRecord, model: Model, base_url: str | None, variables: Variables) -> str:
    """Ask each provider about its own calls, and no others. `base_url` stands for the run's own server."""
    by_server: dict[Server | None, list[_Call]] = {}
    for call in _answered_calls(record):
        exchange = call.exchange
        server = None if exchange.route else model.server_for(exchange.url, exchange.asked)
        by_server.setdefault(server, []).append(call)
    findings, is_whole = [], True
    for server, calls in (by_server or {None: []}).items():
        recorded, named = (server.base_url, None) if server else (record.base_urls[-1], base_url)
        try:
            findings.append(_ask_one((server or model).provider, recorded, named, calls, variables))
        except (NotChecked, BadInput) as doubt:
            if len(by_server) <= 1:
                raise
            findings.append(f"{counted(len(calls), 'call')} to {host_of(recorded)}: {doubt}")
            is_whole = False
    if not is_whole:
        raise NotChecked(". ".join(findings))
    return ". ".join(findings)


def _ask_one(name: str, recorded: str, named: str | None, calls: list[_Call], variables: Variables) -> str:
    if name not in _METHODS:
        raise NotChecked(f"only Moonshot, OpenRouter and OpenAI can be asked, and the provider is {name}")
    provider, (vouch, covers) = PROVIDERS[name], _METHODS[name]
    access = _access(provider, recorded, named, variables)
    vouched: dict[str, str] = {}
    unknown = []
    with closing(Transport(access, TIMEOUT)) as transport:
        queries = _ProviderQueries(transport, provider)
        for call in calls:
            label = call.exchange.label
            try:
                mark = vouch(queries, call)
            except _Unknown as reason:
                unknown.append(f"{label}: {reason}")
                continue
            except Mismatch as error:
                raise Mismatch(f"{label}: {error}") from None
            if vouched.setdefault(mark, label) != label:
                raise Mismatch(f"{label}: borrows the proof of {vouched[mark]}, and two real calls never share one")
    host = host_of(access.base_url) + (
        "" if provider_at(access.base_url) is provider else ", which is no official host,"
    )
    summary = f"{host} vouches for {len(vouched)} of {len(calls)} calls"
    if unknown or not calls:
        raise NotChecked("; ".join([summary, *unknown[:1]]))
    return f"{summary}. That covers {covers}"


def _access(provider: Provider, recorded: str, named: str | None, variables: Variables) -> Access:
    """Return the access to a URL that the user named or that our own table lists. A record picks at most the region."""
    if named:
        access = access_to(named, "flag", variables)
    elif own := next((url for url in provider.urls.values() if host_of(url) == host_of(recorded)), None):
        access = access_to(own, "campaign", variables)
    else:
        raise NotChecked(f"the run called {host_of(recorded)}, no official host; to ask there, give --base-url")
    access.require_key()
    return access


def _answered_calls(record: RunRecord) -> list[_Call]:
    return [
        _Call(exchange, exchange.completion, attempt.intent.request, attempt.outcome.response)
        for attempt, exchange in record.tries()
        if exchange.completion and isinstance(attempt.outcome, ResponseRecord)
    ]
