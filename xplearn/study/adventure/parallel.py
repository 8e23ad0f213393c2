"""Seeds that need nothing from the record can be played on other cores or on a cluster."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

from xplearn.campaign.arm import Context
from xplearn.core.events import ignore
from xplearn.study import workers
from xplearn.study.adventure.seed_run import Log, SeedRun
from xplearn.study.adventure.settings import AdventureSettings
from xplearn.study.workers import awaited

WORTH_IT = 100_000  # steps, which take longer than starting the processes


@contextmanager
def submit_seeds(arm: AdventureSettings, context: Context) -> Iterator[dict[int, Future[Log]]]:
    """Submit the seeds to workers if that pays. The first stays in this process, so that its steps can be shown."""
    cluster = context.live.cluster if context.live else None
    seeds = arm.seeds.all[1:] if arm.seeds else range(0)
    if not arm.is_pure or not (cluster or len(seeds) * arm.episodes * arm.max_steps >= WORTH_IT):
        yield {}
        return
    with ExitStack() as stack:
        pool = cluster or stack.enter_context(workers.local(processes=True))
        rules = arm.model_dump_json(include=set(AdventureSettings.model_fields))
        futures = {seed: pool.executor.submit(play_alone, rules, seed) for seed in seeds}
        for future in futures.values():
            stack.callback(future.cancel)
        yield futures


def collect_seed(future: Future[Log], unit: Context) -> Log:
    """Wait for a seed that a worker plays, and record it just as if it had been played in this process."""
    with unit.until_stopped():
        unit.recorder.may_go_on()
        log = awaited(future, unit)
        log.seconds = unit.recorder.duration("playing", log.episodes, log.seconds)
        for number, totals in enumerate(log.episodes, 1):
            unit.episodes.add(totals.episode(unit.unit, "training", number))
        return log
    return Log()


def play_alone(rules: str, seed: int) -> Log:
    """Play a seed outside any run, as a worker does. `rules` are the arm's settings as JSON."""
    recorder, episodes = SimpleNamespace(may_go_on=lambda: None), SimpleNamespace(add=ignore)
    alone: Any = SimpleNamespace(unit="", client=None, emit=ignore, recorder=recorder, episodes=episodes)
    seed_run = SeedRun(AdventureSettings.model_validate_json(rules), seed, alone, None)
    started = time.perf_counter()
    seed_run.play_all()
    seed_run.log.seconds = round(time.perf_counter() - started, 4)
    return seed_run.log
