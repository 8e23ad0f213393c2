"""What every kind of arm is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from xplearn.data import Count, Data
from xplearn.errors import Stopped
from xplearn.events import Listener
from xplearn.gates.verdict import Verdict
from xplearn.providers.client import Client
from xplearn.record.recorder import Recorder


@dataclass
class Context:
    """An arm's whole view of the outside: no clock, and no unrecorded client."""

    unit: str
    seed: int
    recorder: Recorder
    client: Client | None
    emit: Listener
    broken: Callable[[str], None]
    """Tells the runner that the gate of this name can no longer pass."""
    stop: Callable[[str], None]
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


@dataclass(frozen=True)
class Outcome:
    result: Result
    files: Mapping[str, Data] = field(default_factory=dict)
    """What was learned, by the last part of its file name. It is saved beside the evidence."""


class Arm(Data):
    result_type: ClassVar[type[Result]]
    calls_a_model: ClassVar[bool] = False

    kind: str
    protocol: int
    """The version of this kind's logic. Its default rises with any change that alters a replay."""
    seed: Count | None = None
    """In place of the campaign's."""

    def run(self, context: Context) -> Outcome:
        raise NotImplementedError

    def most_steps(self) -> int:
        raise NotImplementedError

    def most_calls(self, asks_again: bool) -> int:
        return 0


A = TypeVar("A", bound=Arm)
R = TypeVar("R", bound=Result)


class ArmGate(Data, Generic[A, R]):
    """A gate on what the arms did. It sees those of the class that it judges, and no others."""

    judges: ClassVar[type[Arm]]
    needs: ClassVar[int] = 1
    """With fewer such arms it could not fail, and the campaign is refused."""

    name: str

    def foresee(self, arms: Mapping[str, A]) -> str | None:
        """Why this gate is bound to fail, where the definition alone shows that."""
        return None

    def judge(self, arms: Mapping[str, A], results: Mapping[str, R]) -> Verdict:
        raise NotImplementedError

    def verdict(self, passed: bool, detail: str) -> Verdict:
        return Verdict(name=self.name, passed=passed, detail=detail)
