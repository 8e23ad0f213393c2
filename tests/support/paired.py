"""Seeded simulations of an A/B on tasks that differ in difficulty, so that repeats of one task are not independent."""

import random
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from xplearn.stats import ALPHA, paired

RARE_COUNTS = (1, 2, 2.85, 3.5, 4.5, 6, 8)
"""Expected numbers of helped tasks in a sample. Just above 2.8 an interval is most likely to miss."""
_fraction = cache(Fraction)


class Population(NamedTuple):
    draw: Callable[[random.Random], tuple[float, float]]
    """Gives one task's chances of a right answer, without and with experience."""
    difference: float


def graded(a, b, gain):
    """Ease has a beta distribution, and experience turns this share of the failures into successes."""

    def draw(chance):
        ease = chance.betavariate(a, b)
        return ease, ease + gain * (1 - ease)

    return Population(draw, gain * b / (a + b))


def decisive(helped, hurt=0, noisy=0):
    """Experience decides some tasks outright. A share of the others are coin tosses, and the rest never change."""

    def draw(chance):
        kind, ease = chance.random(), 0.5 * (chance.random() < noisy)
        return (0, 1) if kind < helped else (1, 0) if kind > 1 - hurt else (ease, ease)

    return Population(draw, helped - hurt)


def sample(chance, population, tasks, repeats):
    """Returns the differences in order and as a tuple, so that what is computed from them can be cached."""

    def wins(ease):
        return sum(chance.random() < ease for _ in range(repeats)) if 0 < ease < 1 else round(ease * repeats)

    gains = sorted(wins(advised) - wins(plain) for plain, advised in (population.draw(chance) for _ in range(tasks)))
    return tuple(_fraction(gain, repeats) for gain in gains)


def coverage_and_width(interval, population, tasks, repeats, runs):
    chance = random.Random(1)
    found = [interval(sample(chance, population, tasks, repeats)) for _ in range(runs)]
    covered = sum(low <= population.difference <= high for low, high in found)
    return covered / runs, sum(high - low for low, high in found) / runs


def power_at_detectable(tasks, repeats, noisy, runs):
    """Takes the figure from a run with no true difference, plants that difference, and counts the runs that show it."""
    chance, shown = random.Random(2), []
    for _ in range(runs):
        if effect := paired.detectable_difference(sample(chance, decisive(0, noisy=noisy), tasks, repeats)):
            shown.append(paired.sign_flip_p(sample(chance, decisive(effect, noisy=noisy), tasks, repeats)) < ALPHA)
    return sum(shown) / len(shown)
