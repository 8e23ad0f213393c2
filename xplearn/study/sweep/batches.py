"""A few seeds of a learner: the piece of work that a core or a cluster is handed."""

import time
from typing import NamedTuple

from xplearn.study.q_learning import QLearningArm
from xplearn.study.seeds import SeedResult
from xplearn.study.workers import stop_if_unwanted


class Batch(NamedTuple):
    arm: str
    """The arm's settings are sent as JSON, which any process can read."""
    seeds: range
    moves: int
    """This counts the moves in the whole sweep, which decides whether compiling pays."""


def run_batch(batch: Batch) -> tuple[list[SeedResult], float]:
    """Return the results of the Q-learner's seeds, and the seconds that they took."""
    arm = QLearningArm.model_validate_json(batch.arm)
    tables, runs, started = arm.tables(batch.moves), [], time.perf_counter()
    for seed in batch.seeds:
        learner = arm.new_learner(seed)
        if tables:
            log = tables.run(learner, arm.episodes, arm.eval_episodes, keep=False)
        else:
            log = arm.learn_uncompiled(learner, stop_if_unwanted)
        runs.append(SeedResult.of(seed, arm.episodes, log.victories, log.scores, log.lengths))
    return runs, round(time.perf_counter() - started, 4)
