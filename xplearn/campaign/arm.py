"""What every kind of arm is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from xplearn.campaign.resources import LocalResources
from xplearn.core.data import Count, Data
from xplearn.core.errors import Stopped
from xplearn.core.events import Listener
from xplearn.gates.verdict import Verdict
from xplearn.providers.client import Client
from xplearn.providers.model import Model
from xplearn.record.recorder import Recorder

T = TypeVar("T")


class WorkerPool(Protocol):
    jobs: int

    def run(self, works: Mapping[str, Callable[["Context"], T]]) -> dict[str, T]:
        """Each work in the context of the unit that its key names, side by side as far as the jobs allow."""


@dataclass
class Context:
    """A unit's whole view of the outside: no clock, and no unrecorded client."""

    unit: str
    seed: int
    recorder: Recorder
    client: Client | None
    emit: Listener
    broken: Callable[[str], None]
    """Tells the runner that the gate of this name can no longer pass."""
    stop: Callable[[str], None]
    worker_pool: WorkerPool
    run: str
    started_at: str
    gates: Mapping[str, Any]
    """The campaign's, by name, so that an arm can see when a limit of theirs is passed."""
    live: Any
    """What the arm's `connect` gave. It is None offline, so it serves only within what the recorder records."""
    stopped: bool = False

    @contextmanager
    def until_stopped(self) -> Iterator[None]:
        """A stop leaves this block and no more, so that the arm can still report what it has."""
        try:
            yield
        except Stopped as stop:
            self.stopped = True
            self.stop(str(stop))


class Result(Data):
    kind: str

    def members(self) -> dict[str, "Result"]:
        """Those of the arm's members."""
        return {}


@dataclass(frozen=True)
class Outcome:
    result: Result
    files: Mapping[str, Data] = field(default_factory=dict)
    """What was learned, by the last part of its file name. It is saved beside the evidence."""


class Arm(Data):
    result_type: ClassVar[type[Result]]

    kind: str
    protocol: int
    """The version of this kind's logic. Its default rises with any change that alters a replay."""
    seed: Count | None = None
    """In place of the campaign's."""

    @property
    def calls_a_model(self) -> bool:
        return False

    @property
    def private(self) -> bool:
        """Its record holds text that may not be passed on."""
        return False

    @property
    def is_prepared(self) -> bool:
        return True

    def prepared(self, resources: LocalResources, model: Model | None) -> Self:
        """With all that replay will need copied in. Raises BadInput for whatever can be seen to fail."""
        return self

    def units(self, name: str) -> list[str]:
        """The strands of work that it runs through its crew. The arm itself is a unit too, and has its name."""
        return []

    def members(self, name: str) -> dict[str, "Arm"]:
        """The arms within it, which gates judge one by one."""
        return {}

    def parts(self) -> list["Arm"]:
        """Itself, and any arm within it."""
        return [self]

    def code(self) -> list[str]:
        """The plugins that it needs."""
        return []

    def core_seconds(self) -> float:
        """An estimate of any pure work that `most_steps` leaves out."""
        return 0

    def takes(self) -> set[str]:
        """The supplies that have an effect on it."""
        return set()

    def other_models(self) -> list[str]:
        return []

    def connect(self, resources: LocalResources) -> AbstractContextManager[Any]:
        """Opens what its live steps need, at each start of the run."""
        return nullcontext()

    def run(self, context: Context) -> Outcome:
        raise NotImplementedError

    def most_steps(self) -> int:
        raise NotImplementedError

    def most_calls(self, asks_again: bool) -> int | None:
        """None where only the budget bounds them."""
        return 0


A = TypeVar("A", bound=Arm)
R = TypeVar("R", bound=Result)


class ArmGate(Data, Generic[A, R]):
    """A gate on what the arms did. It sees those of the class that it judges, and no others."""

    judges: ClassVar[type[Arm]]
    needs: ClassVar[int] = 1
    """With fewer such arms it could not fail, and the campaign is refused."""
    speaks_of_all: ClassVar[bool] = False
    """Its verdict is about every arm, so a campaign with one that it cannot judge is refused."""

    name: str

    @property
    def title(self) -> str:
        return self.name

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, self.judges)

    def foresee(self, arms: Mapping[str, A]) -> str | None:
        """Why this gate is bound to fail, where the definition alone shows that."""
        return None

    def judge(self, arms: Mapping[str, A], results: Mapping[str, R]) -> Verdict:
        raise NotImplementedError

    def verdict(self, passed: bool, detail: str) -> Verdict:
        return Verdict(name=self.title, passed=passed, detail=detail)
