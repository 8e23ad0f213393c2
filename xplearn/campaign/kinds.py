"""A campaign can name only the kinds of arm and of gate that are registered here.

The kit knows none of them. The shipped kinds register here as those of an installed package do, and all are loaded when
a campaign or a run is first read.
"""

import operator
from collections.abc import Callable, Iterable
from functools import cache, reduce
from importlib import import_module, metadata
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BeforeValidator, Discriminator, Field, GetPydanticSchema, Tag

from xplearn.campaign.arm import Arm, ArmGate, Result
from xplearn.core.data import field_of
from xplearn.gates.calls import CALL_GATES, CallGate

GROUP = "xplearn.kinds"
"""A package lists its modules that call `register` in this group of entry points."""
SHIPPED = ("xplearn.book.kinds", "xplearn.studies.kinds", "xplearn.custom.kinds", "xplearn.archive.kinds")

Kind = TypeVar("Kind", bound=type[Arm] | type[ArmGate[Any, Any]])
_arms: dict[str, type[Arm]] = {}
_gates: dict[str, type[ArmGate[Any, Any]]] = {}


class Archive(NamedTuple):
    """These classes hold, as plain data, the arms, results and gates that only an earlier release can execute."""

    holds: Callable[[Any, Any], bool]
    """This returns whether an arm of this kind and protocol is archived."""
    arm: type[Arm]
    result: type[Result]
    gate: type[ArmGate[Any, Any]]
    renamed_gates: dict[str, str]


_archives: list[Archive] = []
register_archive = _archives.append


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


def archive() -> Archive:
    _load()
    (only,) = _archives
    return only


def _one_of(kinds: Iterable[type], key: str) -> Any:
    return Annotated[reduce(operator.or_, kinds), Field(discriminator=key)]


def _gate_or_its_name() -> Any:
    def as_table(given: Any) -> Any:
        table = {"name": given} if isinstance(given, str) else given
        if new_name := archive().renamed_gates.get(str(field_of(table, "name"))):
            raise ValueError(f"the gate {table['name']} is now {new_name}")
        return table

    gate = _one_of([*CALL_GATES, *arm_gates()], "name")
    return Annotated[gate, BeforeValidator(as_table, gate | str)]


def _stored_arm() -> Any:
    def tag_of(arm: Any) -> str | None:
        fields = arm if isinstance(arm, dict) else getattr(arm, "__dict__", {})
        return "archived" if archive().holds(fields.get("kind"), fields.get("protocol")) else fields.get("kind")

    tagged = [Annotated[kind, Tag(name)] for name, kind in (arms() | {"archived": archive().arm}).items()]
    return Annotated[reduce(operator.or_, tagged), Discriminator(tag_of)]


def _stored_result() -> Any:
    return _one_of([*(arm.result_type for arm in arms().values()), archive().result], "kind")


def _stored_gate() -> Any:
    return _one_of([*CALL_GATES, *arm_gates(), archive().gate], "name")


def _when_first_used(annotation: Callable[[], Any]) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(annotation()))


# A campaign can state only what this release runs. What was stored may also be archived.
AnyArm = Annotated[Arm, _when_first_used(lambda: _one_of(arms().values(), "kind"))]
AnyGate = Annotated[CallGate | ArmGate[Any, Any], _when_first_used(_gate_or_its_name)]
StoredArm = Annotated[Arm, _when_first_used(_stored_arm)]
StoredGate = Annotated[CallGate | ArmGate[Any, Any], _when_first_used(_stored_gate)]
StoredResult = Annotated[Result, _when_first_used(_stored_result)]
