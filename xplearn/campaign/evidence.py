"""The evidence: all that follows from a record. It takes nothing from the machine that builds it."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from xplearn import stats
from xplearn.campaign.definition import AnyResult, Definition
from xplearn.data import Data, Sha256, Slug
from xplearn.gates.calls import CallGate
from xplearn.gates.verdict import Verdict
from xplearn.providers.budget import Budget, cost_of
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model
from xplearn.providers.prices import Price
from xplearn.providers.table import COMPATIBLE, host_of, provider_at
from xplearn.record.manifest import EarlierAttempt, Software

SCHEMA_VERSION = 1

Status = Literal["complete", "halted", "unfinished"]


class ModelUsed(Data):
    provider: str
    name: str
    hosts: list[str]
    """Those that were really called."""
    official_hosts: bool
    answered_as: list[str]
    fallback_from: str | None
    """The provider that had no key, where OpenRouter stood in."""
    price: Price | None

    @classmethod
    def of(cls, model: Model, exchanges: Sequence[Exchange]) -> Self:
        urls = {exchange.url for exchange in exchanges}
        return cls(
            provider=model.provider,
            name=model.name,
            hosts=sorted({host_of(url) for url in urls}),
            official_hosts=bool(urls) and all(provider_at(url) is not COMPATIBLE for url in urls),
            answered_as=sorted({exchange.reply.model for exchange in exchanges if exchange.reply}),
            fallback_from=model.fallback_from,
            price=model.price,
        )


class TotalUsage(Data):
    """Tokens and cost are those of the answered calls, and null if one of them left that unknown."""

    calls: int
    failed_tries: int
    """Error replies, and tries that made no connection."""
    lost_calls: int
    """Sent and never answered, and so perhaps billed."""
    prompt_tokens: int | None
    completion_tokens: int | None
    total_tokens: int | None
    cost_usd: float | None

    @classmethod
    def of(cls, exchanges: Sequence[Exchange], price: Price | None) -> Self:
        usages = [exchange.reply.usage for exchange in exchanges if exchange.reply]
        counted = [usage for usage in usages if usage]
        costs = [cost for usage in usages if (cost := cost_of(usage, price)) is not None]
        known = len(counted) == len(usages)
        return cls(
            calls=len(usages),
            failed_tries=sum(exchange.outcome in ("error", "unsent") for exchange in exchanges),
            lost_calls=sum(exchange.outcome == "lost" for exchange in exchanges),
            prompt_tokens=sum(usage.prompt for usage in counted) if known else None,
            completion_tokens=sum(usage.completion for usage in counted) if known else None,
            total_tokens=sum(usage.total for usage in counted) if known else None,
            cost_usd=stats.total(costs, digits=9) if len(costs) == len(usages) else None,
        )


class FailedTry(Data):
    unit: str
    call: int
    outcome: Literal["error", "lost", "unsent"]
    status: int | None
    problem: str


def failed_tries(exchanges: Sequence[Exchange]) -> list[FailedTry]:
    return [
        FailedTry(unit=e.unit, call=e.call, outcome=e.outcome, status=e.status, problem=e.problem)
        for e in exchanges
        if e.outcome != "answered"
    ]


class Hashes(Data):
    manifest: Sha256
    journal: Sha256
    cassettes: dict[Slug, Sha256]
    files: dict[str, Sha256]
    """Of the canonical JSON of what the agents learned, which lies beside this file."""


class Evidence(Data):
    schema_version: Literal[1] = 1
    run: str
    campaign: str
    title: str
    accepted: bool
    status: Status
    """`halted`: ended early, because a gate could no longer pass. `unfinished`: can be resumed."""
    started_at: str
    software: Software
    seed: int
    overrides: list[str]
    earlier_attempts: list[EarlierAttempt]
    model: ModelUsed | None
    gates: list[Verdict]
    claims: list[Verdict]
    usage: TotalUsage
    budget: Budget
    failed_tries: list[FailedTry]
    arms: dict[Slug, AnyResult]
    hashes: Hashes

    @property
    def verdict(self) -> Literal["accepted", "rejected", "unfinished"]:
        if self.status == "unfinished":
            return "unfinished"
        return "accepted" if self.accepted else "rejected"


def judge_gates(definition: Definition, results: dict[str, Any], exchanges: Sequence[Exchange]) -> list[Verdict]:
    verdicts = []
    for gate in definition.gates:
        if isinstance(gate, CallGate):
            assert definition.model is not None
            verdicts.append(gate.judge(exchanges, definition.model))
        else:
            arms: dict[str, Any] = definition.judged_by(gate, definition.arms)
            verdicts.append(gate.judge(arms, definition.judged_by(gate, results)))
    return verdicts
