"""The monitor stops a run's spending as soon as one of its gates can no longer pass."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from xplearn.gates.calls import CallGate
from xplearn.providers.exchange import Exchange
from xplearn.providers.model import Model


class GateMonitor:
    def __init__(self, gates: Sequence[Any], model: Model | None, halt: Callable[[str], None]) -> None:
        """`gates` are all those of the campaign. The ones that judge arms are known here only by name."""
        self.has_failed = False
        self._names = {gate.name for gate in gates}
        self._checks = [(gate.name, gate.checker(model)) for gate in gates if model and isinstance(gate, CallGate)]
        self._halt = halt
        self._lock = threading.Lock()

    def observe(self, exchange: Exchange) -> None:
        with self._lock:
            for name, check in self._checks:
                if check(exchange):
                    self.broken(name)

    def broken(self, name: str) -> None:
        """Halt the run, if its campaign has this gate, which cannot pass. Arms report here what calls do not show."""
        if name in self._names:
            self.has_failed = True
            self._halt(f"the gate {name} can no longer pass")
