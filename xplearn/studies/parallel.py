"""A method that leaves no record is timed as a whole. Its seeds can be played on other cores or on a cluster."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

from xplearn.campaign import cores
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import EpisodeLog
from xplearn.campaign.worker_pool import WorkerPool
from xplearn.core.events import ignore
from xplearn.record.stop_signal import StopSignal
from xplearn.studies.condition import Condition
from xplearn.studies.log import Log
from xplearn.studies.monitor import StudyMonitor, trials_of
from xplearn.studies.schedule import Schedule
from xplearn.studies.settings import StudySettings

WORTH_IT = 100_000  # steps, which take longer than starting the processes


class Played(NamedTuple):
    log: Log
    episodes: EpisodeLog
    seconds: float


class Lanes:
    """This runs each lane: here and on the record, here and timed, or on a worker."""

    def __init__(self, study: StudySettings, monitor: StudyMonitor, elsewhere: dict[str, Future[Played]]) -> None:
        self._study, self._monitor, self._elsewhere = study, monitor, elsewhere

    def run(self, schedule: Schedule, leader: Condition) -> None:
        unit = leader.unit
        if not self._study.prepared.leaves_no_record(leader.plan):
            schedule.run_lane(leader)
            return
        with unit.until_stopped():
            unit.recorder.may_go_on()
            if future := self._elsewhere.pop(unit.unit, None):
                leader.log, unit.episodes, seconds = cores.awaited(future, unit)
                self._monitor.show_progress(leader.plan, sum(trials_of(self._study, leader.plan)))
            else:
                seconds = _timed(schedule, leader)
            if not unit.stopped:
                leader.log.seconds = unit.recorder.duration("playing", list(leader.log.scored.items()), seconds)
        if unit.stopped:  # a replay could not tell where a stop cut such work short, so none of it counts
            leader.log = Log(leader.log.seed)
            unit.episodes.clear()


@contextmanager
def open_lanes(study: StudySettings, context: Context, monitor: StudyMonitor) -> Iterator[Lanes]:
    """Submit seeds to workers if that pays. The first stays in this process, so that its steps can be shown."""
    inputs, cluster = study.prepared, context.live.cluster if context.live else None
    due = [(plan, seed) for seed in study.all_seeds[1:] for plan in inputs.methods if inputs.can_play_elsewhere(plan)]
    futures: dict[str, Future[Played]] = {}
    with ExitStack() as stack:
        if due and (cluster or len(due) * inputs.episodes * inputs.max_steps >= WORTH_IT):
            pool = cluster or stack.enter_context(cores.local(processes=True))
            settings = study.model_dump_json(include=set(StudySettings.model_fields))
            for plan, seed in due:
                unit = plan.unit(context.unit, seed)
                futures[unit] = pool.executor.submit(play_alone, settings, plan.name, seed, unit)
                stack.callback(futures[unit].cancel)
        yield Lanes(study, monitor, futures)


def play_alone(settings: str, method: str, seed: int, unit: str) -> Played:
    """Play a seed outside any run, as a worker does. `settings` are the study's, as JSON."""
    study = StudySettings.model_validate_json(settings)
    no_record: Any = SimpleNamespace(may_go_on=lambda: None)
    context = Context(
        unit=unit,
        seed=seed,
        recorder=no_record,
        client=None,
        emit=ignore,
        broken=lambda gate: None,
        stop=lambda reason: None,
        worker_pool=WorkerPool(1, StopSignal()),
        run="",
        started_at="",
        gates={},
        live=None,
    )
    (plan,) = (plan for plan in study.prepared.methods if plan.name == method)
    condition = Condition(study, plan, seed, context, StudyMonitor(study, context))
    seconds = _timed(Schedule(study, seed, [condition], context), condition)
    return Played(condition.log, context.episodes, seconds)


def _timed(schedule: Schedule, leader: Condition) -> float:
    started = time.perf_counter()
    schedule.run_lane(leader)
    return round(time.perf_counter() - started, 4)
