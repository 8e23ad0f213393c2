"""Arms that play episodes share two gates: one counts the episodes, and one the agent's failures."""

import threading
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from xplearn.campaign.arm import Arm, ArmGate, Context, Result
from xplearn.campaign.failures import OPENING, FailureCount, Kind
from xplearn.core.data import Share
from xplearn.gates.verdict import Verdict

_FAILURES: dict[Kind, str] = {
    "moves": "moves lost",
    "notes": "notes failed",
    "replies": "replies to the method unusable",
    "episodes": "episodes ended by a failure",
}


class EpisodicArm(Arm):
    takes_seeds = True

    def episode_counts(self, result: Result) -> list[tuple[str, int, int]]:
        """Return each phase's name, with the numbers of episodes played and declared."""
        raise NotImplementedError

    def counts_failures(self) -> bool:
        """Return whether the arm has a model or an emulator that can fail, and its result counts that."""
        return False


class EpisodeCounts(ArmGate[EpisodicArm, Result]):
    """Each arm played the episodes that it declared."""

    judges = EpisodicArm
    name: Literal["episode_counts"] = "episode_counts"

    def judge(self, arms: Mapping[str, EpisodicArm], results: Mapping[str, Result]) -> Verdict:
        counts = [
            (f"{name} {phase}", played, declared)
            for name, arm in arms.items()
            for phase, played, declared in arm.episode_counts(results[name])
        ]
        wrong = [(what, played, declared) for what, played, declared in counts if played != declared]
        shown = wrong or [count for count in counts if count[2]] or counts
        return self.verdict(not wrong, "; ".join("{} {:,} of {:,}".format(*count) for count in shown))


class FewFailures(ArmGate[EpisodicArm, Result]):
    """For each agent, at most this share failed of the moves, the notes, the other replies and the episodes."""

    name: Literal["few_failures"] = "few_failures"
    at_most: Share = 0.1

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, EpisodicArm) and arm.counts_failures()

    def judge(self, arms: Mapping[str, EpisodicArm], results: Mapping[str, Result]) -> Verdict:
        totals: Counter[str] = Counter()
        for name, result in results.items():
            for kind, count in result.failure_counts():
                what = _FAILURES[kind]
                if count.is_too_many(kind, self.at_most):
                    detail = f"{name}: {what}: {count.failures:,} of {count.tries:,}"
                    if count.opens_badly(self.at_most):
                        detail += f", with {count.in_opening} among a seed's first {OPENING}"
                    return self.verdict(False, f"{detail}; first at {count.problem}")
                totals[what] += count.failures
        return self.verdict(True, "; ".join(f"{what}: {failed:,}" for what, failed in totals.items()))


class FailureMonitor:
    """A monitor tells the runner when few_failures would fail even if all the tries to come went well.

    The seeds of an agent share one. Its counts only grow, so the outcome does not depend on the order of the seeds.
    """

    def __init__(self, context: Context, most_tries: Mapping[Kind, int]) -> None:
        self._gate = context.gates.get(FewFailures().name)
        self._broken = context.broken
        self._most_tries = most_tries
        self._failures: Counter[Kind] = Counter()
        self._lock = threading.Lock()

    def failed(self, kind: Kind, of_the_seed: FailureCount) -> None:
        """Note one more failure, which the seed's count already holds."""
        with self._lock:
            self._failures[kind] += 1
            at_best = FailureCount(self._most_tries[kind], self._failures[kind], of_the_seed.in_opening)
        if self._gate and at_best.is_too_many(kind, self._gate.at_most):
            self._broken(self._gate.name)
