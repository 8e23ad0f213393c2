"""A run that cannot be executed here is read from its stored figures, and checked against its calls and its seal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xplearn.campaign import runner
from xplearn.campaign.episodes import EpisodeLog, read_episodes, stored_lines
from xplearn.campaign.evidence import Evidence, from_the_record, only_recommendation
from xplearn.campaign.matching import Matcher
from xplearn.campaign.output import RunOutput, read_evidence
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.seal import hash_of_episodes, hash_of_results
from xplearn.core.data import digest
from xplearn.core.errors import BadInput, Mismatch, NotReplayable, OtherRelease
from xplearn.core.events import Listener, Notice, ignore
from xplearn.core.files import read_json
from xplearn.providers.exchange import Exchange
from xplearn.record.folder import RunFolder
from xplearn.record.manifest import version_order

NO_CODE = "its author's code was not given"


def replayed_or_stored(
    folder: RunFolder, emit: Listener = ignore, falls_back_on: type[NotReplayable] = OtherRelease
) -> RunOutput:
    """Return the replayed output. Failing that, return the stored one once it fits the record."""
    try:
        return runner.replay(folder, emit)
    except falls_back_on as error:
        reason = str(error) if isinstance(error, OtherRelease) else NO_CODE
        output = stored_output(RunRecord.open(folder), folder.evidence, reason)
        emit(Notice("", str(replace(output, not_replayed=str(error)).caveat)))
        return output


def stored_output(record: RunRecord, path: Path, reason: str) -> RunOutput:
    """Return the evidence in this file, once it fits the record and the seal. `reason` says why it is not replayed."""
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
    fields["recommendation"] = only_recommendation(evidence.arms)
    if record.has_understated_cost():
        del fields["usage"]
    expected = evidence.model_copy(update=fields)
    plain = expected.model_dump(mode="json", exclude={"arms", "comparisons", "differences"})
    for key in dict.fromkeys([*plain, "recommendation"]):
        Matcher(path, is_older=True).match_key(key, stored, plain, expected)
    is_sealed = _check_seal(record, stored, evidence, path)
    return RunOutput(evidence, {}, None, record, [_episodes(record, evidence, exchanges)], reason, is_sealed)


def _episodes(record: RunRecord, evidence: Evidence, exchanges: Sequence[Exchange]) -> Iterable[bytes]:
    """Return the stored episodes as lines of JSON, with what an archived arm kept elsewhere."""
    path, definition = record.folder.episodes, record.definition
    if not any(arm.is_archived for arm in definition.arms.values()):
        return list(stored_lines(path))
    calls: defaultdict[str, list[int]] = defaultdict(list)
    for unit, call in dict.fromkeys((exchange.unit, exchange.call) for exchange in exchanges):
        calls[unit].append(call)
    arm_of, log = definition.units, EpisodeLog()
    for name in definition.order:
        stored = (episode for episode in read_episodes(stored_lines(path), path) if arm_of.get(episode.unit) == name)
        for episode in definition.arms[name].whole_episodes(name, evidence.arms[name], stored, calls):
            log.add(episode)
    return log


def _check_seal(record: RunRecord, stored: dict[str, Any], evidence: Evidence, path: Path) -> bool:
    """Return whether the run's seal covers these figures. Raise Mismatch if it shows that they were changed."""
    end, episodes = record.journal.end, record.folder.episodes
    if end is None or end.results is None:
        return False
    if version_order(evidence.release) > version_order(record.journal.starts[-1].package_version):
        return False  # a later release has rebuilt the file, in its own words
    if hash_of_results(stored, evidence.hashes.files) != end.results:
        raise Mismatch(f"{path}: a figure or a verdict was changed, since the run sealed others at its end")
    if episodes.exists() and hash_of_episodes(stored_lines(episodes)) != end.episodes:
        raise Mismatch(f"{episodes}: was changed, since the run sealed other episodes at its end")
    return True
