"""Earlier attempts at a definition, so that a run cannot pass for a first try when it was not."""

from pathlib import Path
from typing import Any

from xplearn.campaign.definition import Definition
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Mismatch
from xplearn.record.folder import all_runs
from xplearn.record.journal import Journal
from xplearn.record.manifest import EarlierAttempt
from xplearn.record.schema import load


def earlier_attempts(root: Path, definition: Definition) -> list[EarlierAttempt]:
    """The runs under this root that tried the same thing."""
    wanted, attempts = _essence(definition.plain()), []
    for folder in all_runs(root):
        try:
            stored = folder.read_manifest()
            theirs = stored["definition"]
            # Through the model, which fills in any key that an older xplearn did not have.
            if (
                theirs["seed"] != definition.seed
                or _essence(load(Definition, theirs, folder.manifest).plain()) != wanted
            ):
                continue
        except (BadInput, Mismatch, LookupError, TypeError):
            continue  # nothing says what it was an attempt at
        outcome: Any
        try:
            end = Journal(folder.journal, digest(stored)).end
            outcome = "unfinished" if end is None else "accepted" if end.accepted else "rejected"
        except (BadInput, Mismatch):
            outcome = "damaged"
        attempts.append(EarlierAttempt(run=folder.id, outcome=outcome))
    return attempts


def _essence(definition: dict[str, Any]) -> str:
    """A new name, claim, budget or port does not make a fresh start."""
    model = definition["model"] and [definition["model"][key] for key in ("provider", "name", "parameters")]
    return digest([definition["seed"], definition["arms"], definition["gates"], model])
