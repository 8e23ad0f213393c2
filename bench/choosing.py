"""How often a recommendation is right, on simulated studies in which each method's true score is known."""

from collections.abc import Iterator

from bench.measuring import Figure
from tests.support.choices import FROZEN, STREAMS, coverage_after_a_stop, rates

RUNS = 1000
SIZES = (120, 600)
RACED_TASKS = 800


def recommendations() -> Iterator[Figure]:
    kinds = {
        "frozen memories": [rates(field, tasks, RUNS) for field in FROZEN.values() for tasks in SIZES],
        "streams": [rates(field, tasks, RUNS) for field in STREAMS.values() for tasks in SIZES],
    }
    raced = {name: rates(field, RACED_TASKS, RUNS, stops_early=True) for name, field in FROZEN.items()}
    for kind, found in (kinds | {"an early stop": list(raced.values())}).items():
        lowest, highest = min(one.holds_the_best for one in found), max(one.firm_and_wrong for one in found)
        yield Figure(f"with {kind}, the contenders hold the best, at worst", 100 * lowest, "%", at_least=95)
        yield Figure(f"with {kind}, a firm pick is over 5 points behind, at worst", 100 * highest, "%", at_most=2)
    scored = raced["one is 20 points ahead"].scored
    yield Figure("scoring calls that are made if one method is 20 points ahead", 100 * scored, "%", at_most=50)
    fields = (FROZEN["one of two is 5.1 points ahead"], FROZEN["spread as in routing"])
    coverage = min(coverage_after_a_stop(field, RACED_TASKS, RUNS) for field in fields)
    yield Figure("coverage of a gain's interval after an early stop, at worst", 100 * coverage, "%", at_least=93)
