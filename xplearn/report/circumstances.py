"""What a reader must know beside the verdict."""

from collections import Counter

from xplearn.campaign.evidence import Evidence
from xplearn.providers.usage import TotalUsage
from xplearn.report.blocks import count, dollars


def lines(evidence: Evidence) -> list[str]:
    told = [evidence.title] if evidence.title else []
    if model := evidence.model:
        told.append(f"Model: {model.name} at {', '.join(model.hosts) or 'no host yet'} ({model.provider})")
        told += [*fallback(model.fallback_from), usage(evidence.usage)]
    if evidence.overrides:
        told.append(f"Changed by --set: {', '.join(evidence.overrides)}")
    if attempts := Counter(attempt.outcome for attempt in evidence.earlier_attempts):
        counts = ", ".join(f"{number} {outcome}" for outcome, number in sorted(attempts.items()))
        told.append(f"Earlier attempts at this definition: {counts}")
    if len(evidence.code) > 1:
        told.append(f"The author's code changed after the run began; versions: {len(evidence.code)}")
    return told


def usage(total: TotalUsage) -> str:
    return (
        f"Calls answered: {total.calls:,}; failed tries: {total.failed_tries:,}; lost calls: {total.lost_calls:,};"
        f" tokens: {count(total.total_tokens)}; cost: {dollars(total.cost_usd)}"
    )


def fallback(wanted: str | None) -> list[str]:
    return [f"Fallback: there was no key for {wanted}, so OpenRouter stands in"] if wanted else []
