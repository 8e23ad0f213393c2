"""Taking a model's episodes from another run, which costs nothing."""

from pathlib import Path
from typing import Any

from xplearn.campaign import runner
from xplearn.core.errors import BadInput, Mismatch
from xplearn.record.folder import find_run
from xplearn.study.in_context import InContextResult


def episodes_of(root: Path, name: str, world: object) -> dict[str, Any]:
    """Return the whole episodes that models played in that world in another run.

    That run is replayed first, to make sure that the episodes are its own.
    """
    folder = find_run(name, root, or_shipped=True)
    try:
        evidence = runner.replay(folder).evidence
    except Mismatch as error:
        raise BadInput(f"{folder.id} does not replay, so nothing is taken from it: {error}") from None
    results = [member for result in evidence.arms.values() for member in (result, *result.members().values())]
    played = [result for result in results if isinstance(result, InContextResult) and result.world == world]
    episodes = [[move.action for move in attempt.moves] for of in played for attempt in of.attempts if attempt.finished]
    if not episodes:
        raise BadInput(f"in {folder.id} no model played a whole episode in the world {world}")
    return {"run": folder.id, "journal": evidence.hashes.journal, "world": world, "episodes": episodes[:1000]}
