"""A run lists the earlier attempts at its definition, so that a repeat cannot pass for a first try."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from xplearn.campaign.definition import Definition
from xplearn.core.data import canonical, digest
from xplearn.core.errors import BadInput, Mismatch
from xplearn.record.folder import RunFolder, all_runs
from xplearn.record.journal import Journal
from xplearn.record.manifest import RunOutcome
from xplearn.record.schema import load


def definition_of(folder: RunFolder) -> Definition:
    """Return a run's definition, without reading its cassettes."""
    # Loading it through the model fills in any key that an older xplearn did not have.
    return load(Definition, folder.read_manifest()["definition"], folder.manifest)


def stored_definitions(root: Path, except_for: Collection[str] = ()) -> Iterator[tuple[RunFolder, Definition]]:
    """Yield each run under this root with its definition. A run whose manifest cannot be read is passed over."""
    for folder in all_runs(root):
        if folder.id not in except_for:
            with suppress(BadInput, Mismatch, LookupError, TypeError):
                yield folder, definition_of(folder)


def is_same_attempt(theirs: Definition, ours: Definition) -> bool:
    """Return whether the seed, arms, gates and model are the same. A name, claim, budget or port does not count."""
    return theirs.seed == ours.seed and _fingerprint(theirs) == _fingerprint(ours)


def outcome_of(folder: RunFolder) -> RunOutcome:
    try:
        end = Journal(folder.journal, digest(folder.read_manifest())).end
    except (BadInput, Mismatch):
        return "damaged"
    if end is None:
        return "unfinished"
    return "accepted" if end.accepted else "rejected"


def _fingerprint(definition: Definition) -> str:
    model = definition.model and [definition.model.provider, definition.model.name, definition.model.parameters]
    protocol = canonical([definition.model_dump(mode="json", include={"arms", "gates"}), model]).decode()
    for name in definition.model.others if definition.model else ():
        protocol = protocol.replace(f'"{name}"', f'"{re.sub("@https?://.*", "", name)}"')
    return digest(protocol)
