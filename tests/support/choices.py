"""Simulated studies in which each method's true score is known, and how well the recommendation does on them.

A task is as hard for every method, so methods agree more often than chance. In a stream a method goes from its first
score to its last, and the truth is the score of the memory that it ends with.
"""

import random
from statistics import NormalDist
from typing import NamedTuple

from xplearn.stats.choosing import FIRM, Candidate, recommend
from xplearn.stats.comparison import by_task
from xplearn.stats.race import Race

NORMAL = NormalDist()
AGREEMENT = 0.6


class Learner(NamedTuple):
    last: float
    first: float | None = None
    pace: float = 0.0
    """The method has made half its progress after this part of the stream. With 0, its score never changes."""

    def score_at(self, part):
        if not self.pace:
            return self.last
        progress = (1 - 0.5 ** (part / self.pace)) / (1 - 0.5 ** (1 / self.pace))
        return self.first + (self.last - self.first) * progress


def frozen(*scores):
    return [Learner(score) for score in scores]


# The methods are listed from the cheapest to the dearest.
FROZEN = {
    "all equal": frozen(0.6, 0.6, 0.6, 0.6, 0.6),
    "near ties": frozen(0.58, 0.59, 0.60, 0.61, 0.62),
    "the dearest is 5.1 points ahead": frozen(0.6, 0.6, 0.6, 0.6, 0.651),
    "one of two is 5.1 points ahead": frozen(0.6, 0.651),
    "high scores, one 5.1 points ahead": frozen(0.93, 0.93, 0.981),
    "spread as in routing": frozen(0.575, 0.367, 0.6, 0.525, 0.525),
    "one is 20 points ahead": frozen(0.5, 0.5, 0.7, 0.5, 0.5),
}
STREAMS = {
    "all learn alike": [Learner(0.4), *[Learner(0.6, 0.4, 0.1)] * 4],
    "one learns fast and well": [Learner(0.4), Learner(0.7, 0.4, 0.05), Learner(0.5, 0.4, 0.1)],
    "a slow learner ends 5.1 points ahead": [Learner(0.4), Learner(0.6, 0.4, 0.03), Learner(0.651, 0.4, 0.5)],
    "a slow learner ends 10 points ahead": [Learner(0.4), Learner(0.6, 0.4, 0.03), Learner(0.7, 0.4, 0.5)],
    "a slow learner ends just ahead of three": [*[Learner(0.6, 0.4, 0.03)] * 3, Learner(0.61, 0.3, 0.5)],
    "a steady learner starts from nothing": [Learner(0.5), Learner(0.551, 0.0, 0.3)],
    "a memory slowly spoils": [Learner(0.55), Learner(0.499, 0.7, 0.5), Learner(0.5, 0.4, 0.1)],
}


class Rates(NamedTuple):
    """Each is a share of all the simulated studies."""

    holds_the_best: float
    firm: float
    firm_and_wrong: float
    scored: float
    """This share of the scoring calls was made."""


def _scores(learners, tasks, agreement, chance):
    hardness = [chance.gauss(0, agreement**0.5) for _ in range(tasks)]
    luck = (1 - agreement) ** 0.5
    rows = []
    for learner in learners:
        limits = (NORMAL.inv_cdf(max(learner.score_at(at / tasks), 1e-9)) for at in range(tasks))
        rows.append([float(hard + chance.gauss(0, luck) < limit) for hard, limit in zip(hardness, limits, strict=True)])
    return rows


def _candidates(rows, tasks, is_stream=False):
    thirds = [slice(tasks // 3, 2 * tasks // 3), slice(2 * tasks // 3, tasks)] if is_stream else []
    return {
        str(cost): Candidate([row[:tasks]], cost, *(row[third] for third in thirds)) for cost, row in enumerate(rows)
    }


def _raced(rows):
    """Return the race, and the number of tasks on which each method was scored."""
    race = Race([str(cost) for cost in range(len(rows))], len(rows[0]))
    scored = {}
    for after in race.looks:
        if race.running:
            scored |= dict.fromkeys(race.running, after)
            race.look({name: one for name, one in _candidates(rows, after).items() if name in race.running}, "tokens")
    return race, list(scored.values())


def coverage_after_a_stop(learners, tasks, runs):
    """Return how often the interval of the last method against the first holds their true difference."""
    chance, truth, hits = random.Random(tasks), learners[-1].last - learners[0].last, 0
    for _ in range(runs):
        rows = _scores(learners, tasks, AGREEMENT, chance)
        race, scored = _raced(rows)
        shared = min(scored[0], scored[-1])
        found = race.widened(by_task("last", "first", "accuracy", [rows[-1][:shared]], [rows[0][:shared]]))
        hits += found.low <= truth <= found.high
    return hits / runs


def rates(learners, tasks, runs, *, agreement=AGREEMENT, stops_early=False):
    chance, best = random.Random(f"{learners}/{tasks}"), max(learner.last for learner in learners)
    true_best = str([learner.last for learner in learners].index(best))
    is_stream = any(learner.pace for learner in learners)
    found = []
    for _ in range(runs):
        rows = _scores(learners, tasks, agreement, chance)
        if stops_early:
            race, counts = _raced(rows)
            pick, scored = race.recommendation, sum(counts) / (tasks * len(rows))
        else:
            pick, scored = recommend(_candidates(rows, tasks, is_stream), "tokens"), 1
        is_wrong = best - learners[int(pick.method)].last > FIRM
        found.append(Rates(true_best in pick.contenders, pick.firm, pick.firm and is_wrong, scored))
    return Rates(*(sum(column) / runs for column in zip(*found, strict=True)))
