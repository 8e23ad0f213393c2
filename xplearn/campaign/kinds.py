"""A campaign can name only the kinds of arm and of gate that are registered here.

The kit knows none of them. The shipped kinds register here as those of an installed package do, and all are loaded when
a campaign or a run is first read.
"""

import operator
from collections.abc import Callable, Iterable
from functools import cache, reduce
from importlib import import_module, metadata
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, GetPydanticSchema

from xplearn.campaign.arm import Arm, ArmGate, Result
from xplearn.gates.calls import CALL_GATES, CallGate

GROUP = "xplearn.kinds"
"""A package lists its modules that call `register` in this group of entry points."""
SHIPPED = ("xplearn.study.kinds", "xplearn.custom.arm", "xplearn.custom.program.arm")

Kind = TypeVar("Kind", bound=type[Arm] | type[ArmGate[Any, Any]])
_arms: dict[str, type[Arm]] = {}
_gates: dict[str, type[ArmGate[Any, Any]]] = {}


def register(kind: Kind) -> Kind:
    """Make a subclass of `Arm` or `ArmGate` known by the default of its field `kind` or `name`."""
    known: dict[str, Any] = _arms if issubclass(kind, Arm) else _gates
    name = kind.model_fields["kind" if issubclass(kind, Arm) else "name"].default
    if known.setdefault(name, kind) is not kind:
        raise TypeError(f"{kind.__module__} and {known[name].__module__} both define the kind {name}")
    return kind


@cache
def _load() -> None:
    for module in (*SHIPPED, *(entry.module for entry in metadata.entry_points(group=GROUP))):
        import_module(module)


def arms() -> dict[str, type[Arm]]:
    _load()
    return dict(sorted(_arms.items()))


def arm_gates() -> list[type[ArmGate[Any, Any]]]:
    _load()
    return [gate for _, gate in sorted(_gates.items())]


def _one_of(kinds: Iterable[type], key: str) -> Any:
    return Annotated[reduce(operator.or_, kinds), Field(discriminator=key)]


def _gate_or_its_name() -> Any:
    gate = _one_of([*CALL_GATES, *arm_gates()], "name")
    as_table = BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given, gate | str)
    return Annotated[gate, as_table]


def _when_first_used(annotation: Callable[[], Any]) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(annotation()))


AnyArm = Annotated[Arm, _when_first_used(lambda: _one_of(arms().values(), "kind"))]
AnyResult = Annotated[Result, _when_first_used(lambda: _one_of((arm.result_type for arm in arms().values()), "kind"))]
AnyGate = Annotated[CallGate | ArmGate[Any, Any], _when_first_used(_gate_or_its_name)]
