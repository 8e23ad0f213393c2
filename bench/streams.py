"""The coverage, false alarms and power of the comparison by task, on simulated studies.

Run it with `python -m bench.streams`. Each figure is a percentage of the runs.
"""

import itertools
import random
from collections.abc import Iterator
from functools import partial

from bench.measuring import Figure, timed
from tests.support import streams
from xplearn.stats.comparison import by_task

RUNS = 500
TASKS = (20, 120, 1000)
ORDERS = (1, 2, 3, 5, 10)


def speed() -> Iterator[Figure]:
    chance = random.Random(0)
    for kind, score in (("right or wrong", partial(chance.getrandbits, 1)), ("graded", chance.random)):
        ours, theirs = ([[score() for _ in range(10_000)] for _ in range(10)] for _ in range(2))
        seconds = timed(partial(by_task, "ours", "theirs", "score", ours, theirs))
        yield Figure(f"comparing 10,000 tasks in 10 orders, {kind}", seconds, "s", at_most=3)


def main() -> None:
    worlds = streams.NO_EFFECT | streams.GAIN | streams.CANCELLING | streams.MISLEADING | streams.SPOILED
    print("world, tasks, orders", *streams.Rates._fields, sep=", ")
    for (name, world), tasks, orders in itertools.product(worlds.items(), TASKS, ORDERS):
        rates = streams.rates(world, tasks, orders, RUNS)
        print(f"{name:26}{tasks:5}{orders:3}", *(f"{100 * rate:6.1f}" for rate in rates), flush=True)
    print("Eight methods on 120 tasks, with Holm's correction: world, orders, any shown, share shown")
    for name, orders in itertools.product(("no effect", "topics lock in", "gain"), ORDERS):
        shown = streams.shown_after_correction(worlds[name], 120, orders, RUNS)
        print(f"{name:26}{orders:3}", *(f"{100 * rate:6.1f}" for rate in shown), flush=True)


if __name__ == "__main__":
    main()
