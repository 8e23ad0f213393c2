"""A run's output is written to `evidence/RUN/`. A replay compares those files with what the record gives."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from xplearn.campaign.episodes import Episode, check_episodes, read_episodes
from xplearn.campaign.evidence import SCHEMA_VERSION, Evidence
from xplearn.campaign.matching import Matcher
from xplearn.campaign.run_record import RunRecord
from xplearn.core.data import brief
from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.files import check_version, read_json, write_json, write_whole
from xplearn.core.private import ignore_folder
from xplearn.record.folder import EPISODES, KEPT, RunFolder
from xplearn.record.manifest import version_order
from xplearn.record.schema import check_schema, load_checked


@dataclass(frozen=True)
class RunOutput:
    evidence: Evidence
    files: dict[str, dict[str, Any]]
    stop_reason: str | None
    """The reason why a run ended early is in the journal, and is no part of the evidence."""
    record: RunRecord
    episode_lines: Sequence[Iterable[bytes]]
    """Each unit's episodes are held as lines of JSON."""
    not_replayed: str | None = None
    """If the evidence and the episodes are only the stored ones, this says why."""
    is_sealed: bool = False
    """If true, the stored figures are those that the run sealed at its end."""

    @property
    def caveat(self) -> str | None:
        """Return what a reader must know of figures that were not worked out again."""
        if self.not_replayed is None:
            return None
        checked = "match the run's seal" if self.is_sealed else "were not checked"
        return f"The figures are as stored, and {checked}. The run was not replayed here: {self.not_replayed}."

    def episodes(self) -> Iterator[Episode]:
        return read_episodes(chain(*self.episode_lines), Path(EPISODES))

    def settled_episodes(self) -> Iterator[Episode]:
        """Return the episodes whose outcome stands, so that their tasks are not to be run again.

        A failure stands, or tasks would be tried until they pass. In a rejected run, a failure that is not plainly
        the task's own may be the set-up's.
        """
        standing, is_rejected = (None, "context_length", "content_filter"), self.evidence.verdict == "rejected"
        return (one for one in self.episodes() if one.finished and (one.cause in standing or not is_rejected))

    def write(self, folder: RunFolder) -> None:
        evidence = self.evidence.plain()
        check_schema(Evidence, evidence, folder.evidence)
        if self.record.definition.private:
            ignore_folder(folder.derived)
        for name, content in self.files.items():
            write_json(folder.derived / name, content)
        if any(chain(*self.episode_lines)):
            write_whole(folder.episodes, chain(*self.episode_lines))
        write_json(folder.evidence, evidence)
        if self.evidence.status != "unfinished":
            for path in folder.derived.glob(f"{KEPT}*"):
                path.unlink()

    def compare(self, path: Path, files_in: Path) -> list[str]:
        """Raise Mismatch unless the evidence in this file means the same. Return the fields that differ only in form.

        The episodes and what the agents learned are compared too, if their files are there.
        """
        stored, loaded = read_evidence(path)
        evidence, release = self.evidence, loaded.release
        if version_order(release) < version_order(evidence.software.package_version):
            raise Mismatch(f"{path}: release: {brief(release)} is older than the release that began the run")
        matcher = Matcher(path, is_older=version_order(release) < version_order(evidence.release))
        keys = [key for key in Evidence.model_fields if key not in ("schema_version", "release")]
        # Any change to the record moves the hashes. A figure or a gate says more about what was changed.
        for key in sorted(keys, key=lambda key: key in ("accepted", "hashes")):
            rebuilt = evidence.model_dump(mode="json", include={key})
            if key in stored or key in rebuilt:
                matcher.match_key(key, stored, rebuilt, evidence)
        for name, content in self.files.items():
            if (files_in / name).exists():
                Matcher(files_in / name, matcher.is_older).match(read_json(files_in / name, Mismatch), content)
        if (files_in / EPISODES).exists():
            check_episodes(files_in / EPISODES, chain(*self.episode_lines), matcher.is_older)
        return matcher.passed_over


def read_evidence(path: Path) -> tuple[Any, Evidence]:
    """Return the stored evidence, both as JSON and as a model, after checking it against its schema."""
    stored = read_json(path, Mismatch)
    check_version(stored, SCHEMA_VERSION, path)
    return stored, load_checked(Evidence, stored, path)


def require_evidence(folder: RunFolder) -> None:
    if not folder.evidence.exists():
        raise BadInput(f"{folder.evidence}: missing; `xplearn finalize {folder.id}` rebuilds it")


def stored_evidence(folder: RunFolder) -> Evidence:
    """Return the evidence as its author left it. Only a replay shows that it is true."""
    require_evidence(folder)
    _, evidence = read_evidence(folder.evidence)
    return evidence


def check_replaceable(folder: RunFolder) -> None:
    """Raise BadInput for unreadable evidence. It may be a newer xplearn's or damaged, so it is never replaced."""
    if folder.evidence.exists():
        try:
            read_evidence(folder.evidence)
        except Mismatch as error:
            raise BadInput(f"{error}; it is left as it is: delete it to have it rebuilt") from None
