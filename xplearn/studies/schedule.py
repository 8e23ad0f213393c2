"""The schedule says which trials of a study are played when, and which of them side by side.

A method whose memory changes has a lane, in which it takes batch after batch of tasks. All the trials between which no
memory changes share one queue. After a stop the trials are still gone through, as long as any have something recorded.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import TypeVar

from xplearn.agents.own.agent import Agents
from xplearn.campaign.arm import Context
from xplearn.campaign.episodes import Phase
from xplearn.campaign.failures import FailureCount
from xplearn.methods.catalog import learns
from xplearn.stats.race import Race
from xplearn.studies.condition import Condition
from xplearn.studies.inputs import MethodPlan
from xplearn.studies.judge import Judge
from xplearn.studies.monitor import StudyMonitor
from xplearn.studies.reach import halt_if_unreached
from xplearn.studies.recommending import look
from xplearn.studies.settings import StudySettings
from xplearn.studies.trial import PlannedTrial, Trial

TASKS_A_TURN = 25
"""Frozen methods take turns of so many tasks, so that a provider's drift favours none, and a prompt stays cached.

Where the tasks have tools, whose answers change with the web, a turn is one task.
"""
TASKS_AN_AGENTS_TURN = 200
"""A user's agent has longer turns, since each may need new workers."""

T = TypeVar("T")
Work = tuple[Condition, PlannedTrial]


class Schedule:
    """A schedule takes the conditions of one seed and one model through its tasks."""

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
        controls = [one for one in self._by_name.values() if one.plan.follows == leader.plan.name]
        members = [one for one in (leader, *controls) if one not in self._queued]
        learning, scored = self._study.order(self._seed)
        leader.start()
        self._teach(leader, learning)
        if members and self._start(members):
            self._score_in_lane(leader, members, scored)
        for condition in members:
            condition.finish()

    def _teach(self, learner: Condition, positions: Sequence[int]) -> None:
        """Play the tasks that are only learned from."""
        study = self._study
        lesson = partial(PlannedTrial, is_scored=False, is_advised=not study.unaided, is_learned=True)
        lessons = [(learner, lesson(position, "training", number)) for number, position in enumerate(positions, 1)]
        if not study.unaided:
            self._in_batches(_parts(lessons, study.batch), [learner])
        elif not learner.unit.stopped:  # no trial depends on the memory, so each is learned from as it ends
            for _, trial in play_all(lessons, self._context):
                learner.close(trial, may_learn=not learner.unit.stopped)

    def _score_in_lane(self, leader: Condition, members: Sequence[Condition], positions: Sequence[int]) -> None:
        batch = self._study.batch
        if not self._study.learns_while_scored:
            leader.freeze()
            batch = 1
        parts = _parts(list(enumerate(positions, 1)), batch)
        self._in_batches((self._trials(members, part) for part in parts), members)

    def queue(self, part: slice = slice(None), running: Collection[str] | None = None) -> Iterator[Work]:
        """Yield the trials between which no memory changes: all, or those of the running methods on a part."""
        if not self._is_queue_open:
            return
        conditions = [one for one in self._queued if running is None or _leader_of(one.plan) in running]
        tasks = list(enumerate(self._study.order(self._seed)[1], 1))[part] if conditions else []
        usual = TASKS_AN_AGENTS_TURN if self._study.own_agent else TASKS_A_TURN
        equipment = self._study.prepared.equipment
        turns = _parts(tasks, 1 if equipment and equipment.kit.tools else usual)
        for number, turn in enumerate(turns):
            yield from self._trials(conditions, turn, number)

    @cached_property
    def _is_queue_open(self) -> bool:
        """Start and freeze the queue's conditions, and return whether they can go on."""
        conditions = self._queued
        if not (conditions and self._start(conditions)):
            return False
        if "summaries" in self._by_name and not self._study.learns_while_scored:
            halt_if_unreached(self._study, self._by_name["summaries"], self._context)
        if self._context.stopped:
            _mark_as_stopped(conditions)
            return False
        for condition in conditions:
            condition.freeze()
        return True

    def stop_queue(self, running: Collection[str]) -> None:
        _mark_as_stopped(one for one in self._queued if _leader_of(one.plan) in running)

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
        works: list[Work] = []
        for repeat in range(1, study.repeats + 1):
            for condition in _rotated(conditions, turn * study.repeats + repeat - 1):
                is_learned = repeat == 1 and study.learns_while_scored and learns(condition.plan.name)
                for number, position in tasks:
                    works.append((condition, PlannedTrial(position, phase, number, repeat, is_learned=is_learned)))
        return works

    def _in_batches(self, batches: Iterable[Sequence[Work]], conditions: Sequence[Condition]) -> None:
        """Play each batch with the memory as it is, and only then learn from it."""
        for batch in batches:
            if any(condition.unit.stopped for condition in conditions):
                _mark_as_stopped(conditions)
                return
            one_by_one = len(batch) == 1 or not all(condition.runs_at_once for condition in conditions)
            trials = list(play_all(batch, self._context, one_by_one))
            for condition, trial in trials:
                condition.close(trial, may_learn=not any(one.unit.stopped for one in conditions))


def play_all(works: Iterable[Work], context: Context, one_by_one: bool = False) -> Iterator[tuple[Condition, Trial]]:
    """Play the trials side by side, as far as there are jobs. Yield each in the planned order, once it is counted."""

    def play(condition: Condition, trial: Trial) -> tuple[Condition, Trial]:
        return condition, condition.play(trial)

    def begun() -> Iterator[Callable[[], tuple[Condition, Trial]]]:
        for condition, plan in works:
            if not (condition.unit.stopped and condition.unit.recorder.is_used_up):
                yield partial(play, condition, condition.begin(plan))

    played = (work() for work in begun()) if one_by_one else context.worker_pool.in_order(begun())
    for condition, trial in played:
        condition.count(trial)
        yield condition, trial


def run_study(
    study: StudySettings,
    context: Context,
    run_lane: Callable[[Schedule, Condition], None],
    monitor: StudyMonitor,
    agents: Agents | None,
    judge: Judge | None,
    race: Race | None,
) -> dict[str, list[Condition]]:
    """Run every method under every seed, and return each method's conditions. A race may end the scoring early."""
    units = context.worker_pool.contexts
    conditions = {
        plan.key: [
            Condition(study, plan, seed, units[plan.unit(context.unit, seed)], monitor, agents, judge)
            for seed in study.all_seeds
        ]
        for plan in study.prepared.methods
    }
    schedules = [
        Schedule(study, seed, [conditions[plan.key][position] for plan in plans], context)
        for position, seed in enumerate(study.all_seeds)
        for plans in study.prepared.by_model
    ]

    def play(queues: Iterable[Iterable[Work]]) -> None:
        for condition, trial in play_all(chain.from_iterable(queues), context):
            condition.close(trial)

    def run_race(race: Race) -> None:
        for start, end in pairwise([0, *race.looks]):
            play(schedule.queue(slice(start, end), race.running) for schedule in schedules)
            if any(one.unit.stopped for one in chain(*conditions.values())):
                for schedule in schedules:
                    schedule.stop_queue(race.running)
                return
            look(race, study, {key: [one.log for one in of_method] for key, of_method in conditions.items()}, end)
            if not race.running:
                return

    def run_queue(_: Context) -> None:
        if race:
            run_race(race)
        else:
            play(schedule.queue() for schedule in schedules)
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


def _leader_of(plan: MethodPlan) -> str:
    """Return the key of the method, or of the one whose control it is."""
    return plan.beside(plan.follows or plan.name)


def _parts(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _rotated(items: Sequence[T], steps: int) -> list[T]:
    first = steps % len(items)
    return [*items[first:], *items[:first]]


def _mark_as_stopped(conditions: Iterable[Condition]) -> None:
    for condition in conditions:
        condition.unit.stopped = True
