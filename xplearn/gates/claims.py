"""A claim is an expected outcome that is fixed before a run. It never decides acceptance."""

import math
import operator
from typing import Any, Self

from pydantic import Field, model_validator

from xplearn.core.data import Data, brief
from xplearn.gates.verdict import Verdict

_TESTS = {"equals": operator.eq, "at_least": operator.ge, "at_most": operator.le}
_MILESTONES = {"first_victory", "mastery"}
_ESTIMATES = ("mean", "share", "median", "difference")
"""A figure with one of these keys has its 95% interval beside it, as `low` and `high`."""


class Claim(Data):
    name: str = Field(min_length=1, max_length=200)
    figure: str = Field(max_length=200)
    """The figure is a path into the evidence's arms, such as `q_learning.evaluation.victory_rate`."""
    equals: bool | int | float | None = None
    at_least: int | float | None = None
    at_most: int | float | None = None

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if not self._expectations():
            raise ValueError(f"a claim needs one of {', '.join(_TESTS)}")
        return self

    def _expectations(self) -> dict[str, Any]:
        return {test: getattr(self, test) for test in _TESTS if getattr(self, test) is not None}

    def judge(self, arms: dict[str, Any]) -> Verdict:
        """Return whether the figure meets the claim, and with it the whole of its interval if it is an estimate."""
        *parents, key = self.figure.split(".")
        table: Any = arms
        for parent in parents:
            table = table.get(parent) if isinstance(table.get(parent), dict) else {}
        value = table.get(key)
        held = isinstance(value, int | float) and self._is_met_by(value)
        found = f"is {brief(value)}" if value is not None else "was not measured"
        if value is None and key in ("episodes", "steps") and parents[-1] in _MILESTONES and parents[0] in arms:
            found = "was never reached"
        claimed = " and ".join(
            f"{test.replace('_', ' ')} {brief(bound)}".removeprefix("equals ")
            for test, bound in self._expectations().items()
        )
        is_own_figure = parents[1:2] == ["figures"]  # only its author knows what a `low` beside it means
        if key in _ESTIMATES and table.keys() >= {"low", "high"} and not is_own_figure:
            if value is None:
                found = "was not reached, since half of the seeds or more never got there"
            else:
                supported, remark = self._judge_interval(table)
                held, found = held and supported, f"{found}, {remark}"
        return Verdict(name=self.name, passed=held, detail=f"{self.figure} {found}; claimed: {claimed}")

    def _is_met_by(self, value: float) -> bool:
        return all(_TESTS[test](value, bound) for test, bound in self._expectations().items())

    def _judge_interval(self, table: dict[str, Any]) -> tuple[bool, str]:
        """Return whether every value in the interval meets the claim, and the words that say so."""
        low, high = table["low"], table["high"]
        if low is None:
            return False, f"with no interval to support a claim ({table.get('detail') or 'none was given'})"
        interval = f"and its 95% interval, {brief(low)} to {'never' if high is None else brief(high)},"
        high = math.inf if high is None else high  # the upper bound of a median is a seed that never got there
        if self._is_met_by(low) and self._is_met_by(high):
            return True, f"{interval} supports the claim"
        within = [bound for bound in self._expectations().values() if low <= bound <= high]
        if any(map(self._is_met_by, within)):
            return False, f"{interval} is too wide to support the claim or to rule it out"
        return False, f"{interval} rules the claim out"
