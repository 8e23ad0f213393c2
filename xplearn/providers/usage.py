"""The tokens and the cost of a set of calls are added up for the evidence."""

from collections.abc import Sequence
from typing import Self

from xplearn import stats
from xplearn.core.data import Data
from xplearn.providers.budget import cost_of
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model


class TotalUsage(Data):
    """Tokens and cost are the known totals of the answered calls. They are null where no call gave any."""

    calls: int
    failed_tries: int
    """Failed tries are error replies, replies that were set aside, and tries that made no connection."""
    lost_calls: int
    """A lost call was sent and never answered, and so was perhaps billed."""
    prompt_tokens: int | None
    completion_tokens: int | None
    total_tokens: int | None
    cost_usd: float | None
    calls_without_usage: int = 0
    """This many answered calls are missing from the totals of tokens."""
    calls_without_cost: int = 0
    """This many answered calls are missing from the cost."""
    probes: int = 0
    """A probe tests whether a server refuses a schema. Only answered ones are counted."""

    @classmethod
    def of(cls, exchanges: Sequence[Exchange], model: Model | None) -> Self:
        answered = [exchange for exchange in exchanges if exchange.reply]
        counted = [exchange.usage for exchange in answered if exchange.usage]
        priced = (cost_of(exchange, model) for exchange in answered)
        costs = [cost for cost in priced if cost is not None]
        is_counted = bool(counted) or not answered
        return cls(
            calls=len(answered),
            failed_tries=sum(exchange.outcome in ("error", "unsent", "set_aside") for exchange in exchanges),
            lost_calls=sum(exchange.outcome == "lost" for exchange in exchanges),
            prompt_tokens=sum(usage.prompt for usage in counted) if is_counted else None,
            completion_tokens=sum(usage.completion for usage in counted) if is_counted else None,
            total_tokens=sum(usage.total for usage in counted) if is_counted else None,
            cost_usd=stats.total(costs, digits=9) if costs or not answered else None,
            calls_without_usage=len(answered) - len(counted),
            calls_without_cost=len(answered) - len(costs),
            probes=sum(exchange.outcome == "probe" for exchange in exchanges),
        )
