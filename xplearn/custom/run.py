"""A user's experiment function is given a `Run`."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Any, TypeVar, overload

from xplearn.campaign.arm import Context
from xplearn.core.data import brief, canonical, parse
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.files import JSON_LIMIT, MB
from xplearn.core.user_code.failures import CodeFailed
from xplearn.core.user_code.guard import Guard, current_guard, unguarded
from xplearn.core.user_code.turns import Turns
from xplearn.custom.requests import CustomInputs
from xplearn.providers.client import Client
from xplearn.record.recorder import Recorder
from xplearn.record.redaction import scrub_answer

if TYPE_CHECKING:
    import openai

T = TypeVar("T")
Item = TypeVar("Item")
MOST_JOBS = 256


@dataclass
class Branch:
    """A branch is the experiment's function, or one item of `run.map`. Its calls and values have one order."""

    guard: Guard
    turns: Turns
    recorder: Recorder
    client: Client | None
    random: Random
    rows: list[dict[str, Any]] = field(default_factory=list)
    maps: int = 0


class Run:
    """An experiment's access to its model, its settings and its random numbers.

    The experiment must use nothing else that can vary, such as a clock or a file, except through `record`.
    """

    model: str
    """Each request gives this name as its model."""
    settings: Mapping[str, Any]

    def __init__(
        self, context: Context, settings: Mapping[str, Any], guard: Guard, inputs: CustomInputs | None
    ) -> None:
        self.model = context.client.model.name if context.client else ""
        self.settings = parse(canonical(settings))
        self._context = context
        self._main = Branch(guard, Turns(guard), context.recorder, context.client, Random(context.seed))
        self._items: dict[Guard | None, Branch] = {}
        self._bytes_of_rows = 0
        self._clients = None
        if context.client:
            from xplearn.custom.sdk_client import clients

            self._clients = clients(lambda: (self._branch().turns, self._branch().client), inputs)

    def _branch(self) -> Branch:
        return self._items.get(current_guard(), self._main)

    @property
    def random(self) -> Random:
        """Return a random number generator that the run has seeded. Each item of `map` has its own."""
        return self._branch().random

    @random.setter
    def random(self, generator: Random) -> None:
        self._branch().random = generator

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
        branch = self._branch()

        def live() -> Any:
            drawn = branch.random.getstate()
            try:
                with branch.guard.recording():
                    result = compute()
            except Exception as error:  # if the function caught it and went on, no replay could follow
                raise CodeFailed.of(error, branch.guard.path, f"run.record({name!r}) failed: ") from None
            if branch.random.getstate() != drawn:
                raise BadInput(f"run.record({name!r}) drew from run.random, which a replay would not; draw before it")
            return parse(scrub_answer(json.dumps(as_json(result, f"the result of {name!r}")), self._context.live))

        with branch.turns.take():
            value = branch.recorder.value(name, as_json(inputs, f"the inputs of {name!r}"), live)
        copy: T = parse(canonical(value))  # the function may change it
        return copy

    def add_row(self, task: str | int, **columns: object) -> None:
        """Add a row of results, with numbers such as `score`, and optionally `arm` and `seed`.

        The evidence gives each arm's means with intervals, and compares each arm with that of the first row.
        """
        row = as_json({"task": task} | columns, f"the row of the task {brief(task)}", sort_keys=False)
        self._branch().rows.append(row)
        self._bytes_of_rows += len(canonical(row))
        if self._bytes_of_rows > JSON_LIMIT:
            raise BadInput(f"run.add_row: the rows pass the limit of {JSON_LIMIT // MB} MB for the evidence")

    @overload
    def map(self, function: Callable[[Item], Awaitable[T]], items: Iterable[Item], *, jobs: int = 8) -> list[T]: ...
    @overload
    def map(self, function: Callable[[Item], T], items: Iterable[Item], *, jobs: int = 8) -> list[T]: ...

    def map(self, function: Callable[[Item], Any], items: Iterable[Item], *, jobs: int = 8) -> list[Any]:
        """Return `function(item)` for each item, in order, working on `jobs` items side by side.

        The function may use this run as the experiment does. Items must not depend on each other, and an error in one
        stops the run.
        """
        if type(jobs) is not int or not 1 <= jobs <= MOST_JOBS:
            raise BadInput(f"run.map: jobs should be a whole number from 1 to {MOST_JOBS}, not {brief(jobs)}")
        parent, listed = self._branch(), list(items)
        with parent.turns.take(), unguarded():
            parent.maps += 1
            prefix = f"{parent.recorder.tag}/{parent.maps}".removeprefix("/")
            tags = [f"{prefix}.{number}" for number in range(1, len(listed) + 1)]
            with ThreadPoolExecutor(jobs) as pool:
                outcomes = list(pool.map(partial(self._work_on, function, parent), tags, listed))
            if errors := [outcome for outcome in outcomes if isinstance(outcome, Exception)]:
                causes = [error for error in errors if not isinstance(error, Stopped)]  # the stops follow from these
                raise (causes or errors)[0]
        done = [outcome for outcome in outcomes if not isinstance(outcome, Exception)]
        parent.rows += [row for _, rows in done for row in rows]
        return [result for result, _ in done]

    def _work_on(
        self, function: Callable[[Item], Any], parent: Branch, tag: str, item: Item
    ) -> tuple[Any, list[dict[str, Any]]] | Exception:
        """Return an item's result and rows, or its error. After an error, other items still replay what they have."""
        guard = Guard(parent.guard.path, allow_programs=parent.guard.allow_programs)
        recorder = parent.recorder.tagged(tag)
        client = parent.client and parent.client.beside(recorder)
        branch = Branch(guard, Turns(guard), recorder, client, Random(f"{self._context.seed}/{tag}"))
        self._items[guard] = branch
        try:
            return guard.call(work, branch, partial(function, item)), branch.rows
        except Exception as error:
            self._context.stop(error.summary if isinstance(error, CodeFailed) else str(error))
            return error
        finally:
            del self._items[guard]

    def _require_clients(self) -> "tuple[openai.OpenAI, openai.AsyncOpenAI]":
        if self._clients is None:
            raise BadInput("this experiment has no client, since it was declared with calls_a_model=False")
        return self._clients


def work(branch: Branch, function: Callable[[], Any]) -> Any:
    """Call the user's function, which may be async. Once it has returned, the branch records nothing more."""
    with closing(branch.turns):
        returned = function()
        return asyncio.run(returned) if inspect.iscoroutine(returned) else returned


def as_json(value: object, what: str, *, sort_keys: bool = True) -> Any:
    """Return the value as a replay would read it from JSON, with sorted keys. NumPy's values are accepted too."""
    try:
        return parse(json.dumps(value, sort_keys=sort_keys, allow_nan=False, default=lambda other: other.tolist()))
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise BadInput(f"{what} cannot be written as JSON: {error}".replace(" has no attribute 'tolist'", "")) from None
