"""A claim is an expected outcome. It is fixed before the run, and never decides acceptance."""

import operator
from typing import Any, Self

from pydantic import Field, model_validator

from xplearn.data import Data, brief
from xplearn.gates.verdict import Verdict

_TESTS = {"equals": operator.eq, "at_least": operator.ge, "at_most": operator.le}


class Claim(Data):
    name: str = Field(min_length=1, max_length=200)
    figure: str = Field(max_length=200)
    """A path into the evidence's arms, such as `q_learning.evaluation.victory_rate`."""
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
        value: Any = arms
        for key in self.figure.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        expected = self._expectations()
        held = isinstance(value, int | float) and all(_TESTS[test](value, bound) for test, bound in expected.items())
        claimed = " and ".join(
            f"{test.replace('_', ' ')} {brief(bound)}".removeprefix("equals ") for test, bound in expected.items()
        )
        found = "was not measured" if value is None else f"is {brief(value)}"
        return Verdict(name=self.name, passed=held, detail=f"{self.figure} {found}; claimed: {claimed}")
