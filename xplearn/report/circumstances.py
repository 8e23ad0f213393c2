"""This module describes what a reader must know beside a run's verdict, such as its model, cost and overrides."""

from collections import Counter

from xplearn.campaign.evidence import Evidence, FailedTry
from xplearn.providers.usage import TotalUsage
from xplearn.report.blocks import count, dollars


def lines(evidence: Evidence) -> list[str]:
    notes = [evidence.title] if evidence.title else []
    if model := evidence.model:
        notes.append(f"Model: {model.name} at {', '.join(model.hosts) or 'no host yet'} ({model.provider})")
        notes += [*fallback(model.fallback_from), usage(evidence.usage)]
        if evidence.accepted and not evidence.usage.calls:
            notes.append(
                "No call to the model was recorded. Any that the author's code made in run.record is not counted."
            )
        if plain := model.plain_json_calls:
            notes.append(f"The server refused a JSON schema, so calls asked for plain JSON: {plain:,}")
    if evidence.overrides:
        notes.append(f"Changed by --set: {', '.join(evidence.overrides)}")
    if attempts := Counter(attempt.outcome for attempt in evidence.earlier_attempts):
        counts = ", ".join(f"{number} {outcome}" for outcome, number in sorted(attempts.items()))
        notes.append(f"Earlier attempts at this definition: {counts}")
    if len(evidence.code) > 1:
        notes.append(f"The author's code changed after the run began; versions: {len(evidence.code)}")
    return notes


def failed_try(tried: FailedTry) -> str:
    ending = f" (the call failed for good: {tried.cause})" if tried.cause else ""
    return f"{tried.outcome.replace('_', ' ')}: {tried.problem}{ending}"


def usage(total: TotalUsage) -> str:
    probes = f"; probes: {total.probes:,}" if total.probes else ""
    return (
        f"Calls answered: {total.calls:,}; failed tries: {total.failed_tries:,}; lost calls: {total.lost_calls:,}"
        f"{probes}; tokens: {tokens(total)}; cost: {cost(total)}"
    )


def tokens(total: TotalUsage) -> str:
    return count(total.total_tokens) + _lacking(total.total_tokens, total.calls_without_usage)


def cost(total: TotalUsage) -> str:
    return dollars(total.cost_usd) + _lacking(total.cost_usd, total.calls_without_cost)


def _lacking(known: float | None, calls: int) -> str:
    return f", without {calls:,} call{'s' * (calls > 1)} that gave none" if calls and known is not None else ""


def fallback(wanted: str | None) -> list[str]:
    return [f"Fallback: there was no key for {wanted}, so OpenRouter stands in"] if wanted else []
