import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# A child inherits its parent's peak memory, so a small process stands between it and the benchmark.
_STOPWATCH = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - started, peak / 1e6]))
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


def whole_process(*arguments: object, repeats: int = 3, without: Sequence[str] = ()) -> tuple[float, float]:
    """The median seconds and the highest peak in MB of an xplearn command, which must succeed."""
    main = f"import sys; sys.modules.update(dict.fromkeys({list(without)})); from xplearn.cli import main; main()"
    command = [sys.executable, "-c", _STOPWATCH, sys.executable, "-c", main, *map(str, arguments)]
    samples = [json.loads(subprocess.check_output(command)) for _ in range(repeats)]
    return statistics.median(seconds for seconds, _ in samples), max(peak for _, peak in samples)
