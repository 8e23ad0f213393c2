"""A batch of seeds of the JitRL memory alone, which a sweep plays when it tunes the memory."""

from xplearn import stats
from xplearn.study.adventure.parallel import play_alone
from xplearn.study.seeds import SeedResult
from xplearn.study.sweep.batches import Batch


def run_memory_batch(batch: Batch) -> tuple[list[SeedResult], float]:
    """Return the seeds' results, and the seconds that they took."""
    logs = {seed: play_alone(batch.arm, seed) for seed in batch.seeds}
    runs = [SeedResult.of(seed, len(log.episodes), *zip(*log.episodes, strict=True)) for seed, log in logs.items()]
    return runs, stats.total(log.seconds for log in logs.values())
