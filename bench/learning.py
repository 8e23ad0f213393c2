"""The learners."""

import random
import statistics
from collections.abc import Iterator

from bench.measuring import Figure, timed, whole_process
from xplearn import QLearner, TreasureHuntGame
from xplearn.agents.jitrl.memory import NeighbourSettings, Observation, SimilarMemory
from xplearn.agents.jitrl.rule import RuleSettings, weigh
from xplearn.book.compiled.tables import Tables


def compiled() -> Iterator[Figure]:
    game = TreasureHuntGame()
    tables, learner = Tables(game.world, 1000), QLearner(seed=42)
    fast = statistics.median(timed(lambda: tables.run(QLearner(seed=42), 10_000, 0)) for _ in range(21))
    plain = timed(lambda: [learner.train(game) for _ in range(10_000)])
    what = f"10,000 episodes on one core: {fast * 1000:.1f} ms compiled, {plain:.2f} s plain"
    yield Figure(what, plain / fast, "times faster", at_least=150)
    yield Figure("xplearn run 7-1", whole_process("run", "7-1", repeats=5)[0], "s", at_most=3)


def seeds() -> Iterator[Figure]:
    seconds, peak = whole_process("run", "7-1-seeds")
    yield Figure("xplearn run 7-1-seeds", seconds, "s", at_most=12)
    yield Figure("its peak memory", peak, "MB", at_most=500)


def advantages() -> Iterator[Figure]:
    """Once with every step in a state of its own, and once with 50 states of 2,000 steps, each with its own history."""
    chance, words, actions = random.Random(0), [f"w{number}" for number in range(3000)], ["a", "b", "c"]

    def text(length: int) -> str:
        return " ".join(chance.sample(words, length))

    for states in (100_000, 50):
        memory = SimilarMemory(NeighbourSettings(), lambda inputs, search: search())
        places = [text(40) for _ in range(states)]
        steps = [Observation(places[number % states], "", "", text(10)) for number in range(100_000)]
        for seen in steps:
            memory.add(seen, chance.choice(actions), chance.random())

        def step(memory: SimilarMemory = memory, steps: list[Observation] = steps) -> None:
            tallies = memory.neighbours(chance.choice(steps))
            assert weigh(dict.fromkeys(actions, 0.0), tallies, actions, RuleSettings(), chance).neighbours

        median = statistics.median(timed(step) for _ in range(101))
        yield Figure(f"advantages from 100,000 steps in {states:,} states", median * 1000, "ms a step", at_most=10)


def memory_only() -> Iterator[Figure]:
    yield Figure(
        "xplearn run jitrl-memory-only", whole_process("run", "jitrl-memory-only", repeats=1)[0], "s", at_most=20
    )
