"""The gates on JitRL arms."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

from xplearn.arms.base import Arm, ArmGate
from xplearn.arms.jitrl.arm import JitrlArm
from xplearn.arms.jitrl.figures import JitrlResult
from xplearn.data import Share, differences
from xplearn.gates.verdict import Verdict

Arms = Mapping[str, JitrlArm]
Results = Mapping[str, JitrlResult]


class FewFailures(ArmGate[JitrlArm, JitrlResult]):
    """In each arm, at most this share of the moves was lost, of the scorings failed, and of the episodes crashed."""

    judges = JitrlArm
    name: Literal["few_failures"] = "few_failures"
    at_most: Share = 0.1

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, JitrlArm) and (arm.calls_a_model or not arm.is_prepared or arm.records_the_game)

    def judge(self, arms: Arms, results: Results) -> Verdict:
        totals: Counter[str] = Counter()
        for name, result in results.items():
            calls = {failure.purpose: f"{failure.unit} call {failure.call}" for failure in reversed(result.failures)}
            for what, failed, of, first in (
                ("moves lost", result.lost_moves, result.steps, calls.get("proposal")),
                ("scorings failed", result.failed_scorings, result.scorings, calls.get("scoring")),
                ("episodes crashed", len(result.faults), result.episodes, result.faults and result.faults[0].unit),
            ):
                if failed > round(self.at_most * of, 6):
                    return self.verdict(False, f"{name}: {what}: {failed:,} of {of:,}, first at {first}")
                totals[what] += failed
        return self.verdict(True, "; ".join(f"{what}: {failed:,}" for what, failed in totals.items()))


class OnlyMemoryDiffers(ArmGate[JitrlArm, JitrlResult]):
    """An arm and the one that it is held against have the same game, seeds and settings, but for the memory."""

    judges = JitrlArm
    needs = 2
    name: Literal["only_memory_differs"] = "only_memory_differs"

    def foresee(self, arms: Arms) -> str | None:
        pairs = [(name, arm.against) for name, arm in arms.items() if arm.against in arms]
        for name, other in pairs:
            left, right = (_but_the_memory(arms[str(side)]) for side in (name, other))
            for field, ours, theirs in differences(left, right):
                return f"{field} is {ours} in {name}, but {theirs} in {other}"
        return None if pairs else "no arm names another with the key against"

    def judge(self, arms: Arms, results: Results) -> Verdict:
        breach = self.foresee(arms)
        pairs = ", ".join(f"{name} and {arm.against}" for name, arm in arms.items() if arm.against)
        return self.verdict(breach is None, breach or f"{pairs} differ in nothing but the memory")


def _but_the_memory(arm: JitrlArm) -> dict[str, Any]:
    of_the_memory = {"memory", "against", "beta", "gamma", "explore", "bonus", "rewards", "neighbours", "inputs"}
    return arm.model_dump(mode="json", exclude=of_the_memory) | {"game": arm.given.game.plain()}
