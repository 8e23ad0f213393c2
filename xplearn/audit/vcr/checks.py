"""The audit of a vcrpy cassette applies the gates on calls, totals the usage and looks for leaked keys."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xplearn.audit.findings import Findings
from xplearn.audit.vcr.calls import model_calls
from xplearn.audit.vcr.gates import judge
from xplearn.audit.vcr.reading import Interaction, OtherEntry, interactions
from xplearn.audit.vcr.secrets import account_headers, leaked_keys
from xplearn.core.errors import Mismatch
from xplearn.core.text import counted, listed
from xplearn.providers.exchange import Exchange
from xplearn.providers.table import Provider, host_of
from xplearn.providers.usage import TotalUsage
from xplearn.record.redaction import scrub_error

CANNOT_PROVE = [
    "That a provider sent these replies, or that nothing was edited: a vcrpy cassette has no hashes.",
    "That these are all the calls: vcrpy records no timeout and no dropped connection.",
    "That any result follows from these calls: the cassette does not say what was done with them.",
]
LONGEST_DETAIL = 2000  # a host or a header in someone's file can have any length
READABLE_CALL = (
    "call in a format that xplearn reads "
    "(OpenAI's Chat Completions, Completions or Responses, Anthropic's Messages, or Gemini's generateContent)"
)


def audit_cassette(
    path: Path, name: str, document: Any, provider: Provider | None, aliases: Sequence[str]
) -> tuple[Findings, list[Exchange]]:
    """Return the findings, which call the file by `name`, and the tries that their figures total."""
    findings = Findings(f"the vcrpy cassette {path}", CANNOT_PROVE)
    everything = list(interactions(document, path))
    over_http = [entry for entry in everything if isinstance(entry, Interaction)]
    calls = model_calls(over_http, name, provider)
    exchanges = [call.exchange.without_text() for call in calls]
    findings.check("secrets", lambda: _check_secrets(everything, name))
    if calls:
        judge(findings, calls, provider, aliases)
        findings.figures = TotalUsage.of(exchanges, None)
    else:
        findings.skip(["gates"], f"the cassette holds no {READABLE_CALL}")
    read = {interaction.number for call in calls for interaction in (call.interaction, *call.polls)}
    if others := [entry for entry in everything if entry.number not in read]:
        findings.add("other interactions", "not checked", _describe_others(others))
    findings.checks = [
        replace(check, detail=scrub_error(check.detail, [])[:LONGEST_DETAIL]) for check in findings.checks
    ]
    return findings, exchanges


def _describe_others(others: Sequence[Interaction | OtherEntry]) -> str:
    hosts = {host_of(one.request.uri) if isinstance(one, Interaction) else "not over HTTP" for one in others}
    return (
        f"{counted(len(others), 'interaction')} of another kind ({listed(sorted(hosts))}); "
        "these are only searched for keys, and any tokens in them are not counted"
    )


def _check_secrets(everything: Sequence[Interaction | OtherEntry], name: str) -> str:
    if leaks := [f"interaction {entry.number}, {place}" for entry in everything for place in leaked_keys(entry)]:
        raise Mismatch(f"{name} holds what looks like a key; if it is one, revoke it: {listed(leaks, 5, '; ')}")
    accounts = sorted({header for one in everything if isinstance(one, Interaction) for header in account_headers(one)})
    caveat = f", but these headers can identify an account: {', '.join(accounts)}" if accounts else ""
    return f"nothing that looks like a key in {counted(len(everything), 'interaction')}{caveat}"
