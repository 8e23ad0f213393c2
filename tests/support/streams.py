"""Seeded simulations of a study, in which a memory learns lessons about topics from the tasks that it meets.

Tasks differ in ease, and are mostly easy or hard. The first task on a topic leaves a lesson, which may be wrong.
The lesson then changes the chance of a right answer to each later task on the topic.
"""

from typing import NamedTuple

import numpy as np

from xplearn.stats.comparison import by_task, corrected, mean_by_task

MEAN_EASE = 0.5
LEARNING_TASKS = 40


class World(NamedTuple):
    topics: int = 8
    """With one topic, the first lesson decides the whole order."""
    gain: float = 0.0
    """A right lesson turns this share of failures into successes."""
    harm: float = 0.0
    """A wrong lesson turns this share of successes into failures."""
    wrong: float = 0.0
    """This share of the lessons are wrong."""
    misleading: bool = False
    """The same tasks teach a wrong lesson in every order. Otherwise any task may, by chance."""
    revised: bool = False
    """Each task replaces the lesson on its topic. Otherwise the first lesson is locked in."""
    noisy: bool = True
    """Every answer is drawn afresh. Otherwise the baseline always answers alike, and advice redraws three in ten."""
    graded: bool = False
    """Answers earn partial credit, in hundredths."""
    frozen: bool = False
    """The memory learns on other tasks, and is then evaluated without learning."""

    def effect(self, wrong):
        """Returns the mean effect of a lesson that is wrong with this chance."""
        return (1 - wrong) * self.gain * (1 - MEAN_EASE) - wrong * self.harm * MEAN_EASE


NO_EFFECT = {"no effect": World(), "no effect, deterministic": World(noisy=False)}
GAIN = {
    "gain": World(gain=0.43),
    "gain, deterministic": World(gain=0.43, noisy=False),
    "gain, graded, frozen": World(gain=0.4, graded=True, frozen=True),
}
"""On 120 tasks each of these gains 20 points."""
CANCELLING = {
    "topics lock in": World(gain=0.6, harm=0.6, wrong=0.5, noisy=False),
    "topics lock in, frozen": World(gain=0.4, harm=0.93333, wrong=0.3, frozen=True),
}
"""Right and wrong lessons cancel on average over orders."""
MISLEADING = {"misleading tasks": World(topics=2, gain=0.8, harm=0.8, wrong=0.5, misleading=True, revised=True)}
"""Lessons cancel on average over sets of tasks, but one set may hold more misleading tasks than another."""
SPOILED = {"whole orders lock in": World(topics=1, gain=0.4, harm=0.93333, wrong=0.3)}
"""Seven orders in ten gain 20 points, and the others lose as much in total."""


class Study(NamedTuple):
    ours: list[list[float]]
    theirs: list[list[float]]
    in_these_orders: float
    """This is the mean gain that the memories of these orders would bring on new tasks."""
    in_all_orders: float
    """This is the mean of that gain over every order of the same tasks."""


def studies(chance, world, tasks, orders, methods=1):
    """Returns a study for each method. All have the same tasks, orders and baseline, and learn their own lessons."""
    ease, luck = chance.beta(0.5, 0.5, tasks), chance.random(tasks)
    topic = chance.integers(world.topics, size=tasks)
    taught = chance.integers(world.topics, size=LEARNING_TASKS) if world.frozen else topic
    shuffles = [chance.permutation(len(taught)) for _ in range(orders)]

    def scores(success, redrawn):
        draw = np.where(chance.random(success.shape) < redrawn, chance.random(success.shape), luck)
        if world.graded:  # this power of a uniform draw has the mean `success`
            return (draw ** (1 / success.clip(1e-9) - 1)).round(2).tolist()
        return (1.0 * (draw < success)).tolist()

    theirs, found = scores(np.tile(ease, (orders, 1)), redrawn=world.noisy), []
    for _ in range(methods):
        misleads = chance.random(len(taught)) < world.wrong
        success, gains = [], []
        for shuffle in shuffles:
            wrong = misleads[shuffle] if world.misleading else chance.random(len(taught)) < world.wrong
            memories = _memories(world.topics, taught[shuffle], wrong, world.revised)
            held = memories[-1:] if world.frozen else memories[:-1]
            lesson = held[0 if world.frozen else shuffle.argsort(), topic]
            success.append(ease + (lesson == 1) * world.gain * (1 - ease) - (lesson == -1) * world.harm * ease)
            gains.append(np.mean((held != 0) * world.effect(held == -1)))
        ours = scores(np.array(success), redrawn=1 if world.noisy else 0.3)
        found.append(Study(ours, theirs, np.mean(gains), _gain_in_all_orders(world, taught, misleads)))
    return found


def _memories(topics, taught, wrong, revised):
    """Returns the lesson on each topic before each task and after the last: 1 if right, -1 if wrong, 0 if none."""
    teaches = taught[:, None] == np.arange(topics)
    if not revised:
        teaches &= teaches.cumsum(axis=0) == 1
    teacher = np.maximum.accumulate(teaches * np.arange(1, len(taught) + 1)[:, None])
    return np.r_[0, np.where(wrong, -1, 1)][np.vstack([np.zeros(topics, int), teacher])]


def _gain_in_all_orders(world, taught, misleads):
    counts = np.bincount(taught, minlength=world.topics)
    wrong = np.bincount(taught, misleads, world.topics) / counts.clip(1) if world.misleading else world.wrong
    first_place = (len(taught) + 1) / (counts + 1)  # the mean place of a topic's first task
    share_with_a_lesson = 1 if world.frozen else 1 - first_place / len(taught)
    return np.mean((counts > 0) * share_with_a_lesson * world.effect(wrong))


class Rates(NamedTuple):
    covers_these_orders: float
    covers_all_orders: float
    covers_own_score: float
    """This is the coverage of `mean_by_task`, for the method's score in these orders."""
    shown: float


def rates(world, tasks, orders, runs):
    chance, found = np.random.default_rng([tasks, orders]), []
    for _ in range(runs):
        [study] = studies(chance, world, tasks, orders)
        gain, own = by_task("ours", "theirs", "score", study.ours, study.theirs), mean_by_task(study.ours)
        covers = [gain.low <= truth <= gain.high for truth in (study.in_these_orders, study.in_all_orders)]
        found.append([*covers, own.low <= MEAN_EASE + study.in_these_orders <= own.high, gain.shown])
    return Rates(*np.mean(found, axis=0))


def shown_after_correction(world, tasks, orders, runs, methods=8):
    """Returns the share of runs in which any method is shown, and the share of all methods that are."""
    chance, found = np.random.default_rng([tasks, orders]), []
    for _ in range(runs):
        each = studies(chance, world, tasks, orders, methods)
        comparisons = corrected([by_task("ours", "theirs", "score", study.ours, study.theirs) for study in each])
        found.append([comparison.shown for comparison in comparisons])
    return np.any(found, axis=1).mean(), np.mean(found)
