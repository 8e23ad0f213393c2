"""A run's details are what a reader must know beside its verdict, such as its model, cost and overrides."""

from collections import Counter
from collections.abc import Sequence

from xplearn.campaign.blocks import cost, tokens
from xplearn.campaign.evidence import CalledModel, Evidence, FailedTry
from xplearn.campaign.summarising import summary_of
from xplearn.core.text import counted, listed
from xplearn.providers.table import COMPATIBLE
from xplearn.providers.usage import TotalUsage


def lines(evidence: Evidence) -> list[str]:
    notes = [evidence.title] if evidence.title else []
    if model := evidence.model:
        notes += (
            map(_called_line, model.called) if model.called else [model_line(model.name, model.hosts, model.provider)]
        )
        notes += [*fallback(model.fallback_from), usage(evidence.usage)]
        if evidence.accepted and not evidence.usage.calls:
            notes.append(
                "No call to the model was recorded. Any that the author's code made in run.record is not counted."
            )
        if plain := model.plain_json_calls:
            notes.append(f"The server refused a JSON schema, so calls asked for plain JSON: {plain:,}")
        if model.same_model:
            notes.append(
                f"The author declared with --same-model that these serve one model: {listed(model.same_model)}"
            )
    if calls := [f"{one.unit} call {one.call}" for one in evidence.failed_tries if one.cause == "counted_as_failed"]:
        notes.append(
            f"The author counted {counted(len(calls), 'call')} as failed with --count-as-failed, which may hide a fault"
            f" of the provider in the scores: {listed(calls)}"
        )
    if reuse := evidence.reuse:
        parts = [f"{of.calls:,} (tokens: {tokens(of)}; cost: {cost(of)})" for of in (reuse.reused, reuse.paid)]
        notes.append(f"Calls reused from {reuse.run}: {parts[0]}; paid for by this run: {parts[1]}")
        if reuse.paid.calls and not reuse.reused.calls:
            notes.append("Nothing was reused, since every request differed in its prompt, model or parameters.")
    notes += summary_of(evidence).details
    if evidence.overrides:
        notes.append(f"Changed by --set: {', '.join(evidence.overrides)}")
    if attempts := Counter(attempt.outcome for attempt in evidence.earlier_attempts):
        counts = ", ".join(f"{number} {outcome}" for outcome, number in sorted(attempts.items()))
        notes.append(f"Earlier attempts at the same experiment: {counts}")
    if len(evidence.code) > 1:
        notes.append(f"The author's code changed after the run began; versions: {len(evidence.code)}")
    return notes


def model_line(name: str, hosts: Sequence[str], provider: str) -> str:
    if not hosts:
        return f"Model: {name}, which has not been called"
    kind = "an OpenAI-compatible server" if provider == COMPATIBLE.name else provider
    return f"Model: {name} at {', '.join(hosts)} ({kind})"


def _called_line(model: CalledModel) -> str:
    line = model_line(model.name, model.hosts, model.provider)
    return f"{line}; calls: {model.usage.calls:,}; tokens: {tokens(model.usage)}; cost: {cost(model.usage)}"


def failed_try(tried: FailedTry) -> str:
    ending = f" (the call failed for good: {tried.cause})" if tried.cause else ""
    return f"{tried.outcome.replace('_', ' ')}: {tried.problem}{ending}"


def usage(total: TotalUsage) -> str:
    lost = f"{total.lost_calls:,} (sent, but no reply came)" if total.lost_calls else "0"
    probes = f"; probes: {total.probes:,} (calls that only test the provider)" if total.probes else ""
    return (
        f"Calls answered: {total.calls:,}; failed tries: {total.failed_tries:,}; lost calls: {lost}"
        f"{probes}; tokens: {tokens(total)}; cost: {cost(total)}"
    )


def fallback(wanted: str | None) -> list[str]:
    return [f"Fallback: there was no key for {wanted}, so OpenRouter stands in"] if wanted else []
