"""A run that cannot be executed here is read from its stored figures, and checked against its calls alone."""

from pathlib import Path

from xplearn.campaign import runner
from xplearn.campaign.episodes import stored_lines
from xplearn.campaign.evidence import Evidence, from_the_record
from xplearn.campaign.matching import Matcher
from xplearn.campaign.output import RunOutput, read_evidence
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Mismatch, NotReplayable, OtherRelease
from xplearn.core.events import Listener, Notice, ignore
from xplearn.core.files import read_json
from xplearn.record.folder import RunFolder

NO_CODE = "its author's code was not given"


def replayed_or_stored(
    folder: RunFolder, emit: Listener = ignore, falls_back_on: type[NotReplayable] = OtherRelease
) -> RunOutput:
    """Return the replayed output. Failing that, return the stored one once it fits the record."""
    try:
        return runner.replay(folder, emit)
    except falls_back_on as error:
        emit(Notice("", f"The figures are as stored, and were not worked out again: {error}"))
        reason = str(error) if isinstance(error, OtherRelease) else NO_CODE
    record = RunRecord.open(folder)
    evidence = check_fits_record(record, folder.evidence)
    return RunOutput(evidence, {}, None, record, [list(stored_lines(folder.episodes))], reason)


def check_fits_record(record: RunRecord, path: Path) -> Evidence:
    """Check every field that needs no execution. The arms' figures, and the verdicts on them, stay unchecked."""
    if not path.exists():
        raise BadInput(f"{path}: missing; xplearn {record.release} rebuilds it with `xplearn finalize`")
    stored, evidence = read_evidence(path)
    exchanges, end = record.exchanges(), record.journal.end
    record.check_declared(exchanges)
    for name, sha256 in evidence.hashes.files.items():
        learned = record.folder.derived / Path(name).name
        if learned.exists() and digest(read_json(learned, Mismatch)) != sha256:
            raise Mismatch(f"{learned}: was changed, since its hash is not the one in {path}")
    fields = from_the_record(record, exchanges, evidence.hashes.files)
    fields["accepted"] = bool(end and end.accepted and all(gate.passed for gate in evidence.gates))
    if record.has_understated_cost():
        del fields["usage"]
    expected = evidence.model_copy(update=fields)
    plain = expected.model_dump(mode="json", exclude={"arms", "comparisons", "differences"})
    for key in plain:
        Matcher(path, is_older=True).match_key(key, stored, plain, expected)
    return evidence
