"""The files in `evidence/RUN/`: writing them, and comparing them with what the record gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xplearn.campaign.evidence import SCHEMA_VERSION, Evidence
from xplearn.data import differences, pretty
from xplearn.errors import BadInput, Mismatch
from xplearn.files import check_version, read_json, write_whole
from xplearn.private import ignore_folder
from xplearn.record.folder import KEPT, RunFolder
from xplearn.record.schema import check_schema, load, load_checked


@dataclass(frozen=True)
class Derived:
    evidence: Evidence
    files: dict[str, dict[str, Any]]
    stop_reason: str | None
    """Why a live run ended early. It is in the journal, and no part of the evidence."""
    private: bool

    def write(self, folder: RunFolder) -> None:
        evidence = self.evidence.plain()
        check_schema(Evidence, evidence, folder.evidence)
        if self.private:
            ignore_folder(folder.derived)
        for name, content in self.files.items():
            write_whole(folder.derived / name, pretty(content))
        write_whole(folder.evidence, pretty(evidence))
        if self.evidence.status != "unfinished":
            for path in folder.derived.glob(f"{KEPT}*"):
                path.unlink()

    def compare(self, stored: Any, path: Path, files_in: Path) -> None:
        """Raises Mismatch at the first field that differs. What the agents learned is compared if it is there."""
        rebuilt = self.evidence.plain()
        # Any change to the record moves the hashes. A figure or a gate says more about what was changed.
        for key in sorted(rebuilt | stored, key=lambda key: key in ("accepted", "hashes")):
            _same(path, *({key: side[key]} if key in side else {} for side in (stored, rebuilt)))
        for name, content in self.files.items():
            if (files_in / name).exists():
                _same(files_in / name, read_json(files_in / name, Mismatch), content)


def read_evidence(path: Path) -> Any:
    """The stored evidence, checked against its schema."""
    stored = read_json(path, Mismatch)
    check_version(stored, SCHEMA_VERSION, path)
    load_checked(Evidence, stored, path)
    return stored


def read_evidence_of(folder: RunFolder) -> Any:
    if not folder.evidence.exists():
        raise BadInput(f"{folder.evidence}: missing; `xplearn finalize {folder.id}` rebuilds it")
    return read_evidence(folder.evidence)


def stored_evidence(folder: RunFolder) -> Evidence:
    """As its author left it. Only a replay shows that it is true."""
    return load(Evidence, read_evidence_of(folder), folder.evidence)


def check_replaceable(folder: RunFolder) -> None:
    """A file that we cannot read may be a newer xplearn's, or a sign of worse. We never write over it."""
    if folder.evidence.exists():
        try:
            read_evidence(folder.evidence)
        except Mismatch as error:
            raise BadInput(f"{error}; it is left as it is: delete it to have it rebuilt") from None


def _same(path: object, stored: Any, rebuilt: Any) -> None:
    for field, was, follows in differences(stored, rebuilt):
        raise Mismatch(f"{path}: {field}: stored {was}, but the record gives {follows}")
