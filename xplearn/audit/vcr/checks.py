"""This module audits a vcrpy cassette: it applies the provider gates, totals the usage and looks for leaked keys."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xplearn.audit.findings import Findings
from xplearn.audit.foreign import judge_calls
from xplearn.audit.vcr.reading import Interaction, interactions
from xplearn.audit.vcr.secrets import account_headers, leaked_keys
from xplearn.core.errors import Mismatch
from xplearn.gates.calls import OfficialProvider
from xplearn.providers.exchange import Exchange, form_of, read_try
from xplearn.providers.formats import format_at
from xplearn.providers.formats.streams import is_stream, join
from xplearn.providers.table import COMPATIBLE, Provider, host_of, provider_at
from xplearn.providers.usage import TotalUsage
from xplearn.record.cassette import RequestRecord, ResponseRecord, Try
from xplearn.record.redaction import scrub_error

CANNOT_PROVE = [
    "That a provider sent these replies, or that nothing was edited: a vcrpy cassette has no hashes.",
    "That these are all the calls: vcrpy records no timeout and no dropped connection.",
    "That any result follows from these calls: the cassette does not say what was done with them.",
]
MOST_LEAKS_SHOWN = 5


def audit_cassette(path: Path, document: Any, provider: Provider | None, aliases: Sequence[str]) -> Findings:
    findings = Findings(f"the vcrpy cassette {path}", CANNOT_PROVE)
    everything = list(interactions(document, path))
    calls = [interaction for interaction in everything if _is_model_call(interaction)]
    findings.check("secrets", lambda: _check_secrets(everything, path))
    if not calls:
        findings.skip(["gates"], "the cassette holds no call to /chat/completions, /responses or /messages")
        return findings
    exchanges = _exchanges(calls, path.name, provider)
    unknown = sorted({host_of(exchange.url) for exchange in exchanges if provider_at(exchange.url) is COMPATIBLE})
    if provider is None and unknown:
        detail = f"{', '.join(unknown[:5])}: not a provider's host that xplearn knows; --provider demands one"
        findings.add("gate official_provider", "not checked", detail)
    elif provider is None:
        hosts = ", ".join(sorted({host_of(exchange.url) for exchange in exchanges}))
        findings.add("gate official_provider", "passed", f"every request went to {hosts}")
    judge_calls(findings, exchanges, OfficialProvider(provider=provider.name) if provider else None, aliases)
    if others := len(everything) - len(calls):
        findings.add("other interactions", "not checked", f"{others:,} that ask no model for a reply, except for keys")
    findings.figures = TotalUsage.of(exchanges, None)
    findings.checks = [replace(check, detail=scrub_error(check.detail, [])) for check in findings.checks]
    return findings


def _is_model_call(interaction: Interaction) -> bool:
    form = format_at(interaction.request.uri)
    return interaction.request.method == "POST" and form is not None and form.is_completion


def _exchanges(calls: list[Interaction], name: str, provider: Provider | None) -> list[Exchange]:
    """Return the tries, each call numbered by its first interaction. The same request after an error is a new try."""
    exchanges = []
    unanswered: dict[tuple[str, str], int] = {}
    for interaction in calls:
        request, response = interaction.request, interaction.response
        if is_stream(response.body.string):
            response = join(response.body.string, form_of(request)).in_place_of(response)
        call = unanswered.pop((request.uri, request.body), interaction.number)
        attempt = Try(
            RequestRecord(schema_version=2, call=call, at="", request=request),
            ResponseRecord(call=call, seconds=0.0, response=response),
        )
        exchanges.append(read_try(name, attempt, provider or provider_at(request.uri)))
        if exchanges[-1].reply is None:
            unanswered[request.uri, request.body] = call
    return exchanges


def _check_secrets(everything: list[Interaction], path: Path) -> str:
    leaks = [f"interaction {found.number}, {place}" for found in everything for place in leaked_keys(found)]
    if leaks:
        more = f"; and {len(leaks) - MOST_LEAKS_SHOWN:,} more" if len(leaks) > MOST_LEAKS_SHOWN else ""
        raise Mismatch(
            f"{path} holds what looks like a key, to be revoked: {'; '.join(leaks[:MOST_LEAKS_SHOWN])}{more}"
        )
    accounts = sorted({name for interaction in everything for name in account_headers(interaction)})
    caveat = f", but these headers can identify an account: {', '.join(accounts)}" if accounts else ""
    return f"nothing that looks like a key in {len(everything):,} interactions{caveat}"
