"""JitRL's decision rule turns the returns of similar states into advantages, and those into a choice."""

import math
import random
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from pydantic import Field

from xplearn.core.data import Data, Share


class RuleSettings(Data):
    beta: float = Field(default=5.0, ge=0, le=1000)
    """The advantage has this weight. The paper states none, so this value is ours."""
    gamma: Share = 0.5
    explore: Share = 0.65
    """An untried action gets the bonus with this probability, λ."""
    bonus: float = Field(default=5.0, ge=0, le=1e6)
    """The paper calls this bonus for an untried action alpha."""


class ActionReturns(NamedTuple):
    """Among a state's neighbours, an action was tried this often, with this total return."""

    tries: int
    total: float


class Option(NamedTuple):
    action: str
    prior: float
    """The prior, written z, is the action's logit before the memory adjusts it."""
    tries: int
    q: float | None
    advantage: float
    probability: float


class Weighed(NamedTuple):
    neighbours: int
    value: float | None
    options: list[Option]


def returns(rewards: Sequence[float], gamma: float) -> list[float]:
    """Return each step's discounted return, G(t) = r(t) + gamma G(t + 1)."""
    _, *backwards = accumulate(reversed(rewards), lambda ahead, reward: reward + gamma * ahead, initial=0.0)
    return backwards[::-1]


def weigh(
    priors: Mapping[str, float],
    tallies: Mapping[str, ActionReturns],
    valid: Sequence[str],
    settings: RuleSettings,
    chance: random.Random,
) -> Weighed:
    """Return the options with the softmax of z' = z + βA. `chance` decides only which untried actions get the bonus."""
    if not tallies:
        return _by_priors_alone(priors)
    size = sum(tally.tries for tally in tallies.values())
    value = math.fsum(tally.total for tally in tallies.values()) / size
    z = dict(priors)
    if settings.beta:  # with β = 0 the memory must have no effect, so it adds no candidates either
        z |= {action: 0.0 for action in valid if action in tallies and action not in priors}
    q: dict[str, float] = {}
    for action in z:
        if tally := tallies.get(action):
            q[action] = tally.total / tally.tries
        elif chance.random() < settings.explore:
            q[action] = value + settings.bonus / size
        else:
            q[action] = 0.0
    gaps = [mean_return - value for mean_return in q.values()]
    widest = max(map(abs, gaps))
    # Equal returns can leave a gap of 1e-16, which the division would blow up to 1.
    advantages = [gap / widest if widest > 1e-9 else 0.0 for gap in gaps]
    logits = [prior + settings.beta * advantage for prior, advantage in zip(z.values(), advantages, strict=True)]
    options = [
        Option(action, z[action], tallies[action].tries if action in tallies else 0, q[action], advantage, share)
        for action, advantage, share in zip(z, advantages, softmax(logits), strict=True)
    ]
    return Weighed(size, value, options)


def _by_priors_alone(priors: Mapping[str, float]) -> Weighed:
    shares = softmax(list(priors.values()))
    options = [
        Option(action, prior, 0, None, 0.0, share)
        for (action, prior), share in zip(priors.items(), shares, strict=True)
    ]
    return Weighed(0, None, options)


def softmax(logits: Sequence[float]) -> list[float]:
    """Return the softmax, rounded, since exp() may differ in its last bit between machines and a replay must agree."""
    top = max(logits)
    weights = [math.exp(logit - top) for logit in logits]
    total = math.fsum(weights)
    return [round(weight / total, 6) for weight in weights]


def choose(options: Sequence[Option], chance: random.Random) -> str:
    return chance.choices(options, [option.probability for option in options])[0].action


def centred(logits: Mapping[str, float]) -> dict[str, float]:
    """Return the logits centred on 0, so that a remembered action, which joins with z = 0, is an average candidate."""
    centre = math.fsum(logits.values()) / len(logits)
    return {action: round(logit - centre, 6) + 0.0 for action, logit in logits.items()}  # + 0.0 turns -0.0 into 0.0
