"""The gates on calls also judge another program's calls, as far as its cassette allows.

Our own runs refuse a reply that leaves a doubt. Another program did not, so a doubt here means "not checked".
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from urllib.parse import unquote

from xplearn.audit.findings import Findings
from xplearn.audit.vcr.calls import ForeignCall
from xplearn.core.data import brief, field_of
from xplearn.core.errors import NotChecked
from xplearn.core.text import counted, listed
from xplearn.gates.calls import CallGate, NoApiError, OfficialProvider, RequestedModel, UniqueReplies, WholeReplies
from xplearn.gates.model_names import is_providers_alias, same_model
from xplearn.providers.exchange import Exchange
from xplearn.providers.formats import CHAT, COMPLETIONS, GEMINI
from xplearn.providers.formats.base import parsed
from xplearn.providers.formats.streams import is_stream
from xplearn.providers.model import Model
from xplearn.providers.reply import EMPTY, INCOMPLETE, Reply
from xplearn.providers.table import COMPATIBLE, GOOGLE, OPENROUTER, Provider, host_of

_DEPLOYMENT = re.compile(r"/openai/deployments/([^/?]+)/")
_AZURE = re.compile(r".*\.(openai|cognitiveservices|ai)\.azure\.(com|us|cn)")
_ROUTER = re.compile(r"openrouter/(auto|free)|@preset/.*")
_MAY_OMIT_FIELDS = (COMPATIBLE, GOOGLE)  # Gemini's older replies have no ID, and the oldest name no model


def undeclared_model(aliases: Sequence[str]) -> Model:
    """Another program declares no model, so the gates go by each call's own host and model."""
    return Model.model_construct(provider=COMPATIBLE.name, aliases=list(aliases))


def judge(findings: Findings, calls: Sequence[ForeignCall], provider: Provider | None, aliases: Sequence[str]) -> None:
    model = undeclared_model(aliases)
    exchanges = [call.exchange for call in calls]
    hosts = sorted({host_of(exchange.url) for exchange in exchanges})
    if provider:
        findings.add_gates([OfficialProvider(provider=provider.name).judge(exchanges, model)])
    elif unknown := sorted({host_of(call.exchange.url) for call in calls if call.provider is COMPATIBLE}):
        detail = f"xplearn does not know which provider owns {listed(unknown)}"
        findings.add("gate official_provider", "not checked", detail)
    else:
        findings.add("gate official_provider", "passed", f"every call went to {listed(hosts)}")
    gates: list[tuple[CallGate, Callable[[ForeignCall, Reply], Exchange]]] = [
        (RequestedModel(), lambda call, reply: _with_the_name_asked(call, reply, aliases)),
        (WholeReplies(), _with_its_flaw),
        (UniqueReplies(), _if_a_copy_would_show),
    ]
    for gate, prepare in gates:
        _judge_replies(findings, gate, calls, prepare, model)
    findings.add_gates([NoApiError().judge(exchanges, model)])


def _judge_replies(
    findings: Findings,
    gate: CallGate,
    calls: Iterable[ForeignCall],
    prepare: Callable[[ForeignCall, Reply], Exchange],
    model: Model,
) -> None:
    """Judge each reply for which `prepare` does not raise NotChecked. One failure outweighs any number of doubts."""
    exchanges, doubts, has_replies = [], [], False
    for call in calls:
        try:
            if reply := call.exchange.reply:
                has_replies = True
                exchanges.append(prepare(call, reply))
            elif not call.exchange.error:
                raise NotChecked("the body of the reply was not recorded")
        except NotChecked as doubt:
            doubts.append(f"{call.exchange.label}: {doubt}")
    verdict, name = gate.judge(exchanges, model), f"gate {gate.name}"
    if not verdict.passed:
        findings.add(name, "failed", verdict.detail.replace("list it in model.aliases", "give its name with --alias"))
    elif not has_replies:
        findings.skip([name], doubts[0] if doubts else "every call ended in an error, so there is no reply to check")
    elif doubts:
        more = f"; {counted(len(doubts) - 1, 'more call')} could not be checked either" if len(doubts) > 1 else ""
        rest = f"; {counted(len(exchanges), 'other call')} passed" if exchanges else ""
        findings.add(name, "not checked", doubts[0] + more + rest)
    else:
        findings.add_gates([verdict])


def _with_the_name_asked(call: ForeignCall, reply: Reply, aliases: Sequence[str]) -> Exchange:
    """Return the try as if it had asked by the one name, of those that its request gives, which the reply bears."""
    exchange = call.exchange
    deployments = [unquote(name) for name in _DEPLOYMENT.findall(exchange.url)]
    fallbacks = field_of(parsed(call.interaction.request.body), "models")  # OpenRouter may answer with any of these
    given = [*deployments, exchange.asked, *(fallbacks if isinstance(fallbacks, list) else [])]
    names = [name for name in given if isinstance(name, str) and name]
    for name in names:
        if same_model(name, reply.model) or is_providers_alias(name, reply.model):
            return replace(exchange, demand=exchange.demand._replace(model=name))
    if any(same_model(alias, reply.model) for alias in aliases):
        return exchange
    if not reply.model:
        if call.provider in _MAY_OMIT_FIELDS:
            raise NotChecked("the server does not say which model answered")
    elif not names:
        raise NotChecked(f"{brief(reply.model)} answered, and the recorded request names no model")
    elif deployments or _AZURE.fullmatch(host_of(exchange.url)):
        raise NotChecked(
            f"{brief(reply.model)} answered for the Azure deployment {brief(names[0])}, "
            "whose name need not be its model's; if you expect that model, give its name with --alias"
        )
    elif any(map(_ROUTER.fullmatch, names)):
        raise NotChecked(f"{brief(reply.model)} answered, and the request leaves the choice to OpenRouter")
    return exchange


def _with_its_flaw(call: ForeignCall, reply: Reply) -> Exchange:
    """Return the try with only a flaw that its record really shows."""
    if call.is_pending:
        raise NotChecked("the call ran in the background, and the cassette ends before it finished")
    flaw = reply.flaw
    if flaw == EMPTY and any(map(_holds_other_output, reply.items)):
        flaw = ""
    elif flaw.startswith(f"{INCOMPLETE}: it finished with"):
        if reply.finish == "null" and _may_omit_its_ending(call, reply):
            raise NotChecked("the server does not say why the reply ended, so it may or may not have been cut off")
        ending = "nothing" if reply.finish == "null" else reply.finish
        flaw = f"it has {ending} where a finished reply says why it ended"
    if not flaw and not reply.id.strip() and call.provider in _MAY_OMIT_FIELDS:
        raise NotChecked("the reply came to its end, but the server gave it no ID")
    return replace(call.exchange, reply=replace(reply, flaw=flaw))


def _if_a_copy_would_show(call: ForeignCall, reply: Reply) -> Exchange:
    if call.exchange.form is GEMINI and not reply.id:
        raise NotChecked("the reply has neither an ID nor a date, so an equal answer cannot be told from a copy")
    return call.exchange


def _holds_other_output(message: dict[str, object]) -> bool:
    """Return whether a message holds sound, pictures or the older form of a tool call, none of which we ask for."""
    function_call, audio = message.get("function_call"), message.get("audio")
    return bool(field_of(function_call, "name") or field_of(audio, "data") or message.get("images"))


def _may_omit_its_ending(call: ForeignCall, reply: Reply) -> bool:
    """Return whether all of the reply arrived, from a server that is not known always to give a finish reason."""
    body = call.interaction.response.body.string
    arrived = not is_stream(body) or (reply.usage is not None and body.rstrip().endswith("[DONE]"))
    has_output = bool(reply.content.strip() or reply.tool_calls)
    is_lax = call.exchange.form in (CHAT, COMPLETIONS) and call.provider in (*_MAY_OMIT_FIELDS, OPENROUTER)
    return arrived and has_output and is_lax
