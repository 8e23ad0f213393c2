"""What some calls took, in all."""

from collections.abc import Sequence
from typing import Self

from xplearn import stats
from xplearn.data import Data
from xplearn.providers.budget import cost_of
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model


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
    def of(cls, exchanges: Sequence[Exchange], model: Model | None) -> Self:
        usages = [(exchange.reply.usage, exchange.asked) for exchange in exchanges if exchange.reply]
        counted = [usage for usage, _ in usages if usage]
        priced = [cost_of(usage, model.named(name).price if model else None) for usage, name in usages]
        costs = [cost for cost in priced if cost is not None]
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
