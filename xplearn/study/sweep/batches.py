"""A batch is a few seeds of a learner, which a core or a cluster plays as one piece of work."""

import time
from typing import NamedTuple

from xplearn import stats
from xplearn.study.adventure.parallel import play_alone
from xplearn.study.q_learning import QLearningArm
from xplearn.study.seeds import SeedResult
from xplearn.study.workers import stop_if_unwanted


class Batch(NamedTuple):
    arm: str
    """The arm's settings are sent as JSON, which any process can read."""
    seeds: range
    moves: int
    """The number of moves in the whole sweep decides whether compiling pays."""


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


def run_memory_batch(batch: Batch) -> tuple[list[SeedResult], float]:
    """Do the same as `run_batch` for the JitRL memory alone, which a sweep plays in order to tune it."""
    logs = {seed: play_alone(batch.arm, seed) for seed in batch.seeds}
    runs = [SeedResult.of_totals(seed, log.episodes) for seed, log in logs.items()]
    return runs, stats.total(log.seconds for log in logs.values())
