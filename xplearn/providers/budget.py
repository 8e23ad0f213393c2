"""A budget limits a whole run. The most that a call can cost is reserved before it is sent."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pydantic import Field

from xplearn.core.data import Data, brief
from xplearn.core.errors import Stopped
from xplearn.providers.exchange import Demand, Exchange
from xplearn.providers.model import Model
from xplearn.providers.prices import Price

# A reservation counts a token for each byte of the request, and this many more for what a chat template adds.
TEMPLATE_TOKENS = 256


class Budget(Data):
    calls: int | None = Field(default=None, ge=0, le=10**12)
    tokens: int | None = Field(default=None, ge=0, le=10**15)
    usd: float | None = Field(default=None, ge=0)


class Spend(NamedTuple):
    calls: int = 0
    tokens: int = 0
    usd: float = 0.0

    def plus(self, other: "Spend") -> "Spend":
        return Spend(self.calls + other.calls, self.tokens + other.tokens, self.usd + other.usd)


def cost_of(exchange: Exchange, model: Model | None) -> float | None:
    """Return what a try cost in dollars, as the provider states it or else by the price, or None if that is unknown."""
    if (usage := exchange.usage) is None:
        return None
    if usage.billed is not None:
        return usage.billed
    price = _price_of(exchange.demand, model)
    return price.of(usage) if price else None


def _price_of(demand: Demand, model: Model | None) -> Price | None:
    return demand.price or (model.named(demand.model).price if model else None)


def worst_case(demand: Demand, model: Model) -> Spend:
    price = _price_of(demand, model)
    prompt, reply = demand.prompt_bytes + TEMPLATE_TOKENS, demand.reply_limit or model.max_tokens
    return Spend(1, prompt + reply, price.at_most(prompt, reply) if price else 0.0)


def charge(exchange: Exchange, model: Model) -> Spend:
    """Return what a try takes from the budget. What may have been billed without a count stays at its worst case."""
    if exchange.reused:
        return Spend()
    if usage := exchange.usage:
        cost = cost_of(exchange, model)
        return Spend(1, usage.total, worst_case(exchange.demand, model).usd if cost is None else cost)
    billable = exchange.outcome == "lost" or exchange.status == 200
    return worst_case(exchange.demand, model) if billable else Spend()


class Meter:
    """A meter counts the spending of all units. It starts from what the cassettes show, so a restart loses nothing."""

    def __init__(self, budget: Budget, model: Model, earlier: Iterable[Exchange]) -> None:
        self._budget = budget
        self._model = model
        self._spent = Spend()
        self._in_flight: list[Spend] = []
        self._changed = threading.Condition()
        for exchange in earlier:
            self.add(exchange)

    def add(self, exchange: Exchange) -> None:
        with self._changed:
            self._spent = self._spent.plus(charge(exchange, self._model))

    @contextmanager
    def reserve(self, demand: Demand) -> Iterator[None]:
        """Reserve a call's worst-case cost within this block. The caller must call `add` before it leaves the block.

        If the budget has no room, wait for the calls in flight, which may leave enough. With none left, raise Stopped.
        """
        if self._budget.usd is not None and _price_of(demand, self._model) is None:
            raise Stopped(
                f"budget.usd cannot be enforced, since no price is known for {brief(demand.model)}; start a run that"
                " gives the price in model.other_prices, or that limits the tokens"
            )
        wanted = worst_case(demand, self._model)
        with self._changed:
            while limit := self._limit_passed_by(wanted):
                if not self._in_flight:
                    raise Stopped(self._explain(limit, wanted))
                self._changed.wait()
            self._in_flight.append(wanted)
        try:
            yield
        finally:
            with self._changed:
                self._in_flight.remove(wanted)
                self._changed.notify_all()

    def _limit_passed_by(self, wanted: Spend) -> str | None:
        total = self._spent.plus(wanted)
        for reserved in self._in_flight:
            total = total.plus(reserved)
        for name, amount in total._asdict().items():
            limit = getattr(self._budget, name)
            if limit is not None and amount > limit:
                return name
        return None

    def _explain(self, name: str, wanted: Spend) -> str:
        limit, spent, more = (round(getattr(of, name), 6) for of in (self._budget, self._spent, wanted))
        return (
            f"the limit budget.{name} = {limit} is reached: {spent} used, and the next call may take {more};"
            f" to go on, resume with --set budget.{name}=N and a higher N"
        )
