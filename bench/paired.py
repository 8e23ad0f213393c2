"""The coverage and width of the paired interval, and the power at the detectable difference, by seeded simulation.

Run it with `python -m bench.paired`.
"""

import itertools
from functools import cache
from statistics import fmean

from tests.support.paired import RARE_COUNTS, coverage_and_width, decisive, graded, power_at_detectable
from xplearn.stats import paired

RUNS = 2000


def main() -> None:
    interval = cache(paired.paired_interval)
    print("tasks repeats  least coverage  mean width  least and most power")
    for tasks, repeats in itertools.product((5, 10, 20, 50, 110), (1, 3, 10)):
        usual = [graded(0.5, 0.5, gain) for gain in (0, 0.1, 0.3)]
        skewed = [graded(0.2, 1.5, 0.1), graded(0.05, 0.05, 0.1), decisive(0.3, hurt=0.05), decisive(0.5, hurt=0.05)]
        skewed += [decisive(min(count / tasks, 0.9), noisy=noisy) for count in RARE_COUNTS for noisy in (0, 0.4)]
        found = [coverage_and_width(interval, population, tasks, repeats, RUNS) for population in usual + skewed]
        least, width = min(coverage for coverage, _ in found), fmean(width for _, width in found[: len(usual)])
        powers = [power_at_detectable(tasks, repeats, noisy, RUNS // 2) for noisy in (0, 0.2, 0.5)] if tasks > 5 else []
        power = f"{min(powers):.1%} to {max(powers):.1%}" if powers else "-"
        print(f"{tasks:5} {repeats:7}  {least:14.1%}  {100 * width:10.1f}  {power}", flush=True)


if __name__ == "__main__":
    main()
