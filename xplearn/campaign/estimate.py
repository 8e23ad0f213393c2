"""Before its first call, a run says the most that it can spend, and what it is expected to."""

from xplearn import stats
from xplearn.campaign.arm import ExpectedCalls
from xplearn.campaign.definition import Definition
from xplearn.core.data import Data
from xplearn.providers.budget import Budget
from xplearn.providers.formats import CHAT
from xplearn.providers.model import Model
from xplearn.providers.prices import Price
from xplearn.providers.reply import Usage


class CostEstimate(Data):
    """Each figure is an upper bound. It is null where nothing bounds it, or no price is known."""

    calls_needed: int | None
    """The protocol needs at most this many calls. A lost call that is sent again comes on top."""
    calls: int | None
    tokens: int | None
    cost_usd: float | None


class ExpectedCost(Data):
    """The figures suppose replies of a typical length, no cached prompt, and no early stop."""

    calls: int
    tokens: int
    cost_usd: float | None

    def beyond(self, budget: Budget) -> list[str]:
        """Return the names of the limits that the run is expected to reach."""
        figures = {"calls": self.calls, "tokens": self.tokens, "usd": self.cost_usd or 0.0}
        return [name for name, limit in budget if limit is not None and figures[name] > limit]


def expected_cost(definition: Definition) -> ExpectedCost | None:
    """Return None if the run calls no model, or if any of its arms cannot tell, as a user's own agent cannot."""
    if (model := definition.model) is None:
        return None
    of_arms = [arm.expected_calls(model) for arm in definition.arms.values()]
    if None in of_arms:
        return None
    groups = [group for of_arm in of_arms for group in of_arm or () if group.calls]
    costs = [_cost_of(group, model) for group in groups]
    return ExpectedCost(
        calls=round(sum(group.calls for group in groups)),
        tokens=round(_two_digits(sum(group.calls * (group.prompt + group.reply) for group in groups))),
        cost_usd=None if None in costs else _two_digits(sum(filter(None, costs))),
    )


def _cost_of(group: ExpectedCalls, model: Model) -> float | None:
    price = model.named(group.model or model.name).price
    of_one = price.of(Usage(round(group.prompt), round(group.reply))) if price else None
    return None if of_one is None else of_one * group.calls


def _two_digits(figure: float) -> float:
    return float(f"{figure:.2g}")


def estimate_cost(definition: Definition) -> CostEstimate:
    model, budget = definition.model, definition.budget
    if model is None:
        return CostEstimate(calls_needed=0, calls=0, tokens=0, cost_usd=0.0)
    asks_again = not any(gate.forbids_asking_again for gate in definition.arm_gates)
    of_arms = definition.requirements.values()
    total = sum(needs.most_calls or 0 for needs in of_arms)
    if asks_again:
        total += sum(needs.most_repeated_calls for needs in of_arms)
    needed = None if any(needs.most_calls is None for needs in of_arms) else total
    calls = needed if budget.calls is None else budget.calls
    bounds = [] if budget.usd is None else [budget.usd]
    prices = [_ceiling(model.named(name)) for name in (model.name, *model.others)]
    if all(prices) and budget.tokens is not None and not definition.runs_an_agent:  # an agent may call any model
        # The dearest mix is all prompt, or else as much output as the calls can hold.
        output = budget.tokens if calls is None else min(budget.tokens, calls * model.max_tokens)
        mixes = [(budget.tokens, 0), (budget.tokens - output, output)]
        bounds.append(max(price.at_most(*mix) for price in prices if price for mix in mixes))
    cost = stats.rounded(min(bounds)) if bounds else None
    return CostEstimate(calls_needed=needed, calls=calls, tokens=budget.tokens, cost_usd=cost)


def _ceiling(model: Model) -> Price | None:
    return model.price and model.price.ceiling_in(CHAT.extras(model.parameters).service_tier)
