"""The schedule says which trials of a study are played when, and which of them side by side.

A method whose memory changes has a lane, in which it takes batch after batch of tasks. All the trials between which no
memory changes share one queue. After a stop the trials are still gone through, as long as any have something recorded.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Phase
from xplearn.campaign.failures import FailureCount
from xplearn.methods.catalog import learns
from xplearn.studies.condition import Condition
from xplearn.studies.monitor import StudyMonitor
from xplearn.studies.reach import halt_if_unreached
from xplearn.studies.settings import StudySettings
from xplearn.studies.trial import PlannedTrial, Trial

TASKS_A_TURN = 25
"""Frozen methods take turns of so many tasks, so that a provider's drift favours none, and a prompt stays cached.

Where the tasks have tools, whose answers change with the web, a turn is one task.
"""

T = TypeVar("T")
Work = tuple[Condition, PlannedTrial]


class Schedule:
    """A schedule takes the conditions of one seed through its tasks."""

    def __init__(self, study: StudySettings, seed: int, conditions: Sequence[Condition], context: Context) -> None:
        self._study, self._seed, self._context = study, seed, context
        self._by_name = {condition.plan.name: condition for condition in conditions}
        self.lanes = [one for one in conditions if learns(one.plan.name)]
        self._queued = [one for one in conditions if one.runs_at_once and not self._is_scored_in_a_lane(one)]

    def _is_scored_in_a_lane(self, condition: Condition) -> bool:
        has_memory = learns(condition.plan.name) or condition.plan.follows
        return bool(has_memory) and self._study.learns_while_scored

    def run_lane(self, leader: Condition) -> None:
        """Let a method learn, and score it if its memory goes on changing or it cannot join the queue."""
        study, (learning, scored) = self._study, self._study.order(self._seed)
        controls = [one for one in self._by_name.values() if one.plan.follows == leader.plan.name]
        members = [one for one in (leader, *controls) if one not in self._queued]
        leader.start()
        lessons = [
            (
                leader,
                PlannedTrial(
                    position, "training", number, is_scored=False, is_advised=not study.unaided, is_learned=True
                ),
            )
            for number, position in enumerate(learning, 1)
        ]
        if study.unaided:  # no trial depends on the memory, so each is learned from as it ends
            self._play_and_close(lessons)
        else:
            self._in_batches(_parts(lessons, study.batch), [leader])
        if not members:
            return
        if self._start(members):
            tasks = list(enumerate(scored, 1))
            if study.learns_while_scored:
                self._in_batches((self._trials(members, part) for part in _parts(tasks, study.batch)), members)
            else:
                leader.freeze()
                self._in_batches((self._trials(members, [task]) for task in tasks), members)
        for condition in members:
            condition.finish()

    def queue(self) -> Iterator[Work]:
        """Yield the trials between which no memory changes."""
        conditions = self._queued
        if not (conditions and self._start(conditions)):
            return
        if "summaries" in self._by_name and not self._study.learns_while_scored:
            halt_if_unreached(self._study, self._by_name["summaries"], self._context)
        if self._context.stopped:
            _mark_as_stopped(conditions)
            return
        for condition in conditions:
            condition.freeze()
        tasks = list(enumerate(self._study.order(self._seed)[1], 1))
        turns = _parts(tasks, 1 if self._study.given.gaia else TASKS_A_TURN)
        for number, part in enumerate(turns):
            yield from self._trials(conditions, part, number)

    def finish_queue(self) -> None:
        for condition in self._queued:
            condition.finish()

    def _start(self, conditions: Sequence[Condition]) -> bool:
        """Start the conditions, and return whether all can go on. They cannot if what they build on has stopped."""
        for condition in sorted(conditions, key=lambda one: bool(one.plan.follows)):
            leader = self._by_name.get(condition.plan.follows or "")
            if not (condition.unit.stopped or (leader and leader.unit.stopped)):
                condition.start(leader)
        needed = chain(conditions, (self._by_name[one.plan.follows] for one in conditions if one.plan.follows))
        if any(one.unit.stopped for one in needed):
            _mark_as_stopped(conditions)
            return False
        return True

    def _trials(self, conditions: Sequence[Condition], tasks: Sequence[tuple[int, int]], turn: int = 0) -> list[Work]:
        """Return the scored trials, given each task's number and position. The conditions take turns to go first."""
        study = self._study
        phase: Phase = "training" if study.is_stream else "evaluation"
        return [
            (condition, PlannedTrial(position, phase, number, repeat, is_learned=is_learned and repeat == 1))
            for repeat in range(1, study.repeats + 1)
            for condition in _rotated(conditions, turn * study.repeats + repeat - 1)
            for is_learned in [study.learns_while_scored and learns(condition.plan.name)]
            for number, position in tasks
        ]

    def _in_batches(self, batches: Iterable[Sequence[Work]], conditions: Sequence[Condition]) -> None:
        """Play each batch with the memory as it is, and only then learn from it."""
        for batch in batches:
            if any(condition.unit.stopped for condition in conditions):
                _mark_as_stopped(conditions)
                return
            trials = list(play_all(batch, self._context, one_by_one=len(batch) == 1 or not batch[0][0].runs_at_once))
            for condition, trial in trials:
                condition.close(trial, may_learn=not any(one.unit.stopped for one in conditions))

    def _play_and_close(self, works: Sequence[Work]) -> None:
        for condition, trial in play_all(works if works and not works[0][0].unit.stopped else (), self._context):
            condition.close(trial, may_learn=not condition.unit.stopped)


def play_all(works: Iterable[Work], context: Context, one_by_one: bool = False) -> Iterator[tuple[Condition, Trial]]:
    """Play the trials side by side, as far as there are jobs. Yield each in the planned order, once it is counted."""

    def play(condition: Condition, trial: Trial) -> tuple[Condition, Trial]:
        return condition, condition.play(trial)

    def begun() -> Iterator[Callable[[], tuple[Condition, Trial]]]:
        for condition, plan in works:
            if not (condition.unit.stopped and condition.unit.recorder.is_used_up):
                yield partial(play, condition, condition.begin(plan))

    for condition, trial in (work() for work in begun()) if one_by_one else context.worker_pool.in_order(begun()):
        condition.count(trial)
        yield condition, trial


def run_study(
    study: StudySettings, context: Context, run_lane: Callable[[Schedule, Condition], None], monitor: StudyMonitor
) -> dict[str, list[Condition]]:
    """Run every method under every seed, and return each method's conditions."""
    units = context.worker_pool.contexts
    conditions = {
        plan.name: [
            Condition(study, plan, seed, units[unit_of(context.unit, plan.name, seed)], monitor)
            for seed in study.all_seeds
        ]
        for plan in study.given.methods
    }
    of_seeds = zip(study.all_seeds, zip(*conditions.values(), strict=True), strict=True)
    schedules = [Schedule(study, seed, of_seed, context) for seed, of_seed in of_seeds]

    def run_queue(_: Context) -> None:
        for condition, trial in play_all(chain.from_iterable(one.queue() for one in schedules), context):
            condition.close(trial)
        for schedule in schedules:
            schedule.finish_queue()

    def lane(schedule: Schedule, leader: Condition, _: Context) -> None:
        run_lane(schedule, leader)

    lanes: dict[str, Callable[[Context], None]] = {
        leader.unit.unit: partial(lane, schedule, leader) for schedule in schedules for leader in schedule.lanes
    }
    if study.learns_while_scored:  # the queue then waits for no memory
        lanes = {context.unit: run_queue} | lanes
    # A replay takes the lanes in reverse, so it fails if a user's code carries anything from one to the next.
    context.worker_pool.run(lanes if context.recorder.is_live else dict(reversed(lanes.items())))
    if not study.learns_while_scored:
        for of_method in conditions.values():
            if not any(one.unit.stopped for one in of_method):
                monitor.learned(FailureCount.total(one.log.tries.get("replies", FailureCount()) for one in of_method))
        run_queue(context)
    return conditions


def unit_of(arm: str, method: str, seed: int) -> str:
    return f"{arm}-{method.lower()}-{seed}"


def _parts(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _rotated(items: Sequence[T], steps: int) -> list[T]:
    first = steps % len(items)
    return [*items[first:], *items[:first]]


def _mark_as_stopped(conditions: Iterable[Condition]) -> None:
    for condition in conditions:
        condition.unit.stopped = True
