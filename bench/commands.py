"""Commands as a user runs them."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.measuring import Figure, timed, whole_process
from xplearn.core import shipped


def help_time() -> Iterator[Figure]:
    yield Figure("xplearn --help", whole_process("--help", repeats=9)[0], "s", at_most=0.3)


def refusals() -> Iterator[Figure]:
    """A command gets a wrong flag, a run that is not there, and a file of tasks with no usual column."""
    Path("odd.csv").write_text("foo,bar\n1,2\n")
    for words in ("study --nope", "replay nope", "audit nope", "study odd.csv --provider openai"):
        refuse = partial(subprocess.run, [sys.executable, "-m", "xplearn", *words.split()], capture_output=True)
        assert refuse().returncode == 2
        seconds = statistics.median(timed(refuse) for _ in range(7))
        yield Figure(f"the refusal of xplearn {words}", seconds, "s", at_most=0.5)


def replay_7_2() -> Iterator[Figure]:
    seconds, peak = whole_process("replay", min(shipped.ROOT.glob("cassettes/7-2-local-*")))
    yield Figure("replay of the shipped 7-2-local", seconds, "s", at_most=10)
    yield Figure("its peak memory", peak, "MB", at_most=300)


def replay_all() -> Iterator[Figure]:
    yield Figure(
        "replay of all shipped runs", whole_process("replay", "--root", shipped.ROOT, repeats=1)[0], "s", at_most=60
    )
