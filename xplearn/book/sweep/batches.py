"""A batch is a few seeds of a learner, which a core or a cluster plays as one piece of work."""

import time
from typing import NamedTuple

from xplearn import stats
from xplearn.book.memory_alone import MemoryAloneArm
from xplearn.book.q_learning import QLearningArm
from xplearn.campaign.cores import stop_if_unwanted
from xplearn.stats.seeds import SeedResult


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
    arm = MemoryAloneArm.model_validate_json(batch.arm)
    played = {seed: arm.play_seed(seed) for seed in batch.seeds}
    runs = [SeedResult.of_totals(seed, episodes) for seed, (episodes, _) in played.items()]
    return runs, stats.total(seconds for _, seconds in played.values())
