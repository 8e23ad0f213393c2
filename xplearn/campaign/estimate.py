"""`--dry-run` estimates the most that a run can spend."""

from xplearn import stats
from xplearn.campaign.definition import Definition
from xplearn.core.data import Data
from xplearn.providers.formats import CHAT
from xplearn.providers.model import Model
from xplearn.providers.prices import Price


class CostEstimate(Data):
    """Each figure is an upper bound. It is null where nothing bounds it, or no price is known."""

    calls_needed: int | None
    """The protocol needs at most this many calls. A lost call that is sent again comes on top."""
    calls: int | None
    tokens: int | None
    cost_usd: float | None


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
