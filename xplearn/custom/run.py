"""The `Run` object that a user's experiment function is given."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Any, TypeVar, overload

from xplearn.campaign.arm import Context
from xplearn.core.data import brief, canonical, parse
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.user_code.failures import CodeFailed
from xplearn.core.user_code.guard import Guard, current_guard, unguarded
from xplearn.core.user_code.turns import Turns
from xplearn.custom.requests import CustomInputs
from xplearn.custom.worker import Worker
from xplearn.record.redaction import scrub_answer

if TYPE_CHECKING:
    import openai

T = TypeVar("T")
Item = TypeVar("Item")
MOST_JOBS = 256


class Run:
    """An experiment's access to its model, its settings and its random numbers.

    The experiment must use nothing else that can vary, such as a clock or a file, except through `record`.
    """

    model: str
    """Each request gives this name as its model."""
    settings: Mapping[str, Any]
    """These are the arm's `settings`."""

    def __init__(
        self, context: Context, settings: Mapping[str, Any], guard: Guard, inputs: CustomInputs | None
    ) -> None:
        self.model = context.client.model.name if context.client else ""
        self.settings = parse(canonical(settings))
        self._context = context
        self._main = Worker(guard, Turns(guard), context.recorder, context.client, Random(context.seed))
        self._items: dict[Guard | None, Worker] = {}
        self._clients = None
        if context.client:
            from xplearn.custom.sdk_client import clients

            self._clients = clients(self._worker, inputs)

    def _worker(self) -> Worker:
        return self._items.get(current_guard(), self._main)

    @property
    def random(self) -> Random:
        """Return a random number generator that the run has seeded. Each item of `map` has its own."""
        return self._worker().random

    @random.setter
    def random(self, generator: Random) -> None:
        self._worker().random = generator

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
        worker = self._worker()

        def live() -> Any:
            drawn = worker.random.getstate()
            try:
                with worker.guard.recording():
                    result = compute()
            except Exception as error:  # if the function caught it and went on, no replay could follow
                raise CodeFailed.of(error, worker.guard.path, f"run.record({name!r}) failed: ") from None
            if worker.random.getstate() != drawn:
                raise BadInput(f"run.record({name!r}) drew from run.random, which a replay would not; draw before it")
            return parse(scrub_answer(json.dumps(as_json(result, f"the result of {name!r}")), self._context.live))

        with worker.turns.take():
            value = worker.recorder.value(name, as_json(inputs, f"the inputs of {name!r}"), live)
        copy: T = parse(canonical(value))  # the function may change it
        return copy

    def add_row(self, task: str | int, **columns: object) -> None:
        """Add a row of results, with numbers such as `score`, and optionally `arm` and `seed`.

        The evidence gives each arm's means with intervals, and compares each arm with that of the first row.
        """
        worker = self._worker()
        worker.rows.append(as_json({"task": task} | columns, f"the row of the task {brief(task)}", sort_keys=False))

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
        parent, listed = self._worker(), list(items)
        with parent.turns.take(), unguarded():
            parent.maps += 1
            prefix = f"{parent.recorder.tag}/{parent.maps}".removeprefix("/")
            tags = [f"{prefix}.{number}" for number in range(1, len(listed) + 1)]
            with ThreadPoolExecutor(jobs) as pool:
                outcomes = list(pool.map(partial(self._work_on, function, parent), tags, listed))
            if errors := [outcome for outcome in outcomes if isinstance(outcome, Exception)]:
                raise min(
                    errors, key=lambda error: isinstance(error, Stopped)
                )  # the cause, not the stops that it led to
        done = [outcome for outcome in outcomes if not isinstance(outcome, Exception)]
        parent.rows += [row for _, rows in done for row in rows]
        return [result for result, _ in done]

    def _work_on(
        self, function: Callable[[Item], Any], parent: Worker, tag: str, item: Item
    ) -> tuple[Any, list[dict[str, Any]]] | Exception:
        """Return an item's result and rows, or its error. After an error, other items still replay what they have."""
        guard = Guard(parent.guard.path, allow_programs=parent.guard.allow_programs)
        recorder = parent.recorder.tagged(tag)
        client = parent.client and parent.client.beside(recorder)
        worker = Worker(guard, Turns(guard), recorder, client, Random(f"{self._context.seed}/{tag}"))
        self._items[guard] = worker
        try:
            return guard.call(work, worker, partial(function, item)), worker.rows
        except Exception as error:
            self._context.stop(error.summary if isinstance(error, CodeFailed) else str(error))
            return error
        finally:
            del self._items[guard]

    def _require_clients(self) -> "tuple[openai.OpenAI, openai.AsyncOpenAI]":
        if self._clients is None:
            raise BadInput("this experiment has no client, since it was declared with calls_a_model=False")
        return self._clients


def work(worker: Worker, function: Callable[[], Any]) -> Any:
    """Call the user's function, which may be async. Once it has returned, the worker records nothing more."""
    with closing(worker.turns):
        returned = function()
        return asyncio.run(returned) if inspect.iscoroutine(returned) else returned


def as_json(value: object, what: str, *, sort_keys: bool = True) -> Any:
    """Return the value as a replay would read it from JSON, with sorted keys. NumPy's values are accepted too."""
    try:
        return parse(json.dumps(value, sort_keys=sort_keys, allow_nan=False, default=lambda other: other.tolist()))
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise BadInput(f"{what} cannot be written as JSON: {error}".replace(" has no attribute 'tolist'", "")) from None
