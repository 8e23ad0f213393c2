"""A run replays only with the version of the user's code that its journal names."""

from collections.abc import Iterator
from contextlib import contextmanager

from xplearn.campaign.run_record import RunRecord
from xplearn.core import plugins
from xplearn.core.errors import Mismatch, NotReplayable
from xplearn.core.user_code.failures import CodeFailed
from xplearn.core.user_code.modules import sha256_of
from xplearn.record.chain import now
from xplearn.record.journal import FILE, CodeVersion, Imported, Journal


def changed_code(record: RunRecord, version: CodeVersion | None = None, *, has_run: bool = False) -> str | None:
    """Return a sentence that names a file which differs from this version, or else from the one that ran last.

    Until the code has run, a module that cannot be found may be in a folder that the code itself will add to the path.
    """
    at_hand = plugins.hashes(record.definition.code())
    version = version or next(reversed(record.journal.code_versions), None)
    if version is None or record.is_of_a_program:  # a program's files are compared where it is run
        return None
    for key, sha256 in version.hashes.items():
        if key.startswith(FILE):  # a replay does not execute the user's agent
            continue
        path = plugins.file_of(key) if key in at_hand or key.startswith(plugins.MODULE) else None
        if path and (at_hand.get(key) or sha256_of(path)) != sha256:
            return f"{path}: not the version of the {key} that this run used, whose SHA-256 is {sha256}"
        if has_run and not path:
            return f"the {key}, which this run imported, cannot be found; put its file back beside the code"
    for key in at_hand.keys() - version.hashes.keys():
        if version.has_modules or not key.startswith(plugins.MODULE):
            return f"{plugins.file_of(key)}: this run did not use the {key}"
    return None


@contextmanager
def replaying_code(record: RunRecord) -> Iterator[None]:
    """Raise NotReplayable unless the code is the version that ran last, before this block and after it."""
    if changed := changed_code(record):
        raise NotReplayable(changed)
    failure = None
    try:
        yield
    except (Mismatch, CodeFailed) as error:
        failure = error
    if record.journal.end and (changed := changed_code(record, has_run=True)):
        raise NotReplayable(changed)
    if isinstance(failure, CodeFailed):
        raise Mismatch(f"the code fails in a replay: {failure}") from failure
    if failure:
        raise failure


def note_imports(record: RunRecord) -> None:
    """Add to the journal any local module that the code has imported by a computed name since the last start."""
    known = record.journal.code_versions[-1].hashes
    if found := {key: sha256 for key, sha256 in plugins.hashes(record.definition.code()).items() if key not in known}:
        record.journal.append(Imported(at=now(), code=found))


def distinct_versions(journal: Journal) -> list[dict[str, str]]:
    """Return the hashes for the evidence. A start that only got as far as a further module is no new version."""
    distinct: list[dict[str, str]] = []
    for hashes in (version.hashes for version in journal.code_versions if version.hashes):
        if distinct and all(hashes.get(key, sha256) == sha256 for key, sha256 in distinct[-1].items()):
            distinct[-1] |= hashes
        else:
            distinct.append(dict(hashes))
    return distinct
