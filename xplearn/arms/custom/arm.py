"""The arm, and gates of the researcher's own."""

import asyncio
import inspect
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, JsonValue

from xplearn import plugins
from xplearn.arms.base import Arm, ArmGate, Context, Outcome, Result
from xplearn.arms.custom.run import Run, as_json
from xplearn.arms.supplies import Supplies
from xplearn.errors import BadInput, Stopped
from xplearn.gates.verdict import Verdict
from xplearn.providers.model import ModelName
from xplearn.providers.usage import TotalUsage
from xplearn.providers.variables import Variables

FunctionName = Annotated[str, Field(pattern=r"^\w{1,64}$")]


class CustomResult(Result):
    kind: Literal["custom"] = "custom"
    function: str
    figures: dict[str, JsonValue] | None
    """Null until the function has returned."""
    usage: TotalUsage


class CustomArm(Arm):
    result_type = CustomResult

    kind: Literal["custom"] = "custom"
    protocol: int = 1
    function: FunctionName
    settings: dict[str, JsonValue] = Field(default={})
    model: bool = True
    """Whether it calls one."""
    more_models: list[ModelName] = Field(default=[], max_length=20)

    @property
    def calls_a_model(self) -> bool:
        return self.model

    def code(self) -> list[str]:
        return [f"experiment {self.function}"]

    def other_models(self) -> list[str]:
        return self.more_models

    def connect(self, supplies: Supplies) -> AbstractContextManager[Any]:
        return nullcontext(Variables.load().secrets())

    def most_steps(self) -> int:
        return 0

    def most_calls(self, asks_again: bool) -> int | None:
        return None

    def run(self, context: Context) -> Outcome:
        figures = None
        with context.until_stopped():
            figures = self._figures(context)
        client = context.client
        usage = TotalUsage.of(client.answered, client.model) if client else TotalUsage.of([], None)
        return Outcome(CustomResult(function=self.function, figures=figures, usage=usage))

    def _figures(self, context: Context) -> dict[str, Any]:
        from xplearn.arms.custom.bridge import Escape

        plugin, run = plugins.find(self.code()[0]), Run(context, self.settings)
        try:
            try:
                returned = plugin.call(run)
                if inspect.iscoroutine(returned):
                    returned = plugin.guard(lambda: asyncio.run(returned))
            except* Escape:
                pass
            if run._door.cause:  # also where the function swallowed it
                raise run._door.cause
            if not isinstance(returned, Mapping):
                raise BadInput(f"{plugin.path}: {self.function} should return its figures as a dict")
            figures: dict[str, Any] = as_json(dict(returned), f"what {self.function} returned")
        except BadInput as error:  # what was paid for stays, and serves once the code is mended
            raise Stopped(str(error)) from None
        return figures


class Judged(NamedTuple):
    """What a gate is given."""

    arms: dict[str, dict[str, Any]]
    """Each arm's part of the evidence."""

    @property
    def figures(self) -> dict[str, Any]:
        """What the experiment returned, where there is one."""
        (found,) = [arm["figures"] for arm in self.arms.values() if arm["kind"] == "custom"]
        figures: dict[str, Any] = found
        return figures


class CustomGate(ArmGate[Arm, Result]):
    judges = Arm
    name: Literal["custom"] = "custom"
    function: FunctionName

    @property
    def title(self) -> str:
        return f"custom {self.function}"

    def code(self) -> list[str]:
        return [f"gate {self.function}"]

    def judge(self, arms: Mapping[str, Arm], results: Mapping[str, Result]) -> Verdict:
        if any(isinstance(result, CustomResult) and result.figures is None for result in results.values()):
            return self.verdict(False, "not judged, since the experiment has not returned")
        plugin = plugins.find(self.code()[0])
        try:
            said = plugin.call(Judged({name: result.plain() for name, result in results.items()}))
        except BadInput as error:
            raise Stopped(str(error)) from None
        match said:
            case (passed, str(detail)) if type(passed).__name__ == "bool":  # NumPy's too
                return self.verdict(bool(passed), detail)
        raise Stopped(f"{plugin.path}: the gate {self.function} should return (passed, detail), a bool and a str")
