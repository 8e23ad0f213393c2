"""The custom arm runs a user's function, and the custom gate runs a user's check."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, Self, cast

from pydantic import Field, JsonValue

from xplearn.campaign.arm import Arm, ArmGate, Context, Outcome, Preparation, Requirements, Result
from xplearn.campaign.outline import Outline
from xplearn.campaign.resources import LocalResources
from xplearn.core import plugins
from xplearn.core.data import unless_empty
from xplearn.core.errors import BadInput, Mismatch, Stopped
from xplearn.core.files import validate
from xplearn.core.tables import Row
from xplearn.core.user_code import guarded
from xplearn.core.user_code.failures import CodeFailed, Raised
from xplearn.custom.requests import CustomInputs
from xplearn.custom.rows import ResultTable, WithRows, checked_rows
from xplearn.custom.run import Run, as_json, work
from xplearn.gates.verdict import Verdict
from xplearn.providers.model import ModelName
from xplearn.providers.usage import TotalUsage
from xplearn.providers.variables import Variables

FunctionName = Annotated[str, Field(pattern=r"^\w{1,64}$")]


class CustomResult(WithRows):
    kind: Literal["custom"] = "custom"
    function: str
    figures: dict[str, JsonValue] | None
    """The function returned these figures. They are null until it has returned."""
    usage: TotalUsage


class CustomArm(Arm):
    result_type = CustomResult

    kind: Literal["custom"] = "custom"
    protocol: int = 1
    function: FunctionName
    settings: dict[str, JsonValue] = Field(default={})
    model: bool = True
    """If true, the function calls a model."""
    more_models: list[ModelName] = Field(default=[], max_length=20)
    inputs: CustomInputs | None = unless_empty(None)
    """xplearn fills this in. Runs of release 0.1.0 have none, and keep its rules for requests and programs."""

    def requirements(self) -> Requirements:
        return Requirements(
            calls_a_model=self.model,
            other_models=self.more_models,
            default_temperature=False,
            own_tasks=True,
            code=[f"experiment {self.function}"],
            most_calls=None if self.model else 0,
        )

    def prepare(self, preparation: Preparation) -> Self:
        """Return a copy that knows what the campaign itself states about the model."""
        choice = preparation.choice
        is_stated = "temperature" in choice.model_fields_set and choice.temperature is not False
        inputs = {"temperature": choice.parameters.get("temperature", choice.temperature if is_stated else None)}
        return self.model_copy(update={"inputs": validate(CustomInputs, inputs, "model.parameters")})

    def connect(self, resources: LocalResources, *, is_new: bool) -> AbstractContextManager[Any]:
        return nullcontext(Variables.load().secrets())

    def outline(self) -> Outline:
        return Outline(subjects=[("function", self.function)])

    def run(self, context: Context) -> Outcome:
        figures = results = None
        with context.until_stopped():
            figures, results = self._call(context)
        client = context.client
        usage = (
            TotalUsage.of([one for one in client.tries if one.reply], client.model)
            if client
            else TotalUsage.of([], None)
        )
        return Outcome(CustomResult(function=self.function, figures=figures, results=results, usage=usage))

    def _call(self, context: Context) -> tuple[dict[str, Any], ResultTable | None]:
        plugin = plugins.find(self.requirements().code[0])
        guard = plugin.new_guard(allow_programs=self.inputs is None)
        run = Run(context, self.settings, guard, self.inputs)

        # A failure only stops the run, so the paid calls stay recorded and are reused once the code is mended.
        try:
            returned = guarded(guard, partial(work, run._main, partial(plugin.function, run)))
            added = enumerate(run._main.rows, 1)
            rows = checked_rows(Row(f"run.add_row, row {number}", fields) for number, fields in added)
            returned = {} if returned is None and rows else returned
            if not isinstance(returned, Mapping):
                raise BadInput(f"{plugin.path.name}: {self.function} should return its figures as a dict")
            figures: dict[str, Any] = as_json(dict(returned), f"what {self.function} returned")
        except CodeFailed as failure:
            context.emit(Raised(context.unit, failure))
            try:
                context.recorder.check_used_up()
            except Mismatch as unused:
                raise Mismatch(f"{unused}, because the code fails before it: {failure}") from None
            raise Stopped(failure.summary if context.live is not None else str(failure)) from None
        except BadInput as error:
            raise Stopped(str(error)) from None
        return figures, ResultTable.of(rows) if rows else None


class Judged(NamedTuple):
    """A user's gate is given these results to judge."""

    arms: dict[str, dict[str, Any]]
    """Each arm's part of the evidence stands under its name."""

    @property
    def figures(self) -> dict[str, Any]:
        """Return the figures that the run's one custom experiment returned."""
        (found,) = [arm["figures"] for arm in self.arms.values() if arm["kind"] == "custom"]
        return cast("dict[str, Any]", found)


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
        said = plugin.call(Judged({name: result.plain() for name, result in results.items()}))
        match said:
            case (passed, str(detail)) if type(passed).__name__ == "bool":  # NumPy's too
                return self.verdict(bool(passed), detail)
        raise CodeFailed(
            f"{plugin.path.name}: the gate {self.function} should return (passed, detail), a bool and a str"
        )
