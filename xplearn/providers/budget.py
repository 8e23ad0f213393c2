"""A budget limits a whole run. The most that a call can cost is reserved before it is sent."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from pydantic import Field

from xplearn.core.data import Data, brief
from xplearn.core.errors import Stopped
from xplearn.providers.exchange import Demand, Exchange
from xplearn.providers.formats import RESPONSES
from xplearn.providers.model import Model
from xplearn.providers.prices import Price
from xplearn.providers.reply import Usage
from xplearn.providers.token_counts import TokenCounts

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
    return demand.price or (model.price_for(demand.url, demand.model) if model else None)


def worst_case(demand: Demand, model: Model) -> Spend:
    price, extras = _price_of(demand, model), demand.extras
    prompt, reply = demand.prompt_bytes + TEMPLATE_TOKENS, demand.reply_limit or model.max_tokens * demand.replies
    if price is None:
        return Spend(1, prompt + reply)
    ceiling = price.ceiling_in(extras.service_tier) or price
    usd = ceiling.at_most(prompt, reply, writes_to_cache=extras.writes_to_cache, web_searches=extras.web_searches)
    return Spend(1, prompt + reply, usd)


def charge(exchange: Exchange, model: Model) -> Spend:
    """Return what a try takes from the budget. What may have been billed without a count stays at its worst case."""
    if exchange.reused:
        return Spend()
    if usage := exchange.usage:
        cost = cost_of(exchange, model)
        return Spend(1, usage.total, worst_case(exchange.demand, model).usd if cost is None else cost)
    billable = exchange.outcome == "lost" or exchange.status == 200
    return worst_case(exchange.demand, model) if billable else Spend()


def _history_ids(demand: Demand) -> list[str]:
    return [name for name in (demand.extras.previous_response, demand.extras.conversation) if name]


class Meter:
    """A meter counts the spending of all units. It starts from what the cassettes show, so a restart loses nothing."""

    def __init__(self, budget: Budget, model: Model, earlier: Iterable[Exchange]) -> None:
        self._budget = budget
        self._model = model
        self._spent = Spend()
        self._in_flight: list[Spend] = []
        self._histories: dict[str, int] = {}
        """The server keeps this many tokens under the ID of each response and conversation."""
        self._served_in: dict[str, str] = {}
        """An account's settings can choose the service tier, so each model's latest one is expected again."""
        self._unpriced = ""
        """This says for what no price was known, if the cost of an earlier call has no upper bound."""
        self.token_counts = TokenCounts(lambda exchange: self._listed_as(exchange.demand))
        self._changed = threading.Condition()
        for exchange in earlier:
            self.add(exchange)
            self.token_counts.admit(exchange)

    def add(self, exchange: Exchange) -> None:
        with self._changed:
            exchange = replace(exchange, demand=self._as_billed(exchange.demand))
            self._spent = self._spent.plus(charge(exchange, self._model))
            self._note_history(exchange)
            if exchange.usage and not exchange.reused:
                self._note_rates(exchange, exchange.usage)

    def _listed_as(self, demand: Demand) -> str:
        return self._model.listed_as(demand.url, demand.model) or demand.model

    def _as_billed(self, demand: Demand) -> Demand:
        """Return the demand with what earlier calls show of it: the size of its history, and its service tier."""
        history = sum(self._histories.get(name, 0) for name in _history_ids(demand))
        tier = demand.extras.service_tier or self._served_in.get(self._listed_as(demand), "")
        extras = demand.extras._replace(service_tier=tier)
        return demand._replace(prompt_bytes=demand.prompt_bytes + history, extras=extras)

    def _note_history(self, exchange: Exchange) -> None:
        if exchange.form is not RESPONSES:
            return
        tokens = charge(replace(exchange, reused=False), self._model).tokens  # a copied reply has a history too
        if exchange.reply:
            self._histories[exchange.reply.id] = tokens
        if tokens and (conversation := exchange.demand.extras.conversation):
            self._histories[conversation] = max(tokens, self._histories.get(conversation, 0))

    def _note_rates(self, exchange: Exchange, usage: Usage) -> None:
        if usage.billed is not None:
            return
        self._served_in[self._listed_as(exchange.demand)] = usage.service_tier
        if usage.has_other_models:
            self._unpriced = f"the other model that took part in {exchange.label}"

    @contextmanager
    def reserve(self, demand: Demand) -> Iterator[None]:
        """Reserve a call's worst-case cost within this block. The caller must call `add` before it leaves the block.

        If the budget has no room, wait for the calls in flight, which may leave enough. With none left, raise Stopped.
        A call in flight may also be the previous response, since a program can read a stream's end before `add` does.
        """
        with self._changed:
            while obstacle := self._obstacle_to(self._as_billed(demand)):
                if not self._in_flight:
                    raise Stopped(obstacle)
                self._changed.wait()
            wanted = worst_case(self._as_billed(demand), self._model)
            self._in_flight.append(wanted)
        try:
            yield
        finally:
            with self._changed:
                self._in_flight.remove(wanted)
                self._changed.notify_all()

    def _obstacle_to(self, demand: Demand) -> str | None:
        """Return why the call cannot be sent within the budget, or None if it can."""
        if self._budget.usd is not None and (unpriced := self._without_a_price(demand)):
            return (
                f"budget.usd cannot be enforced, since no price is known for {unpriced}; start a run that"
                " gives the price in model.price or model.other_prices, or that limits the tokens"
            )
        unknown = [name for name in _history_ids(demand) if name not in self._histories]
        if unknown and (self._budget.tokens is not None or self._budget.usd is not None):
            return (
                f"the budget cannot be enforced, since the provider bills the history of {brief(unknown[0])} again,"
                " which is not on this run's record; start a run that limits only budget.calls"
            )
        wanted = worst_case(demand, self._model)
        limit = self._limit_passed_by(wanted)
        return limit and self._explain(limit, wanted)

    def _without_a_price(self, demand: Demand) -> str:
        price, tier = _price_of(demand, self._model), demand.extras.service_tier
        if price is None:
            return brief(demand.model)
        return self._unpriced if price.ceiling_in(tier) else f"the service tier {brief(tier)} of {brief(demand.model)}"

    def _limit_passed_by(self, wanted: Spend) -> str | None:
        total = Spend._make(map(sum, zip(self._spent, wanted, *self._in_flight, strict=True)))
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
