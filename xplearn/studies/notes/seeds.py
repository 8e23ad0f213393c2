"""An author can try many seeds, and show the one that suits them."""

from collections.abc import Iterator

from xplearn.studies.settings import StudySettings

MANY_SEEDS = 10
"""The mean of so many seeds in a row moves little with the choice of the first."""
LEAST_DRAWN = 100_000
"""A run that is given no seed draws one of 32 bits, which is hardly ever less than this."""


def chosen_seeds(study: StudySettings) -> Iterator[str]:
    seeds = study.all_seeds
    if _are_usual(seeds, is_the_runs=study.seeds is None):
        return
    which = f"seed {seeds[0]} was" if len(seeds) == 1 else f"the seeds {seeds[0]} to {seeds[-1]} were"
    yield f"Only {which} run, by the author's choice. Other seeds, such as the usual 0, may give another result."


def _are_usual(seeds: range, is_the_runs: bool) -> bool:
    """Several seeds may count from 1 as well as from 0, and a campaign's own seed is often 1."""
    if is_the_runs:
        return seeds[0] <= 1 or seeds[0] >= LEAST_DRAWN
    counts_from_one = seeds[0] == 1 and len(seeds) > 1
    return seeds[0] == 0 or counts_from_one or len(seeds) >= MANY_SEEDS
