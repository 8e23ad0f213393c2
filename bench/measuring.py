import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# A child inherits its parent's peak memory, so a small process stands between it and the benchmark.
_STOPWATCH = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - started, used.ru_utime + used.ru_stime, peak / 1e6]))
"""


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        return self.value <= self.at_most if self.at_most is not None else self.value >= (self.at_least or 0)

    def __str__(self) -> str:
        target = f"at most {self.at_most:g}" if self.at_most is not None else f"at least {self.at_least:g}"
        return f"{'met   ' if self.met else 'MISSED'}  {self.what}: {self.value:,.2f} {self.unit} ({target})"


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def cost_of(*command: object) -> Cost:
    """Run a command, which must succeed, and return what it took with all its child processes."""
    return Cost(*json.loads(subprocess.check_output([sys.executable, "-c", _STOPWATCH, *map(str, command)])))


def whole_process(*arguments: object, repeats: int = 3, without: Sequence[str] = ()) -> tuple[float, float]:
    """The median seconds and the highest peak in MB of an xplearn command, which must succeed."""
    main = f"import sys; sys.modules.update(dict.fromkeys({list(without)})); from xplearn.cli import main; main()"
    costs = [cost_of(sys.executable, "-c", main, *arguments) for _ in range(repeats)]
    return statistics.median(cost.seconds for cost in costs), max(cost.peak_mb for cost in costs)
