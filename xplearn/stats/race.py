"""A race looks at frozen methods several times. It drops each that is beaten, and ends once its pick is firm."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from xplearn import stats
from xplearn.stats import ALPHA, Z_95
from xplearn.stats.choosing import Candidate, CostUnit, Recommendation, recommend, share_among
from xplearn.stats.comparison import Comparison
from xplearn.stats.estimates import Estimate
from xplearn.stats.intervals import normal_quantile

LOOKS = {Fraction(1, 8): 0.05, Fraction(1, 4): 0.10, Fraction(1, 2): 0.15, Fraction(1): 0.70}
"""A race looks after these parts of its tasks. Each look takes that share of the risk."""


class Race:
    def __init__(self, methods: Sequence[str], tasks: int) -> None:
        self.running = list(methods)
        self.recommendation: Recommendation | None = None
        self.looks: dict[int, float] = {}
        """A look follows each of these numbers of tasks, and takes that share of the risk."""
        self._share_of_a_pair = share_among(len(methods))
        for part, share in LOOKS.items():
            after = math.ceil(part * tasks)
            self.looks[after] = self.looks.get(after, 0.0) + share

    def look(self, candidates: Mapping[str, Candidate], cost_unit: CostUnit) -> None:
        """Take the scores of running methods on all tasks so far. No method runs on once the pick is firm."""
        (tasks,) = {len(one.scores[0]) for one in candidates.values()}
        found = recommend(candidates, cost_unit, self._share_of_a_pair * self.looks[tasks])
        beaten = candidates.keys() - found.contenders
        self.recommendation = found
        self.running = [] if found.firm else [name for name in self.running if name not in beaten]

    def widened_mean(self, score: Estimate, tasks: int) -> Estimate:
        """Return a method's score on so many tasks, with an interval that holds at whichever look it stopped."""
        return score.model_copy(update=self._bounds(score.mean, score.low, score.high, tasks, least=0.0))

    def widened(self, found: Comparison) -> Comparison:
        """Return the comparison with an interval and a p that hold at whichever look it stopped."""
        assert found.p is not None
        bounds = self._bounds(found.difference, found.low, found.high, found.units, least=-1.0)
        p = float(f"{min(found.p / self.looks[found.units], 1.0):.6g}")
        is_shown = p < ALPHA and not bounds["low"] <= 0 <= bounds["high"]
        return found.model_copy(update={**bounds, "p": p, "shown": is_shown})

    def _bounds(self, mean: float, low: float | None, high: float | None, tasks: int, least: float) -> dict[str, float]:
        assert low is not None and high is not None, "scores by task always have an interval"
        wider = normal_quantile(ALPHA * self.looks[tasks]) / Z_95
        return {
            "low": stats.rounded(max(mean - wider * (mean - low), least)),
            "high": stats.rounded(min(mean + wider * (high - mean), 1.0)),
        }
