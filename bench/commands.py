"""Commands as a user runs them."""

from collections.abc import Iterator

from bench.measuring import Figure, whole_process
from xplearn.core import shipped


def help_time() -> Iterator[Figure]:
    yield Figure("xplearn --help", whole_process("--help", repeats=9)[0], "s", at_most=0.3)


def replay_7_2() -> Iterator[Figure]:
    seconds, peak = whole_process("replay", min(shipped.ROOT.glob("cassettes/7-2-local-*")))
    yield Figure("replay of the shipped 7-2-local", seconds, "s", at_most=10)
    yield Figure("its peak memory", peak, "MB", at_most=300)


def replay_all() -> Iterator[Figure]:
    yield Figure(
        "replay of all shipped runs", whole_process("replay", "--root", shipped.ROOT, repeats=1)[0], "s", at_most=60
    )
