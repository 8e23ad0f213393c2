"""These gates judge JitRL arms. One of them, few_failures, judges in-context arms too."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

from xplearn.campaign.arm import Arm, ArmGate
from xplearn.core.data import Share, differences
from xplearn.envs.adventure.catalog import is_a_world
from xplearn.gates.verdict import Verdict
from xplearn.study.adventure.arm import JitrlArm
from xplearn.study.adventure.figures import JitrlResult
from xplearn.study.failures import OPENING, Kind
from xplearn.study.in_context import InContextArm, InContextResult

Arms = Mapping[str, JitrlArm]
Results = Mapping[str, JitrlResult]

_FAILURES: dict[Kind, str] = {
    "moves": "moves lost",
    "summaries": "summaries failed",
    "scorings": "scorings failed",
    "episodes": "episodes crashed",
}


class FewFailures(ArmGate[Arm, JitrlResult | InContextResult]):
    """In each arm, at most this share of the moves, of the summaries, of the scorings and of the episodes failed."""

    name: Literal["few_failures"] = "few_failures"
    at_most: Share = 0.1

    def can_judge(self, arm: Arm) -> bool:
        if isinstance(arm, JitrlArm):
            return arm.asks_a_model or arm.inputs is None or arm.inputs.is_recorded
        return isinstance(arm, InContextArm)

    def suits(self, arm: Arm) -> bool:
        """Return false for a memory alone in a world, which has neither a model nor an emulator that could fail."""
        return not isinstance(arm, JitrlArm) or arm.asks_a_model or not is_a_world(arm.game)

    def judge(self, arms: Mapping[str, Arm], results: Mapping[str, JitrlResult | InContextResult]) -> Verdict:
        totals: Counter[str] = Counter()
        for name, result in results.items():
            for kind, count in result.failure_counts().items():
                what = _FAILURES[kind]
                if count.is_too_many(kind, self.at_most):
                    detail = f"{name}: {what}: {count.failures:,} of {count.tries:,}"
                    if count.opens_badly(self.at_most):
                        detail += f", with {count.in_opening} among a seed's first {OPENING}"
                    return self.verdict(False, f"{detail}; first at {result.first_failure(kind)}")
                totals[what] += count.failures
        return self.verdict(True, "; ".join(f"{what}: {failed:,}" for what, failed in totals.items()))


class OnlyMemoryDiffers(ArmGate[JitrlArm, JitrlResult]):
    """An arm and the one that it is held against have the same game, seeds and settings, but for the memory."""

    judges = JitrlArm
    needs = 2
    name: Literal["only_memory_differs"] = "only_memory_differs"

    def foresee(self, arms: Arms) -> str | None:
        pairs = [(name, arm.against) for name, arm in arms.items() if arm.against and arm.against in arms]
        for name, other in pairs:
            left, right = _settings_without_memory(arms[name]), _settings_without_memory(arms[other])
            if first := next(differences(left, right), None):
                field, ours, theirs = first
                return f"{field} is {ours} in {name}, but {theirs} in {other}"
        return None if pairs else 'no arm is compared with another; give one of them against = "OTHER_ARM"'

    def judge(self, arms: Arms, results: Results) -> Verdict:
        breach = self.foresee(arms)
        pairs = ", ".join(f"{name} and {arm.against}" for name, arm in arms.items() if arm.against)
        return self.verdict(breach is None, breach or f"{pairs} differ in nothing but the memory")


def _settings_without_memory(arm: JitrlArm) -> dict[str, Any]:
    of_the_memory = {"memory", "against", "beta", "gamma", "explore", "bonus", "rewards", "neighbours", "inputs"}
    return arm.model_dump(mode="json", exclude=of_the_memory) | {"game": arm.given.game.plain()}
