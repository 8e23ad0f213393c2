"""`finalize --results` reads rows from the outputs that a finished run has kept. It runs nothing."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import digest
from xplearn.core.errors import BadInput
from xplearn.custom.program.ending import ENDED, ProgramEnd, Version
from xplearn.custom.program.results import Rows, check_names, first_difference, rows_of, with_earlier_rows
from xplearn.custom.program.settings import result_files_of
from xplearn.custom.program.stored import StoredProgram
from xplearn.record.blobs import Blobs
from xplearn.record.cassette import ValueRecord


def name_rows(record: RunRecord, flags: dict[str, Any]) -> Callable[[], None]:
    """Return a function that adds the rows to the record, or raise BadInput. `flags` are those of `ResultFiles`."""
    if not record.is_of_a_program:
        raise BadInput(f"--results would have no effect, since `xplearn record` did not make {record.folder.id}")
    stored, files = StoredProgram.of(record), result_files_of(flags)
    ending, blobs = stored.ending, stored.tapes.blobs
    if ending is None or record.journal.end is None:
        raise BadInput(f"{record.folder.id} has not come to its end; resume it first")
    if blobs is None:
        raise BadInput(f"{record.folder.id} has not kept its outputs; record it again with --reuse {record.folder.id}")
    real = files.through_links(Path())
    versions = [(output.recorded, output.replayed) for output in ending.outputs if real.matches(output.recorded.name)]
    contents = _contents([ours for ours, _ in versions], blobs)
    earlier = _earlier(ending, blobs)
    rows = rows_of(contents, files, earlier)
    again = rows_of(_contents([theirs for _, theirs in versions if theirs], blobs), files, earlier)
    check_names(rows, files)
    _check_that_they_repeat(rows, again, files.may_differ)
    execution = ending.execution and ending.execution.model_copy(update={"has_a_verified_number": True})
    earlier_rows = with_earlier_rows(contents, earlier)
    named = {"rows": rows, "named_later": files, "execution": execution, "earlier_rows": earlier_rows}
    amended = ending.model_copy(update=named).plain()
    return lambda: stored.tapes.calls.add(ValueRecord(name=ENDED, inputs=digest(None), value=amended))


def _contents(versions: Sequence[Version], blobs: Blobs) -> dict[str, bytes | None]:
    return {version.name: blobs.get(version.sha256) if version.sha256 else None for version in versions}


def _earlier(ending: ProgramEnd, blobs: Blobs) -> Callable[[str], bytes | None]:
    hashes = {file.name: file.sha256 for file in ending.earlier}
    return lambda name: blobs.get(hashes[name]) if name in hashes else None


def _check_that_they_repeat(rows: Rows, again: Rows, may_differ: Sequence[str]) -> None:
    if found := first_difference(rows, again, may_differ):
        problem, column = found
        advice = f". If that column is a timing or the like, add --may-differ {column}" if column else ""
        raise BadInput(f"the replay that ended the run did not repeat these rows: {problem}{advice}")
