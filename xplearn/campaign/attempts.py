"""A run lists the earlier attempts at its definition, so that a repeat cannot pass for a first try."""

from pathlib import Path
from typing import Any

from xplearn.campaign.definition import Definition
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Mismatch
from xplearn.record.folder import RunFolder, all_runs
from xplearn.record.journal import Journal
from xplearn.record.manifest import EarlierAttempt, RunOutcome
from xplearn.record.schema import load


def earlier_attempts(root: Path, definition: Definition) -> list[EarlierAttempt]:
    """Return the runs under this root that had the same seed, arms, gates and model."""
    wanted, attempts = _fingerprint(definition.plain()), []
    for folder in all_runs(root):
        try:
            stored = folder.read_manifest()
            theirs = stored["definition"]
            # Loading it through the model fills in any key that an older xplearn did not have.
            if (
                theirs["seed"] != definition.seed
                or _fingerprint(load(Definition, theirs, folder.manifest).plain()) != wanted
            ):
                continue
        except (BadInput, Mismatch, LookupError, TypeError):
            continue  # nothing says what it was an attempt at
        attempts.append(EarlierAttempt(run=folder.id, outcome=outcome_of(folder)))
    return attempts


def outcome_of(folder: RunFolder) -> RunOutcome:
    try:
        end = Journal(folder.journal, digest(folder.read_manifest())).end
    except (BadInput, Mismatch):
        return "damaged"
    if end is None:
        return "unfinished"
    return "accepted" if end.accepted else "rejected"


def _fingerprint(definition: dict[str, Any]) -> str:
    """Return a hash of what identifies an attempt. A new name, claim, budget or port does not change it."""
    model = definition["model"] and [definition["model"][key] for key in ("provider", "name", "parameters")]
    return digest([definition["seed"], definition["arms"], definition["gates"], model])
