"""The options say what a reviewer asks of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from xplearn.core.errors import BadInput
from xplearn.core.events import Listener, ignore
from xplearn.providers.table import Provider


@dataclass(frozen=True)
class AuditOptions:
    root: Path = Path()
    signers: str | None = None
    online: bool = False
    base_url: str | None = None
    seed: int | None = None
    provider: Provider | None = None
    aliases: Sequence[str] = ()
    command: Sequence[str] = ()
    agent: str | None = None
    dataset: Path | None = None
    reask: int | None = None
    model: str | None = None
    emit: Listener = ignore

    def allow_only(self, subject: str, *allowed: str) -> None:
        """Raise BadInput for a flag that cannot apply: a check that was asked for must not be dropped silently."""
        given = {
            "--signers": self.signers is not None,
            "--online": self.online,
            "--seed": self.seed is not None,
            "--provider": self.provider is not None,
            "--alias": bool(self.aliases),
            "--dataset": self.dataset is not None,
            "--reask": self.reask is not None,
            "--agent": self.agent is not None,
            "-- COMMAND": bool(self.command),
        }
        for flag, is_given in given.items():
            if is_given and flag not in allowed:
                raise BadInput(f"{flag} does not apply to {subject}")
