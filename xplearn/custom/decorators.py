"""These decorators register a user's experiment, gate, environment, scorer or method."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

from xplearn.core import plugins
from xplearn.core.errors import BadInput
from xplearn.custom.arm import Judged
from xplearn.custom.run import Run
from xplearn.gates.claims import Claim
from xplearn.methods.catalog import plugin_key, shipped_name
from xplearn.methods.method import Method

Figures = Mapping[str, Any] | None
Experiment = TypeVar("Experiment", bound=Callable[[Run], Figures | Coroutine[Any, Any, Figures]])
Gate = TypeVar("Gate", bound=Callable[[Judged], tuple[bool, str]])
Factory = TypeVar("Factory", bound=Callable[..., Any])
Scorer = TypeVar("Scorer", bound=Callable[..., float | tuple[float, str]])
MethodClass = TypeVar("MethodClass", bound=type[Method])

CALL_GATES = ("requested_model", "whole_replies", "unique_replies", {"name": "no_api_error", "retry": True})


def experiment(
    *,
    model: str | None = None,
    max_calls: int = 1000,
    gates: Sequence[str | Mapping[str, Any] | Callable[[Judged], tuple[bool, str]]] = CALL_GATES,
    claims: Sequence[Claim] = (),
    settings: Mapping[str, Any] | None = None,
    other_models: Sequence[str] = (),
    seed: int | None = None,
    calls_a_model: bool = True,
) -> Callable[[Experiment], Experiment]:
    """Mark a function as an experiment for `xplearn run FILE.py`. It takes a `Run` and returns its figures.

    `gates` takes your own gates, and built-in ones as a campaign lists them. A claim's `figure` is a key of the
    figures.
    """

    def decorate(function: Experiment) -> Experiment:
        name = function.__name__
        for own_gate in filter(callable, gates):
            if f"gate {own_gate.__name__}" not in plugins.registered:
                raise BadInput(f"{own_gate.__name__} is listed among the gates of {name}; mark it with @xplearn.gate")
        slug = name.lower().strip("_")
        arm = {"kind": "custom", "function": name, "model": calls_a_model, "more_models": list(other_models)}
        campaign = {
            "name": slug,
            "title": (function.__doc__ or "").strip().partition("\n")[0],
            "seed": seed,
            "gates": [{"name": "custom", "function": one.__name__} if callable(one) else one for one in gates],
            "model": {"name": model},
            "budget": {"calls": max_calls},
            "arms": {slug: arm | {"settings": dict(settings or {})}},
            "claims": [claim.plain() | {"figure": f"{slug}.figures.{claim.figure}"} for claim in claims],
        }
        plugins.register(f"experiment {name}", function, campaign=campaign)
        return function

    return decorate


def gate(function: Gate) -> Gate:
    """Mark a function that returns `(passed, detail)` as a gate. It must depend only on its argument."""
    plugins.register(f"gate {function.__name__}", function)
    return function


def environment(function: Factory) -> Factory:
    """Let an arm's `environment` name this function, which returns a `Game` or a Gymnasium environment."""
    plugins.register(f"environment {function.__name__}", function)
    return function


def scorer(function: Scorer) -> Scorer:
    """Mark a study's scorer, which takes an `Attempt`, or else the given answer and the right one.

    It returns a score from 0 to 1, or that and a reason, which methods see as feedback.
    """
    plugins.register(f"scorer {function.__name__}", function)
    return function


def method(kind: MethodClass) -> MethodClass:
    """Mark a subclass of `Method`, so that `xplearn study --methods` can name it."""
    if not (isinstance(kind, type) and issubclass(kind, Method)):
        raise BadInput("@xplearn.method goes on a class that derives from xplearn.Method")
    if known := shipped_name(kind.__name__):
        raise BadInput(f"{kind.__name__} has the name of the shipped method {known}; give the class another")
    plugins.register(plugin_key(kind.__name__), kind)
    return kind
