"""Definitions and evidence in words."""

from collections import Counter

from xplearn.arms.in_context import InContextResult
from xplearn.campaign.definition import Definition
from xplearn.campaign.evidence import Evidence, TotalUsage
from xplearn.campaign.outlook import outlook
from xplearn.cli.terminal import table
from xplearn.providers.table import host_of
from xplearn.report.measures import MEASURES

MOST_FAILED_TRIES = 10
MOST_COLUMNS = 6


def describe_plan(definition: Definition) -> list[str]:
    lines = [f"{definition.title or definition.name}; seed {definition.seed}"]
    if model := definition.model:
        most = outlook(definition)
        lines.append(f"Model: {model.name} at {host_of(model.base_url)} ({model.provider})")
        lines += _fallback(model.fallback_from)
        tokens = "no limit on tokens" if most.tokens is None else f"{most.tokens:,} tokens"
        unknown = "no limit on the cost" if model.price else "no price is known"
        cost = unknown if most.cost_usd is None else _dollars(most.cost_usd)
        lines.append(f"It can spend at most: {most.calls:,} calls; {tokens}; {cost}")
    return lines


def describe_figures(evidence: Evidence) -> list[str]:
    lines = []
    names = list(evidence.arms)
    for start in range(0, len(names), MOST_COLUMNS):
        shown = names[start : start + MOST_COLUMNS]
        rows = [[measure.label, *(measure.show(evidence.arms[name]) for name in shown)] for measure in MEASURES]
        lines += ["", *table([["", *shown], *rows])]
    for name, result in evidence.arms.items():
        if isinstance(result, InContextResult) and result.failures:
            lines += [
                "",
                f"{name}: unusable replies: {result.unusable_replies}; failed calls: {result.failed_calls};"
                f" moves asked for twice: {result.asked_again}; moves lost: {result.lost_moves}",
            ]
    return lines


def describe_claims(evidence: Evidence) -> list[str]:
    lines = [f"  {'held' if claim.passed else 'not held':8}  {claim.name}: {claim.detail}" for claim in evidence.claims]
    return ["", "Claims, which do not decide acceptance", *lines] if lines else []


def describe_evidence(evidence: Evidence) -> list[str]:
    lines = [*describe_figures(evidence), "", "Gates"]
    lines += [f"  {'passed' if gate.passed else 'FAILED'}  {gate.name}: {gate.detail}" for gate in evidence.gates]
    lines += describe_claims(evidence)
    if tries := evidence.failed_tries:
        lines += ["", "Failed tries"]
        lines += [f"  {t.unit} call {t.call}, {t.outcome}: {t.problem}" for t in tries[:MOST_FAILED_TRIES]]
        if len(tries) > MOST_FAILED_TRIES:
            lines.append(f"  and {len(tries) - MOST_FAILED_TRIES} more, in the evidence")
    return [*lines, "", *describe_circumstances(evidence)]


def describe_circumstances(evidence: Evidence) -> list[str]:
    """What a reader must know beside the verdict."""
    lines = [evidence.title] if evidence.title else []
    if model := evidence.model:
        lines.append(f"Model: {model.name} at {', '.join(model.hosts) or 'no host yet'} ({model.provider})")
        lines += [*_fallback(model.fallback_from), describe_usage(evidence.usage)]
    if evidence.overrides:
        lines.append(f"Changed by --set: {', '.join(evidence.overrides)}")
    if attempts := Counter(attempt.outcome for attempt in evidence.earlier_attempts):
        counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(attempts.items()))
        lines.append(f"Earlier attempts at this definition: {counts}")
    return lines


def describe_usage(usage: TotalUsage) -> str:
    tokens = "unknown" if usage.total_tokens is None else f"{usage.total_tokens:,}"
    cost = "unknown" if usage.cost_usd is None else _dollars(usage.cost_usd)
    return (
        f"Calls answered: {usage.calls:,}; failed tries: {usage.failed_tries:,}; lost calls: {usage.lost_calls:,};"
        f" tokens: {tokens}; cost: {cost}"
    )


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.3g}"


def _fallback(wanted: str | None) -> list[str]:
    return [f"Fallback: there was no key for {wanted}, so OpenRouter stands in"] if wanted else []
