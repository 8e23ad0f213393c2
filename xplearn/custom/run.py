"""The `Run` object that a user's experiment function is given."""

import json
import random
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from xplearn.campaign.arm import Context
from xplearn.core.data import canonical, parse
from xplearn.core.errors import BadInput
from xplearn.core.user_code.failures import CodeFailed
from xplearn.core.user_code.guard import Guard
from xplearn.core.user_code.turns import Turns
from xplearn.custom.requests import CustomInputs
from xplearn.record.redaction import scrub_answer

if TYPE_CHECKING:
    import openai

T = TypeVar("T")


class Run:
    """An experiment's access to its model, its settings and its random numbers.

    The experiment must use nothing else that can vary, such as a clock or a file, except through `record`.
    """

    model: str
    """Each request gives this name as its model."""
    settings: Mapping[str, Any]
    """These are the arm's `settings`."""
    random: random.Random
    """The run has seeded this random number generator."""

    def __init__(
        self, context: Context, settings: Mapping[str, Any], guard: Guard, inputs: CustomInputs | None
    ) -> None:
        self.model = context.client.model.name if context.client else ""
        self.settings = parse(canonical(settings))
        self.random = random.Random(context.seed)
        self._context = context
        self._guard = guard
        self._turns = Turns(guard)
        self._clients = None
        if context.client:
            from xplearn.custom.sdk_client import clients

            self._clients = clients(context.client, self._turns, inputs)

    @property
    def client(self) -> "openai.OpenAI":
        return self._require_clients()[0]

    @property
    def async_client(self) -> "openai.AsyncOpenAI":
        """Return a client for async code. It makes its calls one by one, in the order in which they are started."""
        return self._require_clients()[1]

    def record(self, name: str, compute: Callable[[], T], inputs: object = None) -> T:
        """Return `compute()` when the run is made, and its recorded result in every replay, as JSON gives it back.

        Only `compute` may open connections and start programs.
        A replay fails if `inputs` then differ. An error in `compute` is not recorded, and stops the run.
        """

        def live() -> Any:
            drawn = self.random.getstate()
            try:
                with self._guard.recording():
                    result = compute()
            except Exception as error:  # if the function caught it and went on, no replay could follow
                raise CodeFailed.of(error, self._guard.path, f"run.record({name!r}) failed: ") from None
            if self.random.getstate() != drawn:
                raise BadInput(f"run.record({name!r}) drew from run.random, which a replay would not; draw before it")
            return parse(scrub_answer(json.dumps(as_json(result, f"the result of {name!r}")), self._context.live))

        with self._turns.take():
            value = self._context.recorder.value(name, as_json(inputs, f"the inputs of {name!r}"), live)
        copy: T = parse(canonical(value))  # the function may change it
        return copy

    def _require_clients(self) -> "tuple[openai.OpenAI, openai.AsyncOpenAI]":
        if self._clients is None:
            raise BadInput("this experiment has no client, since it was declared with calls_a_model=False")
        return self._clients


def as_json(value: object, what: str) -> Any:
    """Return the value as a replay would read it from JSON, with sorted keys. NumPy's values are accepted too."""
    try:
        return parse(json.dumps(value, sort_keys=True, allow_nan=False, default=lambda other: other.tolist()))
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise BadInput(f"{what} cannot be written as JSON: {error}".replace(" has no attribute 'tolist'", "")) from None
